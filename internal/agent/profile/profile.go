// Package profile samples the kernel's stacks on every CPU. It returns the names of the kernel's
// functions and nothing else: no address, no frame in user space, and no process's name or id.
package profile

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"tare/internal/record"
)

// A Request starts a profile.
type Request struct {
	// Idle is how long it samples before it is ready.
	Idle time.Duration
	// OwnOnly leaves out the processes outside the agent's PID namespace.
	// The kernel's threads and interrupts belong to none, and are kept.
	OwnOnly bool
}

// periodFor samples each core about 1300 times a second, and a large machine less often. The
// period is no divisor of a timer tick, so that the samples do not fall in step with periodic work.
func periodFor(cores int) time.Duration {
	return max(751*time.Microsecond, time.Duration(cores)*31*time.Microsecond)
}

var (
	// interruptEntry matches the frames by which a device, a timer or another CPU breaks in, on x86 and on arm64.
	interruptEntry = regexp.MustCompile(`^(asm_common_interrupt|asm_sysvec_|fred_ext|el[01][ht]_64_irq)`)
	// interruptExit matches those in which the interrupted process goes on, and may be preempted.
	interruptExit = regexp.MustCompile(`^(irqentry_exit|exit_to_user_mode|arm64_preempt_schedule_irq)`)
	idleLoop      = regexp.MustCompile(`^(do_idle|cpu_startup_entry)$`)
	softirq       = regexp.MustCompile(`^(__do_softirq|handle_softirqs)`)
	kernelThread  = regexp.MustCompile(`^kthread$`)
)

// fold returns the stack to keep of a sample whose frames run from the outermost in, or none, and
// whether the CPU was at work. An interrupt is no part of what it interrupted, and so loses those frames.
func fold(frames []string, keepsProcess bool) (stack record.Stack, isBusy bool) {
	has := func(pattern *regexp.Regexp) int { return slices.IndexFunc(frames, pattern.MatchString) }
	switch entry := has(interruptEntry); {
	case entry >= 0 && has(interruptExit) < 0:
		frames = frames[entry:]
	case has(idleLoop) >= 0 && has(softirq) < 0:
		return "", false
	case has(idleLoop) >= 0 || has(kernelThread) >= 0:
	case !keepsProcess:
		return "", true
	case len(frames) == 0:
		return record.UserSpace, true
	}
	return record.Stack(strings.Join(frames, ";")), true
}
