package analysis

import (
	"cmp"
	"math"
	"slices"

	"tare/internal/analysis/stats"
	"tare/internal/lists"
	"tare/internal/record"
	"tare/internal/summary"
	"tare/internal/vocab"
)

// roundsToSeeStalls is the fewest rounds after which a small change is settled. A subject
// that stalls in one trial of ten shows none of it in so many only 6 times in 100.
const roundsToSeeStalls = 27

// Stopping follows a run's primary comparisons while it goes on, by the same
// analysis that the report will show. It keeps little of each trial, so that a long run stays small.
type Stopping struct {
	d         *data
	plan      record.Plan
	workloads map[string]*workload
	latencies record.Latencies
	// planned holds the cells that have been tried, as the plan names them.
	planned map[*cell]record.Cell
	// tests counts the primary comparisons, once that is needed.
	tests int
}

// NewStopping follows a plan. A cell that is never tried counts as skipped.
func NewStopping(plan record.Plan) *Stopping {
	subjects := shownSubjects(plan)
	options := Options{Baseline: cmp.Or(plan.Baseline, subjects[0].Name), Margin: cmp.Or(plan.Margin, DefaultMargin)}
	s := &Stopping{
		d: &data{Options: options}, plan: plan,
		workloads: map[string]*workload{}, latencies: record.Latencies{}, planned: map[*cell]record.Cell{},
	}
	for _, subject := range subjects {
		s.d.subjectOf("", subject)
	}
	for _, w := range plan.Workloads {
		s.workloads[w.ID] = &workload{Workload: w}
	}
	for _, w := range s.workloads {
		if w.hasBackground() {
			w.idle = s.workloads[w.Idle]
		}
	}
	return s
}

func (w *workload) primaryMetrics() []record.Metric {
	return lists.Filter(w.Metrics, func(m record.Metric) bool { return m.Primary })
}

// Add takes in a trial, whether it failed or not. It may add to the trial's values.
func (s *Stopping) Add(t *record.Trial) error {
	w, shown := s.workloads[t.Workload], shownCell(t.Cell)
	c := w.cellOf(s.d.subject("", shown.Subject), shown.Path)
	s.planned[c], c.frozen, c.givenUp = t.Cell, append(c.frozen, t.Frozen...), t.GivenUp
	c.noteFlattery(t)
	demands := demandsOn(c, s.plan.Require)
	followed := lists.Distinct(
		append(w.primaryMetrics(), lists.Map(demands, func(d demand) record.Metric { return d.metric })...))
	if slices.ContainsFunc(followed, func(m record.Metric) bool { return m.Quantile > 0 }) {
		if err := s.latencies.Add(t, followed); err != nil {
			return err
		}
	}
	for _, m := range followed {
		if c.series[m.Name] == nil {
			c.series[m.Name] = &series{cell: c, metric: m, scale: scaleOf(m)}
		}
		c.series[m.Name].take(trial{Trial: t, planned: &w.Workload})
	}
	return nil
}

// Needed lists the cells of a workload that some open comparison or requirement uses. Where
// nothing is compared or required, it lists those whose own values are not yet precise.
func (s *Stopping) Needed(workloadID string) []record.Cell {
	w := s.workloads[workloadID]
	var needed []*cell
	for _, planned := range s.plan.Workloads {
		if other := s.workloads[planned.ID]; other == w || other.idle == w {
			for _, m := range other.primaryMetrics() {
				needed = append(needed, s.neededFor(other, m)...)
			}
		}
	}
	needed = append(needed, s.neededByRules(w)...)
	needed = lists.Filter(lists.Distinct(needed), func(c *cell) bool { return c.workload == w })
	return lists.Map(needed, func(c *cell) record.Cell { return s.planned[c] })
}

// measured brings a metric's series up to date, and returns those that have values and go on.
func (s *Stopping) measured(w *workload, m record.Metric) (measured []*series) {
	w.sortCells()
	for _, c := range w.cells {
		clear(c.blocks)
		c.addBlocks(0, s.latencies, w.Workload, s.planned[c])
		if x := c.series[m.Name]; x != nil && len(x.samples) > 0 && !c.givenUp {
			x.requests, measured = nil, append(measured, x)
		}
	}
	mergeRequests(measured)
	for _, x := range measured {
		x.level = x.rounds().pool()
	}
	return measured
}

