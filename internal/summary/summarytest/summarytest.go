// Package summarytest makes summaries for tests of what reads them. Their
// numbers are invented.
package summarytest

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"time"

	"tare/internal/param"
	"tare/internal/summary"
	"tare/internal/unit"
)

const margin = 0.05

// Between returns an interval.
func Between(low, high float64) summary.Interval { return summary.Interval{Low: &low, High: &high} }

// A cost is how many times a subject's work takes the baseline's, and how
// wide the intervals of its changes are.
type cost struct {
	place        summary.Place
	times, width float64
}

type metric struct {
	name    string
	unit    unit.Unit
	better  string
	primary bool
	base    float64
}

var (
	streamMetrics = []metric{
		{"throughput", unit.BitsPerSecond, "higher", true, 12e9},
		{"cpu-process", unit.SecondsPerByte, "lower", false, 0.66e-9},
	}
	requestMetrics = []metric{
		{"rate", unit.PerSecond, "higher", true, 48e3},
		{"latency-mean", unit.Second, "lower", false, 21e-6},
		{"latency-p50", unit.Second, "lower", false, 19e-6},
		{"latency-p99", unit.Second, "lower", false, 44e-6},
		{"cpu-process", unit.SecondsPerOp, "lower", false, 20e-6},
	}
)

// measure adds one workload, with the first cost as its baseline.
func measure(s *summary.Summary, kind, label string, params param.Values, metrics []metric, gain float64, costs []cost) {
	random := rand.New(rand.NewPCG(1, uint64(len(s.Results)))) //nolint:gosec // Repeatable noise.
	for _, m := range metrics {
		for i, c := range costs {
			ratio := math.Pow(c.times, map[string]float64{"tcp-stream": 1, "tcp-rr": 0.7, "udp-rr": 0.5}[kind])
			value := m.base * ratio
			if m.better == "higher" {
				ratio = 1 / ratio
				value = m.base * gain * ratio
			}
			r := summary.Result{
				Place: c.place, Workload: kind, Label: label, Params: params, Metric: m.name, Unit: m.unit, Better: m.better,
				Primary: m.primary, Value: value, Interval: Between(value*(1-c.width), value*(1+c.width)),
			}
			for range 12 {
				r.Samples = append(r.Samples, value*(1+5*c.width*(random.Float64()-0.5)))
			}
			if i > 0 {
				r.Change = change(costs[0].place, ratio, c)
			}
			if m.name == "latency-p50" {
				for j, share := range []float64{0.01, 0.1, 0.5, 0.9, 0.99, 0.999} {
					r.Distribution = append(r.Distribution, summary.Quantile{Share: share, Value: value * []float64{0.85, 0.9, 1, 1.3, 2.3, 6}[j]})
				}
			}
			s.Results = append(s.Results, r)
		}
	}
}

func change(against summary.Place, ratio float64, c cost) *summary.Change {
	low, high := ratio*(1-c.width)-1, ratio*(1+c.width)-1
	out := &summary.Change{Against: against, Value: ratio - 1, Interval: Between(low, high), Paired: against.Side == c.place.Side}
	switch {
	case low > -margin && high < margin:
		out.Verdict = summary.Same
	case low < 0 && high > 0:
		out.Verdict, out.MoreRounds = summary.Inconclusive, 20
	case c.times > 1:
		out.Verdict = summary.Worse
	default:
		out.Verdict = summary.Better
	}
	return out
}

func start(costs []cost) *summary.Summary {
	s := &summary.Summary{Format: summary.Format, Baseline: costs[0].place.Subject, Method: summary.Method{Margin: margin, Runs: []summary.Run{{
		Version: "v1.0.0", Started: time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC), Elapsed: 41, Seed: 7,
		Command: []string{"tare", "run", "--seed", "7"}, Precision: 0.03, Trials: 24 * len(costs), Stop: "precision",
	}}}}
	kernel, mtu := summary.Fact{Name: "kernel"}, summary.Fact{Name: "mtu", Differs: true}
	for _, c := range costs {
		p := c.place
		s.Subjects = append(s.Subjects, summary.Subject{Side: p.Side, Name: p.Subject, Kind: p.Subject, Bare: p.Path == "host", Lab: true})
		kernel.Values = append(kernel.Values, "6.12.9")
		mtu.Values = append(mtu.Values, map[bool]string{true: "1450", false: "1500"}[c.times > 1.4])
	}
	s.Environment = []summary.Fact{kernel, mtu}
	return s
}

func pod(name string, times, width float64) cost {
	return cost{summary.Place{Subject: name, Path: "pod"}, times, width}
}

var bareHost = cost{summary.Place{Subject: "host", Path: "host"}, 1, 0.02}

