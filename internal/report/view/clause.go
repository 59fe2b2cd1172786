package view

import (
	"cmp"
	"fmt"
	"strings"

	"tare/internal/summary"
	"tare/internal/unit"
)

// clause spells out one change: "31% less TCP throughput (28 to 34%)".
func (v *View) clause(r summary.Result) string {
	c := r.Comparison()
	if r.Change == nil {
		value, interval := Change(r, unit.ScaleFor(r.Unit, c.Value))
		return fmt.Sprintf("%s %s (%s, %s)", direction(r, c.Value), v.noun(r), value, interval)
	}
	return join(" ", extent(r, c.Value), v.noun(r), magnitudes(*c))
}

// extent comes before a noun: "31% less", or "2.19 times the".
func extent(r summary.Result, change float64) string {
	if isFactor(change) {
		return times(change) + " times the"
	}
	return percent(change) + "% " + direction(r, change)
}

// than stands between a result's clause and its baseline.
func than(r summary.Result) string {
	if r.Change != nil && isFactor(r.Change.Value) {
		return "of"
	}
	return "than"
}

// magnitudes prints an interval without signs, where both bounds have the same.
func magnitudes(c summary.Change) string {
	low, high, ok := c.Bounds()
	switch {
	case !ok:
		return ""
	case isTooWide(c):
		return "(rough)"
	case isFactor(c.Value):
		return "(" + times(low) + " to " + times(high) + ")"
	case low < 0 && high > 0 || isFactor(high):
		return "(" + signedBounds(c) + ")"
	case high <= 0:
		low, high = high, low
	}
	from, to := percents(low, high)
	return "(" + from + " to " + to + "%)"
}

func direction(r summary.Result, change float64) string {
	down, up := "lower", "higher"
	if r.Wording.IsAmount || r.IsCPUCost {
		down, up = "less", "more"
	}
	if change < 0 {
		return down
	}
	return up
}

// noun says what a result measures: "TCP throughput with streams=4".
func (v *View) noun(r summary.Result) string {
	if r.IsCPUCost {
		r.Wording.Words = "CPU per unit of * work"
	}
	noun := strings.Replace(cmp.Or(r.Wording.Words, "* "+r.Metric), "*", cmp.Or(r.Wording.Noun, r.Workload), 1)
	if v.ID(r.Label) != r.Label {
		return noun + " for " + r.Label + v.onPath(r)
	}
	return join(" with ", noun, r.Wording.Params) + v.onPath(r)
}

func (v *View) onPath(r summary.Result) string {
	if !v.showPaths || r.Path == "" {
		return ""
	}
	return " on the " + string(r.Path) + " path"
}
