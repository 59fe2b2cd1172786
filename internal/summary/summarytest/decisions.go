package summarytest

import (
	"fmt"
	"time"

	"tare/internal/summary"
	"tare/internal/unit"
	"tare/internal/vocab"
)

// Required returns a lab run with a rule that one subject meets, one misses and one may meet.
func Required() *summary.Summary {
	s := Lab()
	for i, status := range []vocab.Status{vocab.Yes, vocab.Unknown, vocab.No} {
		r := s.Results[i]
		s.Requirements = append(s.Requirements, summary.Requirement{
			Scope: r.Scope(), Rule: "throughput>11Gbit", Status: status, Unit: r.Unit, Value: &r.Value,
			Interval: r.Interval,
		})
	}
	s.Requirements[1].Reason = "its interval holds the limit"
	s.Continuation = &summary.Continuation{
		Open: 1, Settles: 1, Time: 70, Command: []string{"tare", "run", "--resume", "my run.jsonl", "--budget", "2m"},
	}
	return s
}

// Nights returns eight dated sides, from the sixth of which a layer costs more.
func Nights() *summary.Summary {
	var costs []cost
	trend := summary.Trend{Over: "host", Unit: unit.Ratio}
	for night := range 8 {
		c, share := pod("vxlan", 1, 0.02), -0.3+0.004*float64(night%3)
		if night >= 5 {
			c.times, share = 1.25, share-0.14
		}
		c.place.Side = fmt.Sprint("night-", night+1)
		costs, trend.Points = append(costs, c), append(trend.Points, summary.TrendPoint{
			Side: c.place.Side, Started: time.Date(2026, 3, 1+night, 3, 0, 0, 0, time.UTC),
			Value: share, Interval: Between(share-0.02, share+0.02),
		})
	}
	s := start(costs)
	measure(s, stream(1), costs)
	for _, c := range costs {
		s.Sides = append(s.Sides, c.place.Side)
	}
	s.Baseline, trend.Scope = s.Sides[0], s.Results[0].Scope()
	trend.Side, trend.Steps = "", []summary.TrendStep{{
		From: "night-6", Earliest: "night-6", Latest: "night-6", Before: -0.3, After: -0.44,
		Change: summary.NodeChange{Value: -0.2, Interval: Between(-0.22, -0.18), Verdict: summary.Worse},
	}}
	s.Trends = []summary.Trend{trend}
	return s
}
