package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"tare/internal/agent/probe"
	"tare/internal/param"
	"tare/internal/record"
	"tare/internal/target"
	"tare/internal/unit"
	"tare/internal/workload"
)

const (
	// maxFailures is how many trials of a cell may fail in a row before it is given up.
	maxFailures = 4
	// trialTime bounds a trial beyond its slice, unless its workload says otherwise.
	trialTime = 30 * time.Second
	// closeTime bounds the closing of an instance whose trial has failed.
	closeTime = time.Minute
)

// A cell is one workload on one subject and path.
type cell struct {
	record.Cell
	job     *job
	subject *subject
	// lack says why the cell is skipped.
	lack error
	// instances has one entry for each node pair that has had its turn.
	instances map[workload.Site]workload.Instance
	history   history
	failures  int // in a row
}

func (c *cell) givenUp() bool { return c.failures >= maxFailures }

// params are the workload's, and in a calibration the cell's own engine.
func (c *cell) params() param.Values {
	if c.job.Peer == "" {
		return c.job.Params
	}
	params := maps.Clone(c.job.Params)
	params[record.EngineParam] = param.Text(c.Subject)
	return params
}

func (c *cell) needs() target.Needs { return c.job.Profile.Needs }

// instance returns the workload, started where the subject's agents are now.
func (e *experiment) instance(ctx context.Context, c *cell, batch int) (workload.Site, workload.Instance, error) {
	site, err := e.site(ctx, c.subject, c.Path, c.needs(), batch)
	if err != nil {
		return site, nil, err
	}
	if instance, ok := c.instances[site]; ok {
		return site, instance, nil
	}
	for old := range c.instances {
		if slices.ContainsFunc(endpoints(old), func(at *target.Endpoint) bool { return at.Err() != nil }) {
			c.discard(ctx, old)
		}
	}
	instance, err := c.job.Provider.Start(ctx, site, c.params())
	if err == nil {
		c.instances[site] = instance
	}
	return site, instance, err
}

// discard closes an instance that is already known to be broken.
func (c *cell) discard(ctx context.Context, site workload.Site) {
	ctx, cancel := context.WithTimeout(ctx, closeTime)
	defer cancel()
	_ = c.instances[site].Close(ctx) // What stays goes with the subject.
	delete(c.instances, site)
}

func (c *cell) close(ctx context.Context) error {
	var errs []error
	for _, instance := range c.instances {
		if err := instance.Close(ctx); err != nil {
			errs = append(errs, fmt.Errorf("%s on %s: %w", c.job.ID, c.Cell, err))
		}
	}
	return errors.Join(errs...)
}

// trial runs and saves one trial. Its error ends the run.
func (e *experiment) trial(ctx context.Context, c *cell, round, batch int) error {
	if c.givenUp() {
		return e.anyCellLeft()
	}
	began := time.Now()
	t := record.Trial{Cell: c.Cell, Workload: c.job.ID, Run: e.ID, Round: round, Batch: batch, Start: unit.SecondsOf(began.Sub(e.start))}
	err := e.fill(ctx, c, &t)
	if err != nil && ctx.Err() != nil {
		return ctx.Err() // It was cut short, and says nothing of the subject.
	}
	t.Elapsed = unit.SecondsOf(time.Since(began))
	if err != nil {
		t.Error, t.Outcome, t.Usage = err.Error(), record.Outcome{Tool: t.Tool, Counts: t.Counts}, nil
		c.failures++
		t.GivenUp = c.givenUp()
	}
	e.save(record.Line{Trial: &t})
	switch {
	case e.saveErr != nil:
		return e.saveErr
	case errors.Is(err, target.ErrAbort):
		return fmt.Errorf("%s on %s: %w", c.job.ID, c.Cell, err)
	case err != nil:
		e.noteFailure(ctx, c, err)
	default:
		c.history.add(t, c.job.Metrics)
		c.failures = 0
	}
	return nil
}

