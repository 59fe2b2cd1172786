package analysis

import (
	"slices"

	"tare/internal/record"
	"tare/internal/summary"
	"tare/internal/unit"
	"tare/internal/vocab"
)

// This file sets a workload that runs beside a second load against the same workload without it.

// hasBackground reports whether the counters of its nodes and paths hold a second load too.
func (w *workload) hasBackground() bool { return w.Idle != "" }

// whenIdle returns the same cell without the second load, or nil.
func (c *cell) whenIdle() *cell {
	if c.workload.idle == nil {
		return nil
	}
	return c.workload.idle.cell(c.subject, c.path)
}

// againstIdle returns the result of a series that has a comparison underLoad.
func (d *data) againstIdle(x *series) summary.Result {
	r := d.result(x, x.underLoad)
	r.Comparison().AgainstLabel = x.underLoad.against.workload.label
	return r
}

func (d *data) backgrounds() []summary.Background {
	var all []summary.Background
	for _, c := range d.cells {
		latency, stream := c.seriesIn(record.MedianLatency), c.seriesIn(record.BackgroundRate)
		if latency == nil || stream == nil || latency.underLoad == nil {
			continue
		}
		b := summary.Background{
			Scope: latency.scope(),
			Idle:  latency.underLoad.against.value(), Loaded: latency.value(), Throughput: stream.value(),
		}
		if mean := c.seriesIn(record.MeanLatency); mean != nil && mean.underLoad != nil {
			b.IdleMean, b.LoadedMean = mean.underLoad.against.value(), mean.value()
		}
		all = append(all, b)
	}
	return all
}

// warnWeakBackground holds the second load against a link's stated rate, unless its trials have named a cause.
func warnWeakBackground(d *data) []summary.Warning {
	const code, full = "weak-background", 0.75
	var found []summary.Warning
	for _, c := range d.cells {
		x, link := c.seriesIn(record.BackgroundRate), float64(c.subject.Rated.Link)
		if x == nil {
			continue
		}
		carried, rated := unit.Format(x.metric.Unit, x.value()), unit.Format(x.metric.Unit, link)
		isTold := slices.ContainsFunc(warnDoubts(d), func(w summary.Warning) bool {
			return w.Code == code && w.Scope == c.scope()
		})
		switch {
		case isTold:
		case c.path == vocab.SameNode || c.subject.Lab && link == 0:
			found = append(found, warning(code, c.scope(),
				"this path has no link with a rate for the background to fill, so the two loads compete for a CPU; "+
					"measure between nodes, and in the lab give the subject link="))
		case link == 0:
		case x.value() < full*link:
			found = append(found, warning(code, c.scope(),
				"the background carried only %s on a link of %s, so unless the requests took the rest, the link was "+
					"not full; loss or a long round trip holds one stream back", carried, rated))
		case x.value() > overRating*link:
			found = append(found, warning(code, c.scope(),
				"the background carried %s on a link of %s, so burst credit kept the queue from filling, or the "+
					"rating is wrong; try a warmup= that outlasts the credit", carried, rated))
		}
	}
	return found
}
