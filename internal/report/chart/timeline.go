package chart

import (
	"fmt"

	"tare/internal/report/view"
	"tare/internal/summary"
	"tare/internal/unit"
)

// timelines draws, for each place, the trial of a workload in which a change cost most.
func timelines(v *view.View, w view.Workload) []Chart {
	var charts []Chart
	for _, d := range v.Disruptions {
		if d.Label == w.Label && d.Timeline != nil {
			charts = append(charts, timeline("timeline on "+v.Name(d.Place()), *d.Timeline))
		}
	}
	return charts
}

func timeline(title string, t summary.ChangeTimeline) Chart {
	const rowHeight = 24
	end := t.Start + t.Step*unit.Seconds(len(t.Good))
	chart := rowChart{
		title: title, subtitle: fmt.Sprintf("worst trial (round %d), in seconds; the change is shaded", t.Round),
		axis: fromZero(float64(end), unit.Scale{Factor: 1}), rowHeight: rowHeight,
		backdrop: func(c *canvas, x func(float64) float64, top, bottom float64) {
			c.rect(x(0), top, x(float64(t.Took))-x(0), bottom-top, "band")
		},
	}
	chart.axis.low, chart.axis.high = float64(t.Start), float64(end)
	var most, failed int64
	for i := range t.Good {
		most, failed = max(most, t.Good[i]+t.Failed[i]), failed+t.Failed[i]
	}
	// Both rows have one scale, on which a single failure still shows.
	bars := func(counts []int64, class string) func(*canvas, func(float64) float64, float64) {
		return func(c *canvas, x func(float64) float64, y float64) {
			const tallest, least = rowHeight - 4, 2
			for from, to := 0, 1; from < len(counts); from, to = to, to+1 {
				for to < len(counts) && counts[to] == counts[from] {
					to++
				}
				if counts[from] > 0 {
					left, right := x(float64(t.Start+t.Step*unit.Seconds(from))),
						x(float64(t.Start+t.Step*unit.Seconds(to)))
					height := max(tallest*float64(counts[from])/float64(most), least)
					c.rect(left, y+tallest/2-height, right-left+0.3, height, class)
				}
			}
		}
	}
	chart.rows = []row{
		{name: "answered", draw: bars(t.Good, "bar")},
		{name: "failed", figure: view.Grouped(failed), draw: bars(t.Failed, "marker worse")},
	}
	if gap := t.Gap; gap != nil {
		chart.rows = append(chart.rows, row{
			name: "longest gap", figure: unit.Format(unit.Second, float64(gap.To-gap.From)),
			draw: func(c *canvas, x func(float64) float64, y float64) { span(c, x, y, *gap, "marker worse") },
		})
	}
	numbers := map[bool]int{}
	for _, b := range t.Backends {
		numbers[b.IsNew]++
		chart.rows = append(chart.rows, backendRow(b, numbers[b.IsNew]))
	}
	return chart.draw()
}

// backendRow has a bar for as long as a backend answered, and a mark where it became ready or was deleted.
func backendRow(b summary.Backend, number int) row {
	r, class, mark := row{name: fmt.Sprint("old pod ", number), figure: "◆ deleted", class: "small"}, "base", diamond
	if b.IsNew {
		r.name, r.figure, class, mark = fmt.Sprint("new pod ", number), "▲ ready", "bar", triangle
	}
	r.draw = func(c *canvas, x func(float64) float64, y float64) {
		if b.Answered != nil {
			span(c, x, y, *b.Answered, class)
		}
		c.marker(point{x(float64(b.Changed)), y}, mark, "")
	}
	return r
}

func span(c *canvas, x func(float64) float64, y float64, s summary.Span, class string) {
	left := x(float64(s.From))
	c.rect(left, y-6, max(x(float64(s.To))-left, 1.5), 12, class)
}
