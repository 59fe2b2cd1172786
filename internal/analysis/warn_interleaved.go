package analysis

import "tare/internal/summary"

func warnNotInterleaved(d *data) []summary.Warning {
	var found []summary.Warning
	compared := 0
	for _, x := range d.series {
		if !x.metric.Primary || x.change == nil {
			continue
		}
		compared++
		if x.change.pairing == unpaired {
			found = append(found, warning("not-interleaved", x.cell.scope(),
				"these were measured at different times, so whatever else changed meanwhile is in the change, "+
					"and any interval allows %s for that; "+
					"measure both in one run, or alternate three runs or more a side",
				percent(d.DriftAllowance)))
		}
	}
	return mergeIfUniversal(found, compared)
}
