package analysis

import (
	"slices"

	"tare/internal/analysis/stats"
	"tare/internal/vocab"
)

// A comparison estimates a series minus another, on their scale.
type comparison struct {
	stats.Estimate
	against *series
	// differences are those of each round, where the two are paired.
	differences []sample
}

func (c *comparison) paired() bool { return c.differences != nil }

// allowsForDrift reports whether the interval was widened by the allowance for drift between runs.
func (c *comparison) allowsForDrift() bool { return c.MaxBias > 0 && c.DegreesOfFreedom > 0 }

func (d *data) compareAll() {
	for _, x := range d.series {
		x.change = d.compare(x, d.reference(x.cell))
		x.overhead = d.compare(x, x.beneath())
		tests := &d.tests.other
		if x.metric.Primary {
			tests = &d.tests.primary
		}
		if x.change != nil {
			*tests++
		}
		if x.overhead != nil && (x.change == nil || x.change.against != x.overhead.against) {
			*tests++
		}
	}
}

// compare returns nil where the other cell has no such series.
func (d *data) compare(x *series, other *cell) *comparison {
	if other == nil {
		return nil
	}
	base := other.series[x.metric.Name]
	if base == nil {
		return nil
	}
	if differences := pairedDifferences(x.samples, base.samples); differences != nil {
		return &comparison{x.estimateWithinRun(differences), base, differences}
	}
	return &comparison{Estimate: d.estimateAcrossRuns(x).Minus(d.estimateAcrossRuns(base)), against: base}
}

// pairedDifferences returns the differences within the rounds that both series have.
func pairedDifferences(samples, base []sample) []sample {
	type round struct {
		run    int32
		number int
	}
	baseOf := make(map[round]float64, len(base))
	for _, s := range base {
		baseOf[round{s.run, s.round}] = s.scaled
	}
	var differences []sample
	for _, s := range samples {
		if b, ok := baseOf[round{s.run, s.round}]; ok && s.round > 0 {
			s.scaled -= b
			differences = append(differences, s)
		}
	}
	return differences
}

// reference returns the cell that c is compared with, or nil.
func (d *data) reference(c *cell) *cell {
	if !d.comparing() {
		return d.referenceWithin(c, d.subject("", d.Baseline))
	}
	if c.subject.side == d.Baseline {
		return nil
	}
	return d.counterpart(c, d.Baseline)
}

// counterpart returns the same cell on another side. Files that name no
// subject go by their side's name, and so match each other.
func (d *data) counterpart(c *cell, side string) *cell {
	s := d.subject(side, c.subject.Name)
	if s == nil && c.subject.Name == c.subject.side {
		s = d.subject(side, side)
	}
	return c.workload.cell(s, c.path)
}

// referenceWithin returns the cell on c's own side that it is compared with.
func (d *data) referenceWithin(c *cell, baseline *subject) *cell {
	w := c.workload
	if len(w.Variants) > 0 {
		return d.variantReference(c, baseline)
	}
	var candidates []*cell
	isOther := func(s *subject) bool { return s.side == c.subject.side && s != c.subject }
	switch {
	case !slices.ContainsFunc(d.subjects, isOther):
		candidates = []*cell{w.cell(c.subject, vocab.Host), w.cell(c.subject, vocab.Pod)}
	case c.subject == baseline:
	case c.path == vocab.SameNode:
		// A bare baseline has no such path. The first subject that does stands in, by name.
		candidates = []*cell{w.cell(baseline, c.path)}
		for _, other := range w.cells {
			if baseline.Bare && other.path == c.path && other.subject.side == c.subject.side {
				candidates = append(candidates, other)
			}
		}
	case c.path == vocab.NoPath:
		candidates = []*cell{w.cell(baseline, c.path)}
	case baseline.Bare:
		candidates = []*cell{w.cell(baseline, vocab.Host)}
	case c.subject.Bare:
		candidates = []*cell{w.cell(baseline, vocab.Host), w.cell(baseline, vocab.Pod)}
	default:
		candidates = []*cell{w.cell(baseline, c.path)}
	}
	for _, candidate := range candidates {
		if candidate == c {
			return nil
		}
		if candidate != nil {
			return candidate
		}
	}
	return nil
}

// beneath returns the cell that c adds one layer to, or nil.
func (c *cell) beneath() *cell {
	switch c.path {
	case vocab.Pod:
		return c.workload.cell(c.subject, vocab.Host)
	case vocab.Service, vocab.Proxy:
		return c.workload.cell(c.subject, vocab.Pod)
	default:
		return nil
	}
}
