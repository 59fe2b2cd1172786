package kube

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"tare/internal/target"
	"tare/internal/target/kube/cni"
	"tare/internal/unit"
)

// CNIAtRest implements target.CNIMeter.
func (s *subject) CNIAtRest() []target.PodSample { return s.cniAtRest }

// noteCNIAtRest comes before the subject's own pods give the CNI work.
func (s *subject) noteCNIAtRest(ctx context.Context) {
	var otherPods []corev1.Pod
	for _, node := range s.usedNodes() {
		otherPods = append(otherPods, s.survey.otherPods[node]...)
	}
	var err error
	s.cniAtRest, err = s.api.samplePods(ctx, cniPods(otherPods))
	switch {
	case apierrors.IsForbidden(err):
		s.Log("what the CNI's pods use is left out, as that takes the right to get nodes/proxy")
	case err != nil:
		s.Log(fmt.Sprintf("what the CNI's pods use is left out: %v", err))
	}
}

// SampleCNI implements target.CNIMeter.
func (s *subject) SampleCNI(ctx context.Context) ([]target.PodSample, error) {
	var candidates []corev1.Pod
	for _, node := range s.usedNodes() {
		list, err := s.api.Core.Pods("").List(ctx, metav1.ListOptions{FieldSelector: "spec.nodeName=" + node})
		if err != nil {
			return nil, fmt.Errorf("list the pods on %s: %w", node, err)
		}
		candidates = append(candidates, list.Items...)
	}
	return s.api.samplePods(ctx, cniPods(candidates))
}

func cniPods(candidates []corev1.Pod) []corev1.Pod {
	return slices.DeleteFunc(candidates, func(p corev1.Pod) bool {
		return p.Status.Phase != corev1.PodRunning || !cni.Owns(p)
	})
}

// samplePods fails unless it finds every pod, as a sum over some would look like the whole.
func (c *client) samplePods(ctx context.Context, candidates []corev1.Pod) ([]target.PodSample, error) {
	var samples []target.PodSample
	byNode := map[string]map[string]target.PodSample{}
	for _, pod := range candidates {
		node := pod.Spec.NodeName
		if byNode[node] == nil {
			body, err := c.Core.RESTClient().Get().Resource("nodes").Name(node).SubResource("proxy").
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
