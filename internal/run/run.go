// Package run carries a plan out: it sets the subjects up, runs the checks,
// measures the trials that package schedule asks for, saves each as it ends,
// and cleans up. It knows subjects and workloads only through their contracts.
package run

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"tare/internal/agent/probe"
	"tare/internal/analysis"
	"tare/internal/plan"
	"tare/internal/record"
	"tare/internal/run/schedule"
	"tare/internal/target"
	"tare/internal/unit"
	"tare/internal/vocab"
)

// cleanUpTimeout bounds the removal of all that a subject has made.
const cleanUpTimeout = 3 * time.Minute

// Options are what a run needs beside its plan.
type Options struct {
	// ID labels all that the run creates.
	ID string
	// Agent, Kubeconfig and Namespace are the flags of those names.
	Agent, Kubeconfig, Namespace string
	// Earlier is the run to go on with, if any.
	Earlier *Earlier
	// CleanUp is about how long it takes to remove all, for which a budget must leave time.
	CleanUp time.Duration
	// Log shows one line. It may be called from several goroutines.
	Log      func(line string)
	Progress func(schedule.Progress)
	// RunProgram, if set, takes the place of local.Run for the switches.
	RunProgram func(context.Context, []string) error
}

// RunID is that of the header and the trials. A resumed run keeps its own, so that it is never counted twice.
func (o Options) RunID() string {
	if o.Earlier != nil {
		return o.Earlier.ID
	}
	return o.ID
}

// NewID returns a run id.
func NewID() string { return strings.ToLower(rand.Text()[:8]) }

// Request returns what the plan asks of its ith subject.
func (o Options) Request(p *plan.Plan, i int) target.Request {
	s := p.Subjects[i]
	return target.Request{
		Name: s.Name, Options: s.Options, Needs: s.Needs, Implied: !s.Named, Run: o.ID, Index: i,
		Lifetime: lifetime(p),
		Agent:    o.Agent, Kubeconfig: o.Kubeconfig, Namespace: o.Namespace,
		Log: func(line string) { o.Log(s.Name + ": " + line) },
	}
}

// lifetime is a generous bound on how long a pod is needed.
func lifetime(p *plan.Plan) time.Duration {
	longest := p.Longest(0)
	if p.Tours() {
		longest = time.Duration(target.LargestGroup*max(p.Record.Rounds, schedule.Passes(target.LargestGroup))) *
			p.RoundTime()
	}
	const roundsInABudget = 24
	for _, s := range p.Subjects {
		// A busy cluster may be several times slower than expected, and every state is entered before the rounds.
		longest += time.Duration(cmp.Or(p.Record.Rounds, roundsInABudget)+2) * s.Description.Crowd.Time
		if s.Switch.Program != nil {
			longest += time.Duration(cmp.Or(p.Record.Rounds, roundsInABudget)) * s.Switch.Timeout / 3
		}
	}
	return 3*(longest+p.ProfileTime()) + 30*time.Minute
}

// A runner holds the state of one run.
type runner struct {
	Options
	switchboard
	plan  *plan.Plan
	out   *record.Writer
	token probe.Token
	// began is when this sitting did. A resumed run's clock has its start before that.
	began, start time.Time
	subjects     []*subject // all but those that are skipped
	jobs         []*job
	skips        []record.Skip
	stopping     *analysis.Stopping
	// batch is the last that was started, and due holds the jobs whose servers restart for it.
	batch int
	due   []*job
	// roundsStart is when the first round began.
	roundsStart time.Time
	// On a tour, round is the first of those being measured side by side, and lastRound the last.
	round, lastRound int
	// saveErr is the first failure to write. It ends the run at the next step.
	saveErr error
}

// Measure carries the plan out, saves it in out, and removes all that it set
// up. When ctx ends it stops early, which is no error.
func Measure(ctx context.Context, p *plan.Plan, out *record.Writer, options Options) error {
	r := &runner{Options: options, plan: p, out: out, token: probe.NewToken(), began: time.Now()}
	r.start = r.began
	r.stopping = analysis.NewStopping(p.Record)
	stop, err := r.measure(ctx)
	end := record.End{Stop: stop}
	switch {
	case ctx.Err() != nil:
		end.Stop, err = vocab.StopInterrupted, nil
	case err != nil:
		end.Stop, end.Error = vocab.StopFailed, err.Error()
	}
	err = errors.Join(err, r.switchBack(context.WithoutCancel(ctx)))
	for _, s := range r.subjects {
		r.saveEvents(s)
	}
	end.Elapsed = unit.SecondsOf(time.Since(r.start))
	r.save(record.Line{End: &end})
	if !errors.Is(err, r.saveErr) {
		err = errors.Join(err, r.saveErr)
	}
	return errors.Join(err, r.cleanUp(ctx))
}

