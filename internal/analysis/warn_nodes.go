package analysis

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"tare/internal/lists"
	"tare/internal/record"
	"tare/internal/summary"
	"tare/internal/unit"
)

// warnOnePair speaks of a change between subjects on different nodes, where one of them has only one pair.
func warnOnePair(d *data) []summary.Warning {
	var found []summary.Warning
	limited := lists.Filter(d.series, func(x *series) bool { return x.change != nil && x.change.pairs == 1 })
	for _, own := range lists.GroupBy(limited, func(x *series) *subject { return x.subject }) {
		advice := "measure on three pairs or more, as pairs=3 does where there are nodes for it"
		if own[0].subject.Cluster == "" {
			advice = "repeat the run on other hosts, under the same names, and report the files together"
		}
		found = append(found, warning("one-pair", own[0].subject.scope(),
			"the subjects are on different nodes, and one of them on a single pair, so the change may be that between "+
				"these machines: two pairs of cloud VMs of one type differ in round trip by 4 to %s; %s",
			percent(pairsDiffer), advice))
	}
	return found
}

// warnSlowNodes names each node that was slow in its rechecks too.
func warnSlowNodes(d *data) []summary.Warning {
	var found []summary.Warning
	slow := lists.Filter(d.nodeEffects, (*nodeEffect).isSlow)
	type key struct {
		*subject
		node string
	}
	for _, own := range lists.GroupBy(slow, func(e *nodeEffect) key { return key{e.series.subject, e.node} }) {
		cause := cmp.Or(own[0].series.subject.howNodeDiffers(own[0].node),
			"look at its network card or disk, and at what else runs there")
		for _, e := range own {
			found = append(found, warning("slow-node", e.series.scope(),
				"%s is slower than the other nodes, and was so again when measured alone beside typical ones; "+
					"the subject's own figures are means that include it, and so may fit no node; %s", e.node, cause))
		}
	}
	return found
}

// howNodeDiffers names the first fact in which a node departs from most of the fleet, or says nothing.
func (s *subject) howNodeDiffers(name string) string {
	own, _ := lists.Find(s.fleet, func(n record.FleetNode) bool { return n.Name == name })
	for _, fact := range []struct {
		name string
		of   func(record.FleetNode) string
	}{
		{"instance type", func(n record.FleetNode) string { return n.InstanceType }},
		{"kernel", func(n record.FleetNode) string { return n.Kernel }},
	} {
		for _, alike := range lists.GroupBy(s.fleet, fact.of) {
			if usual := fact.of(alike[0]); 2*len(alike) > len(s.fleet) && usual != fact.of(own) && usual != "" {
				return fmt.Sprintf("its %s is %s, and most have %s", fact.name, cmp.Or(fact.of(own), "unknown"), usual)
			}
		}
	}
	if own.Zone != "" && len(lists.Filter(s.fleet, func(n record.FleetNode) bool { return n.Zone == own.Zone })) < 3 &&
		slices.ContainsFunc(s.fleet, func(n record.FleetNode) bool { return n.Zone != own.Zone }) {
		return "its zone has few nodes, so its traffic may have crossed zones, and distance may be the cause"
	}
	return ""
}

// warnUnequalNodes speaks of nodes that seem slow, and that no recheck has named or cleared.
func warnUnequalNodes(d *data) []summary.Warning {
	var found []summary.Warning
	open := lists.Filter(d.nodeEffects, func(e *nodeEffect) bool {
		isCleared := e.isRechecked && e.loss() <= e.threshold
		return !e.isSlow() && !isCleared && e.loss() > e.threshold && (e.isRechecked || e.loss() > e.HalfWidth())
	})
	for _, own := range lists.GroupBy(open, func(e *nodeEffect) *series { return e.series }) {
		worst := slices.MaxFunc(own, func(a, b *nodeEffect) int { return cmp.Compare(a.loss(), b.loss()) })
		x := worst.series
		found = append(found, warning("unequal-nodes", x.scope(),
			"trials on %s gave %s against a typical %s, but no second look has shown which node is at fault, if any; "+
				"the subject's own figure is a mean that may fit no pair; try pairs=all with no --budget",
			lists.FirstFew(lists.Distinct(lists.Map(own, func(e *nodeEffect) string { return e.node }))),
			unit.Format(x.metric.Unit, math.Exp(worst.level)), unit.Format(x.metric.Unit, math.Exp(worst.typical))))
	}
	return found
}

// warnEvents tells of pods that were replaced and of moves between nodes.
func warnEvents(d *data) []summary.Warning {
	var found []summary.Warning
	for _, s := range d.subjects {
		for _, alike := range lists.GroupBy(s.events, func(e record.Event) record.EventKind { return e.Kind }) {
			first, more := alike[0], ""
			if len(alike) > 1 {
				more = fmt.Sprintf(", and that happened %d times in all", len(alike))
			}
			when := unit.Format(unit.Second, float64(first.Noted))
			if first.Kind == record.NodeChanged {
				found = append(found, warning(string(first.Kind), s.scope(),
					"after %s the %s moved from %s to %s, as %s%s; the results mix those nodes, "+
						"so run again when the cluster is at rest", when, first.Role,
					first.Node, first.To, first.Reason, more))
				continue
			}
			found = append(found, warning(string(first.Kind), s.scope(),
				"after %s a pod on %s was replaced (%s)%s; later trials used the new one, "+
					"so find what removed it if they differ", when, first.Node, first.Reason, more))
		}
	}
	return found
}
