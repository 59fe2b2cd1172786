package disk

import (
	"cmp"
	"context"
	"errors"

	"tare/internal/agent/probe"
)

// Run loads a file for one slice.
func Run(ctx context.Context, t Trial) (Result, error) {
	var runner probe.Runner
	jobs, failures := make([]*job, t.Load.Jobs), make([]error, t.Load.Jobs)
	for i := range jobs {
		j, err := newJob(t, i)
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
	}
	r.Reads, r.Writes = all.reads.inWindow, all.writes.inWindow
	r.Moved = Bytes{all.reads.all * all.Block, all.writes.all * all.Block}
	var errs [3]error
	r.Read, errs[0] = all.reads.latency.Latency()
	r.Write, errs[1] = all.writes.latency.Latency()
	r.Sync, errs[2] = all.syncs.latency.Latency()
	return errors.Join(errs[:]...)
}

func (t *tally) merge(other tally) {
	t.all += other.all
	t.inWindow += other.inWindow
	t.latency.Merge(other.latency)
}
