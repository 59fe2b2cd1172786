package analysis

import (
	"slices"

	"tare/internal/summary"
	"tare/internal/vocab"
)

// warnMissing names the results that are absent, and those that lack what they
// would be compared with.
func warnMissing(d *data) []summary.Warning {
	var found []summary.Warning
	for _, gap := range d.missing() {
		found = append(found, warning("missing", gap.Scope,
			"no %s: %s; fix that and measure again before you compare", gap.Metric, gap.Reason))
	}
	for _, x := range d.series {
		if !x.metric.Primary || x.change != nil || !d.expectsChange(x) {
			continue
		}
		w := warning("missing", x.scope(),
			"the baseline %s has no such result, so there is no change to show; "+
				"measure it there, or choose another --baseline", d.Baseline)
		onBaseline := func(c *cell) bool { return c.subject.Name == d.Baseline }
		if !d.comparing() && !slices.ContainsFunc(x.workload.cells, onBaseline) {
			w.Scope = x.workload.scope()
		}
		if !slices.Contains(found, w) {
			found = append(found, w)
		}
	}
	return found
}

func (d *data) expectsChange(x *series) bool {
	if d.comparing() {
		return x.subject.side != d.Baseline
	}
	if d.reference(x.cell) != nil {
		return true
	}
	// The first subject on one node is the reference there, and lacks nothing.
	standsIn := x.path == vocab.SameNode &&
		slices.ContainsFunc(x.workload.cells, func(c *cell) bool { return d.reference(c) == x.cell })
	return x.subject.Name != d.Baseline && !standsIn && !x.isFirstVariant()
}
