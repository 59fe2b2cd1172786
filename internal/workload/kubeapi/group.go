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
	groupLabel  = "tare/group"
	memberLabel = "tare/member"

	// sweepTimeout bounds the removal of a set.
	sweepTimeout = 10 * time.Minute
)

// A group is a set of objects that are made, watched and removed together.
type group struct {
	*client
	id string
}

func (c *client) newGroup(purpose string) group { return group{c, purpose + "-" + rand.String(5)} }

// selector matches the set's objects. It has the run's labels too, so that
// nothing of anyone else's can match.
func (g group) selector() string { return labels.Merge(g.Meta(g.id).Labels, g.labels()).String() }

func (g group) labels() map[string]string { return map[string]string{groupLabel: g.id} }

// member returns the labels that select one member, or the pods that it owns.
func (g group) member(name string) map[string]string {
	return map[string]string{groupLabel: g.id, memberLabel: name}
}

func (g group) meta(member string) metav1.ObjectMeta {
	meta := g.Meta(g.id + "-" + member)
	meta.Labels = labels.Merge(meta.Labels, g.member(member))
	return meta
}

func (g group) pod(member string) *corev1.Pod {
	pod := g.Pod(g.id + "-" + member)
	pod.Labels = labels.Merge(pod.Labels, g.member(member))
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
func (g group) sweepAfter(ctx context.Context, err *error, resources ...pods.Resource) {
	*err = errors.Join(*err, g.sweep(context.WithoutCancel(ctx), resources...))
}

// sweep deletes the set's objects of these resources, in this order, and waits until they have gone.
func (g group) sweep(ctx context.Context, resources ...pods.Resource) error {
	ctx, cancel := context.WithTimeout(ctx, sweepTimeout)
	defer cancel()
	_, err := g.Sweep(ctx, pods.Query{Resources: resources, Namespace: g.namespace, Selector: g.selector()})
	if err != nil {
		return fmt.Errorf("remove the objects with the label %s=%s: %w", groupLabel, g.id, err)
	}
	return nil
}

// watchPods returns a timed watch that fails as soon as a pod cannot start.
func (g group) watchPods(done func(*corev1.Pod, time.Time) bool) pods.Watch[*corev1.Pod] {
	return pods.Watch[*corev1.Pod]{
		Open: g.Core.Pods(g.namespace).Watch, Selector: g.selector(), Reopened: &g.watchReopened,
		OnChange: func(pod *corev1.Pod, at time.Time) (bool, error) { return done(pod, at), pods.CheckStarting(pod) },
	}
}

// explained adds the diagnosis of a pod to the error of a watch that fell idle.
func (g group) explained(ctx context.Context, err error) error {
	return g.ExplainIdle(ctx, err, g.namespace, g.selector())
}
