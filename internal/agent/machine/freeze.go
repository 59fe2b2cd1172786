package machine

import (
	"context"
	"os"
	"runtime"
	"time"

	"golang.org/x/sys/unix"
)

// heartbeat is how often WatchFreezes looks at the clock. It is rare enough to take nothing from a load.
const heartbeat = 25 * time.Millisecond

// WatchFreezes returns, when ctx ends, for how long this process or one of its children was not
// running at all, as when a VM is paused, a cgroup is frozen or a signal stops it. Waiting
// for a busy CPU does not count: that is the subject's doing, or noise. It calls ready once it is watching.
func WatchFreezes(ctx context.Context, ready func()) (frozen time.Duration, err error) {
	// The thread sleeps in the kernel, so that only its own wait for a CPU can make it late.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	ended, end, err := os.Pipe()
	if err != nil {
		return 0, err
	}
	defer ended.Close()
	context.AfterFunc(ctx, func() { _ = end.Close() })
	queue := openRunQueue()
	defer queue.close()
	last, waited := time.Now(), queue.waited()
	ready()
	for watching := true; watching; {
		// An error is a signal that ended the sleep early.
		_, _ = unix.Poll([]unix.PollFd{{Fd: int32(ended.Fd()), Events: unix.POLLIN}}, int(heartbeat.Milliseconds()))
		watching = ctx.Err() == nil
		now, nowWaited := time.Now(), queue.waited()
		// The monotonic clock may stand still while the machine does, and the wall clock then catches up.
		passed := max(now.Sub(last), now.Round(0).Sub(last.Round(0)))
		if late := passed - heartbeat - (nowWaited - waited); late > heartbeat {
			frozen += late
		} else if hasStoppedChild() {
			frozen += passed
		}
		last, waited = now, nowWaited
	}
	return frozen, nil
}
