package compute

import (
	"context"
	"fmt"
	"runtime"

	"tare/internal/agent/machine"
	"tare/internal/agent/probe"
)

var tasks = map[Task]func(Trial) (stepper, error){
	Integer: newInteger, Float: newFloat, Hash: newHash, Compress: newCompress, Store: newStore,
	Bandwidth: newBandwidth, Latency: newLatency,
	Syscall: newSyscall, ContextSwitch: newContextSwitch, PageFault: newPageFault, Spawn: newSpawn,
}

// Run does a task for one slice. It holds no memory or process afterwards.
func Run(ctx context.Context, t Trial) (Result, error) {
	newStepper, ok := tasks[t.Task]
	if !ok {
		return Result{}, fmt.Errorf("unknown task %q", t.Task)
	}
	var runner probe.Runner
	counts := make([]int64, t.Threads)
	allowed, err := machine.AllowedCPUs()
	if err != nil {
		return Result{}, err
	}
	var cpus [][]int
	if t.Size > 0 {
		cpus = homes(machine.NUMANodes("/"), allowed, t.Threads)
	}
	for i := range counts {
		var s stepper
		if cpus == nil {
			s, err = newStepper(t)
		} else {
			s, err = atHome(cpus[i], func() (stepper, error) { return newStepper(t) })
		}
		if err != nil {
			return Result{}, fmt.Errorf("%s: %w", t.Task, err)
		}
		if s.close != nil {
			defer s.close()
		}
		runner.Loops = append(runner.Loops, func(clock *probe.Clock) (err error) {
			counts[i], err = s.loop(clock)
			return err
		})
	}
	window, err := runner.Run(ctx, t.Slice)
	if err != nil {
		return Result{}, fmt.Errorf("%s: %w", t.Task, err)
	}
	r := Result{Window: window, Cache: largestCache("/sys/devices/system/cpu/cpu0/cache")}
	for _, n := range counts {
		r.Operations += n
	}
	return r, nil
}

func (s stepper) loop(clock *probe.Clock) (operations int64, err error) {
	if s.enter != nil {
		// The thread stays locked, so that it ends with whatever enter did to it.
		runtime.LockOSThread()
		err = s.enter()
	}
	for err == nil && !clock.Stopped() {
		err = s.step()
		if clock.Measuring() {
			operations += s.operations
		}
	}
	return operations, err
}
