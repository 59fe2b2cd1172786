package compute

import (
	"runtime"
	"slices"

	"tare/internal/agent/machine"
)

// homes returns the CPUs that each thread keeps to: those of one NUMA node, with the nodes
// taken in turn. It returns none where all the allowed CPUs are of one node.
func homes(nodes [][]int, allowed []int, threads int) [][]int {
	var usable [][]int
	isBarred := func(cpu int) bool { return !slices.Contains(allowed, cpu) }
	for _, cpus := range nodes {
		usable = append(usable, slices.DeleteFunc(slices.Clone(cpus), isBarred))
	}
	usable = slices.DeleteFunc(usable, func(cpus []int) bool { return len(cpus) == 0 })
	if len(usable) < 2 {
		return nil
	}
	var turns [][]int // one for each CPU, so that a small node gets no more than its share
	for rank := range allowed {
		for _, cpus := range usable {
			if rank < len(cpus) {
				turns = append(turns, cpus)
			}
		}
	}
	return slices.Repeat(turns, 1+threads/len(turns))[:threads]
}

// atHome makes a stepper on some CPUs, and keeps its steps there. A page lies
// on the NUMA node that first touches it, so its memory is then near.
func atHome(cpus []int, newStepper func() (stepper, error)) (s stepper, err error) {
	enter, made := func() error { return machine.PinThread(cpus...) }, make(chan struct{})
	go func() {
		defer close(made)
		runtime.LockOSThread() // The thread ends with the goroutine.
		if err = enter(); err == nil {
			s, err = newStepper()
		}
	}()
	<-made
	s.enter = enter
	return s, err
}