// Lab returns a small run with a result of each verdict but better.
func Lab() *summary.Summary {
	costs := []cost{bareHost, pod("routed", 1.06, 0.08), pod("vxlan", 1/0.69, 0.04), pod("macvlan", 0.99, 0.02), pod("wireguard", 9, 0.03)}
	s := start(costs)
	s.Subjects[4].Note = "user-space WireGuard"
	measure(s, "tcp-stream", "tcp-stream", param.Values{"streams": param.Literal("1")}, streamMetrics, 1, costs)
	measure(s, "tcp-rr", "tcp-rr", param.Values{"size": param.Text("1B")}, requestMetrics, 1, costs)
	for _, label := range []string{"tcp-stream", "tcp-rr"} {
		s.Warnings = append(s.Warnings, summary.Warning{
			Code: "drift", Scope: summary.Scope{Subject: "routed", Label: label},
			Message: "later rounds were 9% slower than earlier ones, as when burst credit runs out; let the machine rest and run again",
		})
	}
	s.Checks = []summary.Check{
		{Subject: "vxlan", Check: "encryption", Status: "no", Detail: "the marker was seen on the uplink"},
		{Subject: "wireguard", Check: "encryption", Status: "yes", Detail: "412 packets crossed the uplink, and none held the marker"},
	}
	s.Skipped = []summary.Skip{{Scope: summary.Scope{Subject: "ebpf"}, Reason: "needs root"}}
	return s
}

// Large returns 12 subjects, one with a long name, and over 200 results with a sweep.
func Large() *summary.Summary {
	costs := []cost{bareHost}
	for i, name := range []string{
		"routed", "bridge", "ebpf", "macvlan", "ipvlan", "vxlan", "vxlan-jumbo-without-offloads", "ipsec", "wireguard", "wireguard-go",
		"gke_example-project-482910_europe-west4-a_confidential-pool",
	} {
		costs = append(costs, pod(name, 0.9+0.025*float64(i*i), 0.02+0.02*float64(i%3)))
	}
	s := start(costs)
	for _, n := range []int{1, 2, 4, 8} {
		params := param.Values{"streams": param.Literal(strconv.Itoa(n))}
		measure(s, "tcp-stream", fmt.Sprintf("tcp-stream,streams=%d", n), params, streamMetrics, math.Pow(float64(n), 0.3), costs)
	}
	measure(s, "tcp-rr", "tcp-rr", nil, requestMetrics, 1, costs)
	measure(s, "udp-rr", "udp-rr", nil, requestMetrics, 1.1, costs)
	for _, c := range costs {
		idle, busy := 0.02*c.times, 0.7*c.times
		s.Resources = append(s.Resources,
			summary.Resource{Scope: summary.Scope{Subject: c.place.Subject}, Capacity: 4, Cores: &idle, Memory: unit.Size(4e8 * c.times)},
			summary.Resource{Scope: summary.Scope{Subject: c.place.Subject, Workload: "tcp-rr"}, Capacity: 4, Cores: &busy, Memory: unit.Size(5e8 * c.times)})
	}
	s.Warnings = []summary.Warning{{
		Code: "faster-than-baseline", Scope: summary.Scope{Subject: "routed"},
		Message: "a layer beat the bare host, so the two probably differ in something else; compare their set-ups",
	}}
	return s
}

// Sides returns a comparison of one subject before and after a patch.
func Sides() *summary.Summary {
	costs := []cost{
		{summary.Place{Side: "before", Subject: "routed", Path: "pod"}, 1, 0.02},
		{summary.Place{Side: "after", Subject: "routed", Path: "pod"}, 1.5, 0.11},
	}
	s := start(costs)
	s.Baseline, s.Sides, s.Method.DriftAllowance = "before", []string{"before", "after"}, 0.1
	s.Method.Runs = append(s.Method.Runs, s.Method.Runs[0])
	s.Environment[0] = summary.Fact{Name: "kernel", Values: []string{"6.12.9", "6.12.11"}, Differs: true}
	measure(s, "tcp-rr", "tcp-rr", nil, requestMetrics, 1, costs)
	s.Shares = []summary.Share{{
		Scope: summary.Scope{Side: "after", Subject: "routed", Path: "service", Workload: "tcp-rr", Label: "tcp-rr", Metric: "rate"},
		Over:  "pod", Base: -0.25, Before: -0.1, After: -0.11,
		Change: summary.Change{Value: -0.011, Interval: Between(-0.03, 0.01), Verdict: summary.Same},
	}}
	s.Warnings = []summary.Warning{{Code: "not-interleaved", Message: "the sides were measured at different times; give each several runs"}}
	return s
}

// Single returns one value for each result, and so no intervals.
func Single() *summary.Summary {
	s := Lab()
	s.Warnings, s.Checks, s.Skipped, s.Environment = nil, nil, nil, nil
	s.Method.Runs = []summary.Run{{Imported: "csv", File: "table.csv", Trials: 10}}
	for i := range s.Subjects {
		s.Subjects[i].Lab = false
	}
	for i := range s.Results {
		r := &s.Results[i]
		r.Samples, r.Interval, r.Distribution = []float64{r.Value}, summary.Interval{}, nil
		if r.Change != nil {
			r.Change = &summary.Change{Against: r.Change.Against, Value: r.Change.Value, Verdict: summary.Inconclusive}
		}
	}
	return s
}

// Failed returns a run that measured nothing.
func Failed() *summary.Summary {
	s := start([]cost{bareHost, pod("vxlan", 1, 0)})
	s.Environment = nil
	run := &s.Method.Runs[0]
	run.Trials, run.Failed, run.Stop, run.Error = 2, 2, "failed", "connect to server: connection refused"
	s.Missing = []summary.Skip{{Scope: summary.Scope{Subject: "vxlan", Path: "pod", Label: "tcp-rr", Metric: "rate"}, Reason: "every trial failed"}}
	return s
}
