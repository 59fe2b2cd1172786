package analysis

import (
	"math"
	"slices"

	"tare/internal/analysis/stats"
	"tare/internal/vocab"
)

// This file takes nodes as the unit of evidence. Machines of one type differ, and no
// number of rounds averages that away.

// pairsDiffer is the most by which two pairs of cloud VMs of one type were seen to differ in their round trip:
// the standard deviation in the raw logs of Cockroach Labs' cloud report of 2019 is 4%
// on GCP, 7% on AWS and 25% on Azure.
const pairsDiffer = 0.25

// errorAcrossNodes returns the error of the rounds' mean, taken as that of all nodes like theirs, and
// the number of pairs behind it. It is the jackknife. That leaves out each pair in turn, or each node where
// the nodes take both roles. With one pair there is no such error.
func (r rounds) errorAcrossNodes() (e stats.Estimate, pairs int) {
	type part struct {
		residual float64
		count    int
	}
	samples := r.own.samples
	var names []string
	parts := map[string]*part{}
	_, residuals := r.centre()
	for i, s := range samples {
		for _, name := range s.units() {
			if parts[name] == nil {
				names, parts[name] = append(names, name), &part{}
			}
			parts[name].residual += residuals[i]
			parts[name].count++
		}
	}
	var shifts []float64
	for _, name := range names {
		if parts[name].count == len(samples) {
			return e, 1
		}
		shifts = append(shifts, parts[name].residual/float64(len(samples)-parts[name].count))
	}
	e = stats.Mean(shifts)
	e.Error *= float64(len(shifts) - 1)
	return e, len(shifts)
}

// units names the nodes that a sample is evidence of. A server that keeps its client goes by that client.
func (s sample) units() []string {
	client, server := s.nodes.In(vocab.Client), s.nodes.In(vocab.Server)
	switch {
	case client == "":
		return nil
	case server != "" && s.nodes.Group > 0:
		return []string{client, server}
	}
	return []string{client}
}

// hasNodes reports whether the series is of real nodes, and says which.
func (x *series) hasNodes() bool { return !x.subject.Lab && x.samples[0].nodes != nil }

// onOwnNodes returns an estimate of the series alone, widened to what its nodes show.
func (x *series) onOwnNodes(e stats.Estimate) stats.Estimate {
	if !x.hasNodes() {
		return e
	}
	across, _ := x.rounds().errorAcrossNodes()
	return atLeast(e, across)
}

// atLeast gives an estimate the error of another, if that makes its interval wider.
func atLeast(e, other stats.Estimate) stats.Estimate {
	wider := e
	wider.Error, wider.DegreesOfFreedom = other.Error, other.DegreesOfFreedom
	if other.DegreesOfFreedom == 0 || wider.HalfWidth() <= e.HalfWidth() {
		return e
	}
	return wider
}

// isApart reports whether two series were measured on different nodes. Rounds that they share decide that, if any.
func isApart(x, other *series, shared rounds) bool {
	switch {
	case x.subject == other.subject || x.subject.Lab && other.subject.Lab:
		return false
	case x.subject.Lab || other.subject.Lab:
		return x.hasNodes() || other.hasNodes()
	case !x.hasNodes() || !other.hasNodes():
		return false
	case x.subject.Cluster != other.subject.Cluster:
		return true
	case shared.hasBase():
		return !slices.EqualFunc(shared.own.samples, shared.base.samples, func(a, b sample) bool {
			return a.nodes.In(vocab.Client) == b.nodes.In(vocab.Client) &&
				a.nodes.In(vocab.Server) == b.nodes.In(vocab.Server)
		})
	}
	return !slices.Equal(x.nodeNames(), other.nodeNames())
}

// nodeNames lists the series' nodes in alphabetical order.
func (x *series) nodeNames() []string {
	var names []string
	for _, s := range x.samples {
		names = append(names, s.nodes.In(vocab.Client), s.nodes.In(vocab.Server))
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// allowForNodes widens a comparison of things on different nodes, each with rounds of its own, to Welch's
// interval on their pairs. A side with one pair adds nothing, and the change then holds only for those nodes.
func (c *comparison) allowForNodes(own, base rounds) {
	ownError, ownPairs := own.errorAcrossNodes()
	baseError, basePairs := base.errorAcrossNodes()
	c.pairs, c.withinNodes = max(min(ownPairs, basePairs), 1), c.Estimate
	switch {
	case math.IsInf(c.Mean, 0):
	case c.pairs > 1:
		c.Estimate = atLeast(c.Estimate, ownError.Minus(baseError))
	case ownPairs > 1:
		c.Estimate = c.Plus(ownError.Error, ownError.DegreesOfFreedom)
	case basePairs > 1:
		c.Estimate = c.Plus(baseError.Error, baseError.DegreesOfFreedom)
	}
}

// isLimitedByNodes reports whether the rounds' own noise is so small a part of the error that more would not help.
func (c *comparison) isLimitedByNodes() bool {
	return c.pairs > 0 && c.withinNodes.DegreesOfFreedom > 0 && 3*c.withinNodes.Error <= c.Error
}
