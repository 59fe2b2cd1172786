package analysis

import (
	"math"
	"slices"

	"tare/internal/analysis/stats"
	"tare/internal/record"
)

// A pairing is what takes the machine's drift out of a comparison.
type pairing int

const (
	unpaired pairing = iota
	// byRound pairs trials of the same round.
	byRound
	// byStart pairs runs that alternated in time.
	byStart
)

// A comparison estimates a series minus another, on a scale.
type comparison struct {
	pooledEstimate
	series, against *series
	// scale is the series' own, unless the baseline is zero and so has no ratio to anything.
	scale   scale
	pairing pairing
	// significant is set where it differs from zero, allowing for the number of comparisons.
	significant bool
	// risk is what that allowance leaves to it at the least.
	risk float64
	// pairs is the fewest pairs of nodes on a side, and 0 where both have the same nodes.
	// Where it is set, withinNodes is the estimate for just the nodes that were measured.
	pairs       int
	withinNodes stats.Estimate
	// onlyInforms keeps it out of the family of primary comparisons.
	onlyInforms bool
}

// allowsForDrift reports whether the interval was widened by the allowance for drift between runs.
func (c *comparison) allowsForDrift() bool { return c.pairing == unpaired && c.DegreesOfFreedom > 0 }

// comparisons lists the series' change and its overheads, as far as it has them, and each once.
func (x *series) comparisons() []*comparison {
	all := slices.Compact([]*comparison{x.change, x.overhead, x.underLoad})
	return slices.DeleteFunc(all, func(c *comparison) bool { return c == nil })
}

// compareSeries gives a series its change and its overhead.
func (d *data) compareSeries(x *series) {
	reference, beneath := d.reference(x.cell), x.beneath()
	x.change = d.compare(x, reference)
	x.overhead, x.underLoad = x.change, d.compare(x, x.whenIdle())
	if beneath != reference {
		x.overhead = d.compare(x, beneath)
	}
}

// compare returns nil where the other cell has no such series, or one that cannot be compared.
func (d *data) compare(x *series, other *cell) *comparison {
	if other == nil || other.series[x.metric.Name] == nil || x.lossesDiffer(other) {
		return nil
	}
	return d.compareWith(x, other.series[x.metric.Name])
}

func (d *data) compareWith(x, against *series) *comparison {
	c := &comparison{series: x, against: against, scale: x.scale}
	defer func() { c.MaxBias += max(x.coarseness(), c.against.coarseness()) }()
	shared := sharedRounds(x, c.against)
	if !shared.hasBase() {
		d.compareApart(c)
		if isApart(x, c.against, shared) {
			c.allowForNodes(x.rounds().on(c.scale), c.against.rounds().on(c.scale))
		}
		return c
	}
	if c.scale == arithmetic && sum(shared.base.samples) <= 0 {
		c.scale, shared.scale = linear, linear
	}
	c.pairing, c.pooledEstimate = byRound, shared.pool()
	if x.metric.Role == record.SystemCPU && (c.scale != x.scale || math.IsInf(c.Mean, 0)) {
		return nil // In the rounds that both have, it is not clear of zero.
	}
	if isApart(x, c.against, shared) {
		c.allowForNodes(rounds{scale: c.scale, own: shared.own}, rounds{scale: c.scale, own: shared.base})
	}
	return c
}

func sum(samples []sample) (total float64) {
	for _, s := range samples {
		total += s.value
	}
	return total
}

// unmeasured returns the fraction of the series' trials that gave no value, and so could hide a loss.
// Its frozen probes and its stalls in the warm-up count where they are more than an accident beyond the baseline's.
func (c *comparison) unmeasured() float64 {
	x := c.series
	excess := func(own, theirs int) float64 {
		return max(float64(own)-float64(theirs*x.tried)/float64(c.against.tried)-1, 0)
	}
	frozen := excess(len(x.frozen), len(c.against.frozen))
	return (float64(x.unmeasured) + frozen + excess(x.spared, c.against.spared)) / (float64(x.tried) + frozen)
}
