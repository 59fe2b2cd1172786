package pods

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// StartTimeout bounds the start of a pod that shows no fault. An image or a cloud's disk can take minutes.
const StartTimeout = 5 * time.Minute

// Await polls a pod until done holds, and so needs no right to watch. It gives up
// when a fault outlasts its grace period, and logs the reason for a long wait.
func (c *Client) Await(ctx context.Context, pod *corev1.Pod, done func(*corev1.Pod) bool,
	log func(string)) (*corev1.Pod, error) {
	return c.await(ctx, pod, done, Patience{Unannounced: schedulerGrace, Announced: StartTimeout}, log)
}

// Patience says how long a pod that fits no node may wait for one: before an autoscaler has announced any, and after.
type Patience struct{ Unannounced, Announced time.Duration }

// AwaitNode is Await for a pod that may go to a node that does not exist yet.
func (c *Client) AwaitNode(ctx context.Context, pod *corev1.Pod, patience Patience,
	log func(string)) (*corev1.Pod, error) {
	return c.await(ctx, pod, IsScheduled, patience, log)
}

func (c *Client) await(ctx context.Context, pod *corev1.Pod, done func(*corev1.Pod) bool, patience Patience,
	log func(string)) (*corev1.Pod, error) {
	const diagnoseInterval, logInterval = time.Second, 10 * time.Second
	var last Diagnosis
	start := time.Now()
	faultSince, diagnosed, logged := start, start, start
	for {
		current, err := Retry(ctx, IsTransient, func() (*corev1.Pod, error) {
			return c.Pods(pod.Namespace).Get(ctx, pod.Name, metav1.GetOptions{})
		})
		if err != nil {
			return nil, fmt.Errorf("wait for pod %s: %w", pod.Name, WithAdvice(err))
		}
		if done(current) {
			return current, nil
		}
		if time.Since(diagnosed) > diagnoseInterval {
			found := c.Diagnose(ctx, current)
			diagnosed = time.Now()
			switch {
			case found.scalesUp:
				found.grace = max(patience.Announced, schedulerGrace)
			case found.lacksNode:
				found.grace = max(patience.Unannounced, schedulerGrace)
			}
			if found.grace != last.grace {
				faultSince = diagnosed
			}
			last = found
			if time.Since(faultSince) >= last.grace || time.Since(start) > max(StartTimeout, patience.Announced) {
				return nil, last.asError(pod)
			}
			if time.Since(logged) > logInterval {
				logged = time.Now()
				log(fmt.Sprintf("waiting for pod %s: %s", pod.Name, last.Text))
			}
		}
		if err := Sleep(ctx, PollInterval); err != nil {
			return nil, err
		}
	}
}

// IsScheduled reports whether a pod has a node.
func IsScheduled(pod *corev1.Pod) bool { return pod.Spec.NodeName != "" }

// IsRunning reports whether a pod has an address and all its containers are ready. It ignores readiness gates.
func IsRunning(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodRunning && pod.Status.PodIP != "" && pod.DeletionTimestamp == nil &&
		condition(pod, corev1.ContainersReady).Status == corev1.ConditionTrue
}

// IsReady reports whether a pod has the condition Ready.
func IsReady(pod *corev1.Pod) bool {
	return condition(pod, corev1.PodReady).Status == corev1.ConditionTrue
}

// condition returns the zero condition where the pod has none of that type.
func condition(pod *corev1.Pod, kind corev1.PodConditionType) corev1.PodCondition {
	for _, c := range pod.Status.Conditions {
		if c.Type == kind {
			return c
		}
	}
	return corev1.PodCondition{}
}
