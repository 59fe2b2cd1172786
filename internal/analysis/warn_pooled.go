package analysis

import (
	"fmt"
	"math"
	"slices"

	"tare/internal/lists"
	"tare/internal/summary"
	"tare/internal/unit"
)

// warnRunsDisagree speaks of changes, and of a value only where nothing is compared,
// as a machine's level always wanders.
func warnRunsDisagree(d *data) []summary.Warning {
	var found []summary.Warning
	compared := slices.ContainsFunc(d.series, func(x *series) bool { return len(x.comparisons()) > 0 })
	for _, x := range d.series {
		inUnit := func(v float64) string { return unit.Format(x.metric.Unit, v) }
		warn := func(what string, means []float64, format func(float64) string) {
			means = lists.Filter(means, func(mean float64) bool { return mean < math.Inf(1) })
			if x.metric.Primary && len(means) > 0 {
				found = append(found, warning("runs-disagree", x.scope(),
					"the pooled runs give %s from %s to %s, and differ in level or in steadiness; "+
						"the interval takes that in, but something changed between them; report them apart",
					what, format(slices.Min(means)), format(slices.Max(means))))
			}
		}
		if !compared {
			warn(string(x.metric.Name), x.level.disagreeing,
				func(v float64) string { return inUnit(x.scale.unscale(v)) })
		}
		for _, c := range x.comparisons() {
			format := func(v float64) string { return fmt.Sprintf("%+.1f%%", 100*math.Expm1(v)) }
			if c.scale == linear {
				format = inUnit
			}
			warn(fmt.Sprintf("changes in %s against %s", x.metric.Name, c.against.cell), c.disagreeing, format)
		}
	}
	return found
}

// warnFewRequests names a percentile that is withheld because a few slow rounds lack it.
func warnFewRequests(d *data) []summary.Warning {
	var found []summary.Warning
	for _, c := range d.cells {
		for _, x := range c.withheld {
			if x.requests == nil && x.mostRoundsHaveIt() {
				found = append(found, warning("few-requests", c.scope(),
					"%s is withheld: %d of %d trials had too few requests to give it and saved no histogram, "+
						"and the others alone would flatter the subject; try a longer duration=, or engine=builtin",
					x.metric.Name, x.tried-x.unmeasured-len(x.samples), x.tried))
			}
		}
	}
	return found
}
