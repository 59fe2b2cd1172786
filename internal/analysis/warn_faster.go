package analysis

import (
	"slices"

	"tare/internal/record"
	"tare/internal/summary"
	"tare/internal/vocab"
)

var speeds = []record.Role{record.DataRate, record.RequestRate, record.MeanLatency, record.MedianLatency}

// warnFaster finds pods that beat the bare host. A layer can only add work.
func warnFaster(d *data) []summary.Warning {
	var found []summary.Warning
	for _, x := range d.series {
		isSpeed := x.metric.Primary && slices.Contains(speeds, x.metric.Role)
		if !isSpeed || x.path == vocab.Host || x.path == vocab.SameNode {
			continue
		}
		for _, c := range x.comparisons() {
			if c.against.path == vocab.Host && d.apparentVerdict(c) == summary.Better {
				found = append(found, warning("faster-than-baseline", x.scope(),
					"%s beats the bare host, which a layer cannot do by itself; the two probably differ in "+
						"something else, such as MTU, CPU placement, offloads or the time of measuring; "+
						"measure them alike, in one run", x.metric.Name))
				break
			}
		}
	}
	return found
}
