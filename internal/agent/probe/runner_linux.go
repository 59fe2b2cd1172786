package probe

import (
	"context"
	"math"
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	warming = iota
	measuring
	cooling
	stopped
)

// A Clock tells the loops of one trial the time and the phase of the slice, so
// that they all share one window.
type Clock struct {
	phase atomic.Int32
	start time.Time
	began atomic.Int64 // the slice, as Now gives it
}

// Measuring reports whether the window in which the CPU time is taken is open.
func (c *Clock) Measuring() bool { return c.phase.Load() == measuring }

// Stopped reports whether the loops must return.
func (c *Clock) Stopped() bool { return c.phase.Load() == stopped }

// Now returns the time since the loops started.
func (c *Clock) Now() time.Duration { return time.Since(c.start) }

// inSlice turns a time from Now into one since the slice began, which is negative until it has.
func (c *Clock) inSlice(t time.Duration) time.Duration { return t - time.Duration(c.began.Load()) }

// A Runner runs the loops of one side of a trial. Each gets a thread and a
// processor of its own, so it may block in package sock. All but Loops are optional.
type Runner struct {
	Loops []func(*Clock) error
	// CountThreads keeps each loop on one thread, and counts the CPU time of those alone. Go's own
	// threads wake a hundred times a second, which on a long path costs more than the requests do.
	CountThreads bool
	// Begin is called while the loops run, and the slice begins when it returns.
	Begin func() error
	// Since, in place of Begin, is when the slice began by the receivers' meters. It lies just in the past.
	Since time.Time
	// BeforeClose is called when the slice is over, and keeps the window open until it returns.
	BeforeClose func(context.Context) error
	// AtEdge is called as the window opens and as it closes.
	AtEdge func()
	// AfterWindow is called after the window, while the loops still run.
	AfterWindow func(context.Context) error
	// Wake ends the calls in which stopped loops may be blocked.
	Wake func()

	isReserved bool
}

// reserve gets the loops their processors, until release is called. That stops the world, which must wait for each
// blocked loop to wake, so runners that start together in one process all call it beforehand.
func (r *Runner) reserve() (release func()) {
	if r.isReserved {
		return func() {}
	}
	r.isReserved = true
	reserveProcessors(len(r.Loops))
	return func() { reserveProcessors(-len(r.Loops)) }
}

// Run runs the loops for a slice. An error from a loop fails the trial,
// unless the window had closed.
func (r Runner) Run(ctx context.Context, slice Slice) (Window, error) {
	release := r.reserve()
	defer release()
	loading, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	clock := &Clock{start: time.Now()}
	if r.Begin != nil {
		clock.began.Store(math.MaxInt64 / 2)
	} else if !r.Since.IsZero() {
		clock.began.Store(int64(r.Since.Sub(clock.start)))
	}
	var started, running sync.WaitGroup
	started.Add(len(r.Loops))
	threads := make([]int, len(r.Loops))
	for i, loop := range r.Loops {
		running.Go(func() {
			if r.CountThreads {
				runtime.LockOSThread()
				defer runtime.UnlockOSThread()
				threads[i] = unix.Gettid()
			}
			started.Done()
			if err := loop(clock); err != nil {
				fail(err)
			}
		})
	}
	started.Wait()
	window, err := r.measure(loading, clock, slice, threads)
	if err == nil && r.AfterWindow != nil {
		err = r.AfterWindow(ctx)
	}
	clock.phase.Store(stopped)
	if r.Wake != nil {
		r.Wake()
	}
	running.Wait()
	return window, err
}

// reserved counts the running loops of all the loads in this process.
var reserved struct {
	sync.Mutex
	loops, gcPercent int
}

// reserveProcessors keeps GOMAXPROCS above the number of loops, which changes by so many.
// While any runs, garbage is collected seldom: a collection must wait for each blocked loop to wake.
func reserveProcessors(change int) {
	const spare, seldom = 4, 800
	reserved.Lock()
	defer reserved.Unlock()
	if reserved.loops == 0 {
		reserved.gcPercent = debug.SetGCPercent(-1) // This waits for a collection that is under way.
		debug.SetGCPercent(seldom)
	}
	reserved.loops += change
	if reserved.loops == 0 {
		debug.SetGCPercent(reserved.gcPercent)
	}
	if need := reserved.loops + spare; runtime.GOMAXPROCS(0) < need {
		runtime.GOMAXPROCS(need)
	}
}

func (r Runner) measure(ctx context.Context, clock *Clock, slice Slice, threads []int) (Window, error) {
	if r.Begin != nil {
		if err := r.Begin(); err != nil {
			return Window{}, err
		}
		clock.began.Store(int64(clock.Now()))
	}
	var edges [2]Window
	for i, wait := range [...]time.Duration{slice.Warmup, slice.Duration} {
		select {
		case <-time.After(wait):
		case <-ctx.Done():
		}
		if i == 1 && r.BeforeClose != nil && ctx.Err() == nil {
			if err := r.BeforeClose(ctx); err != nil {
				return Window{}, err
			}
		}
		if ctx.Err() != nil {
			return Window{}, context.Cause(ctx)
		}
		if r.AtEdge != nil {
			r.AtEdge()
		}
		// No system call may stand between the phase and the clock: the kernel
		// would take the chance to run the loops for a while.
		edges[i].CPU = r.cpu(threads)
		clock.phase.Add(1)
		edges[i].Elapsed = clock.Now()
	}
	return Window{edges[1].Elapsed - edges[0].Elapsed, edges[1].CPU - edges[0].CPU}, nil
}

// cpu returns the time that has been used so far.
func (r Runner) cpu(threads []int) (total time.Duration) {
	if !r.CountThreads {
		return ProcessCPU()
	}
	for _, id := range threads {
		// The thread's CPU clock, as pthread_getcpuclockid(3) names it. A loop that has ended fails the trial.
		var used unix.Timespec
		_ = unix.ClockGettime(int32(^id<<3|6), &used)
		total += time.Duration(used.Nano())
	}
	return total
}

// ProcessCPU returns the user and system time of this process so far.
func ProcessCPU() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // It fails only on bad arguments.
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