func (s *Stopping) neededFor(w *workload, m record.Metric) []*cell {
	measured := s.measured(w, m)
	usable := measured
	if w.idle != nil {
		usable = slices.Concat(measured, s.measured(w.idle, m))
	}
	var needed []*cell
	compared := false
	for _, x := range measured {
		for _, other := range s.comparedWith(x.cell) {
			if slices.Contains(usable, other.series[m.Name]) {
				compared = true
				if !s.isDone(s.d.compare(x, other)) {
					needed = append(needed, x.cell, other)
				}
			}
		}
	}
	for _, x := range measured {
		isRequired := demandsOn(x.cell, s.plan.Require) != nil && !s.plan.PrecisionGiven
		if !compared && !isRequired && !s.isIdleTwin(w) &&
			!s.isPrecise(x.level.Estimate, s.precision(x.scale, x.value())) {
			needed = append(needed, x.cell)
		}
	}
	return needed
}

// neededByRules rests a cell once each of its answers would stand with a larger error too.
// A yes also waits for the stalls that a few rounds can miss.
func (s *Stopping) neededByRules(w *workload) (needed []*cell) {
	for _, c := range slices.Clone(w.cells) {
		for _, want := range demandsOn(c, s.plan.Require) {
			s.measured(w, want.metric)
			if c.givenUp {
				continue
			}
			x := c.series[want.metric.Name]
			if len(x.samples) == 0 || x.isWithheld() {
				needed = append(needed, c)
				continue
			}
			x.level.Estimate = x.onOwnNodes(x.level.Estimate)
			x.level.MaxBias += x.coarseness()
			r, roundsWouldHelp := s.d.judgeDemand(want, requirementCaution)
			if roundsWouldHelp || r.Status == vocab.Yes && x.tried < roundsToSeeStalls {
				needed = append(needed, c)
			}
		}
	}
	return needed
}

// requirementCaution keeps repeated looks from answering a rule whose limit is just where the truth is.
const requirementCaution = 1.5

// isIdleTwin reports whether a workload with a second load is compared with w.
func (s *Stopping) isIdleTwin(w *workload) bool {
	return slices.ContainsFunc(s.plan.Workloads, func(other record.Workload) bool { return other.Idle == w.ID })
}

func (s *Stopping) comparedWith(c *cell) []*cell {
	others := slices.Compact([]*cell{s.d.reference(c), c.beneath(), c.whenIdle()})
	return slices.DeleteFunc(others, func(other *cell) bool { return other == nil })
}

// risk is Bonferroni's for each comparison. What stands at that will stand by Holm's method in the report.
func (s *Stopping) risk() float64 {
	if s.tests == 0 {
		for c := range s.planned {
			s.tests += len(s.comparedWith(c)) * len(c.workload.primaryMetrics())
		}
	}
	return primaryRisk / float64(s.tests)
}

// isDone reports whether a comparison is decided, and known well enough for its size.
// A verdict alone would not do: stopping at the first one would catch every lucky streak.
func (s *Stopping) isDone(c *comparison) bool {
	c.significant = c.PValue() < s.risk()
	precision := s.precision(c.scale, max(c.series.value(), c.against.value()))
	// Where the truth lies at the margin, looking again and again would find an interval that is just
	// within it. So a comparison stops as the same only if it would be with a larger error too.
	const caution = 1.25
	cautious := *c
	cautious.Error *= caution
	verdict, _ := s.d.verdict(&cautious)
	if c.pairs > 0 && (verdict != summary.Same && c.isLimitedByNodes() || s.isPrecise(c.withinNodes, precision/2)) {
		return true // Only more nodes would narrow it.
	}
	switch verdict {
	case summary.Same:
		return s.isPrecise(c.Estimate, precision)
	case summary.Inconclusive:
		return s.isPrecise(c.Estimate, precision/2)
	}
	isClear := c.HalfWidth() <= math.Abs(c.Mean)/3
	return isClear && !s.plan.PrecisionGiven || s.isPrecise(c.Estimate, precision)
}

// precision returns the plan's as a half-width on a scale, for values of that size.
func (s *Stopping) precision(on scale, size float64) float64 {
	if on == linear {
		return s.plan.Precision * size
	}
	return math.Log1p(s.plan.Precision)
}

func (s *Stopping) isPrecise(e stats.Estimate, precision float64) bool {
	return e.Count >= roundsToSeeStalls && shrinkable(e) <= precision
}

// shrinkable returns the half-width without the part that no more rounds would reduce.
func shrinkable(e stats.Estimate) float64 {
	e.LastingError = 0
	return e.HalfWidth()
}
