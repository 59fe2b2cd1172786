package kube

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"tare/internal/pods"
	"tare/internal/target"
)

// adminClass is the PriorityClass that an administrator provides for users who may not make one.
const adminClass = "tare"

// admit asks by server-side dry run in what form the cluster takes a pod. That
// is the pod as it stands where the cluster assigns user ids, as OpenShift
// does, and else the pod with tare's. It also returns what admission makes of that.
func (c *client) admit(ctx context.Context, b *builder, pod *corev1.Pod) (send, admitted *corev1.Pod, err error) {
	admitted, err = c.dryRun(ctx, b, pod)
	if err == nil && assignedID(pod, admitted) {
		return pod, admitted, nil
	}
	if err != nil && !pods.IsRefusal(err) {
		return nil, nil, err
	}
	send = withIDs(pod)
	admitted, err = c.dryRun(ctx, b, send)
	return send, admitted, err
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

// admitAny finds the first of the classes under which the cluster takes tare's pods, and returns such a pod as
// admitted. It leaves the class in the builder, with all else that it has learnt of admission.
func (c *client) admitAny(ctx context.Context, b *builder, classes ...string) (admitted *corev1.Pod, err error) {
	for _, class := range classes {
		b.priorityClass = class
		if admitted, err = c.admitTrials(ctx, b); !pods.IsRefusal(err) {
			break
		}
	}
	if err != nil {
		return nil, fmt.Errorf("ask whether namespace %s takes tare's pods: %w", b.namespace, pods.WithAdvice(err))
	}
	return admitted, nil
}

// admitTrials tries the kinds of pod that the run cannot do without, and no others.
func (c *client) admitTrials(ctx context.Context, b *builder) (admitted *corev1.Pod, err error) {
	var trials []func() *corev1.Pod
	if b.Needs.Has(target.HasKubernetes) || len(b.endpoints) == 0 {
		trials = append(trials, func() *corev1.Pod { return b.idlePod("trial") })
	}
	if len(b.endpoints) > 0 {
		agent := &endpoint{name: "trial", slot: b.endpoints[0].slot}
		trials = append(trials, func() *corev1.Pod { return b.unplacedPod(agent) })
	}
	for _, trial := range trials {
		var send *corev1.Pod
		send, admitted, err = c.admit(ctx, b, trial())
		for pods.IsRefusal(err) && b.imposed.learnMinimums(err) {
			send, admitted, err = c.admit(ctx, b, trial())
		}
		if err != nil {
			return nil, err
		}
		b.assignsIDs = send.Spec.SecurityContext.FSGroup == nil
		b.imposed.learn(send, admitted)
	}
	return admitted, nil
}
