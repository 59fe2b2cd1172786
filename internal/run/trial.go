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
	"tare/internal/record"
	"tare/internal/target"
	"tare/internal/unit"
	"tare/internal/workload"
)

const (
	// maxFailures is how many trials of a cell may fail in a row before it is given up.
	maxFailures = 4
	// trialTimeout bounds a trial beyond its slice, unless its workload says otherwise.
	trialTimeout = 30 * time.Second
)

// conclude saves a trial, with the error by which it failed if it did. Its own error ends the run.
func (r *runner) conclude(ctx context.Context, c *cell, t record.Trial, err error) error {
	if err != nil && ctx.Err() != nil {
		return ctx.Err() // The trial was cut short, and says nothing of the subject.
	}
	c.loaded += t.Elapsed.Duration()
	if err != nil {
		c.failures++
		c.givenUp = c.givenUp || c.failures == c.mostFailures() || errors.Is(err, errOverMaxLoad)
		markFailed(&t, err)
		t.GivenUp = c.givenUp
	}
	r.save(record.Line{Trial: &t})
	if err := r.stopping.Add(&t); err != nil {
		return c.wrap(err)
	}
	switch {
	case r.saveErr != nil:
		return r.saveErr
	case errors.Is(err, target.ErrAbort):
		return c.wrap(err)
	case err != nil:
		r.backOff(ctx, c, err)
	default:
		c.failures = 0
	}
	return nil
}

func markFailed(t *record.Trial, err error) {
	t.Error, t.Outcome, t.Usage = err.Error(), record.Outcome{Tool: t.Tool, Counts: t.Counts}, nil
}

// mostFailures is higher on a tour, where one broken node can fail several trials in a row.
func (c *cell) mostFailures() int {
	if c.subject.tour != nil {
		return 3 * maxFailures
	}
	return maxFailures
}

// measureUnfrozen measures a trial, and does so again where its probes were frozen,
// as that says nothing of the subject.
func (r *runner) measureUnfrozen(ctx context.Context, c *cell, now turn) (record.Trial, error) {
	var earlier []unit.Seconds
	for {
		began := time.Now()
		t := record.Trial{
			Cell: c.Cell, Workload: c.job.ID, Run: r.RunID(), Round: now.round, Batch: now.batch,
			Start: unit.SecondsOf(began.Sub(r.start)), Frozen: earlier,
		}
		if c.job.hasGrown {
			t.Slice = &record.Slice{Warmup: c.job.Warmup, Duration: c.job.Duration}
		}
		frozen, err := r.measureTrial(ctx, c, &t, now, c.job.slice())
		t.Elapsed = unit.SecondsOf(time.Since(began))
		if frozen == 0 || ctx.Err() != nil || errors.Is(err, target.ErrAbort) || errors.Is(err, errOverMaxLoad) {
			return t, err
		}
		frozen = frozen.Round(time.Millisecond)
		if len(earlier)+1 == maxTries {
			// So many freezes in a row are no accident, but the way in which this machine runs.
			if t.KeptFrozen = 2*frozen < t.Elapsed.Duration(); !t.KeptFrozen {
				err = fmt.Errorf("the probes were frozen in each of %d tries, the last time for %v", maxTries, frozen)
			}
			return t, err
		}
		r.Log(fmt.Sprintf("%s on %s: the probes were frozen for %v; measuring again", c.job.ID, c.Cell, frozen))
		earlier = append(earlier, unit.SecondsOf(frozen))
	}
}

func (r *runner) checkCellsLeft() error {
	for _, j := range r.jobs {
		if slices.ContainsFunc(j.cells, func(c *cell) bool { return !c.givenUp }) {
			return nil
		}
	}
	return errors.New("the trials of every workload keep failing")
}

// backOff reports a failure. It waits a little longer after each one in a row,
// so that a brief outage does not make the run give the cell up.
func (r *runner) backOff(ctx context.Context, c *cell, err error) {
	r.Log(fmt.Sprintf("%s on %s failed: %v", c.job.ID, c.Cell, err))
	if c.failures == c.mostFailures() {
		r.Log(fmt.Sprintf("%s on %s: giving up after %d failures in a row", c.job.ID, c.Cell, c.failures))
	}
	if wait := min(c.failures, maxFailures); !c.givenUp {
		sleep(ctx, time.Duration(wait*wait)*200*time.Millisecond)
	}
}

