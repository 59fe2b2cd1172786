// Package schedule decides what is measured when: rounds in shuffled order,
// restarts, the budget and stopping. It does not know what a trial does.
package schedule

import (
	"context"
	"math"
	"math/rand/v2"
	"time"

	"tare/internal/vocab"
)

const (
	// BatchRounds is how many rounds of a job may share their processes.
	BatchRounds = 4
	// FirstLook is the least number of rounds after which a job may stop.
	FirstLook = 8
)

// A Job is one workload in all its cells.
type Job struct {
	Name  string
	Cells int
	// Expected is the time of a round, until one has been timed.
	Expected time.Duration
	// Measure runs one trial. Its error ends the run, so a trial that merely
	// failed returns none.
	Measure func(ctx context.Context, cell, round, batch int) error
	// Width returns the half-width of the job's widest interval, as a fraction of its value.
	Width func() float64
}

// A Config sets the rules of a run.
type Config struct {
	// Rounds, if set, is the exact number of rounds. Budget, Precision and LeastRounds are then ignored.
	Rounds    int
	Budget    time.Duration
	Precision float64
	// LeastRounds delays the first look beyond FirstLook.
	LeastRounds int
	Seed        uint64
	// Renew is called before each batch. Batches count from 1.
	Renew func(ctx context.Context, batch int) error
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
	rounds, inBatch int
	spent           time.Duration
	width           float64 // at the last look
}

func (j *jobState) roundTime() time.Duration {
	if j.rounds == 0 {
		return j.Expected
	}
	return j.spent / time.Duration(j.rounds)
}

type scheduler struct {
	Config
	jobs   []*jobState
	random *rand.Rand
	start  time.Time
	batch  int
}

// Run measures the jobs, each at least once, and says why it stopped.
func Run(ctx context.Context, config Config, jobs []Job) (vocab.Stop, error) {
	s := &scheduler{Config: config, random: rand.New(rand.NewPCG(config.Seed, 0)), start: config.Now()}
	for _, job := range jobs {
		s.jobs = append(s.jobs, &jobState{Job: job})
	}
	stop, err := s.all(ctx)
	switch {
	case ctx.Err() != nil:
		return vocab.StopInterrupted, nil //nolint:nilerr // An interrupt is no failure.
	case err != nil:
		return vocab.StopFailed, err
	}
	return stop, nil
}

func (s *scheduler) all(ctx context.Context) (vocab.Stop, error) {
	if s.Rounds > 0 {
		_, err := s.advance(ctx, s.Rounds, s.jobs...)
		return vocab.StopRounds, err
	}
	if reached, err := s.advance(ctx, max(FirstLook, s.LeastRounds), s.jobs...); !reached {
		return vocab.StopBudget, err
	}
	for _, j := range s.jobs {
		j.width = j.Width()
	}
	for {
		j, stop := s.widest()
		if j == nil {
			return stop, nil
		}
		reached, err := s.advance(ctx, nextLook(j.rounds), j)
		if err != nil {
			return vocab.StopFailed, err
		}
		if reached {
			j.width = j.Width()
		}
	}
}

// nextLook spaces the looks at the intervals: 8, 12, 18, 27, 40, 60, 90...
// Looking after every round would stop on lucky streaks, and the intervals
// would then cover the truth only 9 times in 10.
func nextLook(rounds int) int { return rounds * 3 / 2 }

// widest returns the unsettled job that most needs a round and has time for
// one, or else the reason to stop.
func (s *scheduler) widest() (*jobState, vocab.Stop) {
	var best *jobState
	stop := vocab.StopPrecise
	for _, j := range s.jobs {
		if j.width <= s.Precision {
			continue
		}
		stop = vocab.StopBudget
		if s.fits(j) && (best == nil || j.width > best.width || math.IsInf(j.width, 1) && j.rounds < best.rounds) {
			best = j
		}
	}
	return best, stop
}

func (s *scheduler) elapsed() time.Duration { return s.Now().Sub(s.start) }

func (s *scheduler) fits(j *jobState) bool {
	return s.Rounds > 0 || j.rounds == 0 || s.elapsed()+j.roundTime() <= s.Budget
}

// advance takes the jobs in turn until each has so many rounds, and reports
// whether the budget allowed that.
func (s *scheduler) advance(ctx context.Context, rounds int, jobs ...*jobState) (reached bool, err error) {
	for moved := true; moved; {
		moved, reached = false, true
		for _, j := range jobs {
			if j.rounds < rounds && s.fits(j) {
				if err := s.round(ctx, j); err != nil {
					return false, err
				}
				moved = true
			}
			reached = reached && j.rounds >= rounds
		}
	}
	return reached, nil
}

func (s *scheduler) round(ctx context.Context, j *jobState) error {
	began := s.Now()
	if s.batch == 0 || j.inBatch == BatchRounds {
		s.batch++
		for _, other := range s.jobs {
			other.inBatch = 0
		}
		if err := s.Renew(ctx, s.batch); err != nil {
			return err
		}
	}
	for done, cell := range s.random.Perm(j.Cells) {
		if err := ctx.Err(); err != nil {
			return err
		}
		s.Progress(s.progress(j, done))
		if err := j.Measure(ctx, cell, j.rounds+1, s.batch); err != nil {
			return err
		}
	}
	j.rounds++
	j.inBatch++
	j.spent += s.Now().Sub(began)
	return nil
}

func (s *scheduler) progress(current *jobState, trialsDone int) Progress {
	p := Progress{Job: current.Name, Round: current.rounds + 1, Elapsed: s.elapsed(), Exact: s.Rounds > 0}
	if !p.Exact {
		p.Left = max(s.Budget-p.Elapsed, 0)
		return p
	}
	for _, j := range s.jobs {
		p.Left += time.Duration(s.Rounds-j.rounds) * j.roundTime()
	}
	p.Left -= current.roundTime() * time.Duration(trialsDone) / time.Duration(current.Cells)
	return p
}
