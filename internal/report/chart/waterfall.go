package chart

import (
	"tare/internal/lists"
	"tare/internal/report/view"
	"tare/internal/summary"
)

// Waterfalls draws each explanation as steps from the baseline's CPU for each unit of work to the subject's.
func Waterfalls(v *view.View) []Chart {
	return lists.Map(v.Explanations, func(e summary.Explanation) Chart { return waterfall(v, e) })
}

func waterfall(v *view.View, e summary.Explanation) Chart {
	const mostParts = 10
	end := e.Base + e.Total.Value
	scale := e.Scale(e.Base, end)
	chart := rowChart{
		title: e.Label + ": " + v.Name(e.Place()), subtitle: "CPU in " + scale.Name + ", by mechanism", rowHeight: 20,
	}
	most := 0.0
	step := func(name, figure, class string, from float64, by summary.Amount) {
		low, high, bounded := by.Bounds()
		most = max(most, from+by.Value, from+high)
		draw := func(c *canvas, x func(float64) float64, y float64) {
			left, right := x(min(from, from+by.Value)), x(max(from, from+by.Value))
			c.rect(left, y-7, max(right-left, 1), 14, class)
			if bounded {
				c.whisker(x(from+low), x(from+high), y)
			}
		}
		chart.rows = append(chart.rows, row{name: name, figure: figure, draw: draw})
	}
	step(v.Name(e.Against), view.Figure(e.Base, scale), "base", 0, summary.Amount{Value: e.Base})
	parts, level := view.LargestParts(e), e.Base
	for _, p := range parts[:min(len(parts), mostParts)] {
		step(p.Mechanism, view.SignedFigure(p.Value, scale), "bar", level, p.Amount)
		level += p.Value
	}
	step("the rest", view.SignedFigure(end-level, scale), "base", level, summary.Amount{Value: end - level})
	whole := summary.Amount{Value: end}
	if low, high, bounded := e.Total.Bounds(); bounded {
		whole.Low, whole.High = new(e.Base+low), new(e.Base+high)
	}
	step(v.Name(e.Place()), view.Figure(end, scale), "base", 0, whole)
	chart.axis = fromZero(most, scale)
	return chart.draw()
}
