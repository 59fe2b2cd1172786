package view

import (
	"fmt"
	"slices"
	"strconv"

	"tare/internal/lists"
	"tare/internal/summary"
	"tare/internal/unit"
)

// This file shows the sweeps of subjects' options, and how long their idle objects took.

// Along returns the result at each of a curve's points, as compared with the first.
func (v *View) Along(c summary.Curve) Metric {
	return Metric{Name: c.Metric, Results: lists.Map(c.Points, func(p summary.Point) summary.Result {
		r := v.results[resultKey{summary.Place{Side: c.Side, Subject: p.Subject, Path: c.Path}, c.Label, c.Metric}]
		r.Change, r.Difference = p.Change, p.Difference
		return r
	})}
}

// curveScale is that of the whole metric, so that curves can be read side by side.
func (v *View) curveScale(c summary.Curve) unit.Scale {
	return Metric{Results: lists.Filter(v.Results, func(r summary.Result) bool {
		return r.Label == c.Label && r.Metric == c.Metric
	})}.Scale()
}

// CurveName names a curve as Name does a place.
func (v *View) CurveName(c summary.Curve) string {
	return v.Name(summary.Place{Side: c.Side, Subject: c.Name, Path: c.Path})
}

// CurveTables set each point against the first of its own curve. There are none where the results show just that.
func (v *View) CurveTables() []Table {
	isNew := false
	tables := lists.Map(v.Curves, func(c summary.Curve) Table {
		m, scale := v.Along(c), v.curveScale(c)
		t := Table{Columns: []Column{
			{Name: v.CurveName(c) + ", " + c.Label + " " + c.Metric}, numeric("value"),
			numeric("change"), numeric("95% interval"), {Name: "verdict"},
		}}
		for i, r := range m.Results {
			row := append(cells(c.Option+"="+c.Points[i].Setting, scale.Format(r.Value)), changeCells(r, scale)...)
			if row[4].Notes = v.NotesOn(r); i == 0 {
				row[2] = Cell{Text: "first", Tone: Quiet}
			}
			own, shown := r.Comparison(), v.result(r.Scope()).Comparison()
			isNew = isNew || own != nil && (shown == nil || shown.Against != own.Against)
			t.Rows = append(t.Rows, row)
		}
		return t
	})
	if !isNew {
		return nil
	}
	return tables
}

// toldByCurve reports whether a curve's sentence stands in for that of a result's subject.
func (v *View) toldByCurve(r summary.Result) bool {
	return len(v.Sides) == 0 && slices.ContainsFunc(v.Curves, func(c summary.Curve) bool {
		return slices.ContainsFunc(c.Points[1:], func(p summary.Point) bool { return p.Subject == r.Subject })
	})
}

// curveFindings follow, for each sweep, the result that changes most along it.
func (v *View) curveFindings() (findings []finding) {
	if len(v.Sides) > 0 {
		return nil
	}
	for _, family := range lists.GroupBy(v.Curves,
		func(c summary.Curve) [2]string { return [2]string{c.Name, c.Option} }) {
		compared := func(c summary.Curve) []summary.Result {
			return lists.Filter(v.Along(c).Results, func(r summary.Result) bool { return r.Comparison() != nil })
		}
		all := slices.Concat(lists.Map(family, compared)...)
		if len(all) == 0 {
			continue
		}
		largest := slices.MinFunc(all, largestFirst)
		if established := headline(all); len(established) > 0 {
			largest = established[0]
		}
		isTold := func(r summary.Result) bool {
			return r.Path == largest.Path && r.Label == largest.Label && r.Metric == largest.Metric
		}
		curve, _ := lists.Find(family, func(c summary.Curve) bool { return isTold(v.Along(c).Results[0]) })
		sentence := v.curveSentence(curve)
		if rest := slices.DeleteFunc(all, isTold); len(rest) > 0 {
			sentence.Detail = "Other results along it: " + countVerdicts(rest) + "."
		}
		f := weighed(sentence, told, largest)
		f.whys = v.whySentences([]summary.Result{v.result(largest.Scope())}, 1)
		findings = append(findings, f)
	}
	return findings
}

func (v *View) curveSentence(c summary.Curve) Cell {
	m, scale := v.Along(c), v.curveScale(c)
	var parts []string
	for i, r := range m.Results {
		part := scale.Format(r.Value) + " at " + c.Points[i].Setting
		if change := r.Comparison(); change != nil {
			value, interval := Change(r, scale)
			switch change.Verdict {
			case summary.Same:
				part += " (the same within ±" + unit.Percent(v.Method.Margin) + ")"
			case summary.Inconclusive:
				part += " (not settled: " + interval + ")"
			default:
				part += " (" + value + "; " + interval + ")"
			}
		}
		parts = append(parts, part)
	}
	return Cell{
		Lead: c.Name + " by " + c.Option + ":", Text: v.noun(m.Results[0]) + " is " + list(parts) + ".",
		Notes: v.NotesOn(m.Results...),
	}
}

// CrowdTable says how long each step between two numbers of idle objects took.
func (v *View) CrowdTable() Table {
	t := Table{Columns: []Column{
		{Name: "for"}, {Name: "idle"}, numeric("from"), numeric("to"),
		numeric("in effect after"), numeric("after the last write"), numeric("median of"),
	}}
	for _, c := range v.Crowds {
		t.Rows = append(t.Rows, cells(summary.Place{Side: c.Side, Subject: c.Subject}.String(), c.Noun,
			strconv.Itoa(c.From), strconv.Itoa(c.To), seconds(c.InEffect), seconds(c.Lag), strconv.Itoa(c.Times)))
	}
	return t
}

func seconds(s unit.Seconds) string { return fmt.Sprintf("%.1f s", s) }

// crowdSentences tell of the largest step up to the largest crowd.
func (v *View) crowdSentences() (sentences []Cell) {
	largest := lists.Filter(v.Crowds, func(c summary.Crowd) bool { return c.To == v.Crowds[0].To && c.To > c.From })
	placeOf := func(c summary.Crowd) summary.Place { return summary.Place{Side: c.Side, Subject: c.Subject} }
	for _, steps := range lists.GroupBy(largest, placeOf) {
		c := steps[0]
		sentences = append(sentences, Cell{Text: fmt.Sprintf(
			"For %s, going from %d to %d idle %s took %s; the nodes had them %s after the last was written.",
			subjectName(placeOf(c)), c.From, c.To, c.Noun, seconds(c.InEffect), seconds(c.Lag))})
	}
	return sentences
}
