package run

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"tare/internal/analysis"
	"tare/internal/lists"
	"tare/internal/plan"
	"tare/internal/record"
	"tare/internal/run/schedule"
	"tare/internal/vocab"
)

// This file goes on with a saved run, as if that had never stopped.

// An Earlier is a saved run, and where each of its workloads has come to.
type Earlier struct {
	*record.Run
	stopping  *analysis.Stopping
	lastRound int
	// rounds counts each workload's whole ones, and needed has its cells that go on.
	rounds map[string]int
	needed map[string][]record.Cell
}

// Replay takes each workload's last look again, with the trials that it had then. Only the
// planned looks may rest a cell, so resuming adds no chance to stop on a lucky streak.
// It fails where nothing would be measured.
func Replay(p *plan.Plan, saved *record.Run) (*Earlier, error) {
	e := &Earlier{
		Run: saved, stopping: analysis.NewStopping(p.Record), rounds: map[string]int{},
		needed: map[string][]record.Cell{},
	}
	lookedAt := map[string]int{}
	for _, w := range p.Workloads {
		rounds := e.wholeRounds(w.ID)
		e.rounds[w.ID] = len(rounds)
		if look := schedule.LastLook(len(rounds)); look > 0 && p.Record.Rounds == 0 &&
			schedule.BatchOf(look) >= e.mostPairs() {
			lookedAt[w.ID] = rounds[look-1]
		}
	}
	if err := e.add(func(t record.Trial) bool { return t.Round <= lookedAt[t.Workload] }); err != nil {
		return nil, err
	}
	for _, w := range p.Workloads {
		cells := w.Cells
		if lookedAt[w.ID] > 0 {
			cells = e.stopping.Needed(w.ID)
		}
		cells = lists.Filter(cells, func(c record.Cell) bool { return !e.Skipped(w.ID, c) && !e.gaveUp(w.ID, c) })
		if len(cells) > 0 && (p.Record.Rounds == 0 || e.rounds[w.ID] < p.Record.Rounds) {
			e.needed[w.ID] = cells
		}
	}
	if len(e.needed) == 0 {
		return nil, fmt.Errorf("%s has nothing left to measure: it has had %d rounds, "+
			"and all is known as well as was asked; to go on, give more --rounds or a smaller --precision", saved.File,
			e.MostRounds())
	}
	return e, e.add(func(t record.Trial) bool { return t.Round > lookedAt[t.Workload] })
}

// MostRounds counts the whole rounds of the workload that has had most.
func (e *Earlier) MostRounds() int {
	return slices.Max(append(slices.Collect(maps.Values(e.rounds)), 0))
}

func (e *Earlier) add(wanted func(record.Trial) bool) error {
	for _, t := range e.Trials {
		e.lastRound = max(e.lastRound, t.Round)
		if wanted(t) {
			t.Values = maps.Clone(t.Values)
			if err := e.stopping.Add(&t); err != nil {
				return fmt.Errorf("%s: %w", e.File, err)
			}
		}
	}
	return nil
}

// wholeRounds lists their numbers. A run that was cut short may have begun one more.
func (e *Earlier) wholeRounds(workload string) []int {
	own := lists.Filter(e.Trials, func(t record.Trial) bool { return t.Workload == workload })
	rounds := lists.GroupBy(own, func(t record.Trial) int { return t.Round })
	wasCut := e.End == nil || e.End.Stop == vocab.StopInterrupted || e.End.Stop == vocab.StopFailed
	if n := len(rounds); wasCut && n > 0 && (n == 1 || len(rounds[n-1]) < len(rounds[n-2])) {
		rounds = rounds[:n-1]
	}
	return lists.Map(rounds, func(trials []record.Trial) int { return trials[0].Round })
}

// mostPairs is as schedule.Config's LeastBatches.
func (e *Earlier) mostPairs() (most int) {
	for _, fleet := range e.Fleets {
		most = max(most, len(fleet.Nodes)/2)
	}
	return most
}

