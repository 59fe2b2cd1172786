package chart

import (
	"fmt"
	"slices"
	"strings"

	"tare/internal/lists"
	"tare/internal/report/view"
	"tare/internal/summary"
)

// optionSweeps draws each primary metric against each swept option of the subjects.
func optionSweeps(v *view.View) []Chart {
	var charts []Chart
	names := lists.Distinct(lists.Map(v.Curves, v.CurveName))
	sameChart := func(c summary.Curve) [3]string { return [3]string{c.Label, c.Metric, c.Option} }
	for _, curves := range lists.GroupBy(v.Curves, sameChart) {
		var chart curveChart
		var all view.Metric
		var ticks []tick
		most := 0.0
		for _, c := range curves {
			k := curve{name: v.CurveName(c), look: slices.Index(names, v.CurveName(c))}
			for _, p := range c.Points {
				_, high, _ := p.Bounds()
				most = max(most, p.Value, min(high, 2*p.Value))
				k.points, k.intervals = append(k.points, point{p.At, p.Value}), append(k.intervals, p.Interval)
				ticks = append(ticks, tick{p.At, p.Setting})
			}
			chart.curves, all.Results = append(chart.curves, k), append(all.Results, v.Along(c).Results...)
		}
		common := shortenNames(chart.curves)
		chart.x, chart.y = overSettings(ticks), fromZero(most, all.Scale())
		chart.subtitle = strings.TrimSuffix(unitAndDirection(all.Scale(), all)+"; "+common, "; ")
		if chart.x.log {
			chart.subtitle += "; " + curves[0].Option + " is logarithmic"
		}
		title := fmt.Sprintf("%s %s by %s", curves[0].Label, curves[0].Metric, curves[0].Option)
		chart.title = marked(title, v.NotesOn(all.Results...))
		charts = append(charts, chart.draw()...)
	}
	return charts
}

// shortenNames leaves of each name what tells it from the others, as there is little room beside a curve.
// It returns the parts that they all have, with an ellipsis for the rest.
func shortenNames(curves []curve) string {
	const joints = ",=/"
	first := curves[0].name
	all := func(has func(name, part string) bool, part string) bool {
		return !slices.ContainsFunc(curves, func(k curve) bool {
			return len(k.name) <= len(part) || !has(k.name, part)
		})
	}
	var prefix, suffix string
	for i := range first {
		if strings.ContainsRune(joints, rune(first[i])) && all(strings.HasPrefix, first[:i+1]) {
			prefix = first[:i+1]
		}
	}
	if i := strings.LastIndexByte(first, '/'); i > len(prefix) && all(strings.HasSuffix, first[i:]) {
		suffix = first[i:]
	}
	for i, k := range curves {
		curves[i].name = strings.TrimSuffix(strings.TrimPrefix(k.name, prefix), suffix)
	}
	if prefix+suffix == "" {
		return ""
	}
	return prefix + "…" + suffix
}

// overSettings returns an axis that is true to scale, so that the shape of a curve can be read.
func overSettings(ticks []tick) axis {
	const widestLinear = 50
	values := lists.Map(ticks, func(t tick) float64 { return t.value })
	least, most := slices.Min(values), slices.Max(values)
	if least > 0 && most > widestLinear*least {
		return axis{low: least / 1.15, high: most, log: true, ticks: ticks}
	}
	return axis{low: least - (most-least)/30, high: most, ticks: ticks}
}
