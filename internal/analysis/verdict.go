package analysis

import (
	"math"

	"tare/internal/record"
	"tare/internal/summary"
	"tare/internal/vocab"
)

// The chance that a run of identical subjects shows any false better or worse
// is split between two families, and evenly within each (Bonferroni). Adding a
// metric that only informs then costs the primary ones nothing. The sum is
// under the promised 5%, as the intervals' own risk is.
const (
	primaryRisk = 0.02
	otherRisk   = 0.01
)

// maxRoundsNeeded is the number of rounds beyond which no estimate of them is given.
const maxRoundsNeeded = 10_000

func (d *data) risk(m record.Metric) float64 {
	if m.Primary {
		return primaryRisk / float64(max(d.tests.primary, 1))
	}
	return otherRisk / float64(max(d.tests.other, 1))
}

// judge gives a comparison its interval and its verdict.
func (d *data) judge(x *series, c *comparison) *summary.Change {
	// Within the margin is a band on the series' scale.
	toChange, below, above := math.Expm1, math.Log1p(-d.Margin), math.Log1p(d.Margin)
	if x.scale == linear {
		toChange = func(v float64) float64 { return v }
		above = d.Margin * math.Abs(c.against.estimate.Mean)
		below = -above
	}
	change := &summary.Change{
		Against: c.against.place(), Value: toChange(c.Mean), Interval: interval(c.Estimate, toChange),
		Verdict: summary.Inconclusive, Paired: c.paired(),
	}
	room := min(above-c.Mean, c.Mean-below)
	switch {
	case change.Low == nil:
	case c.HalfWidth() <= room:
		change.Verdict = summary.Same
	case c.Excludes(0, d.risk(x.metric)) || x.exceedsFactorOfTwo(c):
		change.Verdict = x.betterOrWorse(c.Mean)
	case c.paired():
		toBeSame := c.CountToFit(room, maxRoundsNeeded)
		toDiffer := c.CountFor(math.Abs(c.Mean), d.risk(x.metric), maxRoundsNeeded)
		if n := min(toBeSame, toDiffer); n < maxRoundsNeeded {
			change.MoreRounds = n - c.Count
		}
	}
	return change
}

// exceedsFactorOfTwo reports whether a change's whole interval lies beyond half or double.
// Two batches that differ leave so few degrees of freedom that the corrected
// test could not establish even a tenfold loss. Tails and the like are left
// out, as they can swing that far by chance.
func (x *series) exceedsFactorOfTwo(c *comparison) bool {
	const rounds = 8
	steady := x.metric.Primary || x.metric.Role == record.ProcessCPU
	return steady && x.scale != linear && c.paired() && c.Count >= rounds && math.Abs(c.Mean)-c.HalfWidth() > math.Ln2
}

// apparentVerdict reports the direction of a change that is established, or that lies
// beyond the margin where there is no interval to say.
func (d *data) apparentVerdict(x *series, c *comparison) summary.Verdict {
	change := d.judge(x, c)
	if change.Low != nil || math.Abs(change.Value) <= d.Margin {
		return change.Verdict
	}
	return x.betterOrWorse(change.Value)
}

func (x *series) betterOrWorse(change float64) summary.Verdict {
	if (change > 0) == (x.metric.Better == vocab.Higher) {
		return summary.Better
	}
	return summary.Worse
}