func (e *Earlier) gaveUp(workload string, c record.Cell) bool {
	return slices.ContainsFunc(e.Trials, func(t record.Trial) bool {
		return t.GivenUp && t.Workload == workload && t.Cell == c
	})
}

// takeOver copies the earlier run into the new file, and leaves out what that had skipped.
func (r *runner) takeOver() {
	e := r.Earlier
	for _, line := range e.Body() {
		r.save(line)
	}
	r.stopping, r.skips, r.start = e.stopping, slices.Clone(e.Skips), r.start.Add(-e.Elapsed().Duration())
	for _, s := range slices.Clone(r.subjects) {
		if e.Skipped("", record.Cell{Subject: s.Name}) {
			r.dropSubject(s)
		}
		s.batches = schedule.BatchOf(e.lastRound)
	}
	for _, j := range r.jobs {
		for _, c := range j.cells {
			c.givenUp = e.gaveUp(j.ID, c.Cell)
		}
		isSkipped := func(c *cell) bool { return e.Skipped(j.ID, c.Cell) }
		j.cells = slices.DeleteFunc(j.cells, isSkipped)
		for _, s := range r.subjects {
			s.cells = slices.DeleteFunc(s.cells, func(c *cell) bool { return c.job == j && isSkipped(c) })
		}
		if j.firstRound = e.lastRound + 1; e.rounds[j.ID] > 0 {
			j.firstRound, j.isFitted = 0, true
		}
	}
	for _, t := range e.Trials {
		j, _ := lists.Find(r.jobs, func(j *job) bool { return j.ID == t.Workload })
		if t.Slice != nil {
			j.Warmup, j.Duration, j.hasGrown = t.Slice.Warmup, t.Slice.Duration, true
		}
		if c, found := lists.Find(j.cells, func(c *cell) bool { return c.Cell == t.Cell }); found {
			c.starts = max(c.starts, t.Server)
		}
	}
}

// checkSameEnvironment refuses to add rounds to those of another set-up.
func (r *runner) checkSameEnvironment(_ context.Context, st *state) error {
	if r.Earlier == nil {
		return nil
	}
	var errs []error
	for _, s := range st.subjects {
		then, _ := lists.Find(r.Earlier.Environments, func(e record.Environment) bool { return e.Subject == s.Name })
		if changes := analysis.EnvironmentChanges(then, s.environment); changes != nil {
			errs = append(errs, fmt.Errorf("%s is not as it was: %s", s.Name, strings.Join(changes, "; ")))
		}
	}
	for _, skip := range r.skips[len(r.Earlier.Skips):] {
		if skip.Check == "" && !skip.Profile {
			errs = append(errs, fmt.Errorf("%s can no longer be measured: %s", skip.Subject, skip.Reason))
		}
	}
	if errs == nil {
		return nil
	}
	return errors.Join(append(errs,
		errors.New("so the run cannot go on; repeat it with --like, and give both files to `tare compare`"))...)
}

// goOn tells the schedule where a job has come to.
func (e *Earlier) goOn(j *job, scheduled *schedule.Job) {
	scheduled.Rounds, scheduled.Only = e.rounds[j.ID], append([]int{}, j.keepOnly(e.needed[j.ID])...)
}

// hasAnswered takes over the answers of a check that the earlier run has made.
func (r *runner) hasAnswered(check plan.Check, s *subject) bool {
	if r.Earlier == nil {
		return false
	}
	answers := lists.Filter(r.Earlier.Checks, func(c record.Check) bool {
		return c.Subject == s.Name && slices.Contains(check.Answers(), c.Check)
	})
	for _, answer := range answers {
		s.noteProof(answer)
	}
	return len(answers) > 0
}

// hasRechecked reports whether the earlier run has measured a suspect again.
func (e *Earlier) hasRechecked(suspect analysis.Suspect) bool {
	return e != nil && slices.ContainsFunc(e.Rechecks, func(r record.Recheck) bool {
		return r.Workload == suspect.Workload && r.Cell == suspect.Cell && r.Suspect == suspect.Node &&
			r.Role == suspect.Role
	})
}
