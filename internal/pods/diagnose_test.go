package pods

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
)

func TestDiagnosis(t *testing.T) {
	const (
		placed  = "spec: {nodeName: n1}\n"
		unbound = `status: {conditions: [{type: PodScheduled, status: "False", reason: Unschedulable,
			message: pod has unbound immediate PersistentVolumeClaims}]}`
	)
	for _, c := range []struct {
		pod, events, want string
		grace             time.Duration
	}{
		{
			`status: {conditions: [{type: PodScheduled, status: "False", reason: Unschedulable,
				message: "1 node(s) had untolerated taint. preemption: no"}]}`,
			"", "untolerated taint.", schedulerGrace,
		},
		{
			unbound, "[{type: Normal, reason: ExternalProvisioning, message: waiting for the driver}]",
			"waiting for the driver", noFault,
		},
		{
			unbound, `[{type: Warning, reason: ProvisioningFailed, count: 3, message: disk quota reached},
				{type: Normal, reason: Provisioning}]`,
			"disk quota reached", kubeletGrace,
		},
		{
			placed + "status: {containerStatuses: [{name: tare, state: {waiting: {reason: ImagePullBackOff}}}]}",
			"[{message: 'Failed to pull image: unauthorized'}]", "unauthorized (name one", noGrace,
		},
		{
			placed + "status: {containerStatuses: [{state: {terminated: {exitCode: 128, reason: StartError}}}]}",
			"", "needs sh", noGrace,
		},
		{
			unbound, "[{type: Warning, reason: ProvisioningFailed, count: 2, message: volume of 2GiB is too small}]",
			"too small (" + sizeAdvice, kubeletGrace,
		},
		{
			placed + `status: {containerStatuses: [{name: tare, state: {waiting: {reason: ImageInspectError, message:
				"short name mode is enforcing, but image name tools:1 returns ambiguous list"}}}]}`,
			"", "the image's full name", noGrace,
		},
		{placed + "status: {reason: OutOfcpu, message: no room}", "", "OutOfcpu: no room", noGrace},
		{
			placed + `status: {conditions: [{type: DisruptionTarget, status: "True", reason: EvictionByEvictionAPI}]}`,
			"", "evicted", noGrace,
		},
		{placed, "[{type: Warning, reason: FailedMount, message: only once}]", "only once", noFault},
		{
			placed,
			"[{type: Warning, reason: FailedMount, count: 2, message: no relationship found between node and object}]",
			"FailedMount", noFault,
		},
		{
			placed, "[{type: Warning, reason: FailedCreatePodSandBox, count: 2, message: no addresses left}]",
			"no addresses left", kubeletGrace,
		},
		{
			placed, `[{type: Normal, reason: Pulling, lastTimestamp: "2025-01-01T00:00:09Z"},
				{type: Warning, reason: FailedMount, lastTimestamp: "2025-01-01T00:00:01Z"}]`,
			"Pulling", noFault,
		},
		{
			placed + "status: {initContainerStatuses: [{name: setup, state: {terminated: {exitCode: 0}}}]}", "",
			"n1 has not started it", noFault,
		},
	} {
		got := diagnose(parse[corev1.Pod](t, c.pod), *parse[[]corev1.Event](t, c.events))
		if !strings.Contains(got.Text, c.want) || got.grace != c.grace || strings.Contains(got.Text, "preemption") {
			t.Errorf("%s: got %q for %v, want %q for %v", c.pod, got.Text, got.grace, c.want, c.grace)
		}
	}
}

func TestCheckStartingFailsOnlyForWhatWillNotPass(t *testing.T) {
	waiting := func(state string) string {
		return "{spec: {nodeName: n1}, status: {containerStatuses: [{name: tare, state: {waiting: " + state + "}}]}}"
	}
	for pod, want := range map[string]string{
		"{}":                                   "",
		waiting("{reason: ContainerCreating}"): "",
		waiting("{reason: CreateContainerError}"):                     "",
		waiting("{reason: ImagePullBackOff}"):                         "",
		waiting("{reason: ErrImagePull, message: pull QPS exceeded}"): "",
		waiting("{reason: ErrImagePull, message: not found}"):         "ErrImagePull: not found",
		waiting("{reason: CrashLoopBackOff}"):                         "CrashLoopBackOff",
		"status: {phase: Failed}":                                     "it ended as Failed",
		unschedulable:                                                 "no room",
	} {
		wantError(t, CheckStarting(parse[corev1.Pod](t, pod)), want)
	}
}
