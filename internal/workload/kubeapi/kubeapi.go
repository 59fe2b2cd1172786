// Package kubeapi holds the workloads and checks that drive the Kubernetes
// API. It reaches a cluster only through cluster.Access, takes every time from
// tare's own monotonic clock, and leaves statistics to others.
package kubeapi

import (
	"tare/internal/record"
	"tare/internal/target"
	"tare/internal/unit"
	"tare/internal/vocab"
	"tare/internal/workload"
)

// Kinds lists the workloads that drive the Kubernetes API.
func Kinds() []workload.Kind {
	return []workload.Kind{
		apiKind(), authzKind(), apiProxyKind(), podStartKind(), burstKind(), scheduleKind(), rolloutKind(),
	}
}

// Checks lists the checks that drive the Kubernetes API.
func Checks() []workload.Check {
	return []workload.Check{policyCheck()}
}

// throttled is the number of answers with status 429.
const throttled record.MetricName = "throttled"

// Kubernetes' own objectives for the 99th percentile, in seconds, from
// https://github.com/kubernetes/community/blob/master/sig-scalability/slos/slos.md.
const (
	callObjective     = 1
	listObjective     = 30
	podStartObjective = 5
)

func needsAPI() target.Needs {
	return target.Needs{Capabilities: []target.Capability{target.HasKubernetes}}
}

func timeMetric(name record.MetricName) record.Metric {
	return record.Metric{Name: name, Unit: unit.Second, Better: vocab.Lower}
}

// withServerMetrics adds what every trial reports.
func withServerMetrics(metrics ...record.Metric) []record.Metric {
	return append(metrics, record.RoundTrip.Metric(),
		record.Metric{Name: throttled, Unit: unit.Count, Better: vocab.Lower, CanBeZero: true})
}

// latencyMetrics describes what Outcome.SetLatencyOf gives, with an objective
// for the 99th percentile and at most one primary metric.
func latencyMetrics(kind workload.RequestKind, objective float64, primary record.MetricName) []record.Metric {
	metrics := kind.Metrics()
	for i, m := range workload.LatencyMetrics() {
		if m.Name == record.LatencyP99 {
			metrics[i].Objective = objective
		}
		metrics[i].Primary = m.Name == primary
	}
	return metrics
}
