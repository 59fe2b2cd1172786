package kube

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// standingClass is the PriorityClass that an administrator provides for users who may not make one.
const standingClass = "tare"

// admit asks by server-side dry run in what form the cluster takes a pod. That
// is the pod as it stands where the cluster assigns user ids, as OpenShift
// does, and else the pod with tare's.
func (c *client) admit(ctx context.Context, b *blueprint, pod *corev1.Pod) (*corev1.Pod, error) {
	bare, err := c.dryRun(ctx, b, pod)
	if err == nil && assignedID(pod, bare) {
		return pod, nil
	}
	if err != nil && !refused(err) {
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
		if i := slices.IndexFunc(pod.Spec.Containers, isOurs); i >= 0 {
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

// dryRun waits out the moments in which admission has not yet seen what was just made.
func (c *client) dryRun(ctx context.Context, b *blueprint, pod *corev1.Pod) (*corev1.Pod, error) {
	early := func(err error) bool {
		text := err.Error()
		return passing(err) || strings.Contains(text, "no PriorityClass with name "+b.stem()) ||
			strings.Contains(text, `serviceaccount "default" not found`) || strings.Contains(text, "status unknown for quota") ||
			b.ownNamespace && strings.Contains(text, "unable to find annotation openshift.io/")
	}
	return persist(ctx, early, func() (*corev1.Pod, error) {
		return c.core.Pods(b.namespace).Create(ctx, pod, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	})
}

// admitAny finds the first of the classes under which the cluster takes tare's
// pods, leaves it in the blueprint, and returns such a pod.
func (c *client) admitAny(ctx context.Context, b *blueprint, classes ...string) (pod *corev1.Pod, err error) {
	for _, b.priorityClass = range classes {
		if pod, err = c.admit(ctx, b, b.idlePod("trial")); !refused(err) {
			break
		}
	}
	if err != nil {
		return nil, fmt.Errorf("ask whether namespace %s takes tare's pods: %w", b.namespace, advise(err))
	}
	return pod, nil
}

// advise adds what to try to the API server's refusal.
func advise(err error) error {
	var advice string
	switch text := err.Error(); {
	case strings.Contains(text, "must specify limits"):
		advice = "tare sets no limits, as they would throttle the load; give generous ones in a pod-template"
	case strings.Contains(text, "exceeded quota"):
		advice = "raise the quota, or ask for less in a pod-template"
	case strings.Contains(text, "PreemptionPolicy"):
		advice = "tare's pods never preempt, so the template's PriorityClass needs preemptionPolicy: Never"
	case apierrors.IsForbidden(err) && strings.Contains(text, " cannot "):
		advice = "`tare doctor` lists the missing rights, and docs/kubernetes.md has a Role that grants them"
	default:
		return err
	}
	return fmt.Errorf("%w (%s)", err, advice)
}
