package analysis

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"tare/internal/lists"
	"tare/internal/param"
	"tare/internal/record"
	"tare/internal/summary"
	"tare/internal/unit"
)

// This file adds up the requests that failed while something changed, and finds the pause that spared them all.

func (d *data) disruptions() []summary.Disruption {
	var all []summary.Disruption
	for _, c := range d.cells {
		if x := c.seriesIn(record.FailedRequests); x != nil {
			all = append(all, d.disruption(x))
		}
	}
	return all
}

// valueIn returns a trial's value of the metric in that role.
func (c *cell) valueIn(t trial, role record.Role) float64 {
	m, _ := lists.Find(c.workload.Metrics, func(m record.Metric) bool { return m.Role == role })
	return t.Values[m.Name]
}

func (c *cell) toll() summary.Toll {
	toll := summary.Toll{Trials: len(c.trials), Unmeasured: len(c.failed)}
	for _, t := range c.trials {
		failed := int64(c.valueIn(t, record.FailedRequests))
		toll.Requests, toll.Failed = toll.Requests+t.Asked, toll.Failed+failed
		if failed > 0 {
			toll.Affected++
		}
	}
	return toll
}

func (d *data) disruption(x *series) summary.Disruption {
	s := summary.Disruption{Scope: x.scope(), Toll: x.toll()}
	failures := map[string]int64{}
	seen := lists.Filter(x.trials, func(t trial) bool { return t.Disruption != nil })
	for _, t := range seen {
		s.LongestGap = max(s.LongestGap, unit.Seconds(x.valueIn(t, record.LongestGap)))
		for kind, n := range t.Disruption.Failures {
			failures[kind] += n
		}
	}
	for _, kind := range slices.Sorted(maps.Keys(failures)) {
		s.Failures = append(s.Failures, summary.Failure{Kind: kind, Count: failures[kind]})
	}
	slices.SortStableFunc(s.Failures, func(a, b summary.Failure) int { return cmp.Compare(b.Count, a.Count) })
	if d.Distributions && len(seen) > 0 {
		s.Timeline = x.changeTimeline(slices.MaxFunc(seen, func(a, b trial) int {
			by := func(role record.Role) int { return cmp.Compare(x.valueIn(a, role), x.valueIn(b, role)) }
			return cmp.Or(by(record.FailedRequests), by(record.LongestGap))
		}))
	}
	return s
}

func (c *cell) changeTimeline(t trial) *summary.ChangeTimeline {
	saved := t.Disruption
	if saved.Step <= 0 || len(saved.Good) != len(saved.Failed) {
		return nil
	}
	line := &summary.ChangeTimeline{
		Round: t.Round, Took: saved.Took, Start: saved.Start, Step: saved.Step, Good: saved.Good, Failed: saved.Failed,
	}
	if gap := unit.Seconds(c.valueIn(t, record.LongestGap)); gap > 0 {
		line.Gap = &summary.Span{From: saved.GapStart, To: saved.GapStart + gap}
	}
	for _, b := range saved.Backends {
		shown := summary.Backend{IsNew: b.IsNew, Changed: b.Changed}
		if b.Answered != nil {
			shown.Answered = &summary.Span{From: b.Answered.First, To: b.Answered.Last}
		}
		line.Backends = append(line.Backends, shown)
	}
	return line
}

// grace returns the name and the length of the workload's pause against failures, if it has one.
func (w *workload) grace() (name string, length unit.Seconds, ok bool) {
	name, ok = lists.Find(w.Params.Names(), func(name string) bool { return w.Meanings[name].About == param.Grace })
	parsed, err := unit.ParseDuration(w.Params[name].String())
	return name, unit.SecondsOf(parsed), ok && err == nil
}

// besideGrace returns its other parameters.
func (w *workload) besideGrace() param.Values {
	name, _, _ := w.grace()
	others := maps.Clone(w.Params)
	delete(others, name)
	return others
}

func (d *data) thresholds() []summary.Threshold {
	type sweep struct {
		summary.Place
		kind, others string
	}
	cells := lists.Filter(d.cells, func(c *cell) bool {
		_, _, ok := c.workload.grace()
		return ok && len(c.trials)+len(c.failed) > 0
	})
	var all []summary.Threshold
	for _, swept := range lists.GroupBy(cells, func(c *cell) sweep {
		return sweep{c.place(), c.workload.Kind, c.workload.besideGrace().String()}
	}) {
		if len(swept) > 1 {
			all = append(all, threshold(swept))
		}
	}
	return all
}

func threshold(swept []*cell) summary.Threshold {
	w := swept[0].workload
	t := summary.Threshold{Scope: swept[0].scope()}
	t.Param, _, _ = w.grace()
	var fixed []string
	for _, name := range lists.Filter(w.Shown, func(name string) bool { return name != t.Param }) {
		fixed = append(fixed, name+"="+w.Params[name].String())
	}
	t.Label, t.Fixed = "", strings.Join(fixed, ",")
	for _, c := range swept {
		_, length, _ := c.workload.grace()
		t.Steps = append(t.Steps, summary.ThresholdStep{Value: length, Label: c.workload.label, Toll: c.toll()})
	}
	slices.SortStableFunc(t.Steps, func(a, b summary.ThresholdStep) int { return cmp.Compare(a.Value, b.Value) })
	for _, step := range slices.Backward(t.Steps) {
		if step.Failed > 0 || step.Unmeasured > 0 || step.Requests == 0 {
			break
		}
		t.Enough = &step.Value
	}
	return t
}
