package run

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"tare/internal/lists"
	"tare/internal/local"
	"tare/internal/plan"
	"tare/internal/record"
	"tare/internal/unit"
)

// This file switches machines that subjects share between their states.

// A state is the subjects that can be measured with no switch between them. Most runs have only one.
type state struct {
	subjects []*subject
	// idleRound is the round before which its last idle slice was taken, and idleEnd when that ended.
	idleRound int
	idleEnd   time.Time
	// lastEntry is how long the last switch into it took.
	lastEntry time.Duration
}

// A switchboard knows how the machines are set.
type switchboard struct {
	states []*state
	// current is nil before the first switch, and after one that did not end well.
	current *state
	// lastProgram is the last that ran, if it ended well.
	lastProgram []string
	hasRunAny   bool
}

// switchTime is how long the switches of a round take at most, going by the last ones.
func (b *switchboard) switchTime() (total time.Duration) {
	for _, st := range b.states {
		if len(b.states) > 1 {
			total += st.lastEntry
		}
	}
	return total
}

// statesOf gives the schedule each cell's state.
func (b *switchboard) statesOf(cells []*cell) []int {
	return lists.Map(cells, func(c *cell) int { return slices.Index(b.states, c.subject.state) })
}

// switchForRound is called by the schedule. Batches count as independent only if
// no pods serve two, so a subject that restarts does so for each, even with no switch.
func (r *runner) switchForRound(ctx context.Context, index int, isNewBatch bool) error {
	st := r.states[index]
	hasServed := func(s *subject) bool { return s.Switch.Restart && s.batches > 0 }
	if isNewBatch && st == r.current && slices.ContainsFunc(st.subjects, hasServed) {
		r.current = nil
	}
	if st == r.current {
		return redrawCrowds(ctx, st)
	}
	return r.enter(ctx, st)
}

// enter puts the machines into a state, and opens those of its subjects that are not open.
func (r *runner) enter(ctx context.Context, st *state) error {
	if r.current == st || len(st.subjects) == 0 {
		return nil
	}
	r.current = nil
	began := time.Now()
	if err := r.makeWayFor(ctx, st); err != nil {
		return err
	}
	first := st.subjects[0]
	if first.Switch.Program != nil && !slices.Equal(first.Switch.Program, r.lastProgram) {
		if err := r.runSwitch(ctx, first.Subject); err != nil {
			return err
		}
		sleep(ctx, slices.Max(lists.Map(st.subjects, func(s *subject) time.Duration { return s.Switch.Settle })))
	}
	if err := r.openSubjects(ctx, st); err != nil {
		return err
	}
	crowds, err := r.setCrowds(ctx, st)
	if err != nil {
		return err
	}
	r.current, st.lastEntry = st, time.Since(began)
	if len(r.states) > 1 || len(crowds) > 0 {
		r.save(record.Line{Switch: &record.Switch{
			Subject: first.Name, Start: unit.SecondsOf(began.Sub(r.start)), Elapsed: unit.SecondsOf(st.lastEntry),
			Crowds: crowds,
		}})
	}
	return r.saveErr
}

// makeWayFor closes the subjects whose pods must not live through a switch.
func (r *runner) makeWayFor(ctx context.Context, st *state) error {
	for _, s := range r.subjects {
		r.saveEvents(s)
	}
	return inParallel(r.subjects, func(_ int, s *subject) error {
		isInTheWay := func(next *subject) bool { return next.SharesMachines(s.Subject) }
		if s.Switch.Restart && slices.ContainsFunc(st.subjects, isInTheWay) {
			return s.close(ctx)
		}
		return nil
	})
}

func (r *runner) runSwitch(ctx context.Context, s plan.Subject) error {
	ctx, cancel := context.WithTimeoutCause(ctx, s.Switch.Timeout,
		fmt.Errorf("it did not end within %v (switch-timeout= allows more)", s.Switch.Timeout))
	defer cancel()
	r.lastProgram, r.hasRunAny = nil, true
	run := local.Run
	if r.RunProgram != nil {
		run = r.RunProgram
	}
	if err := run(ctx, s.Switch.Program); err != nil {
		return fmt.Errorf("switch to %s: %w", s.Name, err)
	}
	r.lastProgram = s.Switch.Program
	return nil
}

// switchBack leaves the machines in the baseline's state, however the run has ended.
func (r *runner) switchBack(ctx context.Context) error {
	var errs []error
	for _, s := range r.plan.FinalSwitches() {
		if !r.hasRunAny || slices.Equal(s.Switch.Program, r.lastProgram) {
			continue
		}
		r.Log("switching back to " + s.Name)
		if err := r.runSwitch(ctx, s); err != nil {
			errs = append(errs, fmt.Errorf("the machines may be left in any state: %w", err))
		}
	}
	return errors.Join(errs...)
}
