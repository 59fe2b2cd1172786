package analysis

import (
	"cmp"
	"slices"

	"tare/internal/record"
	"tare/internal/summary"
	"tare/internal/unit"
	"tare/internal/vocab"
)

const (
	atCeiling = "at-ceiling"
	// nearRating is the fraction of a stated limit, or of a standard speed, at which a result sits on it.
	// Headers take 6% of a link at an MTU of 1500, and a tunnel's 4% more.
	nearRating = 0.88
	overRating = 1.05
	// lineFraction is the least fraction of a standard speed that passes for a full link with no tunnel on it.
	lineFraction = 0.925
)

// lineRates are the speeds of Ethernet, in Gbit/s.
var lineRates = []float64{0.1, 1, 2.5, 5, 10, 25, 40, 50, 100, 200, 400}

// rating returns the stated limit that applies to the series, or 0.
func (x *series) rating() float64 {
	rated := x.subject.Rated
	if x.path == vocab.SameNode {
		rated.Link = 0
	}
	switch x.metric.Limit {
	case record.DiskIOPSLimit:
		return float64(rated.IOPS)
	case record.DiskBandwidthLimit:
		return float64(rated.Bandwidth)
	case record.LinkLimit:
		return float64(rated.Link)
	case record.DuplexLimit:
		return 2 * float64(rated.Link)
	}
	return 0
}

// ceiling returns the limit that the series sits at, or 0.
func (d *data) ceiling(x *series) float64 {
	if limit := x.rating(); limit > 0 {
		if x.value()/limit >= nearRating && !x.aboveRating() {
			return limit
		}
		return 0
	}
	// A lab has no physical link. Elsewhere one result near a standard speed may be
	// chance, but one that never varies is not, and nor are several.
	line := lineRate(x)
	if line == 0 || x.subject.Lab || d.exceeds(x, line) {
		return 0
	}
	steady := len(x.samples) >= 3 && x.spread() < 0.015
	fills := func(y *series) bool {
		return lineRate(y) == line && (y.value() >= lineFraction*line || y.subject.hasTunnelsMTU())
	}
	if steady || fills(x) && slices.ContainsFunc(d.series, func(y *series) bool { return y != x && fills(y) }) {
		return line
	}
	return 0
}

// exceeds reports whether a result that is set beside x is above a speed, which then is no limit of theirs.
func (d *data) exceeds(x *series, speed float64) bool {
	return slices.ContainsFunc(d.series, func(y *series) bool {
		return y.workload == x.workload && y.metric.Name == x.metric.Name && y.path != vocab.SameNode &&
			!y.subject.Lab && y.value() > overRating*speed
	})
}

// hasTunnelsMTU reports whether the subject's packets leave room for a tunnel's headers in a standard frame.
func (s *subject) hasTunnelsMTU() bool {
	return slices.ContainsFunc(s.environments, func(e record.Environment) bool {
		return e.Network != nil && e.Network.MTU > 0 && cmp.Or(e.Network.PathMTU, e.Network.MTU) < 1500
	})
}

func lineRate(x *series) float64 {
	isBitRate := x.metric.Role == record.DataRate && x.metric.Unit == unit.BitsPerSecond
	if !isBitRate || x.workload.Paced || x.path == vocab.SameNode {
		return 0
	}
	for _, gigabits := range lineRates {
		fraction := x.value() / (gigabits * 1e9)
		if fraction >= nearRating && fraction <= 1.001 {
			return gigabits * 1e9
		}
	}
	return 0
}

func (x *series) aboveRating() bool { return x.rating() > 0 && x.value() > overRating*x.rating() }

func warnCeiling(d *data) []summary.Warning {
	var found []summary.Warning
	for _, x := range d.series {
		if x.aboveRating() {
			found = append(found, warning("above-rating", x.scope(),
				"%s is above the stated %s, so a cache or burst credit is being measured, or the rating is wrong; "+
					"try a longer duration= and, for a disk, a larger size=",
				x.metric.Name, unit.Format(x.metric.Unit, x.rating())))
		}
		if limit := d.ceiling(x); limit > 0 {
			found = append(found, warning(atCeiling, x.scope(),
				"%s sits at a limit of %s, which hides what a layer costs; "+
					"compare CPU per unit of work, or use a faster link or disk",
				x.metric.Name, unit.Format(x.metric.Unit, limit)))
		}
	}
	return found
}
