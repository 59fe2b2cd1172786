package analysis

import (
	"cmp"
	"math"
	"slices"

	"tare/internal/analysis/stats"
	"tare/internal/lists"
	"tare/internal/record"
	"tare/internal/summary"
	"tare/internal/vocab"
)

// This file sets each node of a subject against the subject's typical one.

// A nodeEffect is a node's result in one role less the typical node's, as a logarithm.
type nodeEffect struct {
	comparison
	*peers
	node  string
	level float64
	// partner is empty unless it had only one.
	partner string
	// isRechecked is set where the estimate is from the node's rechecks alone.
	isRechecked bool
}

// peers are the nodes that had one role in a series.
type peers struct {
	role    vocab.Role
	effects []*nodeEffect
	typical float64
	// threshold is the least loss that makes a node slow, and not just one of the slower.
	threshold float64
}

// loss is the effect, with worse as the positive direction.
func (e *nodeEffect) loss() float64 { return e.series.worseBy(e.Mean) }

func (x *series) worseBy(change float64) float64 {
	if x.metric.Better == vocab.Higher {
		return -change
	}
	return change
}

// isSlow reports whether the node is named. That takes rechecks: in the rounds it
// was picked for its result, at another time than the others, and perhaps with a slow partner.
func (e *nodeEffect) isSlow() bool { return e.isRechecked && e.significant && e.loss() > e.threshold }

// peersOf returns the clients and then the servers, as far as a primary series has several.
// What several clients did together is no one node's doing.
func (d *data) peersOf(x *series) []*peers {
	if !x.metric.Primary || x.scale == linear || !x.hasNodes() || x.workload.Clients > 1 {
		return nil
	}
	var all []*peers
	for _, role := range []vocab.Role{vocab.Client, vocab.Server} {
		slowPartners := d.slowAtFirstSight(x, role.Other())
		p := &peers{role: role}
		for _, own := range x.byNode(role) {
			fair := lists.Filter(own, func(s sample) bool { return !slowPartners[s.nodes.In(role.Other())] })
			if len(fair) < min(2, len(own)) {
				fair = own
			}
			e := &nodeEffect{peers: p, node: own[0].nodes.In(role)}
			partners := lists.Distinct(lists.Map(fair, func(s sample) string { return s.nodes.In(role.Other()) }))
			if len(partners) == 1 {
				e.partner = partners[0]
			}
			e.series, e.against, e.scale = x, x, x.scale
			e.Estimate = rounds{scale: x.scale, own: column{samples: fair}}.estimate()
			e.level, p.effects = e.Mean, append(p.effects, e)
		}
		if len(p.effects) > 1 && d.setAgainstTypical(x, p) {
			all = append(all, p)
		}
	}
	return all
}

// byNode groups the samples by their node in a role, in the order of the nodes' names.
func (x *series) byNode(role vocab.Role) [][]sample {
	nodeOf := func(s sample) string { return s.nodes.In(role) }
	groups := lists.GroupBy(lists.Filter(x.samples, func(s sample) bool { return nodeOf(s) != "" }), nodeOf)
	slices.SortFunc(groups, func(a, b []sample) int { return summary.CompareNodeNames(nodeOf(a[0]), nodeOf(b[0])) })
	return groups
}

// slowAtFirstSight finds the nodes that are slow with most of their partners, and so would make those look slow.
func (d *data) slowAtFirstSight(x *series, role vocab.Role) map[string]bool {
	groups := x.byNode(role)
	levels := lists.Map(groups, func(own []sample) float64 {
		return x.typicalOf(lists.Map(own, func(s sample) float64 { return math.Log(s.value) }))
	})
	slow := map[string]bool{}
	if len(groups) < 2 {
		return slow
	}
	typical := x.typicalOf(levels)
	least := max(d.leastSlowness(), 2*stats.Spread(levels, typical))
	for i, own := range groups {
		slow[own[0].nodes.In(role)] = x.worseBy(levels[i]-typical) > least
	}
	return slow
}

// typicalOf is the median. Of two levels it takes the better, since a fault makes a node slower and not faster.
func (x *series) typicalOf(levels []float64) float64 {
	if len(levels) == 2 {
		return slices.MinFunc(levels, func(a, b float64) int { return cmp.Compare(x.worseBy(a), x.worseBy(b)) })
	}
	return stats.Median(levels)
}

// leastSlowness is twice the margin.
func (d *data) leastSlowness() float64 { return math.Log1p(2 * d.Margin) }

// setAgainstTypical turns the peers' levels into effects. It fails where the typical node completed nothing.
func (d *data) setAgainstTypical(x *series, p *peers) bool {
	levels := lists.Map(p.effects, func(e *nodeEffect) float64 { return e.level })
	if p.typical = x.typicalOf(levels); math.IsInf(p.typical, 0) {
		return false
	}
	noise := stats.Median(lists.Map(p.effects, func(e *nodeEffect) float64 { return e.Error }))
	p.threshold = d.threshold(levels, p.typical, noise)
	groups := x.spreadOfGroups()
	for _, e := range p.effects {
		e.Mean -= p.typical
		e.Error = max(e.Error, 1.25*noise) // A node's few trials can agree by chance, or by being close in time.
		// A median errs a quarter more than a mean.
		e.Estimate = e.Plus(1.25*noise/math.Sqrt(float64(len(levels))), stats.DegreesOfKnownError)
		if groups.DegreesOfFreedom > 0 {
			e.Estimate = e.Plus(groups.Error, groups.DegreesOfFreedom)
		}
	}
	return true
}

