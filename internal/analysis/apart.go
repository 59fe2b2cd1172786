package analysis

import (
	"cmp"
	"math"
	"slices"

	"tare/internal/analysis/stats"
	"tare/internal/lists"
)

// This file compares series that share no rounds. Whole runs are then the unit of evidence.

// splitRuns splits samples into those measured in one go. One that has no round stands alone.
func splitRuns(samples []sample) [][]sample {
	var runs [][]sample
	for _, length := range lengths(samples, func(a, b sample) bool { return a.run == b.run && a.round > 0 }) {
		runs, samples = append(runs, samples[:length]), samples[length:]
	}
	return runs
}

// runValues returns a sample for each run.
func (x *series) runValues() []sample {
	return lists.Map(splitRuns(x.samples), func(run []sample) sample {
		if x.requests == nil {
			return meanOf(run, x.scale)
		}
		all := x.requests.over(x.requests.holding(run))
		return sample{start: run[0].start, value: math.Exp(logOf(all.Quantiles(x.metric.Quantile)[0]))}
	})
}

// meanOf returns one sample that stands for several, and belongs to no round or batch.
func meanOf(samples []sample, s scale) sample {
	if len(samples) == 1 {
		return sample{start: samples[0].start, value: samples[0].value}
	}
	mean, _ := s.centre(samples)
	return sample{start: samples[0].start, value: s.unscale(mean)}
}

// estimateLevel estimates the series' own value.
func (d *data) estimateLevel(x *series) pooledEstimate {
	if d.comparing() {
		return pooledEstimate{Estimate: x.estimateAcrossRuns(x.scale)}
	}
	return x.rounds().pool()
}

// estimateAcrossRuns estimates the mean for comparing with what was measured at another
// time. A single run cannot show how runs differ, so its own drift stands in for that.
func (x *series) estimateAcrossRuns(s scale) stats.Estimate {
	if runs := x.runValues(); len(runs) > 1 {
		return rounds{scale: s, own: column{samples: runs}}.estimate()
	}
	r := x.rounds().on(s)
	_, residuals := r.centre()
	return r.estimate().Plus(stats.Drift(residuals), 3)
}

// compareApart pairs runs that alternated. Of any others it cannot be known how far
// the machine moved between the sides, however many there are, so they get the allowance for drift.
func (d *data) compareApart(c *comparison) {
	if c.scale == arithmetic && c.against.value() <= 0 {
		c.scale = linear
	}
	if turns := alternation(c.series.runValues(), c.against.runValues(), c.scale); turns.hasBase() {
		c.pairing, c.Estimate = byStart, turns.estimate()
		c.MaxBias = turns.driftWithinPairs()
		return
	}
	c.Estimate = c.series.estimateAcrossRuns(c.scale).Minus(c.against.estimateAcrossRuns(c.scale))
	c.MaxBias = math.Log1p(d.DriftAllowance)
	if c.scale == linear {
		c.MaxBias = d.DriftAllowance * max(math.Abs(c.series.value()), math.Abs(c.against.value()))
	}
}

// driftWithinPairs returns what a steady drift adds to every pair where one side always runs first.
// The drift is read from how the pairs' common level moves with time.
func (r rounds) driftWithinPairs() float64 {
	var times, levels, lags []float64
	for i, own := range r.own.samples {
		base := r.base.samples[i]
		if level, _ := r.scale.centre([]sample{own, base}); !math.IsInf(level, 0) {
			times, levels = append(times, (own.start+base.start)/2), append(levels, level)
		}
		lags = append(lags, own.start-base.start)
	}
	return math.Abs(stats.Slope(times, levels) * stats.Mean(lags).Mean)
}

// alternation pairs each run with its neighbour in time from the other side. A run that is
// left over joins the pair beside it. There are no rounds unless two runs in three have a partner.
func alternation(own, base []sample, s scale) rounds {
	type run struct {
		sample
		isOwn bool
	}
	all := slices.Concat(
		lists.Map(own, func(s sample) run { return run{s, true} }),
		lists.Map(base, func(s sample) run { return run{s, false} }))
	slices.SortStableFunc(all, func(a, b run) int { return cmp.Compare(a.start, b.start) })
	var ends []int
	for i := 0; i+1 < len(all); i++ {
		if all[i].isOwn != all[i+1].isOwn {
			i++
			ends = append(ends, i+1)
		}
	}
	turns := rounds{scale: s}
	if all[0].start == 0 || len(ends) < 2 || 3*len(ends) < len(all) {
		return turns
	}
	ends[len(ends)-1] = len(all)
	from := 0
	for _, to := range ends {
		side := func(isOwn bool) sample {
			runs := lists.Filter(all[from:to], func(r run) bool { return r.isOwn == isOwn })
			return meanOf(lists.Map(runs, func(r run) sample { return r.sample }), s)
		}
		turns.own.samples = append(turns.own.samples, side(true))
		turns.base.samples = append(turns.base.samples, side(false))
		from = to
	}
	return turns
}
