package pods

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"tare/internal/lists"
)

const (
	// outageTimeout bounds a sweep that cannot reach the cluster.
	outageTimeout = 30 * time.Second
	// forceAfter is how long a deleted pod may wait for a kubelet that is gone or never existed.
	forceAfter = 20 * time.Second
)

// A Query selects objects by their labels, in one namespace or in all, and outside any.
type Query struct {
	// Resources are deleted in this order. Give owners before what they own,
	// which then need not wait for the garbage collector.
	Resources           []Resource
	Namespace, Selector string
	// Force deletes a pod from the API even if its kubelet does not confirm its end in time.
	// Its containers may then still run, so do not force before a measurement.
	Force bool
	// SkipForbidden leaves out the resources, other than pods, that the user may not list.
	SkipForbidden bool
}

// Everything returns the query for all that a run may have created.
func Everything(namespace, selector string) Query {
	return Query{Namespace: namespace, Selector: selector, Force: true, SkipForbidden: true, Resources: []Resource{
		Deployments, ReplicaSets, Namespaces, Pods, Services, EndpointSlices, Claims, NetworkPolicies, Nodes,
		PriorityClasses, Leases,
	}}
}

// An Object is the metadata of one thing that a Query found.
type Object struct {
	Resource Resource
	metav1.ObjectMeta
}

func (o Object) String() string { return o.Resource.noun + " " + path.Join(o.Namespace, o.Name) }

// Find lists the objects of a query, in the order of its resources.
func (c *Client) Find(ctx context.Context, q Query) ([]Object, error) {
	found := make([][]Object, len(q.Resources))
	lists, ctx := errgroup.WithContext(ctx)
	for i, r := range q.Resources {
		lists.Go(func() error {
			api := c.metadata.Resource(r.GroupVersionResource).Namespace(r.scope(q.Namespace))
			options := metav1.ListOptions{LabelSelector: strings.Trim(q.Selector+","+r.only, ",")}
			err := Each(ctx, api.List, options, func(o *metav1.PartialObjectMetadata) {
				o.ManagedFields, o.Annotations = nil, nil // They are most of an object's size.
				found[i] = append(found[i], Object{r, o.ObjectMeta})
			})
			// Every run may list pods, so that refusal comes from a server that is starting and forbids everything.
			if err == nil || q.SkipForbidden && r != Pods && apierrors.IsForbidden(err) {
				return nil
			}
			return fmt.Errorf("list %s: %w", r.Resource, err)
		})
	}
	err := lists.Wait()
	return slices.Concat(found...), err
}

// Sweep deletes the objects of a query and waits until they have gone, or ctx
// ends. It returns a note on each volume or namespace that stays.
func (c *Client) Sweep(ctx context.Context, q Query) (notes []string, err error) {
	var volumes []string
	start, answered := time.Now(), time.Now()
	// Only the resources that still have objects are polled. The last look is at all of them again, as an
	// owner may have made more in the meantime.
	polled := q
	for {
		left, err := c.Find(ctx, polled)
		mayEnd := len(left) == 0 || time.Since(start) > 2*forceAfter && onlyTerminatingNamespaces(left)
		if err == nil && mayEnd && len(polled.Resources) < len(q.Resources) {
			left, err = c.Find(ctx, q)
		}
		if err == nil {
			polled.Resources = resourcesOf(left)
			volumes = append(volumes, c.volumesOf(ctx, left)...)
			if len(left) == 0 {
				return c.volumeNotes(ctx, volumes), nil
			}
			if time.Since(start) > 2*forceAfter && onlyTerminatingNamespaces(left) {
				// An API extension that is down holds up every namespace's deletion.
				note := fmt.Sprintf("%v is empty and still terminating", left[0])
				return append(c.volumeNotes(ctx, volumes), note), nil
			}
			err = c.deleteAll(ctx, q.Resources, left, q.Force && time.Since(start) > forceAfter)
			if IsRefusal(err) {
				return c.volumeNotes(ctx, volumes), err
			}
			answered = time.Now()
		}
		// Lists are asked for less often where they are many or long, and as the wait goes on.
		pause := time.Duration(len(polled.Resources))*PollInterval + time.Duration(len(left))*10*time.Millisecond
		pause = min(max(pause, time.Since(start)/10), time.Second)
		if err != nil {
			pause = max(pause, RetryInterval)
		}
		if time.Since(answered) > outageTimeout || Sleep(ctx, pause) != nil {
			return nil, cmp.Or(err, fmt.Errorf("still there: %s", lists.FirstFew(left)))
		}
	}
}

// resourcesOf takes objects in the order of their resources.
func resourcesOf(objects []Object) []Resource {
	var resources []Resource
	for _, o := range objects {
		resources = append(resources, o.Resource)
	}
	return slices.Compact(resources)
}

func onlyTerminatingNamespaces(objects []Object) bool {
	return !slices.ContainsFunc(objects, func(o Object) bool {
		return o.Resource != Namespaces || o.DeletionTimestamp == nil
	})
}

// deleteAll starts the deletion of objects, one resource after another.
func (c *Client) deleteAll(ctx context.Context, order []Resource, objects []Object, force bool) error {
	var failures []error
	for _, r := range order {
		var deletes errgroup.Group
		deletes.SetLimit(Parallelism)
		forced := force && r == Pods
		for _, o := range objects {
			if o.Resource == r && (forced || o.DeletionTimestamp == nil) {
				deletes.Go(func() error { return c.delete(ctx, o, forced) })
			}
		}
		failures = append(failures, deletes.Wait())
	}
	return errors.Join(failures...)
}

func (c *Client) delete(ctx context.Context, o Object, force bool) error {
	options := metav1.DeleteOptions{
		PropagationPolicy: new(metav1.DeletePropagationBackground), Preconditions: &metav1.Preconditions{UID: &o.UID},
	}
	if force {
		options.GracePeriodSeconds = new(int64(0))
	}
	err := c.metadata.Resource(o.Resource.GroupVersionResource).Namespace(o.Namespace).Delete(ctx, o.Name, options)
	if err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("delete %v: %w", o, err)
	}
	return nil
}
