package bench

import (
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"tare/internal/analysis/stats"
	"tare/internal/lists"
	"tare/internal/record"
	"tare/internal/summary"
)

const explainedRuns = 20

// BenchmarkPlantedMechanism counts the runs in which what was planted is the largest established part.
func BenchmarkPlantedMechanism(b *testing.B) {
	for name, c := range map[string]struct{ args, planted string }{
		"network": {
			"--workload tcp-crr --path service --subject routed --subject rules=routed,filter=1000 " +
				"--subject chain=routed,balancer=chain,services=5000 --subject go=routed,encrypt=wireguard-go",
			"filter-rules balancer user",
		},
		"disk": {
			"--workload disk,pattern=read,block=1MiB,size=16MiB,duration=100ms,warmup=20ms " +
				"--subject host,disk=ext4 --subject fscrypt=host,disk=fscrypt",
			"crypto",
		},
	} {
		b.Run(name, func(b *testing.B) {
			first, planted := map[string]float64{}, strings.Fields(c.planted)
			for range explainedRuns {
				done := invoke(b, nil, strings.Fields("run --explain --rounds 8 "+c.args)...)
				for i, e := range done.Explanations {
					if part, _ := lists.Find(e.Parts, isEstablished); part.Mechanism == planted[i] {
						first[planted[i]]++
					}
				}
			}
			for _, mechanism := range planted {
				b.ReportMetric(first[mechanism], mechanism+"-first")
			}
		})
	}
}

func isEstablished(p summary.Part) bool { return p.Established }

// BenchmarkIdenticalProfiles counts the runs of identical subjects that show an established part or a cause.
func BenchmarkIdenticalProfiles(b *testing.B) {
	alarms := 0
	for range explainedRuns {
		done := invoke(b, nil, "run", "--explain", "--rounds", "8", "--subject", "routed", "--subject", "twin=routed")
		if len(done.Explanations) == 0 {
			b.Fatalf("nothing was explained: %+v", done.Skipped)
		}
		if len(done.Causes) > 0 || slices.ContainsFunc(done.Explanations, func(e summary.Explanation) bool {
			return e.Total.Established || slices.ContainsFunc(e.Parts, isEstablished)
		}) {
			alarms++
		}
	}
	b.ReportMetric(float64(alarms), "false-alarms")
}

// BenchmarkExplainedDefaultRun gives what --explain adds to the default run, and what it leaves unnamed.
func BenchmarkExplainedDefaultRun(b *testing.B) {
	done := invoke(b, nil, "run", "--explain")
	run, unnamed := done.saved(b), 0.0
	for _, e := range done.Explanations {
		other, _ := lists.Find(e.Parts, func(p summary.Part) bool { return p.Mechanism == "other" })
		if e.Total.Established {
			unnamed = max(unnamed, math.Abs(other.Value/e.Total.Value))
		}
	}
	info, err := os.Stat(done.file)
	if err != nil {
		b.Fatal(err)
	}
	b.ReportMetric(float64(run.End.Elapsed-run.Profiles[0].Start), "added-s")
	b.ReportMetric(float64(info.Size())/1e6, "file-MB")
	b.ReportMetric(100*unnamed, "most-other-%")
}

// BenchmarkSampling sets the rates of profiled trials against those of the plain ones. Each run is
// short, so that the two are close in time.
func BenchmarkSampling(b *testing.B) {
	var slowdowns []float64
	for range 5 * explainedRuns {
		run := invoke(b, nil, "run", "--explain", "--rounds", "2", "--subject", "vxlan", "--path", "pod").saved(b)
		logRate := func(t record.Trial) float64 {
			return math.Log(t.Values[run.Plan.Workload(t.Workload).Metrics[0].Name])
		}
		profiled := lists.Map(run.Profiles, func(p record.Profile) float64 { return logRate(p.Trial) })
		slowdowns = append(slowdowns, stats.Mean(lists.Map(run.Trials, logRate)).Mean-stats.Mean(profiled).Mean)
	}
	slowdown := stats.Mean(slowdowns)
	b.ReportMetric(100*slowdown.Mean, "slower-%")
	b.ReportMetric(100*slowdown.HalfWidth(), "half-width-%")
}
