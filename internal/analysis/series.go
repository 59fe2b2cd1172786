package analysis

import (
	"cmp"
	"math"
	"slices"

	"tare/internal/analysis/stats"
	"tare/internal/lists"
	"tare/internal/record"
	"tare/internal/summary"
	"tare/internal/unit"
)

// A series is one metric's values in one cell.
type series struct {
	*cell
	metric  record.Metric
	scale   scale
	samples []sample
	// requests is set for a percentile that is taken from all the requests of all rounds.
	requests *requests
	// zeros counts the times that were left out because they have no logarithm.
	zeros int
	// tried counts the cell's trials, and unmeasured those of them that failed, or
	// that completed nothing and so have no such value.
	tried, unmeasured int
	// spared counts those that had a stall in the warm-up, and so left it out.
	spared int
	level  pooledEstimate // on the scale
	// change is against the baseline, and overhead against another path. They may be one.
	change, overhead *comparison
	// underLoad is against the same cell without its second load.
	underLoad *comparison
}

// An origin says when a sample was taken. Its numbers are those of its trial.
type origin struct{ run, round, batch, server int32 }

type sample struct {
	origin
	// start is in seconds of Unix time, and 0 where it is not known.
	start float64
	value float64
	// weight is how much it counts beside the others of its series; 0 is 1.
	weight float64
	// nodes is nil in the lab and in imported data.
	nodes *record.TrialNodes
}

// sampleOf weighs a rate by its time, and a mean over requests by their number. The mean
// of many trials is then that of one long one, however their stalls fell.
func (x *series) sampleOf(t trial, value float64) sample {
	s := sample{start: t.start, value: value, nodes: t.Nodes}
	s.origin = origin{int32(t.run), int32(t.Round), int32(t.Batch), int32(t.Server)}
	duration := t.slice().Duration
	switch {
	case x.metric.IsRate() && duration > 0:
		s.weight = float64(t.Window / duration)
	case !x.metric.PerRequest:
	case x.metric.CanBeZero && t.Asked > 0:
		s.weight = float64(t.Asked)
	default:
		rate, _ := lists.Find(x.workload.Metrics, record.Metric.IsRate)
		s.weight = t.Values[rate.Name] * float64(cmp.Or(t.Window, duration, 1))
	}
	return s
}

func (x *series) scope() summary.Scope {
	s := x.cell.scope()
	s.Metric = string(x.metric.Name)
	return s
}

// addSeries makes the metric's series in each of the workload's cells that has enough values of it.
func (d *data) addSeries(w *workload, metric record.Metric) {
	var all []*series
	for _, c := range w.cells {
		if x := c.newSeries(metric); len(x.samples) > 0 {
			all = append(all, x)
		}
	}
	mergeRequests(all)
	for _, x := range all {
		if x.isWithheld() {
			x.withheld = append(x.withheld, x)
			continue
		}
		x.level = d.estimateLevel(x)
		x.level.Estimate = x.onOwnNodes(x.level.Estimate)
		x.level.MaxBias += x.coarseness()
		x.cell.series[metric.Name] = x
		d.series = append(d.series, x)
	}
}

func (c *cell) newSeries(metric record.Metric) *series {
	x := &series{cell: c, metric: metric, scale: scaleOf(metric), samples: make([]sample, 0, len(c.trials))}
	for _, t := range c.trials {
		x.take(t)
	}
	for _, t := range c.failed {
		x.take(t)
	}
	if metric.Role == record.SystemCPU && slices.ContainsFunc(c.trials, func(t trial) bool { return t.Usage != nil }) {
		x.takeSystemCPU()
	}
	return x
}

func (x *series) take(t trial) {
	x.tried++
	if t.PutOff > 0 {
		if rate, _ := lists.Find(x.workload.Metrics, record.Metric.IsRate); x.isStall(t.PutOff, t.Values[rate.Name]) {
			x.spared++
		}
	}
	switch value, ok := t.Values[x.metric.Name]; {
	// Where nothing was completed, no errors and no loss say nothing.
	case t.Error != "" || (!ok || value == 0 && x.scale == linear) && t.CompletedNothing(x.workload.Metrics):
		x.unmeasured++
	case !ok:
	case value <= 0 && x.scale == geometric:
		x.zeros++
	default:
		x.samples = append(x.samples, x.sampleOf(t, value))
	}
}

// takeSystemCPU takes each trial's busy time less what the last idle slice
// predicts. /proc/stat moves in steps of 10 ms, so the values are rough one by
// one, and are given only where they span a second and their mean is clear of zero.
func (x *series) takeSystemCPU() {
	x.scale, x.samples = arithmetic, x.samples[:0]
	if x.noSystemCPU = x.whySystemCPUMisleads(); x.noSystemCPU != "" {
		return
	}
	var span unit.Seconds
	var values []float64
	for _, t := range x.trials {
		if cost, idleBatch, ok := x.subject.systemCPU(t); ok {
			// The trials that share an idle slice share its error.
			s := x.sampleOf(t, cost)
			s.batch = int32(idleBatch)
			x.samples, values = append(x.samples, s), append(values, cost)
			span += t.Usage.Nodes[0].Span
		}
	}
	if mean := stats.Mean(values); span < 1 || mean.Mean <= 3*mean.Error {
		x.samples = nil
	}
}

// isWithheld reports whether a series would mislead. A percentile that only the faster
// rounds had enough requests for would flatter the subject, and so might any value that many rounds lack.
func (x *series) isWithheld() bool {
	switch {
	case x.requests != nil:
		return !record.EnoughRequests(x.metric.Quantile, x.requests.all.Count())
	case x.metric.Primary || x.samples[0].round == 0:
		return false
	case x.metric.Quantile > 0:
		return len(x.samples) < x.tried-x.unmeasured
	}
	return !x.mostRoundsHaveIt()
}

func (x *series) mostRoundsHaveIt() bool { return 5*len(x.samples) >= 4*(x.tried-x.unmeasured) }

// rounds returns all the series' samples, with no baseline.
func (x *series) rounds() rounds {
	return rounds{scale: x.scale, own: column{x.samples, x.requests}, sharesIdle: x.metric.Role == record.SystemCPU}
}

// value is the series' centre. Where all samples are equal it is exactly their value.
func (x *series) value() float64 {
	first := x.samples[0].value
	if !slices.ContainsFunc(x.samples, func(s sample) bool { return s.value != first }) {
		return first
	}
	return x.scale.unscale(x.level.Mean)
}

// coarseness is how far a tool's steps may move the series, as a logarithm. More rounds do not average that away.
func (x *series) coarseness() float64 {
	if x.metric.Step == 0 {
		return 0
	}
	return math.Log1p(x.metric.Step / x.value())
}

// spread is the standard deviation of the samples, on the series' scale.
func (x *series) spread() float64 {
	_, residuals := x.rounds().centre()
	return stats.Mean(residuals).Error * math.Sqrt(float64(len(residuals)))
}
