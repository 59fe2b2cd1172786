package run

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"tare/internal/agent/probe"
	"tare/internal/record"
	"tare/internal/target"
	"tare/internal/vocab"
	"tare/internal/workload"
)

// This file looks for burst credit, which refills while the other subjects run and so passes for speed.

// longTrial is the slice in which a subject's credit has the time to run out.
var longTrial = probe.Slice{Duration: 3 * time.Second}

// fewestRounds is where a run is meant to give figures, and not only to show that it works.
const fewestRounds = 3

// lookForBursts gives each stream and disk load one long trial on each subject that may have credit.
// Where the rate steps down, the warm-ups of all that load the same link or disk grow to outlast the step.
func (r *runner) lookForBursts(ctx context.Context, st *state) error {
	if !looksForBursts(r.plan) {
		return nil
	}
	for _, s := range st.subjects {
		for _, resource := range []vocab.Resource{vocab.Network, vocab.Storage} {
			cells := slices.DeleteFunc(slices.Clone(s.cells), func(c *cell) bool { return !c.mayBurst(resource) })
			for i, c := range cells {
				if !c.job.Description.ShowsBursts || i > 0 && cells[i-1].job == c.job {
					continue
				}
				if err := r.lookForBurst(ctx, c, cells); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (s *subject) mayBurst() bool {
	return slices.ContainsFunc(s.cells, func(c *cell) bool {
		return c.job.Description.ShowsBursts && c.mayBurst(c.job.Loads)
	})
}

func (c *cell) mayBurst(resource vocab.Resource) bool {
	return c.goesOn() && c.job.Loads == resource && mayBurst(c.subject.Subject, c.job.Workload, c.Path)
}

// lookForBurst leaves a failure to the cell's own trials, which will meet it too and save it.
func (r *runner) lookForBurst(ctx context.Context, c *cell, alike []*cell) error {
	if c.job.isFitted || c.job.slice().Total() >= longTrial.Total() {
		return nil // Its own trials show as much, or have been fitted.
	}
	t := record.Trial{Cell: c.Cell, Workload: c.job.ID, Batch: 1}
	switch frozen, err := r.measureTrial(ctx, c, &t, turn{}, longTrial); {
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(err, target.ErrAbort):
		return c.wrap(err)
	case err != nil || frozen > 0:
		r.Log(fmt.Sprintf("%s on %s: the long trial that looks for burst credit gave no result", c.job.ID, c.Cell))
		return nil //nolint:nilerr // It does not end the run.
	}
	r.save(record.Line{LongTrial: &record.LongTrial{Cell: c.Cell, Workload: c.job.ID, Timeline: t.Timeline}})
	if step, found := t.Timeline.StepDown(); found {
		outlasts := min((step.At+t.Timeline.Step).Duration()*5/4, workload.LongestWarmup).Round(10 * time.Millisecond)
		for _, other := range alike {
			r.grow(other.job, probe.Slice{Warmup: outlasts},
				fmt.Sprintf("%s has burst credit for %s", c.Cell, inWords(step.At.Duration())))
		}
	}
	return nil
}
