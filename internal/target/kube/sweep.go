package kube

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

const (
	// sweepTimeout bounds a clean-up, and outageTimeout one that cannot reach the cluster.
	sweepTimeout  = 3 * time.Minute
	outageTimeout = 30 * time.Second
	// forceAfter is how long a deleted pod may wait for a kubelet that is gone or never was.
	forceAfter = 20 * time.Second
	// volumeTimeout is how long a provisioner gets to delete a volume before the user is told of it.
	volumeTimeout = 20 * time.Second
)

// A kind is a type of object that a run may make.
type kind struct {
	schema.GroupVersionResource
	name        string
	clusterWide bool
}

func newKind(group, resource, name string, clusterWide bool) kind {
	return kind{schema.GroupVersionResource{Group: group, Version: "v1", Resource: resource}, name, clusterWide}
}

var (
	podKind       = newKind("", "pods", "pod", false)
	claimKind     = newKind("", "persistentvolumeclaims", "claim", false)
	leaseKind     = newKind("coordination.k8s.io", "leases", "lease", false)
	namespaceKind = newKind("", "namespaces", "namespace", true)

	// kinds has what makes pods before the pods, and what they use after them.
	kinds = []kind{
		newKind("apps", "deployments", "deployment", false),
		newKind("apps", "replicasets", "replica set", false),
		namespaceKind,
		podKind,
		newKind("", "services", "service", false),
		claimKind,
		newKind("networking.k8s.io", "networkpolicies", "network policy", false),
		newKind("", "nodes", "node", true),
		newKind("scheduling.k8s.io", "priorityclasses", "priority class", true),
		leaseKind,
	}
)

// An object is one thing that a run made.
type object struct {
	kind kind
	metav1.ObjectMeta
}

func (o object) String() string {
	if o.Namespace == "" {
		return o.kind.name + " " + o.Name
	}
	return o.kind.name + " " + o.Namespace + "/" + o.Name
}

// find lists the objects that match a selector, in one namespace or in all,
// and outside any. Kinds that the user may not list are left out.
func (c *client) find(ctx context.Context, selector, namespace string) ([]object, error) {
	found := make([][]object, len(kinds))
	group, ctx := errgroup.WithContext(ctx)
	for i, k := range kinds {
		group.Go(func() (err error) {
			// A server that is just starting forbids everything, and every run may list pods.
			if found[i], err = c.list(ctx, k, selector, namespace); apierrors.IsForbidden(err) && k != podKind {
				return nil
			}
			return err
		})
	}
	err := group.Wait()
	return slices.Concat(found...), err
}

func (c *client) list(ctx context.Context, k kind, selector, namespace string) ([]object, error) {
	if k.clusterWide {
		namespace = ""
	}
	list, err := c.metadata.Resource(k.GroupVersionResource).Namespace(namespace).List(ctx, metav1.ListOptions{LabelSelector: selector})
	if err != nil {
		return nil, fmt.Errorf("list %s: %w", k.Resource, err)
	}
	objects := make([]object, len(list.Items))
	for i, item := range list.Items {
		objects[i] = object{k, item.ObjectMeta}
	}
	return objects, nil
}

// sweep deletes all that carries the labels and waits until it has gone. It
// returns a note on each thing that stays.
func (c *client) sweep(ctx context.Context, set labels.Set, namespace string) (notes []string, err error) {
	var volumes []string
	start, answered := time.Now(), time.Now()
	for {
		left, err := c.find(ctx, set.String(), namespace)
		if err == nil {
			answered = time.Now()
			volumes = append(volumes, c.volumesOf(ctx, left)...)
			if len(left) == 0 {
				return c.staying(ctx, volumes), nil
			}
			if time.Since(start) > 2*forceAfter && !slices.ContainsFunc(left, func(o object) bool { return o.kind != namespaceKind || o.DeletionTimestamp == nil }) {
				// An API extension that is down holds up every namespace's deletion.
				return append(c.staying(ctx, volumes), fmt.Sprintf("%v is empty and still terminating", left[0])), nil
			}
			if err = c.remove(ctx, left, time.Since(start) > forceAfter); refused(err) {
				return c.staying(ctx, volumes), err
			}
		}
		if time.Since(answered) > outageTimeout || pause(ctx, 2*pollEvery) != nil {
			if err == nil {
				err = fmt.Errorf("still there: %s", some(left))
			}
			return nil, err
		}
	}
}

// remove starts the deletion of objects, kind by kind.
func (c *client) remove(ctx context.Context, objects []object, force bool) error {
	var failures []error
	for _, k := range kinds {
		var group errgroup.Group
		group.SetLimit(16)
		for _, o := range objects {
			options := metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground), Preconditions: &metav1.Preconditions{UID: &o.UID}}
			if force && k == podKind {
				options.GracePeriodSeconds = new(int64(0))
			} else if o.DeletionTimestamp != nil {
				continue
			}
			if o.kind != k {
				continue
			}
			group.Go(func() error {
				err := c.metadata.Resource(k.GroupVersionResource).Namespace(o.Namespace).Delete(ctx, o.Name, options)
				if err != nil && !apierrors.IsNotFound(err) {
					return fmt.Errorf("delete %v: %w", o, err)
				}
				return nil
			})
		}
		failures = append(failures, group.Wait())
	}
	return errors.Join(failures...)
}

// volumesOf returns the volumes behind the claims that are not yet being deleted.
func (c *client) volumesOf(ctx context.Context, objects []object) []string {
	var names []string
	for _, o := range objects {
		if o.kind == claimKind && o.DeletionTimestamp == nil {
			if claim, err := c.core.PersistentVolumeClaims(o.Namespace).Get(ctx, o.Name, metav1.GetOptions{}); err == nil && claim.Spec.VolumeName != "" {
				names = append(names, claim.Spec.VolumeName)
			}
		}
	}
	return names
}

// staying names the volumes that outlive their claims, since they may cost money.
func (c *client) staying(ctx context.Context, volumes []string) []string {
	var notes []string
	slices.Sort(volumes)
	for _, name := range slices.Compact(volumes) {
		if why := c.fate(ctx, name); why != "" {
			notes = append(notes, fmt.Sprintf("volume %s %s", name, why))
		}
	}
	return notes
}

func (c *client) fate(ctx context.Context, name string) string {
	for end := time.Now().Add(volumeTimeout); ; {
		switch volume, err := c.core.PersistentVolumes().Get(ctx, name, metav1.GetOptions{}); {
		case apierrors.IsNotFound(err):
			return ""
		case err != nil:
			return "stays if its class retains volumes; tare cannot look"
		case volume.Spec.PersistentVolumeReclaimPolicy != corev1.PersistentVolumeReclaimDelete:
			return fmt.Sprintf("stays, and may cost money: its reclaim policy is %s", volume.Spec.PersistentVolumeReclaimPolicy)
		case volume.Status.Phase == corev1.VolumeFailed || time.Now().After(end) || pause(ctx, retryEvery) != nil:
			return words("stays until its provisioner has deleted it", volume.Status.Message)
		}
	}
}

// some names the first few items.
func some[T any](items []T) string {
	const few = 5
	var names []string
	for _, item := range items[:min(len(items), few)] {
		names = append(names, fmt.Sprint(item))
	}
	if len(items) > few {
		return fmt.Sprintf("%s and %d more", strings.Join(names, ", "), len(items)-few)
	}
	return strings.Join(names, ", ")
}
