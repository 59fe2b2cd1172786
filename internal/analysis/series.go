package analysis

import (
	"math"
	"slices"

	"tare/internal/analysis/stats"
	"tare/internal/record"
	"tare/internal/summary"
	"tare/internal/unit"
)

// A scale is how a metric's values are averaged and compared.
type scale int

const (
	// logarithmic values have a geometric mean and are compared by ratio.
	logarithmic scale = iota
	// linear values can be zero, and are compared by difference.
	linear
	// pooled values are too coarse to stand alone, so their arithmetic means
	// are compared by ratio.
	pooled
)

// A series is one metric's values in one cell.
type series struct {
	*cell
	metric  record.Metric
	scale   scale
	samples []sample
	// zeros counts the values that were left out because they have no ratio.
	zeros    int
	estimate stats.Estimate // on the scale
	// change is against the baseline, and overhead against another path.
	change, overhead *comparison
}

// An origin says when a sample was taken. Its numbers are those of its trial.
type origin struct {
	run, batch int32
	round      int
}

type sample struct {
	origin
	value float64
	// scaled is the value on the series' scale.
	scaled float64
}

func (x *series) scope() summary.Scope {
	s := x.cell.scope()
	s.Metric = string(x.metric.Name)
	return s
}

// newSeries has no samples where the cell has too few values of the metric.
func (c *cell) newSeries(metric record.Metric) *series {
	x := &series{cell: c, metric: metric}
	hasUsage := func(t trial) bool { return t.Usage != nil }
	if metric.Role == record.SystemCPU && slices.ContainsFunc(c.trials, hasUsage) {
		x.addSystemCPU()
	} else {
		x.addValues()
	}
	// A percentile that only the faster rounds had enough requests for would
	// flatter the subject.
	if !metric.Primary && 5*len(x.samples) < 4*len(c.trials) && c.trials[0].Round > 0 {
		x.samples = nil
	}
	return x
}

// addSeries estimates a series and takes it in, unless it has no samples.
func (d *data) addSeries(x *series) {
	if len(x.samples) == 0 {
		return
	}
	if d.comparing() {
		x.estimate = d.estimateAcrossRuns(x)
		x.estimate.MaxBias = 0
	} else {
		// A level wanders with the machine, and two batches would give it an
		// interval too wide to say anything.
		x.estimate = x.estimateWithinRun(x.samples)
		x.estimate.DegreesOfFreedom = max(x.estimate.DegreesOfFreedom, float64(min(len(x.samples)-1, 3)))
	}
	x.cell.series[x.metric.Name] = x
	d.series = append(d.series, x)
}

func (x *series) addValues() {
	if x.metric.CanBeZero {
		x.scale = linear
	}
	x.samples = make([]sample, 0, len(x.trials))
	for _, t := range x.trials {
		if value, ok := t.Values[x.metric.Name]; ok {
			x.add(t.origin(), value)
		}
	}
}

func (x *series) add(from origin, value float64) {
	switch {
	case x.scale == linear:
		x.samples = append(x.samples, sample{from, value, value})
	case value > 0:
		x.samples = append(x.samples, sample{from, value, math.Log(value)})
	default:
		x.zeros++
	}
}

// addSystemCPU takes each trial's busy time less what its batch's idle slice
// predicts. /proc/stat moves in steps of 10 ms, so the values are rough one by
// one, and are given only where they span a second and their mean is clear of zero.
func (x *series) addSystemCPU() {
	x.scale = pooled
	var span unit.Seconds
	var values []float64
	for _, t := range x.trials {
		if cost, ok := systemCPU(t.Usage, x.subject.idles[batch{t.run, t.Batch}]); ok {
			x.samples, values = append(x.samples, sample{origin: t.origin(), value: cost}), append(values, cost)
			span += t.Usage.Nodes[0].Span
		}
	}
	mean := stats.Mean(values)
	if span < 1 || mean.Mean <= 3*mean.Error {
		x.samples = nil
	}
	// This is the first-order expansion of the logarithm about the mean, so
	// differences of these estimate the log ratio of two means.
	for i, s := range x.samples {
		x.samples[i].scaled = math.Log(mean.Mean) + s.value/mean.Mean - 1
	}
}

func systemCPU(usage *record.Usage, idle record.Idle) (float64, bool) {
	if usage == nil || usage.Work <= 0 || len(usage.Nodes) == 0 {
		return 0, false
	}
	var extra unit.Seconds
	for _, node := range usage.Nodes {
		others, known := idleBusy(idle, node)
		if !known {
			return 0, false
		}
		extra += node.Busy - others
	}
	return float64(extra) / usage.Work, true
}

func scaled(samples []sample) []float64 {
	values := make([]float64, len(samples))
	for i, s := range samples {
		values[i] = s.scaled
	}
	return values
}

