package chart

import (
	"slices"

	"tare/internal/report/view"
	"tare/internal/summary"
	"tare/internal/unit"
)

// Trends draws each result through the dated sides, with the levels between its lasting changes.
func Trends(v *view.View) (charts []Chart) {
	for _, t := range v.Trends {
		charts = append(charts, trend(v, t).draw()...)
	}
	return charts
}

func trend(v *view.View, t summary.Trend) curveChart {
	m := view.Metric{Name: t.Metric, Results: []summary.Result{v.TrendResult(t)}}
	chart := curveChart{title: v.TrendName(t), x: axis{low: -0.3, high: float64(len(t.Points) - 1)}}
	offset, dates := 0.0, "2 Jan"
	if t.Over != "" {
		offset = 1 // A change is drawn as a ratio.
	}
	if t.Points[len(t.Points)-1].Started.Sub(t.Points[0].Started).Hours() < 24 {
		dates = "15:04"
	}
	runs, values := curve{name: "runs", look: 1}, []float64{}
	for i, p := range t.Points {
		chart.x.ticks = append(chart.x.ticks, tick{float64(i), p.Started.UTC().Format(dates)})
		runs.points, values = append(runs.points, point{float64(i), p.Value + offset}), append(values, p.Value+offset)
		if low, high, ok := p.Bounds(); ok {
			p.Low, p.High = new(low+offset), new(high+offset)
		}
		runs.intervals = append(runs.intervals, p.Interval)
	}
	chart.curves = []curve{runs}
	if levels := levelsOf(t, offset); levels.points != nil {
		chart.curves = append(chart.curves, levels)
	}
	chart.subtitle = t.Label + " " + t.Metric + ", " + direction(m)
	chart.y = ratios(min(slices.Min(values), 1)*0.95, max(slices.Max(values), 1)*1.05)
	if t.Over == "" {
		scale := unit.ScaleFor(t.Unit, values...)
		chart.y, chart.subtitle = fromZero(slices.Max(values)*1.1, scale), t.Label+" "+unitAndDirection(scale, m)
	}
	return chart
}

func levelsOf(t summary.Trend, offset float64) curve {
	levels := curve{name: "level", look: 2}
	for i, s := range t.Steps {
		at := float64(slices.IndexFunc(t.Points, func(p summary.TrendPoint) bool { return p.Side == s.From })) - 0.5
		if i == 0 {
			levels.points = []point{{0, s.Before + offset}}
		}
		levels.points = append(levels.points, point{at, s.Before + offset}, point{at, s.After + offset})
		if i == len(t.Steps)-1 {
			levels.points = append(levels.points, point{float64(len(t.Points) - 1), s.After + offset})
		}
	}
	return levels
}
