package chart

import (
	"math"
	"strings"

	"tare/internal/report/view"
	"tare/internal/summary"
)

// Changes draws each primary metric's changes with their intervals, all on one axis.
func Changes(v *view.View) []Chart {
	margin := v.Method.Margin
	least, most := 1-max(1.5*margin, 0.02), 1+max(1.5*margin, 0.02)
	var panels []rowChart
	for _, w := range v.Workloads {
		for _, m := range w.Metrics {
			panel := rowChart{title: w.Label, subtitle: m.Name + ", " + direction(m), rowHeight: 20}
			for _, r := range m.Results {
				if !r.Primary || r.Change == nil {
					continue
				}
				least, most = min(least, 1+r.Change.Value), max(most, 1+r.Change.Value)
				// One wild interval must not squeeze all the others.
				if low, high, ok := r.Change.Bounds(); ok {
					least = min(least, max(1+low, (1+r.Change.Value)/2))
					most = max(most, min(1+high, (1+r.Change.Value)*2))
				}
				panel.rows = append(panel.rows, changeRow(v, r))
			}
			if len(panel.rows) > 0 {
				panels = append(panels, panel)
			}
		}
	}
	var charts []Chart
	for _, panel := range panels {
		for _, other := range panels {
			panel.measure(other.rows)
		}
		panel.axis = ratios(least, most)
		panel.backdrop = func(c *canvas, x func(float64) float64, top, bottom float64) {
			c.rect(x(1-margin), top, x(1+margin)-x(1-margin), bottom-top, "band")
			c.line(x(1), top, x(1), bottom, "soft")
		}
		charts = append(charts, panel.draw())
	}
	return charts
}

var verdicts = map[summary.Verdict]struct {
	shape shape
	class string
}{
	summary.Worse:        {diamond, "worse"},
	summary.Better:       {triangle, "better"},
	summary.Same:         {circle, ""},
	summary.Inconclusive: {circle, "inconclusive"},
}

func changeRow(v *view.View, r summary.Result) row {
	change, look := r.Change, verdicts[r.Change.Verdict]
	return row{
		name:   marked(v.Name(r.Place), v.NotesOn(r)),
		figure: view.Signed(change.Value) + " " + string(change.Verdict),
		class:  look.class,
		draw: func(c *canvas, x func(float64) float64, y float64) {
			c.line(x(0), y, x(math.Inf(1)), y, "grid")
			if low, high, ok := change.Bounds(); ok {
				c.line(x(1+low), y, x(1+high), y, lineClass(x, 1+low, 1+high)+" "+look.class)
			}
			class := look.class
			if change.Verdict == summary.Inconclusive {
				class += " hollow"
			}
			c.marker(point{x(1 + change.Value), y}, look.shape, class)
		},
	}
}

// lineClass makes an interval dashed if it runs off the axis.
func lineClass(x func(float64) float64, low, high float64) string {
	if low < high && (x(low) == x(low-(high-low)) || x(high) == x(high+(high-low))) {
		return "dashed"
	}
	return "thick"
}

func marked(name string, notes []int) string {
	return strings.TrimSpace(name + " " + view.Marks(notes))
}
