package disk

import (
	"cmp"
	"context"
	"errors"
	"time"

	"tare/internal/agent/probe"
)

// patience is how long the load goes on for the windows to close. An operation that hangs is still waited for.
const patience = time.Minute

// Run loads a file for one slice.
func Run(ctx context.Context, t Trial) (Result, error) {
	finished := probe.NewLatch(t.Load.Jobs * t.Load.Depth)
	runner := probe.Runner{CountThreads: true, BeforeClose: func(ctx context.Context) error {
		finished.Wait(ctx, patience)
		return nil
	}}
	jobs, failures := make([]*job, t.Load.Jobs), make([]error, t.Load.Jobs)
	for i := range jobs {
		j, err := newJob(t, i, finished)
		if err != nil {
			return Result{}, err
		}
		defer j.close()
		jobs[i] = j
		runner.Loops = append(runner.Loops, func(clock *probe.Clock) error {
			failures[i] = j.run(clock)
			return failures[i]
		})
	}
	var r Result
	var err error
	r.Seen, err = watch(t, func() error {
		window, err := runner.Run(ctx, t.Slice)
		r.Window = window
		// An operation of the window may fail after the window has closed.
		return cmp.Or(err, cmp.Or(failures...))
	})
	if err != nil {
		return Result{}, err
	}
	return r, r.sum(jobs)
}

func (r *Result) sum(jobs []*job) error {
	all := jobs[0]
	for _, j := range jobs[1:] {
		all.reads.merge(j.reads)
		all.writes.merge(j.writes)
		all.syncs.merge(j.syncs)
		all.measured += j.measured
		all.timeline.Merge(j.timeline)
	}
	both := all.reads.ledger
	both.Merge(all.writes.ledger)
	r.Span, r.Timeline = both.Window(all.Jobs*all.Depth), all.timeline
	r.PutOff, r.Operations = both.PutOff, all.measured
	if seconds := r.Span.Seconds(); seconds > 0 {
		r.ReadRate, r.WriteRate = all.reads.ledger.Answered/seconds, all.writes.ledger.Answered/seconds
	}
	r.Moved = Bytes{all.reads.all * all.Block, all.writes.all * all.Block}
	var errs [3]error
	r.Read, errs[0] = all.reads.latency.Latency()
	r.Write, errs[1] = all.writes.latency.Latency()
	r.Sync, errs[2] = all.syncs.latency.Latency()
	return errors.Join(errs[:]...)
}

func (t *tally) merge(other tally) {
	t.all += other.all
	t.ledger.Merge(other.ledger)
	t.latency.Merge(other.latency)
}