func (e *experiment) anyCellLeft() error {
	for _, j := range e.jobs {
		if slices.ContainsFunc(j.cells, func(c *cell) bool { return !c.givenUp() }) {
			return nil
		}
	}
	return errors.New("the trials of every workload keep failing")
}

// noteFailure pauses a little longer after each failure in a row, so that a
// brief outage does not use them all up.
func (e *experiment) noteFailure(ctx context.Context, c *cell, err error) {
	e.Log(fmt.Sprintf("%s on %s failed: %v", c.job.ID, c.Cell, err))
	if c.givenUp() {
		e.Log(fmt.Sprintf("%s on %s: giving up after %d failures in a row", c.job.ID, c.Cell, maxFailures))
		return
	}
	pause(ctx, time.Duration(c.failures*c.failures)*200*time.Millisecond)
}

func pause(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}

// fill measures into t.
func (e *experiment) fill(ctx context.Context, c *cell, t *record.Trial) error {
	site, instance, err := e.instance(ctx, c, t.Batch)
	if err != nil {
		return err
	}
	slice := probe.Slice{Warmup: c.job.Warmup.Duration(), Duration: c.job.Duration.Duration()}
	limit := slice.Total() + cmp.Or(c.job.Profile.Timeout, trialTime)
	bounded, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("the trial did not end within %v", limit))
	defer cancel()
	if err = c.observe(bounded, site, instance, slice, t); err != nil && ctx.Err() == nil {
		c.discard(ctx, site)
	}
	return err
}

// observe runs the trial between the readings of the subject's counters.
func (c *cell) observe(ctx context.Context, site workload.Site, instance workload.Instance, slice probe.Slice, t *record.Trial) (err error) {
	var testify target.ReadPath
	if site.Group != nil && site.Group.WatchPath != nil {
		if testify, err = site.Group.WatchPath(ctx); err != nil {
			return fmt.Errorf("read the path's counters: %w", err)
		}
	}
	meter := c.subject.startMeter(ctx, endpoints(site))
	outcome, err := instance.Trial(ctx, slice)
	if t.Outcome = outcome.Outcome; err != nil {
		return err
	}
	if t.Usage = meter.stop(ctx); t.Usage != nil {
		t.Usage.Work, t.Usage.Busiest = outcome.Work, outcome.Busiest
		t.Usage.CNI = c.cniAfter(ctx, slice, endpoints(site))
	}
	if err := c.checkValues(t); err != nil || testify == nil {
		return err
	}
	testimony, err := testify(ctx, outcome.Traffic)
	if err != nil {
		return fmt.Errorf("read the path's counters: %w", err)
	}
	if own, ok := t.Values[record.CPUProcess]; ok && outcome.Work > 0 {
		t.Values[record.CPUProcess] = own + testimony.TunnelCPU.Seconds()/outcome.Work
	}
	t.Proofs = testimony.Proofs
	return disproof(t.Proofs)
}

// checkValues fails a trial that measured nothing, and drops what is no number.
func (c *cell) checkValues(t *record.Trial) error {
	maps.DeleteFunc(t.Values, func(_ record.MetricName, v float64) bool { return math.IsNaN(v) || math.IsInf(v, 0) })
	for _, m := range c.job.Metrics {
		switch v, ok := t.Values[m.Name]; {
		case !m.Primary:
		case !ok:
			return fmt.Errorf("it gave no %s; a longer duration= may help", m.Name)
		case v <= 0 && !m.CanBeZero:
			return fmt.Errorf("%s was zero: nothing was completed within the slice", m.Name)
		}
	}
	return nil
}

func disproof(proofs []record.Proof) error {
	for _, p := range proofs {
		if p.Holds() {
			continue
		}
		want := fmt.Sprintf("at least %d", p.Least)
		if p.Saw >= p.Least {
			want = fmt.Sprintf("at most %d", *p.Most)
		}
		return target.Abort("the traffic did not take the path named: %s moved by %d, and should have by %s", p.Counter, p.Saw, want)
	}
	return nil
}
