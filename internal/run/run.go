// Package run carries a plan out: it sets the subjects up, runs the
// checks, gives the runner its trials, saves each as it ends, and cleans up.
// It knows subjects and workloads only through their seams.
package run

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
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

// cleanUpTime bounds the removal of all that a run made.
const cleanUpTime = 3 * time.Minute

// Options are what an experiment needs beside its plan.
type Options struct {
	// ID labels all that the run creates.
	ID string
	// Agent, Kubeconfig and Namespace are the flags of those names.
	Agent, Kubeconfig, Namespace string
	// Log shows one line. It may be called from several goroutines.
	Log      func(line string)
	Progress func(schedule.Progress)
}

// NewID returns a run id.
func NewID() string { return strings.ToLower(rand.Text()[:8]) }

// Request returns what the plan asks of its ith subject.
func (o Options) Request(plan *plan.Plan, i int) target.Request {
	s := plan.Subjects[i]
	return target.Request{
		Name: s.Name, Options: s.Options, Needs: s.Needs, Implied: !s.Named, Run: o.ID, Index: i,
		Lifetime: 3*plan.Longest() + 30*time.Minute,
		Agent:    o.Agent, Kubeconfig: o.Kubeconfig, Namespace: o.Namespace,
		Log: func(line string) { o.Log(s.Name + ": " + line) },
	}
}

type experiment struct {
	Options
	plan     *plan.Plan
	out      *record.Writer
	token    probe.Token
	start    time.Time
	subjects []*subject // those that opened
	jobs     []*job
	skips    []record.Skip
	// batchStart is when the load of the last batch began.
	batchStart time.Time
	// saveErr is the first failure to write. It ends the run at the next step.
	saveErr error
}

// Run measures the plan into out, and removes all that it set up. When ctx
// ends it stops early, which is no error.
func Run(ctx context.Context, plan *plan.Plan, out *record.Writer, options Options) error {
	e := &experiment{Options: options, plan: plan, out: out, token: probe.NewToken(), start: time.Now()}
	stop, err := e.measure(ctx)
	end := record.End{Stop: stop, Elapsed: unit.SecondsOf(time.Since(e.start))}
	switch {
	case ctx.Err() != nil:
		end.Stop, err = vocab.StopInterrupted, nil
	case err != nil:
		end.Stop, end.Error = vocab.StopFailed, err.Error()
	}
	e.save(record.Line{End: &end})
	if !errors.Is(err, e.saveErr) {
		err = errors.Join(err, e.saveErr)
	}
	return errors.Join(err, e.cleanUp(context.WithoutCancel(ctx)))
}

func (e *experiment) measure(ctx context.Context) (vocab.Stop, error) {
	for _, skip := range e.plan.Skips {
		e.skip(skip)
	}
	for _, step := range []func(context.Context) error{e.openSubjects, e.describeSubjects, e.prepareCells, e.runChecks} {
		if err := errors.Join(step(ctx), e.saveErr); err != nil {
			return vocab.StopFailed, err
		}
	}
	r := e.plan.Record
	config := schedule.Config{
		Rounds: r.Rounds, Budget: r.Budget.Duration(), Precision: r.Precision, Seed: e.plan.Seed,
		Renew: e.renew, Progress: e.Progress, Now: time.Now,
	}
	for _, s := range e.subjects {
		config.LeastRounds = max(config.LeastRounds, s.Profile.Pairs*schedule.BatchRounds)
	}
	var jobs []schedule.Job
	for _, j := range e.jobs {
		jobs = append(jobs, schedule.Job{
			Name: j.ID, Cells: len(j.cells), Expected: j.RoundTime(),
			Measure: func(ctx context.Context, cell, round, batch int) error {
				return e.trial(ctx, j.cells[cell], round, batch)
			},
			Width: func() float64 { return e.width(j) },
		})
	}
	defer e.meterCNI(ctx)()
	return schedule.Run(ctx, config, jobs)
}

// width judges a job by the same analysis that the report will show. Cells
// that were given up must not keep the others running.
func (e *experiment) width(j *job) float64 {
	run := &record.Run{Header: record.Header{Plan: e.plan.Record}, Skips: e.skips}
	run.Plan.Workloads = []record.Workload{j.Workload.Workload}
	for _, c := range j.cells {
		if !c.givenUp() {
			run.Trials = append(run.Trials, c.history.trials(c.Cell, j.Workload.Workload)...)
		}
	}
	return analysis.Width(run)
}

func (e *experiment) save(line record.Line) {
	if e.saveErr == nil {
		e.saveErr = e.out.Write(line)
	}
}

func (e *experiment) skip(s record.Skip) {
	if !slices.Contains(e.skips, s) {
		e.skips = append(e.skips, s)
		e.save(record.Line{Skip: &s})
	}
}

func (e *experiment) cleanUp(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, cleanUpTime)
	defer cancel()
	err := each(e.subjects, func(_ int, s *subject) error {
		var errs []error
		for _, c := range s.cells {
			errs = append(errs, c.close(ctx))
		}
		return errors.Join(append(errs, s.named(s.live.Close(ctx)))...)
	})
	if err != nil {
		return fmt.Errorf("clean up (`tare clean` removes what is left): %w", err)
	}
	return nil
}

// each calls fn on all items side by side, and joins the errors in order.
func each[T any](items []T, fn func(int, T) error) error {
	errs := make([]error, len(items))
	var all sync.WaitGroup
	for i, item := range items {
		all.Go(func() { errs[i] = fn(i, item) })
	}
	all.Wait()
	return errors.Join(errs...)
}