func (r *runner) measure(ctx context.Context) (vocab.Stop, error) {
	r.layOut()
	if r.Earlier != nil {
		r.takeOver()
	}
	for _, skip := range r.plan.Skips {
		r.skip(skip)
	}
	if err := r.prepare(ctx); err != nil {
		return vocab.StopFailed, err
	}
	settings := r.plan.Record
	config := schedule.Config{
		Rounds: settings.Rounds, Budget: r.budget, Seed: r.plan.Seed,
		Switch: r.switchForRound, Renew: r.startBatch, Progress: r.Progress, Now: time.Now,
	}
	for _, s := range r.subjects {
		config.LeastBatches = max(config.LeastBatches, len(s.pairs()))
	}
	r.planTours(&config)
	var jobs []schedule.Job
	for _, j := range r.jobs {
		jobs = append(jobs, schedule.Job{
			Name: j.ID, Title: j.Name(), Beside: j.Idle, Cells: len(j.cells), States: r.statesOf(j.cells),
			Expected: j.RoundTime(),
			Measure: func(ctx context.Context, cell, round, batch int) error {
				if config.Next != nil {
					round, batch = r.round, r.round
				}
				return r.takeTurns(ctx, j.cells[cell], round, batch)
			},
			Needed: func() []int { return j.keepOnly(r.stopping.Needed(j.ID)) },
		})
		if r.Earlier != nil {
			config.LastRound = r.Earlier.lastRound
			r.Earlier.goOn(j, &jobs[len(jobs)-1])
		}
	}
	saveCNIUsage := r.meterCNI(ctx)
	r.roundsStart = time.Now()
	stop, err := schedule.Run(ctx, config, jobs)
	saveCNIUsage()
	if err == nil && ctx.Err() == nil {
		err = r.recheckSuspects(ctx)
	}
	if err == nil && ctx.Err() == nil && (r.Earlier == nil || r.Earlier.Profiles == nil) {
		err = r.profileRounds(ctx)
	}
	return stop, err
}

// prepare does all that comes before the rounds. Whatever can stop the run is found in every state before any load.
func (r *runner) prepare(ctx context.Context) error {
	for _, st := range r.states {
		err := r.inState(ctx, st, r.readEnvironments, r.saveFleets, r.prepareCells, r.checkSameEnvironment,
			r.tryProfiles)
		if err != nil {
			return err
		}
	}
	if err := r.checkRules(); err != nil {
		return err
	}
	if r.Earlier == nil {
		r.saveEnvironments()
	}
	r.fitToRoundTrips()
	for _, st := range slices.Backward(r.states) {
		if len(r.plan.Checks) > 0 || looksForBursts(r.plan) && slices.ContainsFunc(st.subjects, (*subject).mayBurst) {
			if err := r.inState(ctx, st, r.lookForBursts, r.runChecks); err != nil {
				return err
			}
		}
	}
	return r.saveErr
}

func (r *runner) inState(ctx context.Context, st *state, steps ...func(context.Context, *state) error) error {
	for _, step := range slices.Insert(steps, 0, r.enter) {
		if err := errors.Join(step(ctx, st), r.saveErr); err != nil {
			return err
		}
	}
	return nil
}

func (r *runner) save(line record.Line) {
	if r.saveErr == nil {
		r.saveErr = r.out.Write(line)
	}
}

func (r *runner) skip(s record.Skip) {
	if !slices.ContainsFunc(r.skips, func(old record.Skip) bool { return reflect.DeepEqual(old, s) }) {
		r.skips = append(r.skips, s)
		r.save(record.Line{Skip: &s})
	}
}

func (r *runner) cleanUp(ctx context.Context) error {
	if err := inParallel(r.subjects, func(_ int, s *subject) error { return s.close(ctx) }); err != nil {
		return fmt.Errorf("clean up (`tare clean` removes what is left): %w", err)
	}
	return nil
}

// inParallel calls fn on all items side by side, and joins the errors in order.
func inParallel[T any](items []T, fn func(int, T) error) error {
	errs := make([]error, len(items))
	var all sync.WaitGroup
	for i, item := range items {
		all.Go(func() { errs[i] = fn(i, item) })
	}
	all.Wait()
	return errors.Join(errs...)
}

// sleep waits for d, or until ctx ends.
func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}
