package kube

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// How long each kind of trouble may last before tare gives the pod up.
const (
	hopeless     = 0
	unscheduled  = 5 * time.Second  // the scheduler tries again when it has seen a new claim, or an old pod go
	kubeletRetry = 20 * time.Second // a sandbox, a mount or a provisioner often fails once
	noTrouble    = startTimeout
)

// A diagnosis says why a pod is not running.
type diagnosis struct {
	text     string
	patience time.Duration
}

// diagnose reads the events of a pod and its claims. Without them the status must do.
func (c *client) diagnose(ctx context.Context, pod *corev1.Pod) diagnosis {
	subjects := []string{"involvedObject.kind=Pod,involvedObject.name=" + pod.Name}
	for _, v := range pod.Spec.Volumes {
		if claim := v.PersistentVolumeClaim; claim != nil && pod.Spec.NodeName == "" {
			subjects = append(subjects, "involvedObject.kind=PersistentVolumeClaim,involvedObject.name="+claim.ClaimName)
		}
	}
	var events []corev1.Event
	for _, selector := range subjects {
		if list, err := c.core.Events(pod.Namespace).List(ctx, metav1.ListOptions{FieldSelector: selector}); err == nil {
			events = append(events, list.Items...)
		}
	}
	return diagnose(pod, events)
}

func diagnose(pod *corev1.Pod, events []corev1.Event) diagnosis {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.DisruptionTarget && condition.Status == corev1.ConditionTrue {
			return diagnosis{words("it was evicted", condition.Reason, condition.Message), hopeless}
		}
	}
	switch {
	case pod.DeletionTimestamp != nil:
		return diagnosis{"it was deleted", hopeless}
	case pod.Status.Reason != "":
		return diagnosis{words(pod.Status.Reason, pod.Status.Message), hopeless}
	}
	for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if text := containerFault(status, events); text != "" {
			return diagnosis{text, hopeless}
		}
	}
	events = slices.DeleteFunc(slices.Clone(events), func(e corev1.Event) bool { return e.Reason == "FailedScheduling" || e.Reason == "Scheduled" })
	if pod.Spec.NodeName == "" {
		return schedulingFault(pod, events)
	}
	latest := latestEvent(events, anyEvent)
	switch {
	case latest == nil:
		return diagnosis{"node " + pod.Spec.NodeName + " has not started it yet", noTrouble}
	case lasting(*latest, events):
		return diagnosis{words(latest.Reason, latest.Message), kubeletRetry}
	}
	for _, status := range pod.Status.ContainerStatuses {
		if status.State.Running != nil && !status.Ready {
			return diagnosis{words("container "+status.Name+" is not ready", latest.Message), noTrouble}
		}
	}
	return diagnosis{words(latest.Reason, latest.Message), noTrouble}
}

// lasting reports whether an event is a warning that has recurred, and is not known to pass by itself.
func lasting(event corev1.Event, events []corev1.Event) bool {
	passes := event.Reason == "Unhealthy" || event.Reason == "FailedAttachVolume" ||
		strings.Contains(event.Message, "no relationship found") // The node authorizer has not yet seen the pod.
	var times int32
	for _, e := range events {
		if e.Reason == event.Reason {
			times += max(e.Count, 1)
		}
	}
	return event.Type == corev1.EventTypeWarning && !passes && times > 1
}

// schedulingFault explains a pod with no node, from the events of its claim too.
func schedulingFault(pod *corev1.Pod, events []corev1.Event) diagnosis {
	d := diagnosis{"no scheduler has placed it yet", noTrouble}
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodScheduled && condition.Status == corev1.ConditionFalse {
			// What follows is about preemption, which these pods never use.
			message, _, _ := strings.Cut(condition.Message, " preemption:")
			d.text = words(condition.Reason, message)
			if condition.Reason == corev1.PodReasonUnschedulable && !strings.Contains(message, "unbound immediate PersistentVolumeClaims") {
				return diagnosis{d.text, unscheduled}
			}
		}
	}
	// A provisioner that fails announces each new try as well.
	if e := latestEvent(events, func(e corev1.Event) bool { return lasting(e, events) }); e != nil {
		return diagnosis{words(e.Reason, e.Message), kubeletRetry}
	}
	if e := latestEvent(events, anyEvent); e != nil {
		d.text = words(e.Reason, e.Message)
	}
	return d
}

// containerFault says what keeps a container from ever running, or nothing.
func containerFault(status corev1.ContainerStatus, events []corev1.Event) string {
	if ended := status.State.Terminated; ended != nil && (ended.ExitCode != 0 || status.Name == containerName) {
		text := words(fmt.Sprintf("container %s ended with status %d", status.Name, ended.ExitCode), ended.Reason, ended.Message)
		if ended.Reason == "StartError" || ended.ExitCode == 127 {
			text += " (the image needs sh and sleep, as busybox has)"
		}
		return text
	}
	waiting := status.State.Waiting
	if waiting == nil {
		return ""
	}
	switch waiting.Reason {
	case "ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName":
		message := waiting.Message
		if e := latestEvent(events, func(e corev1.Event) bool { return strings.HasPrefix(e.Message, "Failed to pull") }); e != nil {
			message = e.Message
		}
		return words("cannot pull the image "+status.Image, waiting.Reason, message) +
			" (name one that the nodes can pull with image=, or give imagePullSecrets in a pod-template)"
	case "CreateContainerConfigError", "CreateContainerError", "RunContainerError", "CrashLoopBackOff":
		return words("container "+status.Name, waiting.Reason, waiting.Message)
	}
	return ""
}

func anyEvent(corev1.Event) bool { return true }

func latestEvent(events []corev1.Event, counts func(corev1.Event) bool) *corev1.Event {
	var latest *corev1.Event
	when := func(e *corev1.Event) time.Time { return cmp.Or(e.LastTimestamp.Time, e.EventTime.Time) }
	for i := range events {
		if e := &events[i]; counts(*e) && (latest == nil || !when(e).Before(when(latest))) {
			latest = e
		}
	}
	return latest
}

// words joins the parts that are not empty into one line.
func words(parts ...string) string {
	parts = slices.DeleteFunc(parts, func(part string) bool { return part == "" })
	return strings.Join(strings.Fields(strings.Join(parts, ": ")), " ")
}
