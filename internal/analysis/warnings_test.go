package analysis

import (
	"slices"
	"testing"

	"tare/internal/param"
	"tare/internal/record"
	"tare/internal/summary"
	"tare/internal/unit"
	"tare/internal/vocab"
)

func either[T any](raise bool, raising, nearMiss T) T {
	if raise {
		return raising
	}
	return nearMiss
}

func ordinary() fixture { return newRun("host/host", "b/pod").fill(24, 7e9, 6e9) }

// inLab returns a run whose second subject has another kind of network, and an option about some aspect.
func inLab(about param.Aspect) fixture {
	f := ordinary()
	host, b := &f.Plan.Subjects[0], &f.Plan.Subjects[1]
	host.Lab, b.Lab, b.Kind = true, true, "vxlan"
	b.Options, b.Meanings = param.Values{"knob": param.Text("x")}, param.Meanings{"knob": {About: about}}
	return f
}

func usage(fn func(*record.Usage)) fixture {
	return ordinary().change(func(t *record.Trial) {
		t.Usage = &record.Usage{Nodes: []record.NodeUsage{{Node: "n", Span: 1, Cores: 2}}}
		fn(t.Usage)
	})
}

// Each case builds a run that raises its warning, or one that just does not.
var warningCases = []struct {
	code  string
	build func(raise bool) fixture
}{
	{"environment-differs", func(raise bool) fixture {
		f := ordinary()
		f.Environments = []record.Environment{
			{Subject: "host", Network: &record.Network{Encryption: "none", NodeMTU: 1500, MTU: 1500}},
			{Subject: "b", Network: &record.Network{
				Encryption: "wireguard", NodeMTU: either(raise, 8896, 1500), MTU: 1420,
			}},
		}
		return f
	}},
	{"environment-differs", func(raise bool) fixture { return inLab(either(raise, param.Congestion, param.Network)) }},
	{"environment-differs", func(raise bool) fixture {
		f := inLab(param.Kernel)
		f.workload().Loads = either(raise, vocab.Network, vocab.Compute)
		return f
	}},
	{"environment-differs", func(raise bool) fixture {
		f := inLab(param.Storage)
		f.workload().Loads = either(raise, vocab.AnyResource, vocab.Network)
		return f
	}},
	{"at-ceiling", func(raise bool) fixture {
		f := ordinary()
		f.Plan.Subjects[0].Rated.Link = either[unit.BitRate](raise, 7.4e9, 8.2e9)
		return f
	}},
	{"at-ceiling", func(raise bool) fixture {
		return newRun("host/host", "b/pod").fill(24, either(raise, 9.4e9, 9e9), either(raise, 9.38e9, 8.9e9))
	}},
	{"above-rating", func(raise bool) fixture {
		f := newRun("a")
		f.workload().Metrics = []record.Metric{record.IOPS.Metric().AsPrimary()}
		f.Plan.Subjects[0].Rated.IOPS = 2400
		return f.fill(8, either(raise, 2700.0, 2450))
	}},
	{"cached", func(raise bool) fixture {
		return ordinary().change(func(t *record.Trial) {
			if t.Round <= either(raise, 6, 2) {
				t.Doubts = []record.Doubt{{Code: "cached", Message: "the device read nothing"}}
			}
		})
	}},
	{"rate-capped", func(raise bool) fixture {
		f := either(raise, ordinary(), newRun("a/pod").fill(8, 1))
		f.workload().Paced = true
		return f
	}},
	{"rate-capped", func(raise bool) fixture {
		f := ordinary()
		f.Plan.Subjects[1].MaxLoad = either[unit.BitRate](raise, 6e9, 8e9)
		return f
	}},
	{"generator-bound", func(raise bool) fixture {
		return usage(func(u *record.Usage) { u.Throttled = either[unit.Seconds](raise, 0.03, 0.001) })
	}},
	{"generator-bound", func(raise bool) fixture {
		return usage(func(u *record.Usage) {
			u.Busiest = 0.99
			if raise {
				u.Nodes = append(u.Nodes, record.NodeUsage{Node: "other"})
			}
		})
	}},
	{"faster-than-baseline", func(raise bool) fixture {
		return newRun("host/host", "b/pod").fill(24, 7e9, either(raise, 8e9, 7.1e9))
	}},
	{"latency-rate-mismatch", func(raise bool) fixture {
		f := newRun("a/pod")
		f.workload().Concurrency = 2
		f.workload().Metrics = []record.Metric{record.Rate.Metric().AsPrimary(), record.LatencyMean.Metric()}
		return f.fill(8, 1000).change(func(t *record.Trial) {
			t.Values[record.LatencyMean] = either(raise, 3.2e-3, 2.8e-3)
		})
	}},
	{"round-trip-differs", func(raise bool) fixture {
		f := newRun("a", "b")
		f.workload().Metrics = []record.Metric{record.RoundTrip.Metric(), record.LatencyMean.Metric()}
		return f.fill(12, 1e-3, 2e-3).change(func(t *record.Trial) {
			t.Values[record.LatencyMean] = either(raise, 5e-3, 50e-3)
		})
	}},
	{"drift", func(raise bool) fixture {
		return ordinary().change(func(t *record.Trial) {
			if t.Round > 12 && (t.Subject == "b" || !raise) {
				t.Values[record.Throughput] *= 0.8
			}
		})
	}},
	{"drift", func(raise bool) fixture {
		return newRun("a").fill(12, 3000).change(func(t *record.Trial) {
			if t.Round > 6 {
				t.Values[record.Throughput] *= either(raise, 0.3, 0.8)
			}
		})
	}},
	{"noisy-host", func(raise bool) fixture {
		f := ordinary()
		node := record.NodeUsage{Node: "n", Cores: 2, Span: 1, Busy: either[unit.Seconds](raise, 0.9, 0.5)}
		f.Idles = []record.Idle{{Subject: "b", Nodes: []record.NodeUsage{node}}}
		return f
	}},
	{"noisy-host", func(raise bool) fixture {
		return usage(func(u *record.Usage) { u.Nodes[0].Steal = either[unit.Seconds](raise, 0.2, 0.08) })
	}},
	{"too-few-rounds", func(raise bool) fixture { return newRun("a/pod", "b/pod").fill(either(raise, 7, 8), 1, 1) }},
	{"not-interleaved", func(raise bool) fixture {
		return ordinary().change(func(t *record.Trial) { t.Round = either(raise, 0, t.Round) })
	}},
	{"missing", func(raise bool) fixture {
		f := ordinary()
		f.workload().Cells = append(f.workload().Cells, cellAt("b/service"))
		if !raise {
			f.Skips = []record.Skip{{Path: vocab.Service, Reason: "refused"}}
		}
		return f
	}},
	{"failed-trials", func(raise bool) fixture {
		f := ordinary()
		f.Trials[3].Error = either(raise, "reset", "")
		return f
	}},
	{"stalls", func(raise bool) fixture {
		f := ordinary()
		f.Trials[3].Values[record.Throughput] *= either(raise, 0.15, 0.25)
		return f
	}},
	{"probe-frozen", func(raise bool) fixture {
		f := ordinary()
		f.Trials[3].Frozen = either(raise, []unit.Seconds{2}, nil)
		return f
	}},
	{"incomplete", func(raise bool) fixture {
		f := ordinary()
		f.End.Stop = either(raise, vocab.StopInterrupted, vocab.StopBudget)
		return f
	}},
}

func TestEachWarningAndItsNearMiss(t *testing.T) {
	for _, c := range warningCases {
		for _, raise := range []bool{true, false} {
			warnings := c.build(raise).summary(t).Warnings
			if slices.ContainsFunc(warnings, func(w summary.Warning) bool { return w.Code == c.code }) != raise {
				t.Errorf("%s: wanted it raised: %v; got %+v", c.code, raise, warnings)
			}
		}
	}
}

func TestOrdinaryRunHasNoWarning(t *testing.T) {
	if warnings := ordinary().summary(t).Warnings; len(warnings) > 0 {
		t.Errorf("%+v", warnings)
	}
}
