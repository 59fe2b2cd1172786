package run

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"tare/internal/agent/probe"
	"tare/internal/record"
	"tare/internal/target"
	"tare/internal/unit"
	"tare/internal/workload"
)

// A turn says when and on which nodes a cell is measured.
type turn struct {
	round, batch int
	at           target.Placement
	// group is as in record.TrialNodes.
	group int
	// aside, if set, runs the load while other turns go on.
	aside func(load func())
	// profile, if set, gets the samples of the kernels' stacks.
	profile *record.Profile
}

// beside returns the load as the turn runs it.
func (t turn) beside(load workload.Instance) workload.Instance {
	if t.aside == nil {
		return load
	}
	return workload.TrialFunc(func(ctx context.Context, slice probe.Slice) (outcome workload.Outcome, err error) {
		t.aside(func() { outcome, err = load.Trial(ctx, slice) })
		return outcome, err
	})
}

// turnsIn returns the subject's turns in a round. Its pairs take the batches one after another.
// Only a tour has several turns at once, which are saved as rounds of their own.
func (s *subject) turnsIn(round, batch int) []turn {
	if s.tour != nil {
		return s.tour.turns
	}
	t := turn{round: round, batch: batch}
	if pairs := s.pairs(); len(pairs) > 1 {
		t.at = pairs[(s.batches-1)%len(pairs)]
	}
	return []turn{t}
}

// pairs is empty for a subject that has no fleet, or tours it.
func (s *subject) pairs() []target.Placement {
	if s.fleet == nil || s.Tours() {
		return nil
	}
	return s.fleet.Roster().Pairs
}

// takeTurns measures a cell in a round, and saves its trials in order. Its error ends the run.
func (r *runner) takeTurns(ctx context.Context, c *cell, round, batch int) error {
	if c.givenUp {
		return r.checkCellsLeft()
	}
	turns := c.subject.turnsIn(round, batch)
	trials, failures := make([]record.Trial, len(turns)), make([]error, len(turns))
	// Only the loads run side by side. All else that a trial does has the run to itself.
	var alone sync.Mutex
	_ = inParallel(turns, func(i int, t turn) error {
		alone.Lock()
		defer alone.Unlock()
		t.aside = func(load func()) {
			alone.Unlock()
			defer alone.Lock()
			load()
		}
		measure := r.measureUnfrozen
		if t.round == c.job.firstRound {
			measure = r.measureFitted
		}
		trials[i], failures[i] = measure(ctx, c, t)
		return nil
	})
	r.saveEvents(c.subject)
	var errs []error
	for i := range trials {
		errs = append(errs, r.conclude(ctx, c, trials[i], failures[i]))
	}
	return errors.Join(slices.Compact(errs)...)
}

// saveFleets notes the nodes of each subject that has more than a pair, and those that it leaves out.
func (r *runner) saveFleets(_ context.Context, st *state) error {
	for _, s := range st.subjects {
		if s.fleet == nil {
			continue
		}
		roster := s.fleet.Roster()
		if len(roster.Pairs) > 1 || roster.Groups != nil {
			s.nodes = roster.Nodes
			r.save(record.Line{Fleet: &record.Fleet{Subject: s.Name, Nodes: roster.Nodes}})
		}
		r.leaveOut(s, roster.Ineligible...)
	}
	return nil
}

func (r *runner) leaveOut(s *subject, absences ...target.Absence) {
	for _, a := range absences {
		r.save(record.Line{Skip: &record.Skip{Subject: s.Name, Nodes: a.Nodes, Reason: a.Reason}})
	}
}

func (r *runner) saveEvents(s *subject) {
	historian, ok := s.live.(target.Historian)
	if !ok {
		return
	}
	for _, event := range historian.Events() {
		event.Subject, event.Noted = s.Name, unit.SecondsOf(time.Since(r.start))
		r.save(record.Line{Event: &event})
	}
}
