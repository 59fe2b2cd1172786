package analysis

import (
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"tare/internal/lists"
	"tare/internal/record"
	"tare/internal/summary"
	"tare/internal/unit"
	"tare/internal/vocab"
)

// This file estimates how long a run would have to go on.

const (
	// fewestMoreRounds is the guess for a result that has no interval yet.
	fewestMoreRounds = 8
	// longestWait keeps a result that lies at the margin from setting the time for all others.
	longestWait unit.Seconds = 1800
)

// An openResult needs more rounds of some cells. Where it is not known how many would do, rounds is 0.
type openResult struct {
	cells  []*cell
	rounds int
}

func (d *data) openResults() (open []openResult) {
	for _, x := range d.series {
		if c := x.change; c != nil && x.metric.Primary && c.pairing == byRound {
			if change := d.judge(c); change.Verdict == summary.Inconclusive {
				rounds := change.MoreRounds
				if change.Low == nil {
					rounds = fewestMoreRounds
				}
				open = append(open, openResult{[]*cell{x.cell, c.against.cell}, rounds})
			}
		}
	}
	for _, want := range d.demands() {
		if r, roundsWouldHelp := d.judgeDemand(want, 1); roundsWouldHelp {
			rounds := max(fewestMoreRounds, len(want.cell.trials))
			if r.Low != nil {
				rounds = want.cell.series[want.metric.Name].moreRoundsFor(want)
			}
			open = append(open, openResult{[]*cell{want.cell}, rounds})
		}
	}
	return open
}

// continuation is nil unless there is one run of tare's own, of which more rounds would settle something.
func (d *data) continuation() *summary.Continuation {
	run := d.sides[0].Runs[0]
	if d.comparing() || len(d.sides[0].Runs) > 1 || run.Imported != "" || len(run.Trials) == 0 {
		return nil
	}
	open := d.openResults()
	c := &summary.Continuation{Open: len(open)}
	slices.SortStableFunc(open, func(a, b openResult) int { return a.rounds - b.rounds })
	rounds := map[*cell]int{}
	for _, o := range slices.DeleteFunc(open, func(o openResult) bool { return o.rounds == 0 }) {
		more := maps.Clone(rounds)
		for _, cell := range o.cells {
			more[cell] = o.rounds
		}
		if total := d.timeOf(more) * overheadOf(run); c.Settles == 0 || total <= longestWait {
			rounds, c.Time = more, total
			c.Settles++
		}
	}
	if c.Settles == 0 || run.End != nil && run.End.Stop == vocab.StopEveryNode {
		return nil
	}
	limit := []string{"--budget", budgetFor(c.Time + run.Trials[0].Start)}
	if run.End != nil && run.End.Stop == vocab.StopPrecise {
		total := d.levelUp(rounds)
		c.Time, limit = d.timeOf(rounds)*overheadOf(run), []string{"--rounds", strconv.Itoa(total)}
	}
	if run.Suite != nil {
		c.Command = append([]string{"tare", "run", "--resume", run.File}, limit...)
		if run.Suite.Allow != nil {
			c.Command = append(c.Command, "--allow", strings.Join(run.Suite.Allow, ","))
		}
	}
	return c
}

// levelUp gives every cell the further rounds that it takes to reach one total, and returns that. A
// run that has stopped by its own rule goes on only for an exact number of rounds, which holds for all.
func (d *data) levelUp(more map[*cell]int) (total int) {
	for c, rounds := range more {
		total = max(total, c.workload.mostTrials()+rounds)
	}
	for _, c := range d.cells {
		more[c] = max(total-c.workload.mostTrials(), 0)
	}
	return total
}

func (w *workload) mostTrials() int {
	return slices.Max(lists.Map(w.cells, func(c *cell) int { return len(c.trials) + len(c.failed) }))
}

func (d *data) timeOf(rounds map[*cell]int) (total unit.Seconds) {
	for _, c := range d.cells {
		for _, t := range c.trials {
			total += t.Elapsed * unit.Seconds(rounds[c]) / unit.Seconds(len(c.trials))
		}
	}
	return total
}

// overheadOf is the time of the rounds over that of their trials. It holds the restarts and the switches.
func overheadOf(run *record.Run) unit.Seconds {
	var loaded unit.Seconds
	for _, t := range run.Trials {
		loaded += t.Elapsed
	}
	last := run.Trials[len(run.Trials)-1]
	if loaded == 0 {
		return 1
	}
	return max((last.Start+last.Elapsed-run.Trials[0].Start)/loaded, 1)
}

// budgetFor has room to spare.
func budgetFor(more unit.Seconds) string {
	budget := time.Duration(math.Ceil(1.5*float64(more)/60)) * time.Minute
	return strings.TrimSuffix(budget.String(), "0s")
}
