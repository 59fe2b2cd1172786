package kube

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"tare/internal/pods"
)

// adminClass is the PriorityClass that an administrator provides for users who may not make one.
const adminClass = "tare"

// admit asks by server-side dry run in what form the cluster takes a pod. That
// is the pod as it stands where the cluster assigns user ids, as OpenShift
// does, and else the pod with tare's.
func (c *client) admit(ctx context.Context, b *builder, pod *corev1.Pod) (*corev1.Pod, error) {
	bare, err := c.dryRun(ctx, b, pod)
	if err == nil && assignedID(pod, bare) {
		return pod, nil
	}
	if err != nil && !pods.IsRefusal(err) {
		return nil, err
	}
	pod = withIDs(pod)
	if _, err := c.dryRun(ctx, b, pod); err != nil {
		return nil, err
	}
	return pod, nil
}

func assignedID(sent, admitted *corev1.Pod) bool {
	user := func(pod *corev1.Pod) *int64 {
		if i := slices.IndexFunc(pod.Spec.Containers, isTareContainer); i >= 0 {
			if own := pod.Spec.Containers[i].SecurityContext; own != nil && own.RunAsUser != nil {
				return own.RunAsUser
			}
		}
		if pod.Spec.SecurityContext == nil {
			return nil
		}
		return pod.Spec.SecurityContext.RunAsUser
	}
	return user(sent) == nil && user(admitted) != nil
}

// dryRun allows for admission not yet having seen the run's own PriorityClass or namespace.
func (c *client) dryRun(ctx context.Context, b *builder, pod *corev1.Pod) (*corev1.Pod, error) {
	lagging := []string{"no PriorityClass with name " + b.namePrefix()}
	if b.ownNamespace {
		lagging = append(lagging, "unable to find annotation openshift.io/")
	}
	return c.DryRun(ctx, pod, lagging...)
}

// admitAny finds the first of the classes under which the cluster takes tare's
// pods, leaves it in the builder, and returns such a pod.
func (c *client) admitAny(ctx context.Context, b *builder, classes ...string) (pod *corev1.Pod, err error) {
	for _, class := range classes {
		b.priorityClass = class
		pod, err = c.admit(ctx, b, b.idlePod("trial"))
		if !pods.IsRefusal(err) {
			break
		}
	}
	if err != nil {
		return nil, fmt.Errorf("ask whether namespace %s takes tare's pods: %w", b.namespace, pods.WithAdvice(err))
	}
	return pod, nil
}
