package run

import (
	"slices"
	"time"

	"tare/internal/plan"
	"tare/internal/record"
	"tare/internal/unit"
	"tare/internal/vocab"
)

// laidOutEachSecond is about what a cloud's ordinary volume writes.
const laidOutEachSecond = 250 * unit.MiB

// PreludeTime is about how long a run takes from when its subjects are open to its first round:
// for readying the workloads, the checks, the trials that look for burst credit, and the first look at idle nodes.
func PreludeTime(p *plan.Plan) (total time.Duration) {
	for _, s := range p.Subjects { // They lay their files out side by side.
		total = max(total, time.Duration(s.Needs.Volume/laidOutEachSecond)*time.Second)
	}
	for _, w := range p.Workloads {
		total += w.Description.Prepares
	}
	for _, check := range p.Checks {
		total += time.Duration(len(check.Subjects)) * check.Takes
	}
	for _, s := range p.Subjects {
		for _, w := range p.Workloads {
			isLong := (w.Warmup + w.Duration).Duration() >= longTrial.Total()
			hasCredit := func(c record.Cell) bool { return c.Subject == s.Name && mayBurst(s, w, c.Path) }
			if looksForBursts(p) && w.Description.ShowsBursts && !isLong && slices.ContainsFunc(w.Cells, hasCredit) {
				total += longTrial.Total()
			}
		}
	}
	if p.Remote() && len(p.Workloads) > 0 {
		total += firstIdle
	}
	return total
}

func looksForBursts(p *plan.Plan) bool {
	return p.Record.Rounds == 0 || p.Record.Rounds >= fewestRounds
}

// mayBurst reports whether a workload fills a link or disk of the subject that may have credit.
func mayBurst(s plan.Subject, w plan.Workload, path vocab.Path) bool {
	hasCredit := s.Description.Remote || s.Description.HasBurst && w.Loads == vocab.Network
	return hasCredit && path != vocab.SameNode && !w.Paced && slices.ContainsFunc(w.Metrics, record.Metric.IsBulkRate)
}
