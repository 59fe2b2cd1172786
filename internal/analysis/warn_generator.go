package analysis

import (
	"tare/internal/record"
	"tare/internal/summary"
)

const (
	// throttledFraction of a trial under a CPU limit is enough to shape its result.
	throttledFraction = 0.02
	saturated         = 0.95
)

// warnGeneratorBound finds load that its own generator held back. On one
// kernel the CPU is meant to be the limit; between two the link should be.
func warnGeneratorBound(d *data) []summary.Warning {
	var found []summary.Warning
	for _, c := range d.cells {
		var throttled, busy int
		for _, t := range c.trials {
			if t.Usage == nil {
				continue
			}
			if t.Usage.Throttled > throttledFraction*t.Elapsed {
				throttled++
			}
			if t.Usage.Busiest >= saturated && len(t.Usage.Nodes) > 1 {
				busy++
			}
		}
		stream := c.seriesIn(record.DataRate)
		switch {
		case recurs(throttled, len(c.trials)):
			found = append(found, warning("generator-bound", c.scope(),
				"a CPU limit throttled the load in many trials, so this measures the limit; "+
					"a LimitRange often adds one, so raise it with pod-template="))
		case 2*busy > len(c.trials) && (stream == nil || d.ceiling(stream) == 0):
			found = append(found, warning("generator-bound", c.scope(),
				"one endpoint kept its cores fully busy, so this may measure a CPU and not the link; "+
					"try more streams or connections"))
		}
	}
	return found
}
