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

// A Gate tells the loops of one trial which part of the slice it is, so that
// they all share one window. Each loop counts for itself while Measuring.
type Gate struct {
	phase atomic.Int32
	start time.Time
}

// Measuring reports whether the window is open.
func (g *Gate) Measuring() bool { return g.phase.Load() == measuring }

// Stopped reports whether the loops must return.
func (g *Gate) Stopped() bool { return g.phase.Load() == stopped }

// Now returns the time since the load started.
func (g *Gate) Now() time.Duration { return time.Since(g.start) }

// A Load is the loops of one end of a trial. Each gets a thread and a
// processor of its own, so it may block in package sock.
type Load struct {
	Loops []func(*Gate) error
	// AtEdge, if set, is called as the window opens and as it closes.
	AtEdge func()
	// Linger, if set, is called after the window, while the loops still run.
	Linger func() error
	// Wake, if set, ends the calls in which stopped loops may be blocked.
	Wake func()
}

// Run runs the loops for a slice. An error from a loop fails the trial,
// unless the window had closed.
func (l Load) Run(ctx context.Context, slice Slice) (Window, error) {
	reserveProcessors(len(l.Loops))
	defer reserveProcessors(-len(l.Loops))
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	gate := &Gate{start: time.Now()}
	var started, running sync.WaitGroup
	started.Add(len(l.Loops))
	for _, loop := range l.Loops {
		running.Go(func() {
			started.Done()
			if err := loop(gate); err != nil {
				fail(err)
			}
		})
	}
	started.Wait()
	window, err := l.measure(ctx, gate, slice)
	if err == nil && l.Linger != nil {
		err = l.Linger()
	}
	gate.phase.Store(stopped)
	if l.Wake != nil {
		l.Wake()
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

func (l Load) measure(ctx context.Context, gate *Gate, slice Slice) (Window, error) {
	var edges [2]Window
	for i, wait := range [...]time.Duration{slice.Warmup, slice.Duration} {
		select {
		case <-time.After(wait):
		case <-ctx.Done():
		}
		if ctx.Err() != nil {
			return Window{}, context.Cause(ctx)
		}
		if l.AtEdge != nil {
			l.AtEdge()
		}
		// No system call may stand between the phase and the clock: the kernel
		// would take the chance to run the loops for a while.
		edges[i].CPU = ProcessCPU()
		gate.phase.Add(1)
		edges[i].Elapsed = gate.Now()
	}
	return Window{edges[1].Elapsed - edges[0].Elapsed, edges[1].CPU - edges[0].CPU}, nil
}

// ProcessCPU returns the user and system time of this process so far.
func ProcessCPU() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // It fails only on bad arguments.
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
