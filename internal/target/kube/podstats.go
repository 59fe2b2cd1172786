package kube

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"tare/internal/pods"
	"tare/internal/target"
	"tare/internal/target/kube/cni"
	"tare/internal/unit"
)

// CNIAtRest implements target.CNIMeter.
func (s *subject) CNIAtRest() target.CNIReading { return s.cniAtRest }

// noteCNIAtRest comes before the subject's own pods give the CNI work.
func (s *subject) noteCNIAtRest(ctx context.Context) {
	switch {
	case len(s.endpoints) == 0:
	case len(s.usedNodes()) == 0:
		s.cniAtRest.Reason = "finding the CNI's pods takes the right to list nodes"
	default:
		s.cniAtRest = s.SampleCNI(ctx)
	}
}

// SampleCNI implements target.CNIMeter.
func (s *subject) SampleCNI(ctx context.Context) target.CNIReading {
	var found []corev1.Pod
	for _, node := range s.usedNodes() {
		running := metav1.ListOptions{FieldSelector: "status.phase=Running,spec.nodeName=" + node}
		err := pods.Each(ctx, s.api.Pods("").List, running, func(pod *corev1.Pod) {
			if cni.Owns(*pod) {
				found = append(found, *pod)
			}
		})
		switch {
		case apierrors.IsForbidden(err):
			return target.CNIReading{Reason: "finding the CNI's pods takes the right to list pods in all namespaces"}
		case err != nil:
			return target.CNIReading{Reason: fmt.Sprintf("list the pods on %s: %v", node, err)}
		}
	}
	switch samples, err := s.api.samplePods(ctx, found); {
	case apierrors.IsForbidden(err):
		return target.CNIReading{Reason: "reading what the CNI's pods use takes the right to get nodes/proxy"}
	case err != nil:
		return target.CNIReading{Reason: err.Error()}
	case len(samples) == 0:
		return target.CNIReading{Reason: "the nodes run no pod of a network plugin that tare knows"}
	default:
		return target.CNIReading{Pods: samples}
	}
}

// lastStart returns when the youngest of a pod's containers started.
func lastStart(pod corev1.Pod) (last time.Time) {
	for _, c := range pod.Status.ContainerStatuses {
		if c.State.Running != nil && c.State.Running.StartedAt.After(last) {
			last = c.State.Running.StartedAt.Time
		}
	}
	return last
}

// samplePods fails unless it finds every pod, as a sum over some would look like the whole.
func (c *client) samplePods(ctx context.Context, candidates []corev1.Pod) ([]target.PodSample, error) {
	var samples []target.PodSample
	byNode := map[string]map[string]target.PodSample{}
	for _, pod := range candidates {
		node := pod.Spec.NodeName
		if byNode[node] == nil {
			body, err := c.Core.Get().Resource("nodes").Name(node).SubResource("proxy").
				Suffix("stats", "summary").Param("only_cpu_and_memory", "true").Do(ctx).Raw()
			if err == nil {
				byNode[node], err = parsePodStats(node, body)
			}
			if err != nil {
				return nil, fmt.Errorf("read the kubelet's statistics on %s: %w", node, err)
			}
		}
		sample, ok := byNode[node][string(pod.UID)]
		if !ok {
			return nil, fmt.Errorf("the kubelet on %s has no statistics of pod %s", node, pod.Name)
		}
		sample.Started = lastStart(pod)
		samples = append(samples, sample)
	}
	return samples, nil
}

// parsePodStats reads the kubelet's Summary API, and returns the pods that have been measured by their UID.
func parsePodStats(node string, body []byte) (map[string]target.PodSample, error) {
	var stats struct {
		Pods []struct {
			PodRef struct{ UID string }
			CPU    struct {
				Time                                 time.Time
				UsageNanoCores, UsageCoreNanoSeconds *int64
			}
			Memory struct{ WorkingSetBytes int64 }
		}
	}
	if err := json.Unmarshal(body, &stats); err != nil {
		return nil, err
	}
	samples := map[string]target.PodSample{}
	for _, p := range stats.Pods {
		if p.CPU.UsageCoreNanoSeconds == nil || p.CPU.Time.IsZero() {
			continue
		}
		sample := target.PodSample{
			UID: p.PodRef.UID, Node: node, Taken: p.CPU.Time,
			CPU: time.Duration(*p.CPU.UsageCoreNanoSeconds), Memory: unit.Size(p.Memory.WorkingSetBytes),
		}
		if p.CPU.UsageNanoCores != nil {
			sample.Cores = new(float64(*p.CPU.UsageNanoCores) / 1e9)
		}
		samples[sample.UID] = sample
	}
	return samples, nil
}
