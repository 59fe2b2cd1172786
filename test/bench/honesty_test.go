package bench

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"tare/internal/record"
	"tare/internal/summary"
)

// burst keeps one core busy for up to 300 ms at a time, with pauses as long,
// until ctx ends.
func burst(ctx context.Context, seed uint64) {
	random := rand.New(rand.NewPCG(seed, 0))
	span := func() time.Duration { return time.Duration(random.Int64N(int64(300 * time.Millisecond))) }
	for ctx.Err() == nil {
		deadline := time.Now().Add(span())
		for time.Now().Before(deadline) { //nolint:revive // Spinning is the load.
		}
		time.Sleep(span())
	}
}

// identical measures two routed subjects that are the same, with each of the
// default workloads in turn.
func identical(b *testing.B, i int, budget string) invocation {
	b.Helper()
	return invoke(b, nil, "run", "--subject", "a=routed", "--subject", "b=routed",
		"--workload", []string{"tcp-rr", "tcp-stream"}[i%2], "--budget", budget)
}

func differs(r summary.Result) bool {
	c := r.Comparison()
	return c != nil && (c.Verdict == summary.Better || c.Verdict == summary.Worse)
}

// BenchmarkIdenticalSubjects counts the runs in which any metric of two
// identical subjects is called better or worse.
func BenchmarkIdenticalSubjects(b *testing.B) {
	const runs = 30
	for _, machine := range []string{"idle", "bursty"} {
		b.Run(machine, func(b *testing.B) {
			for core := range uint64(2) {
				if machine == "bursty" {
					go burst(b.Context(), core)
				}
			}
			var alarms, covered, rounds float64
			for i := range runs {
				results := identical(b, i, "4s").Results
				if at := slices.IndexFunc(results, differs); at >= 0 {
					fmt.Printf("run %d: %s of %s is %s\n", i+1, results[at].Metric, results[at].Label,
						results[at].Comparison().Verdict)
					alarms++
				}
				if low, high, _ := results[1].Change.Bounds(); low <= 0 && 0 <= high {
					covered++
				}
				rounds += float64(len(results[1].Samples)) / runs
			}
			b.ReportMetric(runs, "runs")
			b.ReportMetric(alarms, "false-alarms")
			b.ReportMetric(covered, "intervals-hold-zero")
			b.ReportMetric(rounds, "mean-rounds")
		})
	}
}

// BenchmarkTenPercent counts the runs that call a loss of 10% worse.
func BenchmarkTenPercent(b *testing.B) {
	const runs = 20
	count := func(name string, run func(b *testing.B, i int) (summary.Summary, time.Duration)) {
		b.Run(name, func(b *testing.B) {
			var found, seconds float64
			for i := range runs {
				s, took := run(b, i)
				seconds += took.Seconds() / runs
				if s.Results[1].Change.Verdict == summary.Worse {
					found++
				}
			}
			b.ReportMetric(runs, "runs")
			b.ReportMetric(found, "found")
			b.ReportMetric(seconds, "mean-s")
		})
	}
	count("shaped-link", func(b *testing.B, _ int) (summary.Summary, time.Duration) {
		done := invoke(b, nil, "run", "--subject", "a=routed,link=2Gbit", "--subject", "b=routed,link=1.8Gbit",
			"--workload", "tcp-stream", "--budget", "8s")
		return done.Summary, done.elapsed
	})
	// A shaper hides the machine's noise. Here the noise is real and only the
	// loss is put in afterwards, so each run has gone on for as long as one with no loss does.
	count("scaled-values", func(b *testing.B, i int) (summary.Summary, time.Duration) {
		done := identical(b, i, "8s")
		run := done.saved(b)
		scaled := rewrite(b, run, func(emit func(record.Line)) {
			for _, t := range run.Trials {
				if t.Subject == "b" && t.Error == "" {
					t.Values[run.Plan.Workloads[0].Metrics[0].Name] *= 0.9
				}
				emit(record.Line{Trial: &t})
			}
		})
		return invoke(b, nil, "report", scaled).Summary, done.elapsed
	})
}
