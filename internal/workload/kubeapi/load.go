package kubeapi

import (
	"context"
	"errors"
	"fmt"
	"math"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"tare/internal/agent/probe"
	"tare/internal/param"
	"tare/internal/pods"
	"tare/internal/record"
	"tare/internal/unit"
	"tare/internal/workload"
)

const (
	// minCalls is enough for a median, so every trial has its primary metric.
	minCalls = 5
	// pacedWorkers is how many calls may be in flight at a fixed rate.
	pacedWorkers = 32
	// throttlePause keeps a worker from hammering a server that has said 429.
	throttlePause = 25 * time.Millisecond
	// overloadTimeout is how long a server may refuse every call, or lag behind the offered rate.
	overloadTimeout = 10 * time.Second
)

var (
	concurrencyKey = param.Int("concurrency",
		"calls in flight; with offered, the most in flight, and at least 32", 1, 256).Default(1)
	offeredKey = param.Rate("offered", "a fixed rate of calls, each timed from when it was due").Check(checkOffered)
	callsKey   = param.Int("calls",
		"the fewest timed calls in a trial, which runs on until it has them; 200 in all give a p99", minCalls, 100000)
)

func checkOffered(r unit.Rate) error {
	if r < 0.1 || r > 10000 {
		return errors.New("want 0.1/s to 10k/s")
	}
	return nil
}

func loadParams(more ...param.Declared) []param.Decl {
	return param.List(append(more, concurrencyKey, offeredKey, callsKey)...)
}

// A load says how calls are issued: back to back by each worker, or at a fixed rate.
type load struct {
	workers int
	offered unit.Rate // 0 for a closed loop
	least   int
	// untimedCalls is set where workers do untimed calls between the timed ones. A
	// closed loop then has no meaningful rate.
	untimedCalls bool
}

func loadOf(values param.Values) load {
	l := load{
		workers: concurrencyKey.Of(values), offered: offeredKey.Of(values), least: max(callsKey.Of(values), minCalls),
	}
	if l.paced() {
		l.workers = max(l.workers, pacedWorkers)
	}
	return l
}

func (l load) paced() bool   { return l.offered > 0 }
func (l load) hasRate() bool { return l.paced() || !l.untimedCalls }

// due returns the time from the start to the ith call at a fixed rate.
func (l load) due(i int) time.Duration {
	return time.Duration(float64(i) / float64(l.offered) * float64(time.Second))
}

// callsIn returns how many calls fall due within d.
func (l load) callsIn(d time.Duration) int { return int(math.Ceil(d.Seconds() * float64(l.offered))) }

func (l load) description(objective float64, ratePrimary bool) workload.Description {
	p := workload.Description{
		Metrics: latencyMetrics(workload.RequestKind{}, objective, record.LatencyP50),
		Needs:   needsAPI(),
		Least:   probe.Slice{Warmup: 100 * time.Millisecond, Duration: 500 * time.Millisecond},
		Timeout: 3*time.Minute + time.Duration(l.least/l.workers)*2*time.Second,
		Paced:   l.paced(),
	}
	if l.hasRate() {
		rate := record.Rate.Metric()
		rate.Primary = ratePrimary && !l.paced()
		p.Metrics = append(p.Metrics, rate)
	}
	p.Metrics = withServerMetrics(p.Metrics...)
	if l.paced() {
		p.Least.Duration = max(p.Least.Duration, l.due(l.least))
	} else if !l.untimedCalls {
		p.Concurrency = l.workers
	}
	return p
}

// A worker makes one call at a time. Only call is timed.
type worker struct {
	// before, if set, readies the next call. It may run twice for one.
	before func(context.Context) error
	call   func(context.Context) error
	// after, if set, follows each call that succeeded.
	after func(context.Context) error
}

func optional(ctx context.Context, fn func(context.Context) error) error {
	if fn == nil {
		return nil
	}
	return fn(ctx)
}

// run loads the server for one slice and stores what it measured.
func (l load) run(ctx context.Context, slice probe.Slice, newWorker func(i int) worker, out *workload.Outcome) error {
	workers := make([]worker, l.workers)
	for i := range workers {
		workers[i] = newWorker(i)
	}
	each := func(fn func(context.Context, worker) error) error {
		running, ctx := errgroup.WithContext(ctx)
		for _, w := range workers {
			running.Go(func() error { return fn(ctx, w) })
		}
		return running.Wait()
	}
	if err := each(func(ctx context.Context, w worker) error { return optional(ctx, w.before) }); err != nil {
		return err
	}

	t := &tally{load: l, slice: slice, latencies: probe.NewRecorder(), start: time.Now()}
	t.lastAnswer = t.start
	loop := t.closedLoop
	if l.paced() {
		loop = t.pacedLoop
	}
	if err := each(loop); err != nil {
		return err
	}
	return t.store(out)
}

