package machine

import (
	"context"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

const (
	// heartbeat is how often WatchFreezes looks at the clock. It is rare enough to take nothing from a load.
	heartbeat = 25 * time.Millisecond
	// jitter is how late a look may come before that needs a cause.
	jitter = 75 * time.Millisecond
	// accountInterval is how often the scheduler's account is read while no look is late.
	accountInterval = 500 * time.Millisecond
)

// WatchFreezes returns, when ctx ends, for how long this process or one of its children was not
// running at all, as when a VM is paused, a cgroup is frozen or a signal stops it. Waiting
// for a busy CPU does not count: that is the subject's doing, or noise. It calls ready once it is watching.
func WatchFreezes(ctx context.Context, ready func()) (frozen time.Duration) {
	waited, last := waitedForCPU(), time.Now()
	accounted := last
	ready()
	for watching := true; watching; {
		select {
		case <-time.After(heartbeat):
		case <-ctx.Done():
			watching = false
		}
		now := time.Now()
		// The monotonic clock may stand still while the machine does, and the wall clock then catches up.
		passed := max(now.Sub(last), now.Round(0).Sub(last.Round(0)))
		late := passed - heartbeat
		if late > jitter || now.Sub(accounted) > accountInterval {
			before := waited
			waited, accounted = waitedForCPU(), now
			late -= max(waited-before, 0)
		}
		if late > jitter {
			frozen += late
		} else if hasStoppedChild() {
			frozen += passed
		}
		last = now
	}
	return frozen
}

// waitedForCPU adds up how long this process's threads have waited for a CPU. Any of
// them can hold up the one that looks at the clock. It is 0 where the kernel keeps no such account.
func waitedForCPU() (total time.Duration) {
	files, _ := filepath.Glob("/proc/self/task/*/schedstat") // The pattern is valid.
	for _, file := range files {
		// The columns are the time spent running, the time spent waiting, and the number of turns.
		if columns := strings.Fields(text("/", file)); len(columns) > 1 {
			nanoseconds, _ := strconv.ParseInt(columns[1], 10, 64)
			total += time.Duration(nanoseconds)
		}
	}
	return total
}
