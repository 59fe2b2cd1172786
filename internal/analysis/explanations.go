package analysis

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"tare/internal/analysis/mechanism"
	"tare/internal/analysis/stats"
	"tare/internal/lists"
	"tare/internal/record"
	"tare/internal/summary"
	"tare/internal/unit"
	"tare/internal/vocab"
)

// This file itemises the difference in CPU between two cells.

const (
	// explanationRisk is the chance that a run of identical subjects shows any established part.
	explanationRisk = 0.02
	// leastPart, of all that the baseline spends, is where a part begins to matter.
	leastPart = 0.01
)

type explanation struct {
	own, base *cell
	total     *comparison
	parts     map[mechanism.Name]*comparison
	// time is that for each unit of work, and waiting that less the CPU time.
	time, waiting *comparison
}

// explanations sets each profiled cell against its baseline, and against the path beneath it.
func (d *data) explanations() []summary.Explanation {
	var all []*explanation
	var tests []*comparison
	for _, c := range d.cells {
		for _, base := range slices.Compact([]*cell{d.reference(c), c.beneath()}) {
			if base == nil || len(c.profiles) == 0 || len(base.profiles) == 0 {
				continue
			}
			e := d.explain(c, base)
			all, tests = append(all, e), append(tests, e.total, e.waiting)
			tests = slices.AppendSeq(tests, maps.Values(e.parts))
		}
	}
	for i, stands := range stats.Holm(lists.Map(tests, (*comparison).PValue), explanationRisk) {
		tests[i].significant = stands
	}
	return lists.Map(all, d.summariseExplanation)
}

func (d *data) explain(own, base *cell) *explanation {
	compare := func(costOf func(profile) cost) *comparison {
		ownSeries, ownCost := d.profileSeries(own, costOf)
		baseSeries, baseCost := d.profileSeries(base, costOf)
		c := d.compareWith(ownSeries, baseSeries)
		// A few samples can be alike by chance.
		c.Error = max(c.Error, math.Sqrt(ownCost.variance+baseCost.variance))
		c.MaxBias += max(ownCost.displaced, baseCost.displaced)
		return c
	}
	e := &explanation{
		own: own, base: base, total: compare(profile.total), parts: map[mechanism.Name]*comparison{},
		time: compare(func(p profile) cost { return cost{value: p.loaded} }),
		waiting: compare(func(p profile) cost {
			rest := p.total()
			rest.value = p.loaded - rest.value
			return rest
		}),
	}
	for _, p := range slices.Concat(own.profiles, base.profiles) {
		for name := range p.costs {
			if e.parts[name] == nil {
				e.parts[name] = compare(func(p profile) cost { return p.costs[name] })
			}
		}
	}
	return e
}

// profileSeries returns a cost in each of a cell's profiles, and their mean.
func (d *data) profileSeries(c *cell, costOf func(profile) cost) (*series, cost) {
	x, n := &series{cell: c, scale: linear}, float64(len(c.profiles))
	var sum cost
	for _, p := range c.profiles {
		own := costOf(p)
		x.samples, sum = append(x.samples, x.sampleOf(p.trial, own.value)), sum.plus(own)
	}
	x.level = d.estimateLevel(x)
	return x, cost{sum.value / n, sum.variance / (n * n), sum.displaced / n}
}

func (d *data) summariseExplanation(e *explanation) summary.Explanation {
	s := summary.Explanation{
		Scope: e.own.scope(), Against: e.base.place(), Base: e.total.against.value(),
		Rounds: min(len(e.own.profiles), len(e.base.profiles)), OnOwnNodes: e.total.pairs > 0,
	}
	s.Unit, s.Work = e.own.workload.unitOfWork()
	amount := func(c *comparison) summary.Amount {
		return summary.Amount{
			Value: c.Mean, Interval: interval(c.Estimate, linear.toChange),
			Established: c.significant && math.Abs(c.Mean) >= leastPart*s.Base,
		}
	}
	s.Total = amount(e.total)
	for name, c := range e.parts {
		s.Parts = append(s.Parts, summary.Part{Mechanism: string(name), Amount: amount(c)})
	}
	slices.SortFunc(s.Parts, func(a, b summary.Part) int {
		return cmp.Or(cmp.Compare(b.Value, a.Value), cmp.Compare(a.Mechanism, b.Mechanism))
	})
	// On several cores the CPU time can rise by more than the time does, and what is left then means nothing.
	const leastWaiting = 0.25
	if e.waiting.significant && e.waiting.Mean/e.time.Mean >= leastWaiting && d.changed(e.own, e.base) != nil {
		s.Waiting = new(amount(e.waiting))
	}
	return s
}

// changed returns the first primary comparison of two cells that is better or worse, or nil.
func (d *data) changed(own, base *cell) *comparison {
	for _, m := range own.workload.primaryMetrics() {
		if own.series[m.Name] == nil {
			continue
		}
		for _, c := range own.series[m.Name].comparisons() {
			verdict, _ := d.verdict(c)
			if c.against.cell == base && (verdict == summary.Better || verdict == summary.Worse) {
				return c
			}
		}
	}
	return nil
}

func (w *workload) unitOfWork() (per unit.Unit, noun string) {
	per = w.WorkUnit()
	switch {
	case per == unit.SecondsPerByte:
		return per, "byte"
	case slices.ContainsFunc(w.Metrics, func(m record.Metric) bool { return m.PerRun }):
		return per, summary.WholeProgram
	case w.Loads == vocab.Network && slices.ContainsFunc(w.Metrics, func(m record.Metric) bool {
		return m.Role == record.RequestRate
	}):
		return per, "request"
	}
	return per, "operation"
}

// unexplained lists the cells that were profiled in vain.
func (d *data) unexplained() []summary.Skip {
	var skips []summary.Skip
	for _, c := range d.cells {
		if len(c.profiles) == 0 && c.noProfile != "" {
			skips = append(skips, summary.Skip{Scope: c.scope(), Profile: true, Reason: c.noProfile})
		}
	}
	return skips
}
