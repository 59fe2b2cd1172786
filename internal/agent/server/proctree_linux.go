package server

import (
	"bytes"
	"errors"
	"os"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sys/unix"
)

// A process is one row of the kernel's process table.
type process struct {
	pid, parent, session int
	zombie               bool
	reapedCPU            time.Duration // of the children that it has waited for
}

func procPath(pid int, name string) string { return "/proc/" + strconv.Itoa(pid) + "/" + name }

func readProcess(pid int) (process, bool) {
	const tick = 10 * time.Millisecond // USER_HZ is 100 on every architecture.
	stat, err := os.ReadFile(procPath(pid, "stat"))
	// The fields follow the name, which may hold spaces and brackets.
	fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
	if err != nil || len(fields) < 15 {
		return process{}, false
	}
	number := func(i int) int {
		n, _ := strconv.Atoi(string(fields[i])) // The kernel writes numbers.
		return n
	}
	return process{
		pid: pid, parent: number(1), session: number(3), zombie: fields[0][0] == 'Z',
		reapedCPU: time.Duration(number(13)+number(14)) * tick,
	}, true
}

// processTree lists the processes that isRoot picks, and their descendants.
func processTree(isRoot func(process) bool) ([]process, error) {
	// Numbers from another namespace's /proc would name other processes.
	if self, err := os.Readlink("/proc/self"); err != nil || self != strconv.Itoa(os.Getpid()) {
		return nil, errors.New("/proc does not show the agent's own processes")
	}
	entries, err := os.ReadDir("/proc")
	if err != nil {
		return nil, err
	}
	var found []process
	children := map[int][]process{}
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		if p, ok := readProcess(pid); ok && isRoot(p) {
			found = append(found, p)
		} else if ok {
			children[p.parent] = append(children[p.parent], p)
		}
	}
	for i := 0; i < len(found); i++ {
		found = append(found, children[found[i].pid]...)
	}
	return found, nil
}

// killAll kills a process tree, again and again while it forks, and collects those
// of it that are this process's children.
func killAll(isRoot func(process) bool) {
	for deadline := time.Now().Add(2 * time.Second); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		tree, _ := processTree(isRoot) // Without a list there is nothing to do.
		if len(tree) == 0 {
			return
		}
		for _, p := range tree {
			_ = unix.Kill(p.pid, unix.SIGKILL) // It may have just ended.
			if p.zombie && p.parent == os.Getpid() {
				_, _ = unix.Wait4(p.pid, nil, unix.WNOHANG, nil)
			}
		}
	}
}

// treeCPU adds up the CPU time of a process tree. A child that ended during the
// count would be missed or counted twice, so the count is then repeated.
func treeCPU(isRoot func(process) bool) (time.Duration, error) {
	for range 100 {
		tree, err := processTree(isRoot)
		if err != nil {
			return 0, err
		}
		var total time.Duration
		for _, p := range tree {
			total += ownCPU(p.pid) + p.reapedCPU
		}
		if !slices.ContainsFunc(tree, changed) {
			return total, nil
		}
	}
	return 0, errors.New("its processes come and go too fast to count")
}

func changed(before process) bool {
	now, ok := readProcess(before.pid)
	return !ok || now.reapedCPU != before.reapedCPU
}

// ownCPU reads the clock of clock_getcpuclockid(3), which unlike /proc counts
// nanoseconds. It is 0 for a process that has gone.
func ownCPU(pid int) time.Duration {
	const schedulerClock = 2
	var t unix.Timespec
	if unix.ClockGettime(int32(^pid<<3|schedulerClock), &t) != nil {
		return 0
	}
	return time.Duration(t.Nano())
}
