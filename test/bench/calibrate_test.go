package bench

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"tare/internal/record"
	"tare/internal/summary"
	"tare/internal/testenv"
)

// BenchmarkCalibrate runs `tare calibrate` once, so that all figures come from
// the same rounds, and reports each pair on a line of its own. TARE_BENCH_ARGS
// adds arguments, such as "--workload tcp-rr --budget 1m".
func BenchmarkCalibrate(b *testing.B) {
	testenv.Linux(b)
	args := []string{"calibrate", "--format", "json", "--out", filepath.Join(b.TempDir(), "run.jsonl")}
	cmd := exec.CommandContext(b.Context(), testenv.Binary(b),
		append(args, strings.Fields(os.Getenv("TARE_BENCH_ARGS"))...)...)
	var progress bytes.Buffer
	cmd.Stderr = &progress
	out, err := cmd.Output()
	if err != nil {
		b.Fatalf("tare calibrate: %v\n%s", err, &progress)
	}
	var s summary.Summary
	if err := json.Unmarshal(out, &s); err != nil {
		b.Fatal(err)
	}
	for _, r := range s.Results {
		if r.Primary && r.Ratio != nil {
			b.Run(r.Label+"/"+r.Metric, func(b *testing.B) { reportPair(b, &s, r) })
		}
	}
	// go test shows no log of a benchmark that has others within it.
	for _, skip := range s.Skipped {
		fmt.Printf("skipped %s: %s\n", skip.What(), skip.Reason)
	}
	for _, w := range s.Warnings {
		fmt.Printf("warning %s (%s): %s\n", w.Code, w.Scope, w.Message)
	}
}

// cpuClient is the generator's CPU time for each request of http and dns.
const cpuClient record.MetricName = "cpu-client"

// reportPair gives the probe's ratio to its peer with the 95% interval, both
// values, the ratio of their CPU for each unit of work, and any packet rates and loss.
func reportPair(b *testing.B, s *summary.Summary, probe summary.Result) {
	b.Helper()
	find := func(subject string, metric record.MetricName) (summary.Result, bool) {
		i := slices.IndexFunc(s.Results, func(r summary.Result) bool {
			return r.Subject == subject && r.Path == probe.Path && r.Label == probe.Label && r.Metric == string(metric)
		})
		return s.Results[max(i, 0)], i >= 0
	}
	b.ReportMetric(0, "ns/op") // It would be the time of this report.
	b.ReportMetric(probe.Ratio.Value, "ratio")
	if low, high, ok := probe.Ratio.Bounds(); ok {
		b.ReportMetric(low, "ratio-low")
		b.ReportMetric(high, "ratio-high")
	}
	b.ReportMetric(float64(len(probe.Samples)), "rounds")
	if cpu, ok := find(probe.Subject, record.CPUProcess); ok && cpu.Ratio != nil {
		b.ReportMetric(cpu.Ratio.Value, "cpu-ratio")
	}
	if cpu, ok := find(probe.Subject, cpuClient); ok && cpu.Ratio != nil {
		b.ReportMetric(1/cpu.Ratio.Value, "requests/cpu-s-ratio")
	}
	for _, engine := range []string{probe.Subject, probe.Change.Against.Subject} {
		if cpu, ok := find(engine, cpuClient); ok {
			b.ReportMetric(1/cpu.Value, engine+"-requests/cpu-s")
		}
		for _, metric := range []record.MetricName{record.MetricName(probe.Metric), record.PacketRate, record.Loss} {
			if r, ok := find(engine, metric); ok {
				b.ReportMetric(r.Value, engine+"-"+r.Metric)
			}
		}
	}
}
