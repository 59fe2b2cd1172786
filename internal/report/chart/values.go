package chart

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"tare/internal/lists"
	"tare/internal/report/view"
	"tare/internal/summary"
	"tare/internal/unit"
)

// Workload draws all that there is to see of one workload: bars, latency
// distributions, and the rounds in order.
func Workload(v *view.View, w view.Workload) []Chart {
	charts := timelines(v, w)
	for _, m := range w.Leading() {
		charts = append(charts, bars(v, m.Title(), m))
	}
	for _, m := range w.Metrics {
		charts = append(charts, distributions(v, m)...)
	}
	return append(charts, rounds(v, w.Leading()[0])...)
}

// CPU draws each workload's CPU per unit of work.
func CPU(v *view.View) []Chart {
	var charts []Chart
	for _, w := range v.Workloads {
		if m, ok := w.CPU(); ok {
			charts = append(charts, bars(v, w.Label+" "+m.Name, m))
		}
	}
	return charts
}

// Memory draws the memory of the idle nodes, where that was read.
func Memory(v *view.View) []Chart {
	var sizes []float64
	idle := lists.Filter(v.BriefResources(), func(r summary.Resource) bool {
		return r.Workload == "" && r.Memory != 0
	})
	for _, r := range idle {
		sizes = append(sizes, float64(r.Memory))
	}
	if len(idle) < 2 {
		return nil
	}
	scale := unit.ScaleFor(unit.Byte, sizes...)
	chart := rowChart{
		title: "memory of idle nodes", subtitle: scale.Name + ", without buffers and cache",
		axis: fromZero(slices.Max(sizes), scale), rowHeight: 22,
	}
	for i, r := range idle {
		name := strings.TrimSpace(summary.Place{Side: r.Side, Subject: r.Subject}.String() + " " + r.Node)
		draw := func(c *canvas, x func(float64) float64, y float64) { c.rect(x(0), y-8, x(sizes[i])-x(0), 16, "bar") }
		chart.rows = append(chart.rows, row{name: name, figure: scale.Format(sizes[i]), draw: draw})
	}
	return []Chart{chart.draw()}
}

// bars draws a metric's values from zero, each with its interval and its rounds.
func bars(v *view.View, title string, m view.Metric) Chart {
	scale, most := m.Scale(), 0.0
	chart := rowChart{title: title, subtitle: unitAndDirection(scale, m), rowHeight: 22}
	for _, r := range m.Results {
		_, high, _ := r.Bounds()
		most = max(most, r.Value, min(high, 2*r.Value), slices.Max(append([]float64{0}, r.Samples...)))
		class := "bar"
		if m.IsBaseline(r) {
			class = "base"
		}
		chart.rows = append(chart.rows, row{
			name: marked(v.Name(r.Place), v.NotesOnValue(r)), figure: scale.Format(r.Value),
			draw: func(c *canvas, x func(float64) float64, y float64) {
				c.rect(x(0), y-8, x(r.Value)-x(0), 16, class)
				var points []point
				for i, sample := range r.Samples {
					points = append(points, point{x(sample), y + float64((i*2)%5-2)*2.8})
				}
				if len(points) > 1 {
					c.dots(points, "soft")
				}
				if low, high, ok := r.Bounds(); ok && lineClass(x, low, high) == "dashed" {
					c.line(x(low), y, x(high), y, "dashed")
				} else if ok {
					c.whisker(x(low), x(high), y)
				}
			},
		})
	}
	chart.axis = fromZero(most, scale)
	return chart.draw()
}

func unitAndDirection(scale unit.Scale, m view.Metric) string {
	name := strings.NewReplacer("k/s", "thousands a second", "M/s", "millions a second").Replace(scale.Name)
	if name == "/s" {
		name = "per second"
	}
	return cmp.Or(name, "count") + ", " + direction(m)
}

func direction(m view.Metric) string { return string(m.Results[0].Better) + " is better" }

// rounds draws each result's samples in order, around its own value.
func rounds(v *view.View, m view.Metric) []Chart {
	const halfHeight = 11.0
	longest, widest := 0, 0.01
	results := lists.Filter(m.Results, func(r summary.Result) bool { return len(r.Samples) >= 3 && r.Value != 0 })
	for _, r := range results {
		longest = max(longest, len(r.Samples))
		widest = max(widest, slices.Max(r.Samples)/r.Value-1, 1-slices.Min(r.Samples)/r.Value)
	}
	if len(results) == 0 {
		return nil
	}
	chart := rowChart{
		title:    m.Name + " over time",
		subtitle: fmt.Sprintf("samples in order; each row spans ±%.0f%% of its own value", math.Ceil(100*widest)),
		axis: axis{
			low: 1, high: float64(longest), ticks: []tick{{1, "1"}, {float64(longest), strconv.Itoa(longest)}},
		},
		rowHeight: 2*halfHeight + 2,
	}
	for _, r := range results {
		extremes := view.Signed(slices.Min(r.Samples)/r.Value-1) + " to " + view.Signed(slices.Max(r.Samples)/r.Value-1)
		draw := func(c *canvas, x func(float64) float64, y float64) {
			var points []point
			for i, sample := range r.Samples {
				points = append(points, point{x(float64(i + 1)), y - halfHeight*(sample/r.Value-1)/widest})
			}
			c.line(x(1), y, x(float64(longest)), y, "grid")
			c.polyline(points, "c1")
		}
		chart.rows = append(chart.rows, row{name: v.Name(r.Place), figure: extremes, class: "small", draw: draw})
	}
	return []Chart{chart.draw()}
}
