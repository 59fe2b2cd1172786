package chart

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"tare/internal/lists"
	"tare/internal/report/view"
	"tare/internal/summary"
	"tare/internal/unit"
)

// A curve is one place's line. Its points are in the axes' values.
type curve struct {
	name   string
	look   int // picks the colour and the marker
	points []point
	// intervals, if there are any, follow the points.
	intervals []summary.Interval
}

// A curveChart has lines that are named at their right ends.
type curveChart struct {
	title, subtitle string
	x, y            axis
	curves          []curve
}

// draw returns several charts on the same axes where one would be too crowded.
func (p curveChart) draw() []Chart {
	const most = 12
	var charts []Chart
	for curves := range slices.Chunk(p.curves, most) {
		charts = append(charts, p.drawSome(curves))
	}
	return charts
}

func (p curveChart) drawSome(curves []curve) Chart {
	c := newCanvas(p.title, p.subtitle)
	names := 0.0
	for _, k := range curves {
		names = min(max(names, textWidth(k.name)), widestName)
	}
	left, right := 36.0, width-names-32
	top, bottom := c.top+4, c.top+max(140, lineSpace*float64(len(curves)+2))
	place := func(q point) point { return point{p.x.at(q.x, left, right), p.y.at(q.y, bottom, top)} }
	for _, t := range p.y.spaced(bottom-top, func(tick) float64 { return 20 }) {
		y := place(point{y: t.value}).y
		c.line(left, y, right, y, "grid")
		c.text(left-6, y, "small end", t.label)
	}
	for _, t := range p.x.spaced(right-left, tickWidth) {
		x := place(point{x: t.value}).x
		c.line(x, top, x, bottom, "grid")
		c.text(x, bottom+10, "small middle", t.label)
	}
	end := func(k curve) point { return place(k.points[len(k.points)-1]) }
	curves = slices.SortedStableFunc(slices.Values(curves), func(a, b curve) int {
		return cmp.Compare(end(a).y, end(b).y)
	})
	heights := make([]float64, len(curves))
	for i, k := range curves {
		heights[i] = end(k).y
	}
	for i, y := range spreadOut(heights, bottom) {
		k := curves[i]
		class, mark := k.style()
		k.draw(c, place)
		c.line(end(k).x+4, end(k).y, right+17, y, "thin dashed "+class)
		c.marker(point{right + 22, y}, mark, class)
		c.label(right+30, y, class, k.name, names+letter/2)
	}
	return c.chart(bottom + 22)
}

func (k curve) style() (class string, mark shape) {
	const colours = 7
	shapes := []shape{circle, square, diamond, triangle}
	return fmt.Sprintf("c%d", k.look%colours), shapes[k.look%len(shapes)]
}

func (k curve) draw(c *canvas, place func(point) point) {
	class, mark := k.style()
	points := make([]point, len(k.points))
	for i, q := range k.points {
		points[i] = place(q)
	}
	c.polyline(points, class)
	for i, interval := range k.intervals {
		if low, high, ok := interval.Bounds(); ok {
			c.line(points[i].x, place(point{y: low}).y, points[i].x, place(point{y: high}).y, class)
		}
		c.marker(points[i], mark, class)
	}
	c.marker(points[len(points)-1], mark, class)
}

// spreadOut moves rising heights until lines of text at them do not overlap.
func spreadOut(heights []float64, bottom float64) []float64 {
	const space = lineSpace - 2
	for i := 1; i < len(heights); i++ {
		heights[i] = max(heights[i], heights[i-1]+space)
	}
	for i := len(heights) - 1; i >= 0; i-- {
		heights[i] = min(heights[i], bottom)
		bottom = heights[i] - space
	}
	return heights
}

// lookOf keeps a place's colour and marker the same in every chart.
func lookOf(v *view.View, p summary.Place) int {
	places := lists.GroupBy(v.Results, func(r summary.Result) summary.Place { return r.Place })
	return max(0, slices.IndexFunc(places, func(same []summary.Result) bool { return same[0].Place == p }))
}

// distributions draws latency against percentile, with the tail spread out.
func distributions(v *view.View, m view.Metric) []Chart {
	nines := func(fraction float64) float64 { return -math.Log10(1 - fraction) }
	chart := curveChart{title: "latency distribution", x: axis{ticks: []tick{
		{nines(0.5), "p50"}, {1, "p90"}, {2, "p99"}, {3, "p99.9"}, {4, "p99.99"},
	}}}
	var values []float64
	for _, r := range m.Results {
		k := curve{name: v.Name(r.Place), look: lookOf(v, r.Place)}
		for _, q := range r.Distribution {
			if q.Fraction < 1 && q.Value > 0 {
				k.points, values = append(k.points, point{nines(q.Fraction), q.Value}), append(values, q.Value)
				chart.x.high = max(chart.x.high, nines(q.Fraction)+1e-6)
			}
		}
		if len(k.points) > 1 {
			chart.curves = append(chart.curves, k)
		}
	}
	if len(chart.curves) == 0 {
		return nil
	}
	scale := unit.ScaleFor(unit.Second, values...)
	chart.y = logarithmic(slices.Min(values), slices.Max(values), scale)
	chart.subtitle = scale.Name + " by percentile, all rounds pooled; logarithmic"
	return chart.draw()
}

// Sweeps draws each swept workload's leading metrics against the parameter, after the sweeps of subjects' options.
func Sweeps(v *view.View) []Chart {
	charts := optionSweeps(v)
	for _, sweep := range v.Sweeps() {
		for _, m := range sweep.Steps[0].Workload.Leading() {
			charts = append(charts, sweepChart(v, sweep, m.Name).draw()...)
		}
	}
	return charts
}

func sweepChart(v *view.View, sweep view.Sweep, metric string) curveChart {
	chart := curveChart{
		title: fmt.Sprintf("%s %s by %s", sweep.Kind, metric, sweep.Param),
		x:     axis{low: -0.15, high: float64(len(sweep.Steps) - 1)},
	}
	var all view.Metric
	step := map[string]float64{}
	for i, s := range sweep.Steps {
		chart.x.ticks, step[s.Workload.Label] = append(chart.x.ticks, tick{float64(i), s.Value}), float64(i)
		for _, m := range s.Workload.Metrics {
			if m.Name == metric {
				all.Results = append(all.Results, m.Results...)
			}
		}
	}
	most := 0.0
	for _, results := range lists.GroupBy(all.Results, func(r summary.Result) summary.Place { return r.Place }) {
		k := curve{name: v.Name(results[0].Place), look: lookOf(v, results[0].Place)}
		for _, r := range results {
			_, high, _ := r.Bounds()
			most = max(most, r.Value, min(high, 2*r.Value))
			k.points, k.intervals = append(k.points, point{step[r.Label], r.Value}), append(k.intervals, r.Interval)
		}
		chart.curves = append(chart.curves, k)
	}
	chart.y, chart.subtitle = fromZero(most, all.Scale()), unitAndDirection(all.Scale(), all)
	if sweep.Fixed != "" {
		chart.subtitle += "; " + sweep.Fixed
	}
	chart.title = marked(chart.title, v.NotesOn(all.Results...))
	return chart
}
