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
		if x.change.paired() {
			continue
		}
		const seen = "these were measured at different times, so whatever else changed meanwhile is in the change"
		if x.change.allowsForDrift() {
			found = append(found, warning("not-interleaved", x.cell.scope(),
				seen+"; with one run a side, the intervals allow %s for that; "+
					"give three runs or more a side, or measure both in one run", percent(d.DriftAllowance)))
		} else {
			found = append(found, warning("not-interleaved", x.cell.scope(),
				seen+"; alternate the runs, or measure both in one run"))
		}
	}
	return mergeIfUniversal(found, compared)
}
