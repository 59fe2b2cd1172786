package analysis

import (
	"tare/internal/lists"
	"tare/internal/record"
	"tare/internal/summary"
	"tare/internal/unit"
)

// warnRateCapped finds rates that could not have differed.
func warnRateCapped(d *data) []summary.Warning {
	var found []summary.Warning
	for _, w := range d.workloads {
		for _, role := range []record.Role{record.DataRate, record.RequestRate, record.DiskRate} {
			x, compared := lists.Find(w.seriesIn(role), func(x *series) bool { return x.change != nil })
			if !w.Paced || !compared {
				continue
			}
			scope := w.scope()
			scope.Metric = string(x.metric.Name)
			found = append(found, warning("rate-capped", scope,
				"the load was offered at a fixed rate, so %s only shows whether a subject kept up; "+
					"compare latency, loss and CPU, or lift the limit: "+
					"leave offered= out, or for dns and url= give offered=max",
				x.metric.Name))
		}
	}
	for _, x := range d.series {
		maxLoad := float64(x.subject.MaxLoad)
		if maxLoad > 0 && x.metric.Role == record.DataRate && x.value() >= nearRating*maxLoad {
			found = append(found, warning("rate-capped", x.scope(),
				"max-load held the stream to %s, so %s shows the cap and not the network; "+
					"compare CPU per byte, or raise max-load", unit.Format(unit.BitsPerSecond, maxLoad), x.metric.Name))
		}
	}
	return found
}
