// Package schedule decides what is measured when: rounds in shuffled order,
// restarts, the budget and stopping. It does not know what a trial does.
package schedule

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"tare/internal/vocab"
)

// FirstLook is the least number of rounds after which a cell may rest.
const FirstLook = 8

// BatchOf returns the batch of a round; both count from 1. Batches have one round each up
// to the eighth, so that the first look has that many independent ones, two up to the 16th, and then four.
func BatchOf(round int) int {
	switch {
	case round <= 8:
		return round
	case round <= 16:
		return 8 + (round-8+1)/2
	}
	return 12 + (round-16+3)/4
}

// NextLook spaces the looks at the intervals: 8, 10, 12, 15, 18, 22, 27, 33, 40...
// Looking after every round would stop on lucky streaks, and the intervals
// would then cover the truth only 9 times in 10.
func NextLook(rounds int) int { return int(math.Round(1.22 * float64(rounds))) }

// LastLook returns the rounds after which the last look was taken, or 0.
func LastLook(rounds int) (last int) {
	for look := FirstLook; look <= rounds; look = NextLook(look) {
		last = look
	}
	return last
}

// A Job is one workload in all its cells.
type Job struct {
	Name string
	// Title, if there is one, stands for the Name in the progress.
	Title string
	// Beside names a job that it is compared with. The trials of the two are shuffled together.
	Beside string
	Cells  int
	// States has the state of the machines that each cell needs, counted from 0. Nil is 0 for all.
	States []int
	// Expected is the time of a round, until one has been timed.
	Expected time.Duration
	// Measure runs one trial. Its error ends the run, so a trial that merely
	// failed returns none.
	Measure func(ctx context.Context, cell, round, batch int) error
	// Needed is called at each look. It returns the cells that need more rounds, and the others rest.
	Needed func() []int
	// Rounds counts those that it has had, and Only has the cells that go on, in a run that is resumed.
	Rounds int
	Only   []int
}

// A Config sets the rules of a run.
type Config struct {
	// Rounds, if set, is the exact number of rounds. Budget and LeastBatches are then ignored.
	Rounds int
	// Budget is asked anew for each round.
	Budget func() time.Duration
	// LeastBatches puts the looks off until there have been so many.
	LeastBatches int
	Seed         uint64
	// LastRound is the number of the last round before, in a run that is resumed.
	LastRound int
	// Switch, if set, is called in each round before the trials of each state.
	Switch func(ctx context.Context, state int, isNewBatch bool) error
	// Renew is called after that, where they are the state's first of a batch.
	Renew func(ctx context.Context, round, batch int) error
	// Next, if set, takes the place of Renew and of all rules for stopping, and Rounds is only an estimate.
	// It is called before each round, and ends the run by giving a reason.
	Next func(context.Context) (vocab.Stop, error)
	// Progress is called between trials.
	Progress func(Progress)
	// Now is the clock.
	Now func() time.Time
}

// Progress says how far a run has come.
type Progress struct {
	Job     string
	Round   int
	Elapsed time.Duration
	// Left is the time to come: an estimate with exact rounds, else the most.
	Left  time.Duration
	Exact bool
}

// A jobState is a job and how far it has come.
type jobState struct {
	Job
	cells []int // those that do not rest
	// lastRound is the number of its last round. Its Rounds may be fewer, where the run is resumed.
	lastRound, trials int
	done              int // trials of the present round
	spent             time.Duration
}

func (j *jobState) roundTime() time.Duration {
	if j.trials == 0 {
		return j.Expected
	}
	return j.spent / time.Duration(j.trials) * time.Duration(len(j.cells))
}

type scheduler struct {
	Config
	jobs   []*jobState // those that go on
	random *rand.Rand
	start  time.Time
	batch  int
	// state is the last that had trials, and renewed has the last batch of each.
	state   int
	renewed map[int]int
	// switches is set where the cells need more than one state.
	switches bool
}

