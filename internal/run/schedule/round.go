package schedule

import (
	"context"
	"slices"
	"time"

	"tare/internal/lists"
)

// This file orders the trials within a round.

// together groups the jobs whose trials share the visits to each state. With one
// state each job stands alone, which keeps the trials that are compared close in time.
func (s *scheduler) together() [][]*jobState {
	if s.switches {
		return [][]*jobState{s.jobs}
	}
	return comparedAmong(s.jobs)
}

// comparedAmong groups each job with those that are Beside it.
func comparedAmong(jobs []*jobState) [][]*jobState {
	return lists.GroupBy(jobs, func(j *jobState) *jobState {
		if other, found := lists.Find(jobs, func(other *jobState) bool { return other.Name == j.Beside }); found &&
			j.Beside != "" {
			return other
		}
		return j
	})
}

// shuffled measures the jobs' cells of one state. It bills them for the time since began, and returns when they ended.
func (s *scheduler) shuffled(
	ctx context.Context, jobs []*jobState, state, round int, began time.Time,
) (time.Time, error) {
	type trial struct {
		*jobState
		cell int
	}
	var trials []trial
	for _, j := range jobs {
		for _, cell := range j.cells {
			if j.States[cell] == state {
				trials = append(trials, trial{j, cell})
			}
		}
	}
	for _, i := range s.random.Perm(len(trials)) {
		if err := ctx.Err(); err != nil {
			return began, err
		}
		t := trials[i]
		s.Progress(s.progress(t.jobState))
		if err := t.Measure(ctx, t.cell, round, s.batch); err != nil {
			return began, err
		}
		t.done++
		t.trials, t.spent, began = t.trials+1, t.spent+s.Now().Sub(began), s.Now()
	}
	return began, nil
}

// round gives the jobs their next round, and visits each state once for it.
func (s *scheduler) round(ctx context.Context, jobs []*jobState) error {
	if len(jobs) == 0 {
		return nil
	}
	round := jobs[0].lastRound + 1
	startsBatch := BatchOf(round) != s.batch && s.Next == nil
	if startsBatch {
		s.batch = BatchOf(round)
	}
	for _, state := range s.order(jobs, startsBatch) {
		began := s.Now()
		if err := s.visit(ctx, state, round); err != nil {
			return err
		}
		for _, compared := range comparedAmong(jobs) {
			var err error
			if began, err = s.shuffled(ctx, compared, state, round, began); err != nil {
				return err
			}
		}
	}
	for _, j := range jobs {
		j.Rounds, j.lastRound, j.done = j.Rounds+1, round, 0
	}
	return nil
}

// order shuffles the states that the jobs need. Only batches count as independent,
// so within one a round saves a switch by starting where the last one ended.
func (s *scheduler) order(jobs []*jobState, startsBatch bool) []int {
	var states []int
	for _, j := range jobs {
		for _, cell := range j.cells {
			if !slices.Contains(states, j.States[cell]) {
				states = append(states, j.States[cell])
			}
		}
	}
	s.random.Shuffle(len(states), func(a, b int) { states[a], states[b] = states[b], states[a] })
	if i := slices.Index(states, s.state); i > 0 && !startsBatch {
		states[0], states[i] = states[i], states[0]
	}
	return states
}

func (s *scheduler) visit(ctx context.Context, state, round int) error {
	isNewBatch := s.renewed[state] != s.batch
	s.state, s.renewed[state] = state, s.batch
	if s.Switch != nil {
		if err := s.Switch(ctx, state, isNewBatch); err != nil {
			return err
		}
	}
	if !isNewBatch {
		return nil
	}
	return s.Renew(ctx, round, s.batch)
}
