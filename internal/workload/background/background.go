// Package background gives the request workloads the parameter background: a second load that
// fills their path while they are measured.
package background

import (
	"slices"
	"time"

	"tare/internal/param"
	"tare/internal/record"
	"tare/internal/target"
	"tare/internal/unit"
	"tare/internal/workload"
)

// A Load is what runs beside the measured requests. Its zero value is none.
type Load string

const (
	none      Load = "none"
	tcpStream Load = "tcp-stream"
)

// Key has no default, so that a run without it still matches the output of a tool.
var Key = param.Choice("background",
	"a second load that fills the path; the same workload without it is measured too, as its baseline",
	none, tcpStream).Implies(none).About(param.Background)

// Runs reports whether there is a second load.
func (l Load) Runs() bool { return l == tcpStream }

// leastDuration holds some of the cycles in which TCP fills and drains a queue.
const leastDuration = 500 * time.Millisecond

// Describe fits the description of a built-in engine to the second load. It leaves out the
// CPU time, since the kernel bills the stream's packets to whichever thread they interrupt.
func (l Load) Describe(p *workload.Description) {
	if !l.Runs() {
		return
	}
	p.Metrics = append(slices.DeleteFunc(slices.Clone(p.Metrics), isCPU), record.BackgroundThroughput.Metric())
	p.HasBackground = true
	p.Least.Duration = max(p.Least.Duration, leastDuration)
	p.Overhead += leastLead
	p.Timeout = max(p.Timeout, 30*time.Second) + workload.LongestWarmup
	if keepsTo := p.KeepsTo; keepsTo != nil {
		p.KeepsTo = func(maxLoad unit.BitRate) error {
			if err := keepsTo(share(maxLoad)); err != nil {
				return target.Unsupported("the background takes half of max-load=%v, and %w", maxLoad, err)
			}
			return nil
		}
	}
}

func isCPU(m record.Metric) bool { return m.Unit == unit.SecondsPerOp }

// share is what each of the two loads may send under a cap.
func share(maxLoad unit.BitRate) unit.BitRate { return maxLoad / 2 }

// RefuseTool is for a reference tool's engine.
func (l Load) RefuseTool(name string) error {
	if !l.Runs() {
		return nil
	}
	return target.Unsupported("background= needs engine=%s, as %s cannot fit its timing to a loaded path",
		workload.Builtin, name)
}
