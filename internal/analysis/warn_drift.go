package analysis

import (
	"math"

	"tare/internal/analysis/stats"
	"tare/internal/summary"
)

// Pairing cancels a drift that all subjects fraction, so a level must move far
// more than a change before it matters.
const (
	changeDrift = 0.10
	levelDrift  = 0.35
	driftRisk   = 0.002
)

// warnDrift sets the last third of the rounds against the first.
func warnDrift(d *data) []summary.Warning {
	var found []summary.Warning
	for _, x := range d.series {
		if !x.metric.Primary || x.scale != logarithmic || len(x.runs()) > 1 {
			continue
		}
		const advice = "; burst credit may have run out, or other load come or gone; " +
			"look at the rounds over time in the HTML report, and try a longer warmup="
		if shift, moved := drifted(x.samples, levelDrift); moved {
			found = append(found, warning("drift", x.scope(),
				"%s %s by %s during the run"+advice, x.metric.Name, roseOrFell(shift), percent(shift)))
		} else if x.change != nil {
			if shift, moved := drifted(x.change.differences, changeDrift); moved {
				found = append(found, warning("drift", x.scope(),
					"%s %s by %s against %s during the run"+advice,
					x.metric.Name, roseOrFell(shift), percent(shift), x.change.against.cell))
			}
		}
	}
	return found
}

func drifted(samples []sample, least float64) (shift float64, moved bool) {
	e := stats.Shift(scaled(samples))
	return math.Expm1(e.Mean), math.Abs(e.Mean) > math.Log1p(least) && e.Excludes(0, driftRisk)
}

func roseOrFell(shift float64) string {
	if shift < 0 {
		return "fell"
	}
	return "rose"
}
