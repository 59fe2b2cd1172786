// Package summarytest makes summaries for tests of what reads them. Their
// numbers are invented.
package summarytest

import (
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"

	"tare/internal/lists"
	"tare/internal/param"
	"tare/internal/record"
	"tare/internal/summary"
	"tare/internal/unit"
	"tare/internal/vocab"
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

// A metric has the value base on the baseline.
type metric struct {
	record.Metric
	base float64
}

var (
	streamMetrics = []metric{
		{record.Throughput.Metric().AsPrimary(), 12e9},
		{record.CPUProcess.Metric().In(unit.SecondsPerByte), 0.66e-9},
	}
	requestMetrics = []metric{
		{record.Rate.Metric().AsPrimary(), 48e3},
		{record.LatencyMean.Metric(), 21e-6},
		{record.LatencyP50.Metric(), 19e-6},
		{record.LatencyP99.Metric(), 44e-6},
		{record.CPUProcess.Metric().In(unit.SecondsPerOp), 20e-6},
	}
)

// A workload feels a subject's cost to the power of its sensitivity. gain multiplies its rates.
type workload struct {
	kind, noun, shown string
	params            param.Values
	metrics           []metric
	sensitivity, gain float64
}

func stream(streams int) workload {
	return workload{
		kind: "tcp-stream", noun: "TCP", params: param.Values{"streams": param.Literal(strconv.Itoa(streams))},
		metrics: streamMetrics, sensitivity: 1, gain: math.Pow(float64(streams), 0.3),
	}
}

func requests(params param.Values) workload {
	return workload{
		kind: "tcp-rr", noun: "TCP request", params: params, metrics: requestMetrics, sensitivity: 0.7, gain: 1,
	}
}

// measure adds one workload, with the first cost as its baseline.
func measure(s *summary.Summary, w workload, costs []cost) {
	random := rand.New(rand.NewPCG(1, uint64(len(s.Results)))) //nolint:gosec // Repeatable noise.
	for _, m := range w.metrics {
		for i, c := range costs {
			ratio := math.Pow(c.times, w.sensitivity)
			value := m.base * ratio
			if m.Better == vocab.Higher {
				ratio = 1 / ratio
				value = m.base * w.gain * ratio
			}
			r := summary.Result{
				Place: c.place, Workload: w.kind, Label: strings.TrimSuffix(w.kind+","+w.shown, ","), Params: w.params,
				Metric: string(m.Name), Unit: m.Unit, Better: m.Better, Primary: m.Primary,
				Value: value, Interval: Between(value*(1-c.width), value*(1+c.width)),
				IsCPUCost: m.Role == record.ProcessCPU, Loads: vocab.Network,
				Wording: summary.Wording{
					Noun: w.noun, Params: w.shown, Words: m.Words, Help: m.Help, IsAmount: m.IsAmount,
				},
			}
			for range 12 {
				r.Samples = append(r.Samples, value*(1+5*c.width*(random.Float64()-0.5)))
			}
			if i > 0 {
				r.Change = change(costs[0].place, ratio, c)
			}
			if m.Role == record.MedianLatency {
				r.Distribution = distribution(value)
			}
			s.Results = append(s.Results, r)
		}
	}
}

func distribution(median float64) []summary.Quantile {
	var quantiles []summary.Quantile
	times := []float64{0.85, 0.9, 1, 1.3, 2.3, 6}
	for i, fraction := range []float64{0.01, 0.1, 0.5, 0.9, 0.99, 0.999} {
		quantiles = append(quantiles, summary.Quantile{Fraction: fraction, Value: median * times[i]})
	}
	return quantiles
}

func change(against summary.Place, ratio float64, c cost) *summary.Change {
	low, high := ratio*(1-c.width)-1, ratio*(1+c.width)-1
	out := &summary.Change{Against: against, Value: ratio - 1, Interval: Between(low, high)}
	out.Paired = against.Side == c.place.Side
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
	out.LossRuledOut = out.Verdict == summary.Same || out.Verdict == summary.Better
	return out
}

func start(costs []cost) *summary.Summary {
	s := &summary.Summary{Format: summary.Format, Baseline: costs[0].place.Subject}
	s.Method = summary.Method{Margin: margin, Runs: []summary.Run{{
		Version: "v1.0.0", Started: time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC), Elapsed: 41, Seed: 7,
		Command: []string{"tare", "run", "--seed", "7"}, Precision: 0.03, Trials: 24 * len(costs), Stop: "precision",
	}}}
	kernel, mtu := summary.Fact{Name: "kernel"}, summary.Fact{Name: "mtu", Differs: true}
	for _, c := range costs {
		p := c.place
		s.Subjects = append(s.Subjects, summary.Subject{
			Side: p.Side, Name: p.Subject, Kind: p.Subject, Bare: p.Path == vocab.Host, Lab: true,
		})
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
	costs := []cost{
		bareHost, pod("routed", 1.06, 0.08), pod("vxlan", 1/0.69, 0.04), pod("macvlan", 0.99, 0.02),
		pod("wireguard", 9, 0.03),
	}
	s := start(costs)
	s.Subjects[4].Note = "user-space WireGuard"
	measure(s, stream(1), costs)
	measure(s, requests(param.Values{"size": param.Text("1B")}), costs)
	for _, label := range []string{"tcp-stream", "tcp-rr"} {
		s.Warnings = append(s.Warnings, summary.Warning{
			Code: "drift", Scope: summary.Scope{Subject: "routed", Label: label},
			Message: "later rounds were 9% slower than earlier ones, as when burst credit runs out; " +
				"let the machine rest and run again",
		})
	}
	s.Checks = []summary.Check{
		{
			Subject: "vxlan", Check: "encryption", Proves: vocab.Encryption, Status: vocab.No,
			Detail: "the marker was seen on the uplink",
		},
		{
			Subject: "wireguard", Check: "encryption", Proves: vocab.Encryption, Status: vocab.Yes,
			Detail: "412 packets crossed the uplink, and none held the marker",
		},
	}
	s.Skipped = []summary.Skip{{Scope: summary.Scope{Subject: "ebpf"}, Reason: "needs root"}}
	return s
}

// Large returns 12 subjects, one with a long name, and over 200 results with a sweep.
func Large() *summary.Summary {
	costs := []cost{bareHost}
	for i, name := range []string{
		"routed", "bridge", "ebpf", "macvlan", "ipvlan", "vxlan", "vxlan-jumbo-without-offloads", "ipsec",
		"wireguard", "wireguard-go", "gke_example-project-482910_europe-west4-a_confidential-pool",
	} {
		costs = append(costs, pod(name, 0.9+0.025*float64(i*i), 0.02+0.02*float64(i%3)))
	}
	s := start(costs)
	for _, n := range []int{1, 2, 4, 8} {
		w := stream(n)
		w.shown = w.params.String()
		measure(s, w, costs)
	}
	measure(s, requests(nil), costs)
	udp := workload{kind: "udp-rr", noun: "UDP request", metrics: requestMetrics, sensitivity: 0.5, gain: 1.1}
	measure(s, udp, costs)
	for _, c := range costs {
		idle := summary.Resource{Capacity: 4, Cores: new(0.02 * c.times), Memory: unit.Size(4e8 * c.times)}
		busy := summary.Resource{Capacity: 4, Cores: new(0.7 * c.times), Memory: unit.Size(5e8 * c.times)}
		idle.Subject, busy.Subject, busy.Workload = c.place.Subject, c.place.Subject, "tcp-rr"
		s.Resources = append(s.Resources, idle, busy)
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
	measure(s, requests(nil), costs)
	s.Shares = []summary.Share{{
		Scope: summary.Scope{
			Side: "after", Subject: "routed", Path: "service", Workload: "tcp-rr", Label: "tcp-rr", Metric: "rate",
		},
		Over: "pod", Base: -0.25, Before: -0.1, After: -0.11,
		Change: summary.Change{Value: -0.011, Interval: Between(-0.03, 0.01), Verdict: summary.Same},
	}}
	s.Warnings = []summary.Warning{{
		Code: "not-interleaved", Message: "the sides were measured at different times; give each several runs",
	}}
	return s
}

// Tour returns a cluster of six nodes, of which node4 sends slowly.
func Tour() *summary.Summary {
	costs := []cost{{summary.Place{Subject: "prod", Path: "pod"}, 1, 0.1}}
	s := start(costs)
	s.Subjects[0].Kind, s.Subjects[0].Lab, s.Method.Runs[0].Stop = "kubernetes", false, vocab.StopEveryNode
	measure(s, stream(1), costs)
	s.Results[0].Wording.Sender = vocab.Client
	for _, role := range []vocab.Role{vocab.Client, vocab.Server} {
		for i, change := range []float64{0.01, -0.02, 0, -0.3, -0.07, 0.02} {
			n := summary.Node{Scope: s.Results[0].Scope(), Node: "node" + strconv.Itoa(i+1), Role: role, Others: 5}
			if role == vocab.Server {
				change /= 20
			}
			n.Typical, n.Value = 12e9, 12e9*(1+change)
			n.Change = summary.NodeChange{
				Value: change, Interval: Between(change-0.03, change+0.03), Verdict: summary.Same,
			}
			switch {
			case change < -0.2:
				n.Change.Verdict, n.Rechecked, n.Slow = summary.Worse, true, true
			case change < -0.02:
				n.Change.Verdict = summary.Inconclusive
			}
			s.Nodes = append(s.Nodes, n)
		}
	}
	return s
}

// Explained returns a tunnel whose cost is itemised, and a far subject that only waits.
func Explained() *summary.Summary {
	costs := []cost{bareHost, pod("vxlan", 3, 0.04), pod("far", 100, 0.02)}
	s := start(costs)
	measure(s, requests(nil), costs)
	amount := func(micros, half float64) summary.Amount {
		return summary.Amount{
			Value: micros / 1e6, Interval: Between((micros-half)/1e6, (micros+half)/1e6),
			Established: math.Abs(micros) > half,
		}
	}
	explanation := func(subject string, total summary.Amount, parts ...summary.Part) summary.Explanation {
		return summary.Explanation{
			Scope:   summary.Scope{Subject: subject, Path: vocab.Pod, Workload: "tcp-rr", Label: "tcp-rr"},
			Against: bareHost.place, Unit: unit.SecondsPerOp, Work: "request", Base: 20e-6,
			Total: total, Parts: parts, Rounds: 12,
		}
	}
	part := func(mechanism string, micros, half float64) summary.Part {
		return summary.Part{Mechanism: mechanism, Amount: amount(micros, half)}
	}
	s.Explanations = []summary.Explanation{
		explanation("vxlan", amount(23, 3), part("ip", 12, 1), part("conntrack", 5.5, 0.4), part("tunnel", 3.3, 0.3),
			part("bridge", 2.6, 0.3), part("veth", 1.2, 0.2), part("other", 0.4, 0.5), part("copy", -2, 0.2)),
		explanation("far", amount(0.5, 2), part("ip", 0.5, 1)),
	}
	s.Explanations[1].Waiting = new(amount(490, 20))
	s.Causes = []summary.Cause{{
		Code: "distance", Scope: s.Results[2].Scope(),
		Message: "far's least round trip is 510 µs, and host's 20 µs; bring the ends closer",
	}}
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
	s.Missing = []summary.Skip{{
		Scope:  summary.Scope{Subject: "vxlan", Path: "pod", Label: "tcp-rr", Metric: "rate"},
		Reason: "every trial failed",
	}}
	return s
}

// Changed returns a subject's throughput against the bare host's, with bounds if two are given.
func Changed(subject string, verdict summary.Verdict, value float64, bounds ...float64) summary.Result {
	r := summary.Result{
		Place: summary.Place{Subject: subject, Path: vocab.Pod}, Workload: "tcp-stream", Label: "tcp-stream",
		Value: 1e9 * (1 + value), Wording: summary.Wording{Noun: "TCP"}, Loads: vocab.Network,
		Change: &summary.Change{Against: bareHost.place, Value: value, Verdict: verdict, Paired: true},
	}
	if len(bounds) == 2 {
		r.Change.Interval = Between(bounds[0], bounds[1])
	}
	return As(record.Throughput.Metric().AsPrimary(), r)
}

// As returns the result as one of another metric.
func As(m record.Metric, r summary.Result) summary.Result {
	r.Metric, r.Unit, r.Better, r.Primary = string(m.Name), m.Unit, m.Better, m.Primary
	r.Wording.Words, r.Wording.IsAmount, r.IsCPUCost = m.Words, m.IsAmount, m.Role == record.ProcessCPU
	return r
}

// Of returns a summary of results that Changed made, with the bare host's beside them.
func Of(results ...summary.Result) *summary.Summary {
	s := &summary.Summary{Baseline: "host", Method: summary.Method{Margin: margin}}
	s.Subjects = []summary.Subject{{Name: "host", Bare: true}}
	for _, same := range lists.GroupBy(results, func(r summary.Result) string { return r.Metric }) {
		base := same[0]
		base.Place, base.Value, base.Change, base.Difference = bareHost.place, 1e9, nil, nil
		s.Results = append(append(s.Results, base), same...)
	}
	for _, own := range lists.GroupBy(results, summary.Result.WithoutPath) {
		s.Subjects = append(s.Subjects, summary.Subject{Name: own[0].Subject, Kind: own[0].Subject})
	}
	return s
}