// A tally is the state that the workers of one slice share.
type tally struct {
	load
	slice probe.Slice
	start time.Time

	mu        sync.Mutex
	latencies *probe.Recorder
	// These count measured calls only. The conflicts are among the refused.
	answered, refused, conflicts int
	// firstDone and lastDone are the ends of the first and last measured call.
	firstDone, lastDone time.Time
	lastAnswer          time.Time
	refusedInARow       int
	claimed             int     // calls handed out at a fixed rate
	closedRate          float64 // the sum of the workers' own rates
}

// closedLoop measures the calls that begin after the warm-up. It always
// finishes the last one, which a cut at the deadline would drop for being slow.
func (t *tally) closedLoop(ctx context.Context, w worker) error {
	var first time.Time
	answered := 0
	for first.IsZero() || !t.over() {
		if err := optional(ctx, w.before); err != nil {
			return err
		}
		began := time.Now()
		measured := began.Sub(t.start) >= t.slice.Warmup
		if measured && first.IsZero() {
			first = began
		}
		ok, err := t.attempt(ctx, w, began, measured)
		if err != nil {
			return err
		}
		if ok && measured {
			answered++
		}
	}
	rate := float64(answered) / time.Since(first).Seconds()
	t.mu.Lock()
	defer t.mu.Unlock()
	t.closedRate += rate
	return nil
}

func (t *tally) over() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.answered >= t.least && time.Since(t.start) >= t.slice.Total()
}

// pacedLoop makes every call that falls due in the slice, however late.
func (t *tally) pacedLoop(ctx context.Context, w worker) error {
	for {
		if err := optional(ctx, w.before); err != nil {
			return err
		}
		due, measured, ok := t.claim()
		if !ok {
			return nil
		}
		if time.Since(due) > overloadTimeout {
			return fmt.Errorf("the API server cannot keep up with offered=%v: calls are over %v late with %d in flight",
				t.offered, overloadTimeout, t.workers)
		}
		if err := pods.Sleep(ctx, time.Until(due)); err != nil {
			return err
		}
		if _, err := t.attempt(ctx, w, due, measured); err != nil {
			return err
		}
	}
}

func (t *tally) claim() (due time.Time, measured, ok bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	i, warm := t.claimed, t.callsIn(t.slice.Warmup)
	if i >= warm+max(t.callsIn(t.slice.Duration), t.least+t.refused) {
		return due, false, false
	}
	t.claimed++
	return t.start.Add(t.due(i)), i >= warm, true
}

// attempt makes one call, timed from since, and reports whether it was answered.
func (t *tally) attempt(ctx context.Context, w worker, since time.Time, measured bool) (bool, error) {
	if ctx.Err() != nil {
		return false, context.Cause(ctx)
	}
	err := w.call(ctx)
	done := time.Now()
	switch {
	case mayRepeat(err):
		if t.noteRefusal(err, measured) {
			return false, fmt.Errorf("the API server refused every call for %v: %w", overloadTimeout, err)
		}
		return false, pods.Sleep(ctx, throttlePause)
	case err != nil:
		return false, err
	}
	t.noteAnswer(since, done, measured)
	return true, optional(ctx, w.after)
}

// noteRefusal reports whether it is time to give up.
func (t *tally) noteRefusal(cause error, measured bool) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if measured {
		t.refused++
		if errors.Is(cause, errConflict) {
			t.conflicts++
		}
	}
	t.refusedInARow++
	return t.refusedInARow >= minCalls && time.Since(t.lastAnswer) > overloadTimeout
}

func (t *tally) noteAnswer(since, done time.Time, measured bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.lastAnswer, t.refusedInARow = done, 0
	if !measured {
		return
	}
	if t.answered == 0 {
		t.firstDone = done
	}
	t.answered++
	t.lastDone = done
	t.latencies.Add(done.Sub(since))
}

func (t *tally) store(out *workload.Outcome) error {
	latency, err := t.latencies.Latency()
	if err != nil {
		return err
	}
	out.SetLatency(latency)
	out.Count("requests", int64(t.answered))
	out.Count("refused", int64(t.refused))
	if t.conflicts > 0 {
		doubt(out, "conflicts", "the server turned some calls down with a conflict, as it does when writers race "+
			"for one ResourceQuota; they were repeated and only the repeat is timed, which flatters the latency; "+
			"lower concurrency, or use a namespace with no quota")
	}
	switch {
	case t.paced():
		// A server that falls behind spreads its answers over more time than the calls were due in.
		span := max(t.due(t.answered+t.refused), t.lastDone.Sub(t.firstDone)+t.due(1))
		out.Set(record.Rate, float64(t.answered)/span.Seconds())
	case t.hasRate():
		out.Set(record.Rate, t.closedRate)
	}
	return nil
}
