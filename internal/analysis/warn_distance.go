package analysis

import (
	"math"

	"tare/internal/record"
	"tare/internal/summary"
	"tare/internal/unit"
)

// distantFraction of a call's own time is enough to matter.
const distantFraction = 0.10

// warnDistance finds API servers that are not equally far from tare.
func warnDistance(d *data) []summary.Warning {
	var found []summary.Warning
	for _, x := range d.series {
		if x.metric.Role != record.BareLatency || x.change == nil {
			continue
		}
		own, theirs := x.value(), x.change.against.value()
		call := min(own, theirs)
		if latency := x.change.against.seriesIn(record.MeanLatency); latency != nil {
			call = latency.value()
		}
		// Few rounds establish nothing, yet a round trip several times as long is plain to see.
		verdict := d.apparentVerdict(x.change)
		differs := verdict == summary.Better || verdict == summary.Worse || math.Abs(x.change.Mean) > math.Log(3)
		if differs && math.Abs(own-theirs) > distantFraction*call {
			found = append(found, warning("round-trip-differs", x.cell.scope(),
				"the bare round trip to the API server is %s against %s, and that distance is in every call; "+
					"run tare equally far from both, or inside each cluster",
				unit.Format(unit.Second, own), unit.Format(unit.Second, theirs)))
		}
	}
	return found
}