// threshold returns how far a node must lie from the typical one to stand out from how healthy
// nodes differ. Their levels are each known to a standard error of about noise.
func (d *data) threshold(levels []float64, typical, noise float64) float64 {
	const (
		fewest = 5 // nodes that show how healthy ones differ
		// usual is where a node stands out among cloud VMs whose pairs differ by 7%.
		usual = 0.16
		// A few nodes give a rough spread. So the threshold goes below the usual one only where it stays so
		// many spreads out, and above it only where that would be so few. The simulations hold these values.
		lowered, raised = 7, 2.6
	)
	if len(levels) < fewest {
		return max(d.leastSlowness(), math.Log1p(pairsDiffer))
	}
	spread := stats.Spread(levels, typical)
	beyondNoise := math.Sqrt(max(spread*spread-4*noise*noise, 0))
	return max(d.leastSlowness(), min(usual, lowered*spread), raised*beyondNoise)
}

// spreadOfGroups returns, as an Error, how much the groups of a tour differ. Each
// was measured at another time, so that may be drift and no property of their nodes.
func (x *series) spreadOfGroups() stats.Estimate {
	var levels []float64
	for _, group := range lists.GroupBy(x.samples, func(s sample) int { return s.group() }) {
		if median := stats.Median(lists.Map(group, func(s sample) float64 { return s.value })); median > 0 {
			levels = append(levels, math.Log(median))
		}
	}
	e := stats.Mean(levels)
	e.Error *= math.Sqrt(float64(e.Count))
	return e
}

func (s sample) group() int {
	if s.nodes == nil {
		return 0
	}
	return s.nodes.Group
}

// takeRechecks replaces the estimate by that of the node's rechecks, which are
// among those given, if they have enough whole rounds for an interval.
func (e *nodeEffect) takeRechecks(all []recheck) {
	x := e.series
	empty := series{cell: x.cell, metric: x.metric, scale: x.scale}
	suspect, typical := new(empty), new(empty)
	for _, r := range all {
		switch {
		case r.suspect != e.node || r.role != e.role:
		case r.Nodes.In(e.role) == e.node:
			suspect.take(r.trial)
		case r.Nodes != nil:
			typical.take(r.trial)
		}
	}
	shared := sharedRounds(suspect, typical)
	if len(shared.base.samples) >= leastBatches && sum(shared.base.samples) > 0 {
		e.Estimate, e.isRechecked = shared.estimate(), true
	}
}

// A recheck is a record.Recheck in its run.
type recheck struct {
	trial
	suspect string
	role    vocab.Role
}

func newRecheck(r *record.Recheck, run int, planned *record.Workload) recheck {
	return recheck{trial{Trial: &r.Trial, run: run, planned: planned}, r.Suspect, r.Role}
}

// findNodeEffects estimates and tests every node. Rechecks are new evidence, so they
// share a risk among themselves only, and the many nodes that had none share another.
func (d *data) findNodeEffects() {
	for _, x := range d.series {
		for _, p := range d.peersOf(x) {
			for _, e := range p.effects {
				e.takeRechecks(x.rechecks)
			}
			d.nodeEffects = append(d.nodeEffects, p.effects...)
		}
	}
	for isRechecked, risk := range map[bool]float64{true: primaryRisk, false: otherRisk} {
		family := lists.Filter(d.nodeEffects, func(e *nodeEffect) bool { return e.isRechecked == isRechecked })
		for i, stands := range stats.Holm(lists.Map(family, (*nodeEffect).PValue), risk) {
			family[i].significant = stands
		}
	}
}

func (d *data) summariseNode(e *nodeEffect) summary.Node {
	x := e.series
	n := summary.Node{
		Scope: x.scope(), Node: e.node, Role: e.role, Value: math.Exp(e.level), Typical: math.Exp(e.typical),
		Others: len(e.effects) - 1, Rechecked: e.isRechecked, Slow: e.isSlow(),
		Change: summary.NodeChange{
			Value: math.Expm1(e.Mean), Interval: interval(e.Estimate, math.Expm1), Verdict: summary.Inconclusive,
		},
	}
	if e.isRechecked { // Its own rounds may have been with a slow partner.
		n.Value = math.Exp(e.typical + e.Mean)
	} else {
		n.Partner = e.partner
	}
	low, high, bounded := e.Bounds()
	switch below, above := d.margin(&e.comparison); {
	case bounded && below <= low && high <= above:
		n.Change.Verdict = summary.Same
	case e.significant && (e.Mean < below || above < e.Mean):
		n.Change.Verdict = x.betterOrWorse(e.Mean)
	}
	return n
}
