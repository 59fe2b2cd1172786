package analysis

import (
	"math"

	"tare/internal/summary"
)

// shares say whether a layer's own overhead moved between the sides. Each
// overhead is paired within its run, so what drifted between the sides cancels
// and needs no allowance.
func (d *data) shares() []summary.Share {
	var found []summary.Share
	for _, x := range d.series {
		if !d.comparing() || !x.metric.Primary || x.scale == linear || x.change == nil {
			continue
		}
		earlier := x.change.against
		before, after := d.layer(earlier), d.layer(x)
		if before == nil || after == nil || !before.paired() || !after.paired() ||
			after.against.change == nil || after.against.change.against != before.against {
			continue
		}
		over := string(after.against.path)
		if after.against.subject != x.subject {
			over = after.against.subject.Name
		}
		found = append(found, summary.Share{
			Scope: x.scope(), Over: over, Base: math.Expm1(after.against.change.Mean),
			Before: math.Expm1(before.Mean), After: math.Expm1(after.Mean),
			Change: *d.judge(x, &comparison{Estimate: after.Minus(before.Estimate), against: earlier}),
		})
	}
	return found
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