// processBias is the spread, in a ratio, of what the probes' processes keep
// until they are restarted. Each was seen to keep 0.3 to 1.3%.
const processBias = 0.015

// estimateWithinRun estimates the mean of rounds. Those of one batch share a bias, and
// where several runs are pooled so do those of one run.
func (x *series) estimateWithinRun(samples []sample) stats.Estimate {
	severalRuns := samples[0].run != samples[len(samples)-1].run
	batches := make([]int, len(samples))
	for i, s := range samples {
		batches[i] = int(s.batch)
		if severalRuns {
			batches[i] = int(s.run)
		}
	}
	if x.scale == linear || samples[0].batch == 0 {
		return stats.BatchedMean(scaled(samples), batches, 0)
	}
	return stats.BatchedMean(scaled(samples), batches, processBias)
}

// runs splits the samples into those measured in one go. One that has no
// round stands alone.
func (x *series) runs() [][]sample {
	var runs [][]sample
	start := 0
	for i, s := range x.samples {
		if i+1 == len(x.samples) || s.round == 0 || x.samples[i+1].run != s.run {
			runs, start = append(runs, x.samples[start:i+1]), i+1
		}
	}
	return runs
}

func (x *series) runMeans() []float64 {
	var means []float64
	for _, run := range x.runs() {
		means = append(means, stats.Mean(scaled(run)).Mean)
	}
	return means
}

// estimateAcrossRuns estimates the mean for comparing with what was measured at another
// time. Whole runs are then the unit. A single run cannot show how runs differ,
// so its own drift and the allowance stand in for that.
func (d *data) estimateAcrossRuns(x *series) stats.Estimate {
	if means := x.runMeans(); len(means) > 1 {
		return stats.Mean(means)
	}
	e := x.estimateWithinRun(x.samples).Plus(stats.Drift(scaled(x.samples)), 3)
	e.MaxBias = math.Log1p(d.DriftAllowance)
	if x.scale == linear {
		e.MaxBias = d.DriftAllowance * math.Abs(e.Mean)
	}
	return e
}

// unscale turns a point on the series' scale back into its unit.
func (x *series) unscale(v float64) float64 {
	if x.scale == linear {
		return v
	}
	return math.Exp(v)
}

// value is the series' centre. Where all samples are equal it is exactly their value.
func (x *series) value() float64 {
	first := x.samples[0].value
	if !slices.ContainsFunc(x.samples, func(s sample) bool { return s.value != first }) {
		return first
	}
	return x.unscale(x.estimate.Mean)
}

// interval maps an estimate's interval through f. It is absent where it would
// be infinite.
func interval(e stats.Estimate, f func(float64) float64) summary.Interval {
	half := e.HalfWidth()
	low, high := f(e.Mean-half), f(e.Mean+half)
	if math.IsInf(half, 0) || math.IsInf(high, 0) || math.IsNaN(low+high) {
		return summary.Interval{}
	}
	return summary.Interval{Low: &low, High: &high}
}

func (d *data) result(x *series, c *comparison) summary.Result {
	r := summary.Result{
		Place: x.place(), Workload: x.workload.Kind, Params: x.workload.Params, Label: x.workload.label,
		Metric: string(x.metric.Name), Unit: x.metric.Unit, Better: x.metric.Better, Primary: x.metric.Primary,
		Failed: len(x.failed), GivenUp: x.givenUp(),
		Value: x.value(), Interval: interval(x.estimate, x.unscale), Objective: x.metric.Objective,
		IsCPUCost: x.metric.Name == x.workload.cpuCost,
		Wording: summary.Wording{
			Noun: x.workload.Noun, Params: x.workload.briefParams,
			Words: x.metric.Words, Help: x.metric.Help, IsAmount: x.metric.IsAmount,
		},
	}
	if r.Low != nil && !slices.ContainsFunc(x.samples, func(s sample) bool { return s.value < 0 }) {
		r.Low, r.High = new(min(max(*r.Low, 0), r.Value)), new(max(*r.High, r.Value))
	}
	if runs := x.runs(); d.comparing() && len(runs) > 1 && len(runs) < len(x.samples) {
		for _, mean := range x.runMeans() {
			r.Samples = append(r.Samples, x.unscale(mean))
		}
	} else {
		for _, s := range x.samples {
			r.Samples = append(r.Samples, s.value)
		}
	}
	switch {
	case c == nil:
	case x.scale == linear:
		r.Difference = d.judge(x, c)
	default:
		r.Change = d.judge(x, c)
	}
	if d.Distributions && x.metric.Role == record.MedianLatency && c == x.change {
		r.Distribution = distribution(x.trials)
	}
	return r
}
