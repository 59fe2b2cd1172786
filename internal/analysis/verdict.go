package analysis

import (
	"math"

	"tare/internal/analysis/stats"
	"tare/internal/lists"
	"tare/internal/summary"
	"tare/internal/vocab"
)

// The chance that a run of identical subjects shows any false better or worse
// is split between two families, and shared within each by Holm's method. Adding a
// metric that only informs then costs the primary ones nothing. The sum is
// under the promised 5%, as the intervals' own risk is.
const (
	primaryRisk = 0.02
	otherRisk   = 0.01
)

// maxRoundsNeeded is the number of rounds beyond which no estimate of them is given.
const maxRoundsNeeded = 10_000

// testAll finds which of a summary's comparisons are significant.
func testAll(all []*comparison) {
	for isPrimary, risk := range map[bool]float64{true: primaryRisk, false: otherRisk} {
		family := lists.Filter(all, func(c *comparison) bool {
			return (c.series.metric.Primary && !c.onlyInforms) == isPrimary
		})
		stands := stats.Holm(lists.Map(family, (*comparison).PValue), risk)
		for i, c := range family {
			c.significant, c.risk = stands[i], risk/float64(len(family))
		}
	}
}

// margin returns the band of changes that count as the same, on the comparison's scale.
func (d *data) margin(c *comparison) (below, above float64) {
	if c.scale == linear {
		above = d.Margin * math.Abs(c.against.value())
		return -above, above
	}
	return math.Log1p(-d.Margin), math.Log1p(d.Margin)
}

// rulesOutLoss reports whether an interval would stay clear of a loss beyond the margin
// even if nothing had been completed in the trials that gave no value.
func (d *data) rulesOutLoss(c *comparison, low, high float64) bool {
	below, above := d.margin(c)
	unmeasured := c.unmeasured()
	// A count of errors or losses is not known to hold those of a stall.
	if unmeasured > d.Margin || c.scale == linear && (unmeasured > 0 || c.series.hasStalls()) {
		return false
	}
	hidden := -math.Log1p(-unmeasured)
	if c.series.metric.Better == vocab.Higher {
		return low-hidden >= below
	}
	return high+hidden <= above
}

// verdict also reports whether a loss beyond the margin is ruled out.
func (d *data) verdict(c *comparison) (verdict summary.Verdict, ruledOut bool) {
	low, high, bounded := c.Bounds()
	below, above := d.margin(c)
	verdict, ruledOut = summary.Inconclusive, bounded && d.rulesOutLoss(c, low, high)
	switch {
	case bounded && below <= low && high <= above:
		verdict = summary.Same
	case c.significant && (c.Mean < below || above < c.Mean):
		verdict = c.series.betterOrWorse(c.Mean)
	}
	if verdict != summary.Worse && !ruledOut {
		return summary.Inconclusive, false
	}
	return verdict, ruledOut
}

// judge gives a comparison its interval and its verdict.
func (d *data) judge(c *comparison) *summary.Change {
	change := &summary.Change{
		Against: c.against.place(), Value: c.scale.toChange(c.Mean), Interval: interval(c.Estimate, c.scale.toChange),
		Paired: c.pairing != unpaired, Pairs: c.pairs,
	}
	change.Verdict, change.LossRuledOut = d.verdict(c)
	roundsWouldHelp := c.pairing == byRound && c.unmeasured() == 0 && (c.pairs == 0 || c.Error == c.withinNodes.Error)
	if change.Verdict == summary.Inconclusive && change.Low != nil && roundsWouldHelp {
		change.MoreRounds = d.moreRounds(c)
	}
	return change
}

// moreRounds estimates what would give a verdict if the change stayed as it is, or returns 0.
func (d *data) moreRounds(c *comparison) int {
	below, above := d.margin(c)
	needed := c.CountFor(math.Abs(c.Mean), c.risk, maxRoundsNeeded)
	if room := min(above-c.Mean, c.Mean-below); room >= 0 {
		needed = c.CountToFit(room, maxRoundsNeeded)
	}
	if needed == maxRoundsNeeded {
		return 0
	}
	return needed - c.Count
}

// apparentVerdict reports the direction of a change that is established, or that lies
// beyond the margin where there is no interval to say.
func (d *data) apparentVerdict(c *comparison) summary.Verdict {
	if below, above := d.margin(c); c.DegreesOfFreedom == 0 && (c.Mean < below || above < c.Mean) {
		return c.series.betterOrWorse(c.Mean)
	}
	verdict, _ := d.verdict(c)
	return verdict
}

func (x *series) betterOrWorse(change float64) summary.Verdict {
	if (change > 0) == (x.metric.Better == vocab.Higher) {
		return summary.Better
	}
	return summary.Worse
}
