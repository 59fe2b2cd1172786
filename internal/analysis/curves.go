package analysis

import (
	"cmp"
	"slices"

	"tare/internal/analysis/stats"
	"tare/internal/lists"
	"tare/internal/record"
	"tare/internal/summary"
	"tare/internal/unit"
	"tare/internal/vocab"
)

// A curve is one metric along a swept option. Each point is compared with the first, since
// a change against the run's baseline would also hold whatever else sets the two apart.
type curve struct {
	curveKey
	points []*curvePoint
}

type curveKey struct {
	side, name, option string
	workload           *workload
	path               vocab.Path
	metric             record.MetricName
}

type curvePoint struct {
	curveKey
	series *series
	at     float64
	// change is nil for the first.
	change *comparison
}

// pointsOf returns a point for each swept option of the series' subject that has a size.
func pointsOf(x *series) (points []*curvePoint) {
	s := x.subject
	for _, option := range s.Sweep.Over {
		name := s.Sweep.Of
		for _, other := range s.Sweep.Over {
			if other != option {
				name += "," + other + "=" + s.Options[other].String()
			}
		}
		if at, ok := s.Options[option].Quantity(); ok && x.metric.Primary {
			key := curveKey{s.side, name, option, x.workload, x.path, x.metric.Name}
			points = append(points, &curvePoint{curveKey: key, series: x, at: at})
		}
	}
	return points
}

// findCurves also returns the comparisons that no series has already.
func (d *data) findCurves() (curves []curve, added []*comparison) {
	all := slices.Concat(lists.Map(d.series, pointsOf)...)
	for _, points := range lists.GroupBy(all, func(p *curvePoint) curveKey { return p.curveKey }) {
		if len(points) < 2 {
			continue
		}
		slices.SortStableFunc(points, func(a, b *curvePoint) int { return cmp.Compare(a.at, b.at) })
		first := points[0].series
		for _, p := range points[1:] {
			if own := p.series.change; own != nil && own.against == first {
				p.change = own
			} else if p.change = d.compare(p.series, first.cell); p.change != nil {
				p.change.onlyInforms, added = true, append(added, p.change)
			}
		}
		curves = append(curves, curve{points[0].curveKey, points})
	}
	return curves, added
}

func (d *data) summariseCurve(c curve) summary.Curve {
	return summary.Curve{
		Side: c.side, Name: c.name, Option: c.option, Path: c.path,
		Workload: c.workload.Kind, Label: c.workload.label, Metric: string(c.metric),
		Points: lists.Map(c.points, func(p *curvePoint) summary.Point {
			r := d.result(p.series, p.change)
			return summary.Point{
				Subject: r.Subject, Setting: p.series.subject.Options[c.option].String(), At: p.at,
				Value: r.Value, Interval: r.Interval, Change: r.Change, Difference: r.Difference,
			}
		}),
	}
}

// crowds sums up the times of each step between two numbers of idle objects.
func (d *data) crowds() (crowds []summary.Crowd) {
	type step struct {
		record.CrowdChange
		side string
	}
	var steps []step
	for side, run := range d.runs() {
		for _, s := range run.Switches {
			steps = append(steps, lists.Map(s.Crowds, func(c record.CrowdChange) step { return step{c, side} })...)
		}
	}
	untimed := func(s step) summary.Crowd {
		return summary.Crowd{Side: s.side, Subject: s.Subject, Noun: s.Noun, From: s.From, To: s.To}
	}
	for _, same := range lists.GroupBy(steps, untimed) {
		median := func(of func(step) float64) unit.Seconds { return unit.Seconds(stats.Median(lists.Map(same, of))) }
		c := untimed(same[0])
		c.Times, c.InEffect = len(same), median(func(s step) float64 { return float64(s.InEffect) })
		c.Lag = median(func(s step) float64 { return float64(s.InEffect - s.Written) })
		crowds = append(crowds, c)
	}
	slices.SortStableFunc(crowds, func(a, b summary.Crowd) int {
		return cmp.Or(cmp.Compare(b.To, a.To), cmp.Compare(a.From, b.From))
	})
	return crowds
}
