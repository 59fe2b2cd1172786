package pods

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// These grace periods say how long a fault may last before Await gives the pod up.
const (
	noGrace = 0
	// schedulerGrace lets the scheduler try again when it has seen a new claim, or an old pod go.
	schedulerGrace = 5 * time.Second
	// kubeletGrace is for a sandbox, a mount or a provisioner, which often fails once.
	kubeletGrace = 20 * time.Second
	noFault      = StartTimeout
)

// A Diagnosis says why a pod is not running.
type Diagnosis struct {
	Text  string
	grace time.Duration
	// retried marks a fault from which a busy kubelet may recover by trying again.
	retried bool
	// lacksNode marks a pod that fits no node, and scalesUp one for which an autoscaler has announced a new one.
	lacksNode, scalesUp bool
}

func (d Diagnosis) asError(pod *corev1.Pod) error {
	return fmt.Errorf("pod %s cannot start: %s", pod.Name, d.Text)
}

// CheckStarting fails if a pod's status alone shows that it cannot start. It makes no call, so it
// suits a timed watch. It gives an unschedulable pod no grace, since such a pod wakes an autoscaler.
func CheckStarting(pod *corev1.Pod) error {
	if d := diagnose(pod, nil); d.grace <= schedulerGrace && !d.retried {
		return d.asError(pod)
	}
	return nil
}

// Diagnose reads the events of a pod and its claims. Where they cannot be read it uses the status alone.
func (c *Client) Diagnose(ctx context.Context, pod *corev1.Pod) Diagnosis {
	selectors := []string{"involvedObject.kind=Pod,involvedObject.name=" + pod.Name}
	for _, v := range pod.Spec.Volumes {
		if claim := v.PersistentVolumeClaim; claim != nil && pod.Spec.NodeName == "" {
			const claimEvents = "involvedObject.kind=PersistentVolumeClaim,involvedObject.name="
			selectors = append(selectors, claimEvents+claim.ClaimName)
		}
	}
	var events []corev1.Event
	for _, selector := range selectors {
		options := metav1.ListOptions{FieldSelector: selector}
		found, _ := All[corev1.Event](ctx, c.Events(pod.Namespace).List, options)
		events = append(events, found...)
	}
	return diagnose(pod, events)
}

func diagnose(pod *corev1.Pod, events []corev1.Event) Diagnosis {
	disruption := condition(pod, corev1.DisruptionTarget)
	switch {
	case disruption.Status == corev1.ConditionTrue:
		return Diagnosis{Text: joinLine("it was evicted", disruption.Reason, disruption.Message), grace: noGrace}
	case pod.DeletionTimestamp != nil:
		return Diagnosis{Text: "it was deleted", grace: noGrace}
	case pod.Status.Reason != "":
		return Diagnosis{Text: joinLine(pod.Status.Reason, pod.Status.Message), grace: noGrace}
	}
	for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if d, found := containerFault(pod, status, events); found {
			return d
		}
	}
	if pod.Status.Phase == corev1.PodFailed || pod.Status.Phase == corev1.PodSucceeded {
		return Diagnosis{Text: joinLine("it ended as "+string(pod.Status.Phase), pod.Status.Message), grace: noGrace}
	}
	events = slices.DeleteFunc(slices.Clone(events), func(e corev1.Event) bool {
		return e.Reason == "FailedScheduling" || e.Reason == "Scheduled"
	})
	if pod.Spec.NodeName == "" {
		return schedulingFault(pod, events)
	}
	latest := latestEvent(events, anyEvent)
	switch {
	case latest == nil:
		return Diagnosis{Text: "node " + pod.Spec.NodeName + " has not started it yet", grace: noFault}
	case isPersistent(*latest, events):
		return Diagnosis{Text: joinLine(latest.Reason, latest.Message), grace: kubeletGrace}
	}
	for _, status := range pod.Status.ContainerStatuses {
		if status.State.Running != nil && !status.Ready {
			return Diagnosis{Text: joinLine("container "+status.Name+" is not ready", latest.Message), grace: noFault}
		}
	}
	return Diagnosis{Text: joinLine(latest.Reason, latest.Message), grace: noFault}
}

// isPersistent reports whether an event is a warning that has recurred, and is not known to pass by itself.
func isPersistent(event corev1.Event, events []corev1.Event) bool {
	transient := event.Reason == "Unhealthy" || event.Reason == "FailedAttachVolume" ||
		strings.Contains(event.Message, "no relationship found") // The node authorizer has not yet seen the pod.
	var times int32
	for _, e := range events {
		if e.Reason == event.Reason {
			times += max(e.Count, 1)
		}
	}
	return event.Type == corev1.EventTypeWarning && !transient && times > 1
}

// announcesNode recognises the cluster autoscaler's event and Karpenter's.
func announcesNode(e corev1.Event) bool {
	return e.Reason == "TriggeredScaleUp" || e.Reason == "Nominated"
}

