package analysis

import (
	"math"

	"tare/internal/summary"
)

// A share says whether a layer's own overhead differs between the sides, or between subjects on different nodes.
// Each overhead is paired within its run and its nodes, so what drifted between the sides cancels and needs no
// allowance, and so does much of what sets the nodes apart.
type share struct {
	comparison
	before, after *comparison
}

func (d *data) findShares() []*share {
	var found []*share
	for _, x := range d.series {
		if !x.metric.Primary || x.change == nil || !d.comparing() && (x.change.pairs == 0 || x.overhead == nil) {
			continue
		}
		earlier := x.change.against
		before, after := d.layer(earlier), d.layer(x)
		if !isPairedRatio(before) || !isPairedRatio(after) || math.IsInf(before.Mean, 0) ||
			after.against.change == nil || after.against.change.against != before.against {
			continue
		}
		moved := comparison{series: x, against: earlier, scale: x.scale, onlyInforms: !d.comparing()}
		moved.Estimate = after.Minus(before.Estimate)
		if x.change.pairs > 0 {
			moved.allowForNodes(sharedRounds(x, after.against), sharedRounds(earlier, before.against))
		}
		found = append(found, &share{moved, before, after})
	}
	return found
}

func isPairedRatio(c *comparison) bool { return c != nil && c.pairing == byRound && c.scale != linear }

func (d *data) summariseShare(s *share) summary.Share {
	beneath := s.after.against
	return summary.Share{
		Scope: s.series.scope(), Over: overName(s.series, beneath), Base: math.Expm1(beneath.change.Mean),
		Before: math.Expm1(s.before.Mean), After: math.Expm1(s.after.Mean), Change: *d.judge(&s.comparison),
	}
}

// overName names what lies beneath a series: its path, or another subject.
func overName(x, beneath *series) string {
	if beneath.subject != x.subject {
		return beneath.subject.Name
	}
	return string(beneath.path)
}

// layer returns what x costs over the path beneath it, or else over the first
// subject of its own side.
func (d *data) layer(x *series) *comparison {
	if x.overhead != nil {
		return x.overhead
	}
	for _, first := range d.subjects {
		if first.side == x.subject.side {
			return d.compare(x, d.referenceWithin(x.cell, first))
		}
	}
	return nil
}
