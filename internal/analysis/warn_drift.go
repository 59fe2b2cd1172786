package analysis

import (
	"math"

	"tare/internal/analysis/stats"
	"tare/internal/summary"
)

// Pairing cancels a drift that all subjects share, so a level must move far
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
		if !x.metric.Primary || x.scale == linear || len(splitRuns(x.samples)) > 1 ||
			x.samples[len(x.samples)-1].group() > 1 { // Its later rounds were on other nodes.
			continue
		}
		const advice = "; burst credit may have run out, or other load come or gone; " +
			"look at the rounds over time in the HTML report, and try a longer warmup="
		if shift, moved := drifted(x.rounds(), levelDrift); moved {
			found = append(found, warning("drift", x.scope(),
				"%s %s by %s during the run"+advice, x.metric.Name, roseOrFell(shift), percent(shift)))
		} else if isPairedRatio(x.change) {
			if shift, moved := drifted(sharedRounds(x, x.change.against), changeDrift); moved {
				found = append(found, warning("drift", x.scope(),
					"%s %s by %s against %s during the run"+advice,
					x.metric.Name, roseOrFell(shift), percent(shift), x.change.against.cell))
			}
		}
	}
	return found
}

// drifted returns by what fraction the last third differs from the first, and whether that is beyond least and doubt.
func drifted(r rounds, least float64) (shift float64, moved bool) {
	_, residuals := r.centre()
	n := len(residuals)
	if stats.Shift(residuals).PValue() >= driftRisk {
		return 0, false
	}
	first, _ := r.slice(0, n/3).centre()
	last, _ := r.slice(n-n/3, n).centre()
	return math.Expm1(last - first), math.Abs(last-first) > math.Log1p(least) && last-first < math.Inf(1)
}

func roseOrFell(shift float64) string {
	if shift < 0 {
		return "fell"
	}
	return "rose"
}
