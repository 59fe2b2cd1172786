// Package view arranges a summary for reading: tables, footnotes, sentences,
// grades and picks, in words that every format shares. All text in it is free
// of control characters; escaping it is left to each format.
package view

import (
	"cmp"
	"slices"

	"tare/internal/summary"
)

// A View is a summary with what is needed to present it.
type View struct {
	*summary.Summary
	Workloads []Workload
	Notes     []Note

	showPaths bool
	results   map[resultKey]summary.Result
}

// A Workload holds the results of one kind of load with one set of parameters.
type Workload struct {
	Label   string
	Metrics []Metric
	// Notes are the footnotes that touch all of it.
	Notes []int
}

// A Metric holds results that are read side by side, each baseline before the
// results that are compared with it. It has at least one.
type Metric struct {
	Name    string
	Results []summary.Result
}

type resultKey struct {
	summary.Place
	label, metric string
}

// New arranges a summary, which it leaves unchanged.
func New(s *summary.Summary) *View {
	v := &View{
		Summary: s.Rewritten(func(_, text string) string { return Clean(text) }),
		results: map[resultKey]summary.Result{},
	}
	paths := map[string]string{}
	for i := range v.Results {
		r := &v.Results[i]
		r.Label = cmp.Or(r.Label, r.Workload)
		v.results[resultKey{r.Place, r.Label, r.Metric}] = *r
		if r.Path != "" {
			paths[r.Subject] = cmp.Or(paths[r.Subject], r.Path)
			v.showPaths = v.showPaths || paths[r.Subject] != r.Path || r.Path != "pod" && r.Path != "host"
		}
	}
	v.Notes = mergeWarnings(v.Warnings)
	for _, results := range GroupBy(v.Results, func(r summary.Result) string { return r.Label }) {
		w := Workload{Label: results[0].Label, Notes: v.sharedNotes(results)}
		for _, same := range GroupBy(results, func(r summary.Result) string { return r.Metric }) {
			w.Metrics = append(w.Metrics, Metric{Name: same[0].Metric, Results: baselinesFirst(same)})
		}
		v.Workloads = append(v.Workloads, w)
	}
	return v
}

// Heading returns the title, or else one made from the baseline.
func (v *View) Heading() string {
	switch {
	case v.Title != "":
		return v.Title
	case len(v.Sides) > 1:
		return list(v.Sides[1:]) + " against " + v.Sides[0]
	case len(v.Subjects) == 1:
		return "Measurements of " + v.Subjects[0].Name
	case v.Baseline == "":
		return "Measurements"
	}
	return "What each set-up costs against " + v.Baseline
}

// Name names a place, with its path where the paths tell results apart.
func (v *View) Name(p summary.Place) string {
	if !v.showPaths {
		p.Path = ""
	}
	return p.String()
}

// Against returns the result that r is compared with.
func (v *View) Against(r summary.Result) (summary.Result, bool) {
	c := r.Comparison()
	if c == nil {
		return summary.Result{}, false
	}
	base, ok := v.results[resultKey{c.Against, r.Label, r.Metric}]
	return base, ok
}

// Primary reports whether the metric drives stopping and the gate.
func (m Metric) Primary() bool { return m.Results[0].Primary }

// At returns the result in one place.
func (m Metric) At(p summary.Place) (summary.Result, bool) {
	i := slices.IndexFunc(m.Results, func(r summary.Result) bool { return r.Place == p })
	if i < 0 {
		return summary.Result{}, false
	}
	return m.Results[i], true
}

// IsBaseline reports whether another of the metric's results is compared with r.
func (m Metric) IsBaseline(r summary.Result) bool {
	return r.Comparison() == nil && slices.ContainsFunc(m.Results, func(o summary.Result) bool {
		return o.Comparison() != nil && o.Comparison().Against == r.Place
	})
}

// Settings prints all the workload's parameters.
func (w Workload) Settings() string { return w.params().String() }

// Leading returns the primary metrics, or the first where none is primary.
func (w Workload) Leading() []Metric {
	leading := filter(w.Metrics, Metric.Primary)
	if len(leading) == 0 {
		return w.Metrics[:1]
	}
	return leading
}

// CPU returns the workload's CPU per unit of work. That is cpu-system where
// every place has it as a ratio, since it sees the kernel's threads too; but lab nodes
// share a kernel with all else on the machine, so there cpu-process comes first.
func (v *View) CPU(w Workload) (Metric, bool) {
	order := []string{"cpu-system", "cpu-process"}
	if v.inLab() {
		slices.Reverse(order)
	}
	usable := func(m Metric) int {
		return len(filter(m.Results, func(r summary.Result) bool { return r.Difference == nil }))
	}
	var best Metric
	for _, name := range order {
		for _, m := range w.Metrics {
			if m.Name == name && usable(m) > usable(best) {
				best = m
			}
		}
	}
	return best, best.Name != ""
}

func (v *View) inLab() bool {
	return slices.ContainsFunc(v.Subjects, func(s summary.Subject) bool { return s.Lab })
}

// Compared returns the primary results that have a baseline.
func (v *View) Compared() []summary.Result {
	return filter(v.Results, func(r summary.Result) bool { return r.Primary && r.Comparison() != nil })
}

// relative returns a result's change as a share of its baseline, or nil. A
// throughput that was zero in some round is compared by difference, and must
// not thereby drop out of grades and picks.
func relative(r summary.Result) *summary.Change {
	if r.Difference == nil || r.Better != "higher" || r.Value <= r.Difference.Value {
		return r.Change
	}
	c, base := *r.Difference, r.Value-r.Difference.Value
	c.Value /= base
	if low, high, ok := c.Bounds(); ok {
		c.Low, c.High = new(max(low/base, -1)), new(high/base)
	}
	return &c
}

// Owner returns a place without its path: one subject on one side.
func Owner(p summary.Place) summary.Place { return summary.Place{Side: p.Side, Subject: p.Subject} }

func placeOf(s summary.Subject) summary.Place { return summary.Place{Side: s.Side, Subject: s.Name} }

func baselinesFirst(results []summary.Result) []summary.Result {
	groups := GroupBy(results, func(r summary.Result) summary.Place {
		if c := r.Comparison(); c != nil {
			return c.Against
		}
		return r.Place
	})
	var ordered []summary.Result
	for _, group := range groups {
		ordered = append(ordered, filter(group, func(r summary.Result) bool { return r.Comparison() == nil })...)
		ordered = append(ordered, filter(group, func(r summary.Result) bool { return r.Comparison() != nil })...)
	}
	return ordered
}

// GroupBy gathers items with equal keys, in the order of their first appearance.
func GroupBy[T any, K comparable](items []T, key func(T) K) [][]T {
	var groups [][]T
	index := map[K]int{}
	for _, item := range items {
		k := key(item)
		if _, seen := index[k]; !seen {
			index[k] = len(groups)
			groups = append(groups, nil)
		}
		groups[index[k]] = append(groups[index[k]], item)
	}
	return groups
}

func filter[T any](items []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !keep(item) })
}

func distinct[T comparable](items []T) []T {
	var out []T
	for _, group := range GroupBy(items, func(item T) T { return item }) {
		out = append(out, group[0])
	}
	return out
}
