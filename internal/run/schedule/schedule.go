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
	// Width returns how far, as a share, the job's widest interval reaches.
	Width func() float64
}

// A Config sets the rules of a run.
type Config struct {
	// Rounds, if set, is the exact number of rounds, and the next three do not count.
	Rounds    int
	Budget    time.Duration
	Precision float64
	// LeastRounds delays the first look beyond FirstLook.
	LeastRounds int
	Seed        uint64
	// Renew is called before each batch, which count from 1.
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

// A track is a job and how far it has come.
type track struct {
	Job
	rounds, inBatch int
	spent           time.Duration
	width           float64 // at the last look
}

func (t *track) roundTime() time.Duration {
	if t.rounds == 0 {
		return t.Expected
	}
	return t.spent / time.Duration(t.rounds)
}

type run struct {
	Config
	tracks []*track
	random *rand.Rand
	start  time.Time
	batch  int
}

// Run measures the jobs, each at least once, and says why it stopped.
func Run(ctx context.Context, config Config, jobs []Job) (vocab.Stop, error) {
	r := &run{Config: config, random: rand.New(rand.NewPCG(config.Seed, 0)), start: config.Now()}
	for _, job := range jobs {
		r.tracks = append(r.tracks, &track{Job: job})
	}
	stop, err := r.all(ctx)
	switch {
	case ctx.Err() != nil:
		return vocab.StopInterrupted, nil //nolint:nilerr // An interrupt is no failure.
	case err != nil:
		return vocab.StopFailed, err
	}
	return stop, nil
}

func (r *run) all(ctx context.Context) (vocab.Stop, error) {
	if r.Rounds > 0 {
		_, err := r.advance(ctx, r.Rounds, r.tracks...)
		return vocab.StopRounds, err
	}
	if reached, err := r.advance(ctx, max(FirstLook, r.LeastRounds), r.tracks...); !reached {
		return vocab.StopBudget, err
	}
	for _, t := range r.tracks {
		t.width = t.Width()
	}
	for {
		t, stop := r.widest()
		if t == nil {
			return stop, nil
		}
		reached, err := r.advance(ctx, nextLook(t.rounds), t)
		if err != nil {
			return vocab.StopFailed, err
		}
		if reached {
			t.width = t.Width()
		}
	}
}

// nextLook spaces the looks at the intervals: 8, 12, 18, 27, 40, 60, 90...
// Looking after every round would stop on lucky streaks, and the intervals
// would then cover the truth only 9 times in 10.
func nextLook(rounds int) int { return rounds * 3 / 2 }

// widest returns the unsettled track that most needs a round and has time for
// one, or else the reason to stop.
func (r *run) widest() (*track, vocab.Stop) {
	var best *track
	stop := vocab.StopPrecise
	for _, t := range r.tracks {
		if t.width <= r.Precision {
			continue
		}
		stop = vocab.StopBudget
		if r.fits(t) && (best == nil || t.width > best.width || math.IsInf(t.width, 1) && t.rounds < best.rounds) {
			best = t
		}
	}
	return best, stop
}

func (r *run) elapsed() time.Duration { return r.Now().Sub(r.start) }

func (r *run) fits(t *track) bool {
	return r.Rounds > 0 || t.rounds == 0 || r.elapsed()+t.roundTime() <= r.Budget
}

// advance takes the tracks in turn until each has so many rounds, and reports
// whether the budget allowed that.
func (r *run) advance(ctx context.Context, rounds int, tracks ...*track) (reached bool, err error) {
	for moved := true; moved; {
		moved, reached = false, true
		for _, t := range tracks {
			if t.rounds < rounds && r.fits(t) {
				if err := r.round(ctx, t); err != nil {
					return false, err
				}
				moved = true
			}
			reached = reached && t.rounds >= rounds
		}
	}
	return reached, nil
}

func (r *run) round(ctx context.Context, t *track) error {
	began := r.Now()
	if r.batch == 0 || t.inBatch == BatchRounds {
		r.batch++
		for _, other := range r.tracks {
			other.inBatch = 0
		}
		if err := r.Renew(ctx, r.batch); err != nil {
			return err
		}
	}
	for done, cell := range r.random.Perm(t.Cells) {
		if err := ctx.Err(); err != nil {
			return err
		}
		r.Progress(r.progress(t, done))
		if err := t.Measure(ctx, cell, t.rounds+1, r.batch); err != nil {
			return err
		}
	}
	t.rounds++
	t.inBatch++
	t.spent += r.Now().Sub(began)
	return nil
}

func (r *run) progress(current *track, trialsDone int) Progress {
	p := Progress{Job: current.Name, Round: current.rounds + 1, Elapsed: r.elapsed(), Exact: r.Rounds > 0}
	if !p.Exact {
		p.Left = max(r.Budget-p.Elapsed, 0)
		return p
	}
	for _, t := range r.tracks {
		p.Left += time.Duration(r.Rounds-t.rounds) * t.roundTime()
	}
	p.Left -= current.roundTime() * time.Duration(trialsDone) / time.Duration(current.Cells)
	return p
}
