package kubeapi

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/rand"
)

const (
	groupLabel  = "tare/group"
	memberLabel = "tare/member"

	// setUpWidth is how many calls are in flight while objects are made or removed.
	setUpWidth = 16
	// sweepTime bounds the removal of a group.
	sweepTime = 10 * time.Minute
	// pollPause is the time between looks at something that is not being timed.
	pollPause = 100 * time.Millisecond
)

// A group is a set of objects that are made, watched and removed together.
type group struct {
	*client
	id string
}

func (c *client) newGroup(purpose string) group { return group{c, purpose + "-" + rand.String(5)} }

// selector matches the group's objects. It has the run's labels too, so that
// nothing of anyone else's can match.
func (g group) selector() metav1.ListOptions {
	return metav1.ListOptions{LabelSelector: labels.FormatLabels(merged(g.Meta(g.id).Labels, g.labels()))}
}

func (g group) labels() map[string]string { return map[string]string{groupLabel: g.id} }

// member returns the labels that select one member, or the pods that it owns.
func (g group) member(name string) map[string]string {
	return map[string]string{groupLabel: g.id, memberLabel: name}
}

func (g group) meta(member string) metav1.ObjectMeta {
	meta := g.Meta(g.id + "-" + member)
	meta.Labels = merged(meta.Labels, g.member(member))
	return meta
}

func (g group) pod(member string) *corev1.Pod {
	pod := g.Pod(g.id + "-" + member)
	pod.Labels = merged(pod.Labels, g.member(member))
	return pod
}

// deployment returns a deployment of pods like the given member of the group.
func (g group) deployment(pod *corev1.Pod, replicas int32) *appsv1.Deployment {
	member := pod.Labels[memberLabel]
	return &appsv1.Deployment{
		ObjectMeta: g.meta(member),
		Spec: appsv1.DeploymentSpec{
			Replicas: &replicas,
			Selector: &metav1.LabelSelector{MatchLabels: g.member(member)},
			Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: pod.Labels, Annotations: pod.Annotations},
				Spec:       longLived(pod).Spec,
			},
		},
	}
}

// longLived returns the pod as a deployment must have it.
func longLived(pod *corev1.Pod) *corev1.Pod {
	pod = pod.DeepCopy()
	pod.Spec.ActiveDeadlineSeconds = nil
	pod.Spec.RestartPolicy = corev1.RestartPolicyAlways
	return pod
}

// sweepAfter is sweep for a defer. It works after an interrupt too.
func (g group) sweepAfter(ctx context.Context, err *error, kinds ...resource) {
	*err = errors.Join(*err, g.sweep(context.WithoutCancel(ctx), kinds...))
}

// sweep deletes the group's objects and waits until they are gone. Give owners
// before what they own, which is then deleted without waiting for the garbage
// collector.
func (g group) sweep(ctx context.Context, kinds ...resource) error {
	ctx, cancel := context.WithTimeout(ctx, sweepTime)
	defer cancel()
	for {
		found := 0
		for _, kind := range kinds {
			n, err := g.deleteAll(ctx, kind)
			if err != nil {
				return fmt.Errorf("remove %s with the label %s=%s: %w", kind, groupLabel, g.id, err)
			}
			found += n
		}
		if found == 0 {
			return nil
		}
		// Long lists are asked for less often.
		if err := sleep(ctx, min(pollPause/4+time.Duration(found)*10*time.Millisecond, time.Second)); err != nil {
			return fmt.Errorf("wait for %d objects with the label %s=%s to go: %w", found, groupLabel, g.id, err)
		}
	}
}

// deleteAll returns how many objects it found, those on their way out included.
func (g group) deleteAll(ctx context.Context, kind resource) (int, error) {
	objects := g.metadata.Resource(kind.GroupVersionResource).Namespace(g.namespaceOf(kind))
	options, found := g.selector(), 0
	for options.Limit = pageSize; ; {
		page, err := objects.List(ctx, options)
		if err != nil {
			return 0, err
		}
		found += len(page.Items)
		err = inParallel(ctx, len(page.Items), setUpWidth, func(ctx context.Context, i int) error {
			if page.Items[i].DeletionTimestamp != nil {
				return nil
			}
			err := objects.Delete(ctx, page.Items[i].Name, metav1.DeleteOptions{})
			if apierrors.IsNotFound(err) {
				return nil
			}
			return err
		})
		if options.Continue = page.Continue; err != nil || options.Continue == "" {
			return found, err
		}
	}
}

// inParallel calls fn for 0 to n-1, width at a time. After an error or an
// interrupt it begins no more calls, and lets those in flight finish.
func inParallel(ctx context.Context, n, width int, fn func(ctx context.Context, i int) error) error {
	calls, running := errgroup.WithContext(ctx)
	calls.SetLimit(width)
	for i := 0; i < n && running.Err() == nil; i++ {
		calls.Go(func() error {
			ctx, cancel := uninterrupted(ctx)
			defer cancel()
			return fn(ctx, i)
		})
	}
	if err := calls.Wait(); err != nil {
		return err
	}
	return context.Cause(ctx)
}

func merged(a, b map[string]string) map[string]string {
	both := make(map[string]string, len(a)+len(b))
	maps.Copy(both, a)
	maps.Copy(both, b)
	return both
}
