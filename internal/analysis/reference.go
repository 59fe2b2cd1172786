package analysis

import (
	"slices"

	"tare/internal/vocab"
)

// This file says what is compared with what.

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
	case vocab.Service, vocab.NodePort, vocab.Proxy:
		return c.workload.cell(c.subject, vocab.Pod)
	default:
		return nil
	}
}
