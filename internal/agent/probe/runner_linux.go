package probe

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

const (
	warming = iota
	measuring
	cooling
	stopped
)

// A Clock tells the loops of one trial the time and the phase of the slice, so
// that they all share one window. Each loop counts for itself while Measuring.
type Clock struct {
	phase atomic.Int32
	start time.Time
}

// Measuring reports whether the window is open.
func (c *Clock) Measuring() bool { return c.phase.Load() == measuring }

// Stopped reports whether the loops must return.
func (c *Clock) Stopped() bool { return c.phase.Load() == stopped }

// Now returns the time since the load started.
func (c *Clock) Now() time.Duration { return time.Since(c.start) }

// A Runner runs the loops of one side of a trial. Each gets a thread and a
// processor of its own, so it may block in package sock.
type Runner struct {
	Loops []func(*Clock) error
	// AtEdge, if set, is called as the window opens and as it closes.
	AtEdge func()
	// AfterWindow, if set, is called after the window, while the loops still run.
	AfterWindow func() error
	// Wake, if set, ends the calls in which stopped loops may be blocked.
	Wake func()
}

// Run runs the loops for a slice. An error from a loop fails the trial,
// unless the window had closed.
func (r Runner) Run(ctx context.Context, slice Slice) (Window, error) {
	reserveProcessors(len(r.Loops))
	defer reserveProcessors(-len(r.Loops))
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	clock := &Clock{start: time.Now()}
	var started, running sync.WaitGroup
	started.Add(len(r.Loops))
	for _, loop := range r.Loops {
		running.Go(func() {
			started.Done()
			if err := loop(clock); err != nil {
				fail(err)
			}
		})
	}
	started.Wait()
	window, err := r.measure(ctx, clock, slice)
	if err == nil && r.AfterWindow != nil {
		err = r.AfterWindow()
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
	loops int
}

// reserveProcessors keeps GOMAXPROCS above the number of loops, which changes by so many.
func reserveProcessors(change int) {
	const spare = 4
	reserved.Lock()
	defer reserved.Unlock()
	reserved.loops += change
	if need := reserved.loops + spare; runtime.GOMAXPROCS(0) < need {
		runtime.GOMAXPROCS(need)
	}
}

func (r Runner) measure(ctx context.Context, clock *Clock, slice Slice) (Window, error) {
	var edges [2]Window
	for i, wait := range [...]time.Duration{slice.Warmup, slice.Duration} {
		select {
		case <-time.After(wait):
		case <-ctx.Done():
		}
		if ctx.Err() != nil {
			return Window{}, context.Cause(ctx)
		}
		if r.AtEdge != nil {
			r.AtEdge()
		}
		// No system call may stand between the phase and the clock: the kernel
		// would take the chance to run the loops for a while.
		edges[i].CPU = ProcessCPU()
		clock.phase.Add(1)
		edges[i].Elapsed = clock.Now()
	}
	return Window{edges[1].Elapsed - edges[0].Elapsed, edges[1].CPU - edges[0].CPU}, nil
}

// ProcessCPU returns the user and system time of this process so far.
func ProcessCPU() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // It fails only on bad arguments.
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
