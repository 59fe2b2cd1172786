// Package view arranges a summary for reading: tables, footnotes and sentences,
// in words that every format shares. All text in it is free
// of control characters; escaping it is left to each format.
package view

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"tare/internal/lists"
	"tare/internal/param"
	"tare/internal/summary"
	"tare/internal/vocab"
)

// A View is a summary with what is needed to present it.
type View struct {
	*summary.Summary
	Workloads []Workload
	Notes     []Note

	showPaths bool
	// ids holds the label in the summary for each that a name has replaced.
	ids     map[string]string
	results map[resultKey]summary.Result
	grades  map[summary.Scope]summary.Grade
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
	names, ids := namesOf(s.Results), map[string]string{}
	for id, name := range names {
		ids[Clean(name)] = Clean(id)
	}
	v := &View{
		Summary: s.Rewritten(func(kind summary.TextKind, text string) string {
			if kind == summary.Label {
				text = cmp.Or(names[text], text)
			}
			return Clean(text)
		}),
		ids:     ids,
		results: map[resultKey]summary.Result{},
		grades:  map[summary.Scope]summary.Grade{},
	}
	for _, grade := range v.Grades {
		v.grades[grade.Scope] = grade
	}
	paths := map[string]vocab.Path{}
	for _, r := range v.Results {
		v.results[resultKey{r.Place, r.Label, r.Metric}] = r
		if r.Path != "" {
			paths[r.Subject] = cmp.Or(paths[r.Subject], r.Path)
			v.showPaths = v.showPaths || paths[r.Subject] != r.Path || r.Path != vocab.Pod && r.Path != vocab.Host
		}
	}
	// Two names that differ only in control characters are now one, whose result may be the baseline's.
	v.Headroom = lists.Filter(v.Headroom, func(h summary.Headroom) bool { return v.result(h.Scope).Change != nil })
	v.Notes = mergeWarnings(v.Warnings)
	for _, results := range lists.GroupBy(v.Results, func(r summary.Result) string { return r.Label }) {
		w := Workload{Label: results[0].Label, Notes: v.sharedNotes(results)}
		for _, same := range lists.GroupBy(results, func(r summary.Result) string { return r.Metric }) {
			w.Metrics = append(w.Metrics, Metric{Name: same[0].Metric, Results: baselinesFirst(same)})
		}
		v.Workloads = append(v.Workloads, w)
	}
	return v
}

// namesOf returns what stands for the label of each workload that has a name. The
// steps of a sweep share one, and so keep the parameters that tell them apart.
func namesOf(results []summary.Result) map[string]string {
	workloads := lists.Map(lists.GroupBy(results, func(r summary.Result) string { return r.Label }),
		func(own []summary.Result) summary.Result { return own[0] })
	names, uses := map[string]string{}, map[string]int{}
	for _, same := range lists.GroupBy(workloads, func(r summary.Result) string { return r.Wording.Name }) {
		for _, r := range same {
			own := maps.Clone(r.Params)
			maps.DeleteFunc(own, func(key string, value param.Value) bool {
				return !slices.ContainsFunc(same, func(o summary.Result) bool { return o.Params[key] != value })
			})
			names[r.Label] = r.Label
			if r.Wording.Name != "" &&
				!slices.ContainsFunc(same, func(o summary.Result) bool { return o.Workload != r.Workload }) {
				names[r.Label] = join(",", r.Wording.Name, own.String())
			}
			uses[names[r.Label]]++
		}
	}
	maps.DeleteFunc(names, func(label, name string) bool { return name == label || uses[name] > 1 })
	return names
}

// ID returns the label that the summary has for a workload, which programs know it by.
func (v *View) ID(label string) string { return cmp.Or(v.ids[label], label) }

// Heading returns the title, or else one made from the baseline.
func (v *View) Heading() string {
	switch {
	case v.Title != "":
		return v.Title
	case len(v.Sides) > mostListed:
		return fmt.Sprintf("%d sides against %s", len(v.Sides)-1, v.Sides[0])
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

// result returns the one result that a scope names.
func (v *View) result(s summary.Scope) summary.Result {
	return v.results[resultKey{s.Place(), s.Label, s.Metric}]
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
	return lists.Find(m.Results, func(r summary.Result) bool { return r.Place == p })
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
	leading := lists.Filter(w.Metrics, Metric.Primary)
	if len(leading) == 0 {
		return w.Metrics[:1]
	}
	return leading
}

// LeadingResults returns the results in each workload's leading metrics, without their baselines.
func (v *View) LeadingResults() []summary.Result {
	var results []summary.Result
	for _, w := range v.Workloads {
		for _, m := range w.Leading() {
			results = append(results, slices.DeleteFunc(slices.Clone(m.Results), m.IsBaseline)...)
		}
	}
	return results
}

// metricOf returns the metric that one of the view's results belongs to.
func (v *View) metricOf(r summary.Result) Metric {
	w, _ := lists.Find(v.Workloads, func(w Workload) bool { return w.Label == r.Label })
	m, _ := lists.Find(w.Metrics, func(m Metric) bool { return m.Name == r.Metric })
	return m
}

// CPU returns the workload's CPU per unit of work, and whether it has any.
func (w Workload) CPU() (Metric, bool) {
	return lists.Find(w.Metrics, func(m Metric) bool { return m.Results[0].IsCPUCost })
}

// InLab reports whether any subject is.
func (v *View) InLab() bool {
	return slices.ContainsFunc(v.Subjects, func(s summary.Subject) bool { return s.Lab })
}

// Compared returns the primary results that have a baseline.
func (v *View) Compared() []summary.Result {
	return lists.Filter(v.Results, func(r summary.Result) bool { return r.Primary && r.Comparison() != nil })
}

func baselinesFirst(results []summary.Result) []summary.Result {
	groups := lists.GroupBy(results, func(r summary.Result) summary.Place {
		if c := r.Comparison(); c != nil {
			return c.Against
		}
		return r.Place
	})
	isBaseline := func(r summary.Result) bool { return r.Comparison() == nil }
	var ordered []summary.Result
	for _, group := range groups {
		ordered = append(ordered, lists.Filter(group, isBaseline)...)
		ordered = append(ordered, slices.DeleteFunc(group, isBaseline)...)
	}
	return ordered
}
