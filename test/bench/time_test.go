package bench

import (
	"fmt"
	"testing"

	"tare/internal/summary"
	"tare/internal/testenv/testcluster"
	"tare/internal/unit"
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
	var undecided float64
	for _, r := range done.Results {
		if c := r.Change; r.Primary && c != nil && c.High != nil {
			fmt.Printf("%s: %+.1f%% (%+.1f to %+.1f%%), %s after %d rounds\n",
				r.Scope(), 100*c.Value, 100**c.Low, 100**c.High, c.Verdict, len(r.Samples))
			if c.Verdict == summary.Inconclusive {
				undecided++
			}
		}
	}
	b.ReportMetric(undecided, "undecided")
}

// BenchmarkDefaultRun times `tare run`.
func BenchmarkDefaultRun(b *testing.B) { reportPace(b, invoke(b, nil, "run")) }

// BenchmarkClusterMatrix times k8s-netperf's default tests until each comparison has stopped.
func BenchmarkClusterMatrix(b *testing.B) {
	cluster := testcluster.First(b)
	reportPace(b, invoke(b, nil, "run", "--kubeconfig", cluster.Kubeconfig, "--context", cluster.Context,
		"--yes", "--allow", "disruptive", "--budget", "6m", "--path", "pod",
		"--workload", "tcp-stream,size=[1024,8192],duration=200ms", "--workload", "udp-stream,size=1024,duration=200ms",
		"--workload", "tcp-crr,size=1024,duration=200ms,paths=[pod,service]",
		"--workload", "tcp-rr,size=1024,duration=200ms"))
}