// measureTrial fills t in, and returns for how long its probes were frozen.
func (r *runner) measureTrial(
	ctx context.Context, c *cell, t *record.Trial, now turn, slice probe.Slice,
) (frozen time.Duration, err error) {
	site, err := r.site(ctx, c.subject, c.siteRequest(), now.at)
	if err != nil {
		return 0, err
	}
	t.Nodes = nodesOf(site, now.group)
	if err := c.subject.renew(ctx, endpoints(site)); err != nil {
		return 0, err
	}
	instance, err := c.instanceAt(ctx, site)
	if err != nil {
		return 0, err
	}
	if c.hasServer() {
		t.Server = instance.number
	}
	load, timeout := now.beside(instance), slice.Total()+cmp.Or(c.job.Description.Timeout, trialTimeout)
	if now.profile != nil {
		if load, err = c.profiled(ctx, site, load, now.profile); err != nil {
			return 0, err
		}
		timeout += c.job.IdleBeforeProfile()
	}
	frozen = watchFreezes(ctx, endpoints(site), func() {
		bounded, cancel := context.WithTimeoutCause(ctx, timeout,
			fmt.Errorf("the trial did not end within %v", timeout))
		defer cancel()
		err = c.observe(bounded, site, load, slice, t)
	})
	if err != nil && ctx.Err() == nil {
		c.discard(ctx, instance)
	}
	return frozen, err
}

// observe runs the load between the readings of the subject's counters.
func (c *cell) observe(
	ctx context.Context, site workload.Site, load workload.Instance, slice probe.Slice, t *record.Trial,
) (err error) {
	var readPath target.ReadPath
	if site.Group != nil && site.Group.WatchPath != nil {
		if readPath, err = site.Group.WatchPath(ctx); err != nil {
			return fmt.Errorf("read the path's counters: %w", err)
		}
	}
	meter := c.subject.startMeter(ctx, endpoints(site), site.Group != nil)
	began := time.Now()
	outcome, err := load.Trial(ctx, slice)
	t.Outcome = outcome.Outcome
	if err := cmp.Or(checkMaxLoad(site.MaxLoad, outcome.Traffic, time.Since(began)), err); err != nil {
		return err
	}
	if t.Usage = meter.stop(ctx); t.Usage != nil {
		t.Usage.Work, t.Usage.Busiest = outcome.Work, outcome.Busiest
		t.Usage.CNI = c.cniAfter(ctx, slice, endpoints(site))
	}
	c.doubtSlice(t, slice)
	if doubter, ok := site.Subject.(target.Doubter); ok {
		t.Doubts = append(t.Doubts, doubter.Doubts()...)
	}
	if err := c.checkValues(t); err != nil || readPath == nil {
		return err
	}
	report, err := readPath(ctx, outcome.Traffic)
	if err != nil {
		return fmt.Errorf("read the path's counters: %w", err)
	}
	if own, ok := t.Values[record.CPUProcess]; ok && outcome.Work > 0 {
		t.Values[record.CPUProcess] = own + report.TunnelCPU.Seconds()/outcome.Work
	}
	if t.Usage != nil && t.Usage.Network != nil && report.Frames > 0 {
		t.Usage.Network.Frames, t.Usage.Network.FrameBytes = report.Frames, report.FrameBytes
	}
	t.Proofs, t.Doubts = report.Proofs, append(t.Doubts, report.Doubts...)
	return checkProofs(t.Proofs)
}

// errOverMaxLoad gives a cell up at once.
var errOverMaxLoad = errors.New("it gets no more trials")

// checkMaxLoad is the guard behind the plan, which takes a workload's word that
// it keeps to the cap. It allows for the burst with which a paced load starts.
func checkMaxLoad(maxLoad unit.BitRate, traffic target.Traffic, elapsed time.Duration) error {
	const tolerance, burst = 1.25, 256 * unit.KiB
	moved := max(traffic.Sent+traffic.Background, traffic.Returned)
	if maxLoad == 0 || float64(moved-int64(burst)) <= tolerance*float64(maxLoad)/8*elapsed.Seconds() {
		return nil
	}
	return fmt.Errorf("it sent %s, which is above max-load=%v, so %w",
		unit.Format(unit.BitsPerSecond, 8*float64(moved)/elapsed.Seconds()), maxLoad, errOverMaxLoad)
}

// checkValues fails a trial that lacks a primary value, and drops what is no number.
// One that completed nothing has measured a rate of zero, and needs no other value.
func (c *cell) checkValues(t *record.Trial) error {
	maps.DeleteFunc(t.Values, func(_ record.MetricName, v float64) bool { return math.IsNaN(v) || math.IsInf(v, 0) })
	for _, m := range c.job.Metrics {
		switch v, ok := t.Values[m.Name]; {
		case !m.Primary, !ok && (t.HasRequests(m) || t.CompletedNothing(c.job.Metrics)):
		case !ok:
			return fmt.Errorf("it gave no %s; a longer duration= may help", m.Name)
		case v < 0 || v == 0 && !m.CanBeZero && !m.IsRate():
			return fmt.Errorf("%s was %v, which is no measurement", m.Name, v)
		}
	}
	return nil
}

// checkProofs aborts the run if any counter shows that the load went another way.
func checkProofs(proofs []record.Proof) error {
	for _, p := range proofs {
		if p.Holds() {
			continue
		}
		want := fmt.Sprintf("at least %d", p.Least)
		if p.Saw >= p.Least {
			want = fmt.Sprintf("at most %d", *p.Most)
		}
		return target.Abort("the traffic did not take the path named: %s moved by %d, and should have by %s",
			p.Counter, p.Saw, want)
	}
	return nil
}
