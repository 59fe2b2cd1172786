package view

import (
	"fmt"
	"math"
	"slices"

	"tare/internal/lists"
	"tare/internal/summary"
	"tare/internal/unit"
)

// This file words how results have moved through many dated runs.

// isHistory reports whether there are so many dated sides that their course says more than any one of them.
func (v *View) isHistory() bool { return len(v.Trends) > 0 && len(v.Sides) > mostListed-1 }

// TrendName says what a trend follows.
func (v *View) TrendName(t summary.Trend) string {
	return join(" against ", v.Name(t.Place()), t.Over)
}

// TrendResult returns the result that a trend follows, on its first side.
func (v *View) TrendResult(t summary.Trend) summary.Result {
	t.Side = t.Points[0].Side
	return v.result(t.Scope)
}

func level(t summary.Trend, value float64) string {
	if t.Over != "" {
		return Signed(value)
	}
	return unit.Format(t.Unit, value)
}

func stepChange(s summary.TrendStep) *summary.Change {
	return &summary.Change{Value: s.Change.Value, Interval: s.Change.Interval, Verdict: s.Change.Verdict}
}

// trendFindings tell of the last step of each trend that has one.
func (v *View) trendFindings() (findings []finding) {
	const most = 4
	for _, t := range v.Trends {
		if len(t.Steps) > 0 {
			findings = append(findings, v.stepFinding(t))
		}
	}
	slices.SortStableFunc(findings, gravestFirst)
	if len(findings) > most {
		rest := Cell{Text: count(len(findings)-most, "more result") + " moved for good."}
		return append(findings[:most], ranked(plain, rest)...)
	}
	if len(findings) > 0 || len(v.Trends) == 0 {
		return findings
	}
	points, r := v.Trends[0].Points, aside
	if v.isHistory() {
		r = asked
	}
	return ranked(r,
		Cell{Text: fmt.Sprintf("No lasting change beyond ±%s was found in %s, over the %d sides from %s to %s.",
			unit.Percent(v.Method.Margin), count(len(v.Trends), "result"), len(points), points[0].Side,
			points[len(points)-1].Side)})
}

func (v *View) stepFinding(t summary.Trend) finding {
	last, r := t.Steps[len(t.Steps)-1], v.TrendResult(t)
	r.Change = stepChange(last)
	text := fmt.Sprintf("%s has been %s, with %s than before.", t.Subject, last.Change.Verdict, v.clause(r))
	if isFactor(last.Change.Value) {
		text = fmt.Sprintf("%s has been %s, with %s that it had before.", t.Subject, last.Change.Verdict, v.clause(r))
	}
	if t.Over != "" {
		text = fmt.Sprintf("the share of %s in %s has been %s: %s against %s, where it was %s (a change of %s, %s).",
			t.Subject, v.noun(r), last.Change.Verdict, level(t, last.After), v.beneath(t.Over), level(t, last.Before),
			Signed(last.Change.Value), signedBounds(*r.Change))
	}
	f := finding{Cell: Cell{Lead: "From " + last.From + " on,", Text: text}, rank: asked, size: size(r)}
	if last.Earliest != last.Latest {
		f.Detail = fmt.Sprintf("It may have come with any side from %s to %s.", last.Earliest, last.Latest)
	}
	if len(t.Steps) > 1 {
		before := t.Steps[len(t.Steps)-2]
		f.Detail = join(" ", f.Detail, fmt.Sprintf("It had been %s from %s on.", before.Change.Verdict, before.From))
	}
	if last.Change.Verdict == summary.Worse {
		f.rank, f.Tone = lastingLoss, Bad
	}
	return f
}

// TrendTable draws each trend in a line of characters, the oldest run first.
func (v *View) TrendTable() Table {
	t := Table{Columns: []Column{
		{Name: "subject"}, {Name: "result"}, numeric("first"), {Name: "course"}, numeric("last"),
		{Name: "lasting changes"},
	}}
	for _, trend := range v.Trends {
		steps := lists.Map(trend.Steps, func(s summary.TrendStep) string {
			return string(s.Change.Verdict) + " from " + s.From
		})
		points := trend.Points
		row := cells(v.TrendName(trend), trend.Label+" "+trend.Metric, level(trend, points[0].Value),
			v.sparkline(trend), level(trend, points[len(points)-1].Value), join("; ", steps...))
		if len(steps) == 0 {
			row[5] = Cell{Text: "none", Tone: Quiet}
		}
		t.Rows = append(t.Rows, row)
	}
	return t
}

// sparkline shows the latest points. It spans at least four margins, so that noise looks flat.
func (v *View) sparkline(t summary.Trend) string {
	const most = 24
	bars := []rune("▁▂▃▄▅▆▇█")
	heights := lists.Map(t.Points[max(len(t.Points)-most, 0):], func(p summary.TrendPoint) float64 {
		if t.Over != "" {
			return math.Log1p(p.Value)
		}
		return math.Log(p.Value)
	})
	low, high := slices.Min(heights), slices.Max(heights)
	span := max(high-low, 4*v.Method.Margin, 1e-9)
	return string(lists.Map(heights, func(h float64) rune {
		return bars[int(math.Round(float64(len(bars)-1)*(0.5+(h-(low+high)/2)/span)))]
	}))
}
