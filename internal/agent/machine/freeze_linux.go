package machine

import (
	"bytes"
	"os"
	"strconv"
	"time"

	"golang.org/x/sys/unix"
)

// A runQueue reads the scheduler's account of the thread that opened it.
type runQueue struct{ schedstat *os.File }

func openRunQueue() runQueue {
	file, _ := os.Open("/proc/thread-self/schedstat") // A kernel may keep no such account.
	return runQueue{file}
}

// waited returns how long the thread has waited for a CPU, or 0 where that is not counted.
func (q runQueue) waited() time.Duration {
	var text [96]byte
	n, _ := q.schedstat.ReadAt(text[:], 0)
	fields := bytes.Fields(text[:n]) // running, waiting, time slices
	if len(fields) < 2 {
		return 0
	}
	nanoseconds, _ := strconv.ParseInt(string(fields[1]), 10, 64)
	return time.Duration(nanoseconds)
}

func (q runQueue) close() { _ = q.schedstat.Close() }

func hasStoppedChild() bool {
	var info unix.Siginfo
	err := unix.Waitid(unix.P_ALL, 0, &info, unix.WSTOPPED|unix.WNOHANG|unix.WNOWAIT, nil)
	return err == nil && info.Signo != 0
}
