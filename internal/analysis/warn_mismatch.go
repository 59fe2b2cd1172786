package analysis

import (
	"slices"

	"tare/internal/param"
	"tare/internal/record"
	"tare/internal/summary"
	"tare/internal/unit"
)

// By Little's law, round trip × rate is the number of requests in flight.
const (
	leastInFlight = 0.67
	mostInFlight  = 1.5
)

// warnMismatch checks each mean latency against the rates measured in the same
// place with the same load, by any engine.
func warnMismatch(d *data) []summary.Warning {
	var found []summary.Warning
	for _, c := range d.cells {
		latency := c.seriesIn(record.MeanLatency)
		// A request that is lost takes time and has no latency.
		loss := c.seriesIn(record.PathLoss)
		if latency == nil || c.workload.Concurrency == 0 || loss != nil && loss.value() > 0 {
			continue
		}
		for _, w := range d.workloads {
			other := w.cell(c.subject, c.path)
			if other == nil || other.seriesIn(record.RequestRate) == nil || !sameLoad(w, c.workload) {
				continue
			}
			rate := other.seriesIn(record.RequestRate).value()
			inFlight := latency.value() * rate
			if ratio := inFlight / float64(w.Concurrency); ratio >= leastInFlight && ratio <= mostInFlight {
				continue
			}
			scope := c.scope()
			if w != c.workload {
				scope.Label = ""
			}
			mismatch := warning("latency-rate-mismatch", scope,
				"a round trip of %s at %s makes %.2f requests in flight, where there were %d; "+
					"one of the two is wrong, or they were measured under different conditions; "+
					"measure both in one run",
				unit.Format(unit.Second, latency.value()), unit.Format(unit.PerSecond, rate), inFlight, w.Concurrency)
			if !slices.ContainsFunc(found, func(old summary.Warning) bool { return old.Scope == scope }) {
				found = append(found, mismatch)
			}
		}
	}
	return found
}

// sameLoad reports whether two workloads agree in all that both state, apart
// from their engine and timing.
func sameLoad(a, b *workload) bool {
	for name, v := range a.Params {
		other, stated := b.Params[name]
		about := a.Meanings[name].About
		if stated && other != v && about != param.Engine && about != param.Timing {
			return false
		}
	}
	return a.Kind == b.Kind && a.Concurrency == b.Concurrency && a.Clients == b.Clients &&
		a.hasBackground() == b.hasBackground()
}