// Run measures the jobs, each at least once, and says why it stopped.
func Run(ctx context.Context, config Config, jobs []Job) (vocab.Stop, error) {
	s := &scheduler{Config: config, random: rand.New(rand.NewPCG(config.Seed, uint64(config.LastRound)<<8)),
		start: config.Now()}
	s.renewed = map[int]int{}
	for _, job := range jobs {
		j := &jobState{Job: job, lastRound: config.LastRound}
		if j.States == nil {
			j.States = make([]int, j.Cells)
		}
		s.switches = s.switches || slices.ContainsFunc(j.States, func(state int) bool { return state != 0 })
		for cell := range job.Cells {
			if job.Only == nil || slices.Contains(job.Only, cell) {
				j.cells = append(j.cells, cell)
			}
		}
		if len(j.cells) > 0 {
			s.jobs = append(s.jobs, j)
		}
	}
	all := s.all
	if s.Next != nil {
		all = s.follow
	}
	stop, err := all(ctx)
	switch {
	case ctx.Err() != nil:
		return vocab.StopInterrupted, nil //nolint:nilerr // An interrupt is no failure.
	case err != nil:
		return vocab.StopFailed, err
	}
	return stop, nil
}

// all gives each job a round in turn, so that none can starve another.
func (s *scheduler) all(ctx context.Context) (vocab.Stop, error) {
	stop := vocab.StopPrecise
	if s.Rounds > 0 {
		stop = vocab.StopRounds
	}
	for len(s.jobs) > 0 {
		for _, jobs := range s.together() {
			fitting := s.keepFitting(jobs)
			if len(fitting) < len(jobs) {
				stop = vocab.StopBudget
			}
			if err := s.round(ctx, fitting); err != nil {
				return vocab.StopFailed, err
			}
		}
		s.look()
		s.jobs = slices.DeleteFunc(s.jobs, func(j *jobState) bool { return len(j.cells) == 0 })
	}
	return stop, nil
}

func (s *scheduler) follow(ctx context.Context) (vocab.Stop, error) {
	for {
		if stop, err := s.Next(ctx); stop != "" || err != nil {
			return stop, err
		}
		for _, jobs := range s.together() {
			if err := s.round(ctx, jobs); err != nil {
				return vocab.StopFailed, err
			}
		}
	}
}

// look ends each job that has had its exact rounds, and asks those whose look is due what they need.
func (s *scheduler) look() {
	for _, j := range s.jobs {
		switch {
		case s.Rounds > 0 && j.Rounds >= s.Rounds:
			j.cells = nil
		case s.Rounds == 0 && j.Rounds == LastLook(j.Rounds) && len(j.cells) > 0 && s.batch >= s.LeastBatches:
			j.cells = j.Needed()
		}
	}
}

func (s *scheduler) elapsed() time.Duration { return s.Now().Sub(s.start) }

// keepFitting ends the jobs for whose next round the budget has no room, and returns the others.
func (s *scheduler) keepFitting(jobs []*jobState) (fitting []*jobState) {
	end := s.elapsed()
	for _, j := range jobs {
		if s.Rounds > 0 || j.trials == 0 || end+j.roundTime() <= s.Budget() {
			fitting, end = append(fitting, j), end+j.roundTime()
		} else {
			j.cells = nil
		}
	}
	return fitting
}

func (s *scheduler) progress(current *jobState) Progress {
	p := Progress{
		Job: cmp.Or(current.Title, current.Name), Round: current.Rounds + 1, Elapsed: s.elapsed(), Exact: s.Rounds > 0,
	}
	if !p.Exact {
		p.Left = max(s.Budget()-p.Elapsed, 0)
		return p
	}
	for _, j := range s.jobs {
		p.Left += time.Duration(s.Rounds-j.Rounds) * j.roundTime()
		p.Left -= j.roundTime() * time.Duration(j.done) / time.Duration(j.Cells)
	}
	p.Left = max(p.Left, 0)
	return p
}
