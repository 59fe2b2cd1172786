package kubeapi

import (
	"context"
	"errors"
	"fmt"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/rand"

	"tare/internal/pods"
)

const (
	setLabel  = "tare/set"
	itemLabel = "tare/item"

	// sweepTimeout bounds the removal of a set.
	sweepTimeout = 10 * time.Minute
)

// An objectSet holds objects that are made, watched and removed together.
type objectSet struct {
	*client
	id string
}

func (c *client) newSet(purpose string) objectSet {
	return objectSet{c, purpose + "-" + rand.String(5)}
}

// selector matches the set's objects. It has the run's labels too, so that
// nothing of anyone else's can match.
func (set objectSet) selector() string {
	return labels.Merge(set.Meta(set.id).Labels, set.labels()).String()
}

func (set objectSet) labels() map[string]string { return map[string]string{setLabel: set.id} }

// itemLabels returns the labels that select one item, or the pods that it owns.
func (set objectSet) itemLabels(name string) map[string]string {
	return map[string]string{setLabel: set.id, itemLabel: name}
}

func (set objectSet) meta(item string) metav1.ObjectMeta {
	meta := set.Meta(set.id + "-" + item)
	meta.Labels = labels.Merge(meta.Labels, set.itemLabels(item))
	return meta
}

func (set objectSet) pod(item string) *corev1.Pod {
	pod := set.Pod(set.id + "-" + item)
	pod.Labels = labels.Merge(pod.Labels, set.itemLabels(item))
	return pod
}

// deployment returns a deployment of pods like the given item of the set.
func (set objectSet) deployment(pod *corev1.Pod, replicas int32) *appsv1.Deployment {
	item := pod.Labels[itemLabel]
	return &appsv1.Deployment{
		ObjectMeta: set.meta(item),
		Spec: appsv1.DeploymentSpec{
			Replicas: &replicas,
			Selector: &metav1.LabelSelector{MatchLabels: set.itemLabels(item)},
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
func (set objectSet) sweepAfter(ctx context.Context, err *error, resources ...pods.Resource) {
	*err = errors.Join(*err, set.sweep(context.WithoutCancel(ctx), resources...))
}

// sweep deletes the set's objects of these resources, in this order, and waits until they have gone.
func (set objectSet) sweep(ctx context.Context, resources ...pods.Resource) error {
	ctx, cancel := context.WithTimeout(ctx, sweepTimeout)
	defer cancel()
	_, err := set.Sweep(ctx, pods.Query{Resources: resources, Namespace: set.namespace, Selector: set.selector()})
	if err != nil {
		return fmt.Errorf("remove the objects with the label %s=%s: %w", setLabel, set.id, err)
	}
	return nil
}

// watchPods returns a timed watch that fails as soon as a pod cannot start.
func (set objectSet) watchPods(done func(*corev1.Pod, time.Time) bool) pods.Watch[*corev1.Pod] {
	return pods.Watch[*corev1.Pod]{
		Open: set.Pods(set.namespace).Watch, Selector: set.selector(), Reopened: &set.watchReopened,
		OnChange: func(pod *corev1.Pod, at time.Time) (bool, error) { return done(pod, at), pods.CheckStarting(pod) },
	}
}

// explained adds the diagnosis of a pod to the error of a watch that fell idle.
func (set objectSet) explained(ctx context.Context, err error) error {
	return set.ExplainIdle(ctx, err, set.namespace, set.selector())
}
