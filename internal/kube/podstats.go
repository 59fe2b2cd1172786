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

	"tare/internal/kube/cni"
	"tare/internal/target"
	"tare/internal/unit"
)

var _ target.PodMeter = (*subject)(nil)

// SamplePods implements target.PodMeter.
func (s *subject) SamplePods(ctx context.Context, duty target.PodDuty) ([]target.PodSample, error) {
	pods, err := s.podsOf(ctx, duty)
	if err == nil && len(pods) == 0 {
		return nil, target.Unsupported("found no %s pods", duty)
	}
	var samples []target.PodSample
	if err == nil {
		samples, err = s.api.samplePods(ctx, pods)
	}
	if apierrors.IsForbidden(err) {
		return nil, target.Unsupported("reading what the %s pods use needs the rights to list pods and to get nodes/proxy", duty)
	}
	return samples, err
}

func (s *subject) podsOf(ctx context.Context, duty target.PodDuty) ([]corev1.Pod, error) {
	if duty == target.DNSPods {
		return s.api.runningPods(ctx, "k8s-app=kube-dns", "")
	}
	var all []corev1.Pod
	for _, node := range s.usedNodes() {
		pods, err := s.api.runningPods(ctx, managedByLabel+"!="+manager, ",spec.nodeName="+node)
		if err != nil {
			return nil, err
		}
		all = append(all, slices.DeleteFunc(pods, func(p corev1.Pod) bool { return !cni.Owns(p) })...)
	}
	return all, nil
}

// runningPods lists from the API server's cache, which is cheap however large the cluster.
func (c *client) runningPods(ctx context.Context, labels, moreFields string) ([]corev1.Pod, error) {
	list, err := c.core.Pods("").List(ctx, metav1.ListOptions{ResourceVersion: "0", LabelSelector: labels, FieldSelector: "status.phase=Running" + moreFields})
	if err != nil {
		return nil, fmt.Errorf("list pods: %w", err)
	}
	return list.Items, nil
}

// samplePods fails unless it finds every pod, as a sum over some would look like the whole.
func (c *client) samplePods(ctx context.Context, pods []corev1.Pod) ([]target.PodSample, error) {
	var samples []target.PodSample
	byNode := map[string]map[string]target.PodSample{}
	for _, pod := range pods {
		node := pod.Spec.NodeName
		if byNode[node] == nil {
			body, err := c.core.RESTClient().Get().Resource("nodes").Name(node).SubResource("proxy").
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
