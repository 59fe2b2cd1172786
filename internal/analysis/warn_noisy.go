package analysis

import (
	"maps"
	"slices"

	"tare/internal/record"
	"tare/internal/summary"
	"tare/internal/unit"
)

const (
	busyFraction  = 0.30 // of a node's cores, with no load
	stealFraction = 0.05
)

// A cpuTotals adds up a node's usage over many spans.
type cpuTotals struct{ capacity, busy, steal unit.Seconds }

func (t *cpuTotals) add(n record.NodeUsage) {
	t.capacity += n.Span * unit.Seconds(n.Cores)
	t.busy += n.Busy
	t.steal += n.Steal
}

func (t *cpuTotals) fraction(part unit.Seconds) float64 {
	if t.capacity <= 0 {
		return 0
	}
	return float64(part / t.capacity)
}

// warnNoisyHost finds nodes that had other work to do.
func warnNoisyHost(d *data) []summary.Warning {
	var found []summary.Warning
	measured := 0
	for _, s := range d.subjects {
		idle, loaded := map[string]*cpuTotals{}, &cpuTotals{}
		for _, slice := range s.idles {
			for _, n := range slice.Nodes {
				if idle[n.Node] == nil {
					idle[n.Node] = &cpuTotals{}
				}
				idle[n.Node].add(n)
			}
		}
		for _, c := range d.cells {
			for _, t := range c.trials {
				for i := 0; c.subject == s && t.Usage != nil && i < len(t.Usage.Nodes); i++ {
					loaded.add(t.Usage.Nodes[i])
				}
			}
		}
		if len(idle) > 0 {
			measured++
		}
		isBusy := func(t *cpuTotals) bool { return t.fraction(t.busy) > busyFraction }
		switch {
		case slices.ContainsFunc(slices.Collect(maps.Values(idle)), isBusy):
			found = append(found, warning("noisy-host", s.scope(),
				"other work kept over %s of a node's CPU busy between the trials, "+
					"which widens the intervals and lowers the values; stop it, or choose quieter nodes",
				percent(busyFraction)))
		case loaded.fraction(loaded.steal) > stealFraction:
			found = append(found, warning("noisy-host", s.scope(),
				"the hypervisor took over %s of the CPU time for other guests, which widens the intervals; "+
					"try dedicated instances", percent(stealFraction)))
		}
	}
	return mergeIfUniversal(found, measured)
}
