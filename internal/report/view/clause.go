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
	return join(" ", percent(c.Value)+"%", direction(r, c.Value), v.noun(r), magnitudes(*c))
}

// magnitudes prints an interval without signs, where both bounds have the same.
func magnitudes(c summary.Change) string {
	low, high, ok := c.Bounds()
	switch {
	case !ok:
		return ""
	case low < 0 && high > 0:
		return "(" + Signed(low) + " to " + Signed(high) + ")"
	case high <= 0:
		low, high = high, low
	}
	from, to := percents(low, high)
	return "(" + from + " to " + to + "%)"
}

func direction(r summary.Result, change float64) string {
	down, up := "lower", "higher"
	if r.Wording.IsAmount {
		down, up = "less", "more"
	}
	if change < 0 {
		return down
	}
	return up
}

// noun says what a result measures: "TCP throughput with streams=4".
func (v *View) noun(r summary.Result) string {
	noun := strings.Replace(cmp.Or(r.Wording.Words, "* "+r.Metric), "*", cmp.Or(r.Wording.Noun, r.Workload), 1)
	return join(" with ", noun, r.Wording.Params) + v.onPath(r)
}

func (v *View) onPath(r summary.Result) string {
	if !v.showPaths || r.Path == "" {
		return ""
	}
	return " on the " + string(r.Path) + " path"
}
