package analysis

import (
	"maps"

	"tare/internal/param"
	"tare/internal/record"
	"tare/internal/summary"
)

// peerReference returns the cell that one of a calibration's pair is compared
// with: for the built-in probe its peer, unless the probe is itself the baseline.
func (d *data) peerReference(c *cell, baseline *subject) *cell {
	against := c.workload.Peer
	if baseline != nil && baseline.Name == record.Builtin {
		against = record.Builtin
	}
	if c.subject.Name == against {
		return nil
	}
	return c.workload.cell(d.subject(c.subject.side, against), c.path)
}

// calibrated gives a result of a calibration its engine and its ratio.
func calibrated(r summary.Result) summary.Result {
	r.Params = maps.Clone(r.Params)
	r.Params[record.EngineParam] = param.Text(r.Subject)
	if c := r.Change; c != nil && c.Against.Subject != r.Subject {
		r.Ratio = &summary.Ratio{Value: 1 + c.Value}
		if low, high, ok := c.Bounds(); ok {
			r.Ratio.Low, r.Ratio.High = new(1+low), new(1+high)
		}
	}
	return r
}
