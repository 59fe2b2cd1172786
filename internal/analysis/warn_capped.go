package analysis

import (
	"tare/internal/record"
	"tare/internal/summary"
	"tare/internal/unit"
)

// capped returns the subject's max-load where the series sits at it, or 0.
func (x *series) capped() float64 {
	most, err := unit.ParseBitRate(x.subject.Options["max-load"].String())
	if err != nil || x.metric.Name != record.Throughput || x.value() < nearRating*float64(most) {
		return 0
	}
	return float64(most)
}

// warnRateCapped finds rates that could not have differed.
func warnRateCapped(d *data) []summary.Warning {
	var found []summary.Warning
	for _, w := range d.workloads {
		for _, name := range []record.MetricName{record.Throughput, record.Rate, record.IOPS} {
			compared := false
			for _, c := range w.cells {
				compared = compared || c.series[name] != nil && c.series[name].change != nil
			}
			if scope := w.scope(); w.Paced && compared {
				scope.Metric = string(name)
				found = append(found, warning("rate-capped", scope,
					"the load was offered at a fixed rate, so %s only shows whether a subject kept up; "+
						"compare latency, loss and CPU, or lift the limit: leave offered= out, or for dns give offered=max", name))
			}
		}
	}
	for _, x := range d.series {
		if most := x.capped(); most > 0 {
			found = append(found, warning("rate-capped", x.scope(),
				"max-load held the stream to %s, so throughput shows the cap and not the network; compare CPU per byte, or raise max-load",
				unit.Format(unit.BitsPerSecond, most)))
		}
	}
	return found
}