// aboutSize matches the ways in which provisioners refuse a volume for its size.
var aboutSize = regexp.MustCompile(`(?i)too small|smaller than|less than|minimum|at least|\bsize\b`)

const sizeAdvice = "the class may have no volumes of this size; choose another with volume-size="

// schedulingFault explains a pod with no node, from the events of its claim too.
func schedulingFault(pod *corev1.Pod, events []corev1.Event) Diagnosis {
	d := Diagnosis{Text: "no scheduler has placed it yet", grace: noFault}
	if scheduled := condition(pod, corev1.PodScheduled); scheduled.Status == corev1.ConditionFalse {
		// The rest of the message is about preemption, which these pods never use.
		message, _, _ := strings.Cut(scheduled.Message, " preemption:")
		d.Text = joinLine(scheduled.Reason, strings.TrimSuffix(message, ","))
		awaitsClaim := strings.Contains(message, "unbound immediate PersistentVolumeClaims")
		if scheduled.Reason == corev1.PodReasonUnschedulable && !awaitsClaim {
			if e := latestEvent(events, announcesNode); e != nil {
				text := joinLine("an autoscaler is adding a node", e.Message)
				return Diagnosis{Text: text, grace: noFault, lacksNode: true, scalesUp: true}
			}
			return Diagnosis{Text: d.Text, grace: schedulerGrace, lacksNode: true}
		}
	}
	// A provisioner that fails announces each new try as well.
	if e := latestEvent(events, func(e corev1.Event) bool { return isPersistent(e, events) }); e != nil {
		text := joinLine(e.Reason, e.Message)
		if e.Reason == "ProvisioningFailed" && aboutSize.MatchString(e.Message) {
			text += " (" + sizeAdvice + ")"
		}
		return Diagnosis{Text: text, grace: kubeletGrace}
	}
	if e := latestEvent(events, anyEvent); e != nil {
		d.Text = joinLine(e.Reason, e.Message)
	}
	return d
}

// containerFault finds what keeps a container from running.
func containerFault(pod *corev1.Pod, status corev1.ContainerStatus, events []corev1.Event) (Diagnosis, bool) {
	if ended := status.State.Terminated; ended != nil && (ended.ExitCode != 0 || status.Name == ContainerName) {
		text := fmt.Sprintf("container %s ended with status %d", status.Name, ended.ExitCode)
		text = joinLine(text, ended.Reason, ended.Message)
		if ended.Reason == "StartError" || ended.ExitCode == 127 {
			text += " (the image needs sh and sleep, as busybox has)"
		}
		return Diagnosis{Text: text, retried: pod.Spec.RestartPolicy == corev1.RestartPolicyAlways}, true
	}
	waiting := status.State.Waiting
	if waiting == nil {
		return Diagnosis{}, false
	}
	switch waiting.Reason {
	case "ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName":
		message := waiting.Message
		isFailedPull := func(e corev1.Event) bool { return strings.HasPrefix(e.Message, "Failed to pull") }
		if e := latestEvent(events, isFailedPull); e != nil {
			message = e.Message
		}
		text := joinLine("cannot pull the image "+status.Image, waiting.Reason, message) +
			" (name one that the nodes can pull with --image or image=, or give imagePullSecrets in a pod-template)"
		// A kubelet that limits its rate of pulls gets the image in the end, and a back-off may hide that cause.
		return Diagnosis{Text: text, retried: waiting.Reason == "ImagePullBackOff"}, !strings.Contains(message, "QPS")
	case "ImageInspectError":
		text := joinLine("cannot use the image "+status.Image, waiting.Reason, waiting.Message)
		if strings.Contains(waiting.Message, "short name") || strings.Contains(waiting.Message, "short-name") {
			return Diagnosis{Text: text + " (the runtime wants the image's full name, with its registry)"}, true
		}
		return Diagnosis{Text: text, grace: kubeletGrace}, true
	case "CreateContainerConfigError", "CreateContainerError", "RunContainerError", "CrashLoopBackOff":
		text := joinLine("container "+status.Name, waiting.Reason, waiting.Message)
		return Diagnosis{Text: text, retried: waiting.Reason != "CrashLoopBackOff"}, true
	}
	return Diagnosis{}, false
}

func anyEvent(corev1.Event) bool { return true }

func latestEvent(events []corev1.Event, matches func(corev1.Event) bool) *corev1.Event {
	var latest *corev1.Event
	when := func(e *corev1.Event) time.Time { return cmp.Or(e.LastTimestamp.Time, e.EventTime.Time) }
	for i := range events {
		e := &events[i]
		if matches(*e) && (latest == nil || !when(e).Before(when(latest))) {
			latest = e
		}
	}
	return latest
}

// joinLine joins the parts that are not empty into one line.
func joinLine(parts ...string) string {
	parts = slices.DeleteFunc(parts, func(part string) bool { return part == "" })
	return strings.Join(strings.Fields(strings.Join(parts, ": ")), " ")
}
