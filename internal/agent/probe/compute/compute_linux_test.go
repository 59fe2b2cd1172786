package compute

import (
	"bytes"
	"debug/elf"
	"os"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"tare/internal/agent/probe"
)

// do lengthens the slice until a busy machine has done that many operations in it.
func do(t *testing.T, trial Trial, least int64) Result {
	t.Helper()
	for trial.Slice = (probe.Slice{Duration: 20 * time.Millisecond}); ; trial.Slice.Duration *= 3 {
		r, err := Run(t.Context(), trial)
		if err != nil {
			t.Fatal(err)
		}
		if r.Operations >= least {
			return r
		} else if trial.Slice.Duration > 10*time.Second {
			t.Fatalf("%s did %d operations in %v", trial.Task, r.Operations, r.Window.Elapsed)
		}
	}
}

func TestEveryTaskPassesItsCheckAndLeavesNothing(t *testing.T) {
	descriptors := func() int {
		open, _ := os.ReadDir("/proc/self/fd")
		return len(open)
	}
	time.Sleep(time.Millisecond) // The first timer makes the runtime open its poller.
	before := descriptors()
	for task := range tasks {
		do(t, Trial{Task: task, Threads: 2, Size: 1 << 20}, 1)
	}
	if pid, err := unix.Wait4(-1, nil, unix.WNOHANG, nil); err == nil || descriptors() != before {
		t.Errorf("left child %d, and %d descriptors of %d", pid, descriptors(), before)
	}
}

// The kernel's own counters must show the events that the probes claim.
func TestKernelSawTheWork(t *testing.T) {
	usage := func(who int) (u unix.Rusage) {
		if err := unix.Getrusage(who, &u); err != nil {
			t.Fatal(err)
		}
		return u
	}
	switches := func() int64 {
		self, children := usage(unix.RUSAGE_SELF), usage(unix.RUSAGE_CHILDREN)
		return self.Nvcsw + self.Nivcsw + children.Nvcsw + children.Nivcsw
	}
	for task, counter := range map[Task]func() int64{
		PageFault:     func() int64 { return usage(unix.RUSAGE_SELF).Minflt },
		ContextSwitch: switches,
		Spawn:         func() int64 { return usage(unix.RUSAGE_CHILDREN).Minflt },
	} {
		before := counter()
		r := do(t, Trial{Task: task, Threads: 1}, 20)
		if saw := counter() - before; saw < r.Operations-2 {
			t.Errorf("%s: counted %d, and the kernel %d", task, r.Operations, saw)
		}
	}
}

func TestStepsAllocateNothing(t *testing.T) {
	for _, task := range []Task{Integer, Float, Hash, Compress, Store, Bandwidth, Latency, Syscall, PageFault} {
		s, err := tasks[task](Trial{Size: 1 << 20})
		if err != nil {
			t.Fatal(err)
		}
		if n := testing.AllocsPerRun(5, func() { err = s.step() }); n > 0 || err != nil {
			t.Errorf("%s: %v allocations a step, %v", task, n, err)
		}
		if s.close != nil {
			s.close()
		}
	}
}

func TestWrongResultFailsTheTrial(t *testing.T) {
	tasks["faulty"] = func(Trial) (stepper, error) {
		return stepper{step: func() error { return check("the count of primes", primesBelow(10), 5) }}, nil
	}
	defer delete(tasks, "faulty")
	_, err := Run(t.Context(), Trial{Task: "faulty", Threads: 1, Slice: probe.Slice{Duration: time.Minute}})
	if err == nil || !strings.Contains(err.Error(), "wrong result: the count of primes is 4, not 5") {
		t.Errorf("got %v", err)
	}
}

func TestChainIsOneCycle(t *testing.T) {
	const lines = 1 << 14
	at, steps := chain.of(0)%lines, 1
	for ; at != 0 && steps <= lines; steps++ {
		at = chain.of(at) % lines
	}
	if steps != lines {
		t.Errorf("the chain closes after %d of %d lines", steps, lines)
	}
}

func TestTooMuchMemoryIsRefused(t *testing.T) {
	_, err := Run(t.Context(), Trial{Task: Latency, Threads: 1, Size: 1 << 50})
	if err == nil || !strings.Contains(err.Error(), "lower size=") {
		t.Errorf("got %v", err)
	}
}

func TestEchoImages(t *testing.T) {
	for arch, program := range echoCode {
		image, err := echoImage(arch)
		if err != nil {
			t.Fatal(err)
		}
		f, err := elf.NewFile(bytes.NewReader(image))
		if err != nil || f.Machine != program.machine || f.Progs[0].Filesz != uint64(len(image)) {
			t.Errorf("%s: %v", arch, err)
		}
	}
}
