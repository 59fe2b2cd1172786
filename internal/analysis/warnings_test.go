package analysis

import (
	"slices"
	"testing"

	"tare/internal/lists"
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

// described returns a run whose second subject has this environment.
func described(e record.Environment) fixture {
	f := ordinary()
	e.Subject, f.Environments = "b", make([]record.Environment, 1)
	f.Environments[0] = e
	return f
}

// withCPU adds the CPU metrics of a load that keeps one of two cores busy, beside other work.
func withCPU(f fixture, others unit.Seconds) fixture {
	f.workload().Metrics = append(f.workload().Metrics,
		record.CPUProcess.Metric().In(unit.SecondsPerByte), record.CPUSystem.Metric().In(unit.SecondsPerByte))
	node := record.NodeUsage{Node: "n", Span: 1, Cores: 2, Busy: others}
	idle := []record.NodeUsage{node}
	f.Idles = []record.Idle{{Subject: "host", Nodes: idle}, {Subject: "b", Nodes: idle}}
	node.Busy++
	return f.change(func(t *record.Trial) {
		t.Values[record.CPUProcess], t.Usage = 1e-9, &record.Usage{Work: 1e9, Nodes: []record.NodeUsage{node}}
	})
}

func afterEvent(kind record.EventKind) fixture {
	f := ordinary()
	f.Events = []record.Event{{Subject: "b", Noted: 3, Kind: kind, Node: "node2", Reason: "it was drained"}}
	return f
}

// stepping falls from 1000 to 200 Mbit/s after 300 ms.
func stepping() *record.Timeline {
	work := slices.Concat(slices.Repeat([]int64{12.5e6}, 3), slices.Repeat([]int64{2.5e6}, 9))
	return &record.Timeline{Step: 0.1, Work: work}
}

func TestCPUThatCannotBeRightIsWithheld(t *testing.T) {
	find := func(f fixture, metric record.MetricName) (summary.Result, bool) {
		return lists.Find(f.summary(t).Results, func(r summary.Result) bool {
			return r.Subject == "b" && r.Metric == string(metric)
		})
	}
	if r, found := find(withCPU(ordinary(), 0.1), record.CPUSystem); !found || !near(r.Value, 1e-9, 1e-12) {
		t.Errorf("beside a little other work, cpu-system is %+v", r)
	}
	if r, found := find(withCPU(ordinary(), 0.9), record.CPUSystem); found {
		t.Errorf("on a full machine, cpu-system is %+v", r)
	}
	lossy := withCPU(ordinary(), 0)
	lossy.workload().Metrics = append(lossy.workload().Metrics, record.Overflow.Metric())
	lossy.change(func(t *record.Trial) { t.Values[record.Overflow] = either(t.Subject == "b", 0.5, 0) })
	if r, found := find(lossy, record.CPUProcess); !found || r.Change != nil {
		t.Errorf("where only one side lost half, cpu-process is %+v", r)
	}
}

func TestAToolsStepsWidenTheInterval(t *testing.T) {
	for step, want := range map[float64]summary.Verdict{0: summary.Worse, 8e-6: summary.Inconclusive} {
		f, median := newRun("a/pod", "b/pod"), record.LatencyP50.Metric().AsPrimary()
		median.Step = step
		f.workload().Metrics = []record.Metric{median}
		f.each(30, func(cell, _ int) float64 { return []float64{23e-6, 31e-6}[cell] })
		if got := last(f.summary(t)); got.Verdict != want {
			t.Errorf("23 against 31 µs in steps of %v gives %+v, want %s", step, got, want)
		}
	}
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
		return newRun("host/host", "b/pod").fill(24, either(raise, 9.4e9, 8.6e9), either(raise, 9.38e9, 8.5e9))
	}},
	{"at-ceiling", func(raise bool) fixture {
		// One value of each says nothing of steadiness. VXLAN leaves 90.9% of a full link.
		f := newRun("host/host", "b/pod").each(1, func(cell, _ int) float64 { return []float64{9.41e9, 9.09e9}[cell] })
		f.Environments = []record.Environment{{Subject: "b", Network: &record.Network{MTU: either(raise, 1450, 1500)}}}
		return f
	}},
	{"at-ceiling", func(raise bool) fixture {
		// A level that another subject exceeds is no limit.
		return newRun("host/host", "b/pod").fill(24, either(raise, 4e9, 8e9), 4.87e9)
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
		f := usage(func(u *record.Usage) { u.Busiest = 0.99 })
		f.Plan.Subjects[0].Lab, f.Plan.Subjects[1].Lab = !raise, !raise
		return f
	}},
	{"generator-bound", func(raise bool) fixture {
		f := usage(func(u *record.Usage) { u.Busiest = 0.99 })
		f.Plan.Subjects[0].Lab, f.Plan.Subjects[1].Lab = true, true
		f.workload().Loads = either(raise, vocab.Storage, vocab.Compute)
		return f
	}},
	{"generator-bound", func(raise bool) fixture {
		// One core is full, whether or not it is so with no load too.
		f := usage(func(u *record.Usage) { u.Busiest, u.Nodes[0].FullestCore = 0.1, 0.99 })
		idle := []record.NodeUsage{{Node: "n", Cores: 64, Span: 1, FullestCore: either[unit.Seconds](raise, 0.1, 0.9)}}
		f.Idles = []record.Idle{{Subject: "host", Nodes: idle}, {Subject: "b", Nodes: idle}}
		return f
	}},
	{"burst-credit", func(raise bool) fixture {
		f := ordinary()
		f.workload().Warmup = either[unit.Seconds](raise, 0.1, 0.4)
		return f.change(func(t *record.Trial) { t.Timeline = stepping() })
	}},
	{"burst-credit", func(raise bool) fixture {
		f, timeline := ordinary(), stepping()
		timeline.Work = timeline.Work[either(raise, 0, 3):]
		f.LongTrials = []record.LongTrial{{Cell: cellAt("b/pod"), Workload: "tcp-stream", Timeline: timeline}}
		return f
	}},
	{"burst-credit", func(raise bool) fixture {
		node := record.Node{InstanceType: either(raise, "m7i.4xlarge", "m7i.8xlarge")}
		return described(record.Environment{Nodes: []record.Node{node}})
	}},
	{"burst-credit", func(raise bool) fixture {
		machine := record.Machine{InstanceType: either(raise, "t4g.small", "c7g.large")}
		f := described(record.Environment{Nodes: []record.Node{{Machine: machine}}})
		f.workload().Loads = vocab.Compute
		return f
	}},
	{"burst-credit", func(raise bool) fixture {
		f := described(record.Environment{Storage: &record.Storage{
			Parameters: []string{"skuName=Premium_LRS"}, Size: either(raise, 512*unit.GiB, unit.TiB),
		}})
		f.workload().Loads = vocab.Storage
		return f
	}},
	{"cpu-withheld", func(raise bool) fixture {
		cluster := record.Cluster{RuntimeClass: either(raise, "kata", "runc")}
		return withCPU(described(record.Environment{Cluster: &cluster}), 0)
	}},
	{"cpu-withheld", func(raise bool) fixture { return withCPU(ordinary(), either[unit.Seconds](raise, 0.9, 0.1)) }},
	{"cpu-withheld", func(raise bool) fixture {
		f := withCPU(ordinary(), 0)
		f.workload().Metrics = append(f.workload().Metrics, record.Loss.Metric())
		return f.change(func(t *record.Trial) { t.Values[record.Loss] = either(raise && t.Subject == "b", 0.7, 0.5) })
	}},
	{"cpu-incomplete", func(raise bool) fixture {
		machine := record.Machine{IRQAccounting: either(raise, "on", "off")}
		return withCPU(described(record.Environment{Nodes: []record.Node{{Machine: machine}}}), 0)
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
	{"one-pair", func(raise bool) fixture {
		return newRun("a/pod", "b/pod").fill(24, 7e9, 6e9).onPairs(either(raise, 1, 2), "")
	}},
	{"one-pair", func(raise bool) fixture {
		return newRun("a/pod", "b/pod").fill(24, 7e9, 6e9).onPairs(1, either(raise, "", "prod"))
	}},
	{"slow-node", func(raise bool) fixture { return toured(0.7).rechecked(either(raise, 0.85, 0.93)) }},
	{"unequal-nodes", func(raise bool) fixture { return toured(either(raise, 0.85, 0.93)) }},
	{"pod-replaced", func(raise bool) fixture {
		return afterEvent(either(raise, record.PodReplaced, record.NodeChanged))
	}},
	{"node-changed", func(raise bool) fixture {
		return afterEvent(either(raise, record.NodeChanged, record.PodReplaced))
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
