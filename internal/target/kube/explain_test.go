package kube

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"
)

func TestDiagnosis(t *testing.T) {
	const (
		placed  = "spec: {nodeName: n1}\n"
		unbound = `status: {conditions: [{type: PodScheduled, status: "False", reason: Unschedulable, message: pod has unbound immediate PersistentVolumeClaims}]}`
	)
	for _, c := range []struct {
		pod, events, want string
		patience          time.Duration
	}{
		{`status: {conditions: [{type: PodScheduled, status: "False", reason: Unschedulable, message: "1 node(s) had untolerated taint. preemption: no"}]}`, "", "untolerated taint.", unscheduled},
		{unbound, "[{type: Normal, reason: ExternalProvisioning, message: waiting for the driver}]", "waiting for the driver", noTrouble},
		{unbound, "[{type: Warning, reason: ProvisioningFailed, count: 3, message: disk quota reached}, {type: Normal, reason: Provisioning}]", "disk quota reached", kubeletRetry},
		{placed + "status: {containerStatuses: [{name: tare, image: x, state: {waiting: {reason: ImagePullBackOff}}}]}", "[{message: 'Failed to pull image: unauthorized'}]", "unauthorized (name one", hopeless},
		{placed + "status: {containerStatuses: [{name: tare, state: {terminated: {exitCode: 128, reason: StartError}}}]}", "", "needs sh", hopeless},
		{placed + "status: {reason: OutOfcpu, message: no room}", "", "OutOfcpu: no room", hopeless},
		{placed + `status: {conditions: [{type: DisruptionTarget, status: "True", reason: EvictionByEvictionAPI}]}`, "", "evicted", hopeless},
		{placed, "[{type: Warning, reason: FailedMount, message: only once}]", "only once", noTrouble},
		{placed, "[{type: Warning, reason: FailedMount, count: 2, message: no relationship found between node and object}]", "FailedMount", noTrouble},
		{placed, "[{type: Warning, reason: FailedCreatePodSandBox, count: 2, message: no addresses left}]", "no addresses left", kubeletRetry},
		{placed, `[{type: Normal, reason: Pulling, lastTimestamp: "2025-01-01T00:00:09Z"}, {type: Warning, reason: FailedMount, lastTimestamp: "2025-01-01T00:00:01Z"}]`, "Pulling", noTrouble},
		{placed + "status: {initContainerStatuses: [{name: setup, state: {terminated: {exitCode: 0}}}]}", "", "n1 has not started it", noTrouble},
	} {
		var pod corev1.Pod
		var events []corev1.Event
		if err := yaml.UnmarshalStrict([]byte(c.pod), &pod); err != nil {
			t.Fatal(err)
		}
		if err := yaml.UnmarshalStrict([]byte(c.events), &events); err != nil {
			t.Fatal(err)
		}
		if got := diagnose(&pod, events); !strings.Contains(got.text, c.want) || got.patience != c.patience || strings.Contains(got.text, "preemption") {
			t.Errorf("%s: got %q for %v, want %q for %v", c.pod, got.text, got.patience, c.want, c.patience)
		}
	}
}
