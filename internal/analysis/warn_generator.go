package analysis

import (
	"slices"

	"tare/internal/lists"
	"tare/internal/record"
	"tare/internal/summary"
	"tare/internal/vocab"
)

const (
	// throttledFraction of a trial under a CPU limit is enough to shape its result.
	throttledFraction = 0.02
	saturated         = 0.95
)

// warnGeneratorBound finds load that its own generator held back.
func warnGeneratorBound(d *data) []summary.Warning {
	var found []summary.Warning
	for _, c := range d.cells {
		if message := d.generatorLimit(c); message != "" {
			found = append(found, warning("generator-bound", c.scope(), "%s", message))
		}
	}
	return found
}

// generatorLimit says what held a cell's load back, if anything did. In the lab's network, on one
// node and in a compute workload the CPU is meant to be the limit; elsewhere the link or the disk should be.
func (d *data) generatorLimit(c *cell) string {
	count := func(holds func(trial) bool) int {
		return len(lists.Filter(c.trials, func(t trial) bool { return t.Usage != nil && holds(t) }))
	}
	inMost := func(holds func(trial) bool) bool { return 2*count(holds) > len(c.trials) }
	threadsAreBusy := func(t trial) bool { return t.Usage.Busiest >= saturated }
	atCeiling := slices.ContainsFunc(c.workload.Metrics, func(m record.Metric) bool {
		// A link's speed that is only guessed must be met more closely to clear the generator.
		x := c.series[m.Name]
		return x != nil && d.ceiling(x) > 0 && (x.rating() > 0 || x.value() >= lineFraction*d.ceiling(x))
	})
	crossesLink := c.workload.Loads == vocab.Network && c.path != vocab.SameNode && !c.subject.Lab
	switch {
	case recurs(count(func(t trial) bool { return t.Usage.Throttled > throttledFraction*t.Elapsed }), len(c.trials)):
		return "a CPU limit on the probes or on a cgroup above them throttled the load in many trials, " +
			"so this measures the limit; on a cluster a LimitRange often adds one, so raise it with pod-template="
	case atCeiling, c.workload.hasBackground(): // The nodes' time is then mostly the second load's.
	case c.workload.Loads == vocab.Storage && inMost(threadsAreBusy):
		return "the load kept its threads fully busy, so this may measure a CPU and not the disk; try more jobs="
	case crossesLink && inMost(threadsAreBusy):
		return "one endpoint kept its threads fully busy, so this may measure a CPU and not the link; " +
			"try more streams= or threads="
	case crossesLink && inMost(c.subject.filledACore):
		return "the load kept one of a node's cores fully busy, perhaps with interrupts, so this may measure a CPU " +
			"and not the link; try more streams= if other cores are free, and look at the card's queues"
	}
	return ""
}

// filledACore reports whether some core was full during a trial's load, and is not so without it.
func (s *subject) filledACore(t trial) bool {
	return slices.ContainsFunc(t.Usage.Nodes, func(n record.NodeUsage) bool { return s.filledACoreOf(t, n) })
}

func (s *subject) filledACoreOf(t trial, n record.NodeUsage) bool {
	// The span also holds the time to connect and to report.
	loaded := max(t.slice().Warmup+t.slice().Duration, 0.8*n.Span)
	idle, _ := s.lastIdle(t, n.Node)
	return n.FullestCore >= saturated*loaded && idle.fullestCore < saturated/2
}
