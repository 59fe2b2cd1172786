package analysis

import (
	"math"
	"slices"
	"time"

	"tare/internal/analysis/stats"
	"tare/internal/lists"
	"tare/internal/summary"
	"tare/internal/unit"
)

// This file follows each result through many dated sides, such as a nightly job leaves.

const fewestDatedSides = 3

// started is when a side's first run did, or zero where that is not known.
func (s Side) started() time.Time {
	times := make([]time.Time, len(s.Runs))
	for i, run := range s.Runs {
		times[i] = run.Started
	}
	return slices.MinFunc(times, time.Time.Compare)
}

// A dated estimate is the logarithm of a result, or of its ratio to what lies beneath it.
type dated struct {
	stats.Estimate
	*series
	over    string
	started time.Time
}

func (d *data) trends() []summary.Trend {
	if len(d.sides) < fewestDatedSides || slices.ContainsFunc(d.sides, func(s Side) bool {
		return s.started().IsZero() || s.Runs[0].Imported != ""
	}) {
		return nil
	}
	type key struct {
		summary.Scope
		over string
	}
	groups := lists.GroupBy(d.datedEstimates(), func(p dated) key {
		scope := p.scope()
		scope.Side = ""
		return key{scope, p.over}
	})
	groups = lists.Filter(groups, func(points []dated) bool { return len(points) >= fewestDatedSides })
	return lists.Map(groups, func(points []dated) summary.Trend {
		slices.SortStableFunc(points, func(a, b dated) int { return a.started.Compare(b.started) })
		return d.trend(points, primaryRisk/float64(len(groups)))
	})
}

// datedEstimates gives a result's own level only where nothing of its workload is
// paired, as that drifts with the machine.
func (d *data) datedEstimates() []dated {
	var all []dated
	for _, x := range d.series {
		if !x.metric.Primary || x.scale == linear {
			continue
		}
		side, _ := lists.Find(d.sides, func(s Side) bool { return s.Name == x.subject.side })
		point := dated{Estimate: x.level.Estimate, series: x, started: side.started()}
		if layer := d.layer(x); isPairedRatio(layer) {
			point.Estimate, point.over = layer.Estimate, overName(x, layer.against)
		}
		all = append(all, point)
	}
	return lists.Filter(all, func(p dated) bool {
		isPaired := func(other dated) bool { return other.workload == p.workload && other.over != "" }
		return !math.IsInf(p.Mean, 0) && !math.IsNaN(p.Mean) && (p.over != "" || !slices.ContainsFunc(all, isPaired))
	})
}

func (d *data) trend(points []dated, risk float64) summary.Trend {
	t := summary.Trend{Scope: points[0].scope(), Over: points[0].over, Unit: points[0].metric.Unit,
		Steps: []summary.TrendStep{}}
	t.Side = ""
	show := math.Exp
	if t.Over != "" {
		t.Unit, show = unit.Ratio, math.Expm1
	}
	for _, p := range points {
		t.Points = append(t.Points, summary.TrendPoint{
			Side: p.subject.side, Started: p.started, Value: show(p.Mean), Interval: interval(p.Estimate, show),
		})
	}
	estimates := lists.Map(points, func(p dated) stats.Estimate { return p.Estimate })
	for _, step := range stats.Steps(estimates, math.Log1p(d.Margin), risk) {
		t.Steps = append(t.Steps, summary.TrendStep{
			From: t.Points[step.At].Side, Earliest: t.Points[step.Earliest].Side, Latest: t.Points[step.Latest].Side,
			Before: show(step.Before), After: show(step.After),
			Change: summary.NodeChange{
				Value: math.Expm1(step.Size.Mean), Interval: interval(step.Size, math.Expm1),
				Verdict: points[0].betterOrWorse(step.Size.Mean),
			},
		})
	}
	return t
}
