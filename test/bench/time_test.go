package bench

import (
	"fmt"
	"testing"

	"tare/internal/testenv/testcluster"
	"tare/internal/unit"
	"tare/internal/vocab"
)

// reportPace gives the time to the first trial, and the fraction of the time from
// then to the last in which load ran.
func reportPace(b *testing.B, done invocation) {
	b.Helper()
	run := done.saved(b)
	slices := map[string]unit.Seconds{}
	for _, w := range run.Plan.Workloads {
		slices[w.ID] = w.Warmup + w.Duration
	}
	var load unit.Seconds
	for _, t := range run.Trials {
		load += slices[t.Workload]
	}
	first, last := run.Trials[0], run.Trials[len(run.Trials)-1]
	b.ReportMetric(done.elapsed.Seconds(), "total-s")
	b.ReportMetric(float64(first.Start), "first-trial-s")
	b.ReportMetric(100*float64(load/(last.Start+last.Elapsed-first.Start)), "load-%")
	var widest float64
	for _, r := range done.Results {
		if c := r.Change; r.Primary && c != nil && c.High != nil {
			width := (1+*c.High)/(1+c.Value) - 1
			widest = max(widest, width)
			fmt.Printf("%s: ±%.1f%% after %d rounds\n", r.Scope(), 100*width, len(r.Samples))
		}
	}
	b.ReportMetric(100*widest, "widest-±%")
	if run.End.Stop == vocab.StopPrecise {
		b.ReportMetric(1, "settled")
	}
}

// BenchmarkDefaultRun times `tare run`.
func BenchmarkDefaultRun(b *testing.B) { reportPace(b, invoke(b, nil, "run")) }

// BenchmarkClusterMatrix times k8s-netperf's default tests until each is within ±5%.
func BenchmarkClusterMatrix(b *testing.B) {
	cluster := testcluster.First(b)
	reportPace(b, invoke(b, nil, "run", "--kubeconfig", cluster.Kubeconfig, "--context", cluster.Context,
		"--yes", "--allow", "disruptive", "--precision", "5%", "--budget", "6m", "--path", "pod",
		"--workload", "tcp-stream,size=[1024,8192],duration=200ms", "--workload", "udp-stream,size=1024,duration=200ms",
		"--workload", "tcp-crr,size=1024,duration=200ms,paths=[pod,service]",
		"--workload", "tcp-rr,size=1024,duration=200ms"))
}
