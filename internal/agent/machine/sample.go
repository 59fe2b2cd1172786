package machine

import (
	"errors"
	"path"
	"strconv"
	"strings"
	"time"

	"tare/internal/record"
	"tare/internal/unit"
)

// tick is the step of /proc/stat, which is 10 ms on every architecture that Go supports.
const tick = 10 * time.Millisecond

var started = time.Now()

// A Sample holds a kernel's running totals. Two of them make a span.
type Sample struct {
	// Boot tells kernels apart: agents that share it see the same totals.
	Boot string
	// Clock is monotonic, and starts with the agent.
	Clock time.Duration
	Cores int
	// Idle and Steal are summed over the cores. Busy time is best taken as what
	// they leave of the span: a tickless kernel times idleness exactly, and
	// only samples the other columns.
	Idle, Steal time.Duration
	PerCore     []CoreTimes
	// Memory is in use, without buffers and cache.
	Memory unit.Size
	// Throttled is how long CPU limits have held back the agent's cgroup, and each above it.
	Throttled []time.Duration
	// Network is nil where it was not asked for, or cannot be read.
	Network *record.Counters
}

// CoreTimes are one core's. Busy is what idleness and steal leave, and holds Softirq.
type CoreTimes struct{ Busy, Softirq time.Duration }

// ThrottledSince returns the longest that any one limit has held the agent back.
func (s Sample) ThrottledSince(start Sample) (longest time.Duration) {
	for i := range min(len(s.Throttled), len(start.Throttled)) {
		longest = max(longest, s.Throttled[i]-start.Throttled[i])
	}
	return longest
}

// FullestCoreSince returns the times of the core that has been busy for longest.
func (s Sample) FullestCoreSince(start Sample) (fullest CoreTimes) {
	for i := range min(len(s.PerCore), len(start.PerCore)) {
		if now, then := s.PerCore[i], start.PerCore[i]; now.Busy-then.Busy > fullest.Busy {
			fullest = CoreTimes{now.Busy - then.Busy, now.Softirq - then.Softirq}
		}
	}
	return fullest
}

// ErrNoAccount means that the kernel does not count CPU time, as in gVisor.
var ErrNoAccount = errors.New("/proc/stat gives no CPU times here")

// Read takes a sample.
func Read(root string) (Sample, error) {
	times := cpuTimes(text(root, "proc/stat"))
	if times == nil || times[0].idle == 0 {
		return Sample{}, ErrNoAccount
	}
	s := Sample{Clock: time.Since(started), Cores: len(times) - 1, Idle: times[0].idle, Steal: times[0].steal}
	for _, core := range times[1:] {
		s.PerCore = append(s.PerCore, CoreTimes{s.Clock - core.idle - core.steal, core.softirq})
	}
	s.Boot = text(root, "proc/sys/kernel/random/boot_id")
	meminfo := text(root, "proc/meminfo")
	s.Memory = kibibytes(meminfo, "MemTotal")
	for _, spare := range []string{"MemFree", "Buffers", "Cached", "SReclaimable"} {
		s.Memory -= kibibytes(meminfo, spare)
	}
	s.Throttled = throttled(root)
	return s, nil
}

type cpuTime struct{ idle, irq, softirq, steal time.Duration }

// cpuTimes reads /proc/stat's line for all cores together, and then each core's.
func cpuTimes(stat string) (times []cpuTime) {
	for line := range strings.Lines(stat) {
		if !strings.HasPrefix(line, "cpu") {
			break
		}
		var ticks [9]time.Duration // cpu user nice system idle iowait irq softirq steal
		for i, column := range strings.Fields(line) {
			if n, err := strconv.ParseInt(column, 10, 64); err == nil && i < len(ticks) {
				ticks[i] = time.Duration(n) * tick
			}
		}
		times = append(times, cpuTime{ticks[4] + ticks[5], ticks[6], ticks[7], ticks[8]})
	}
	return times
}

// throttled reads this process's cgroup and all above it, in either version. A container sees only its
// own, at the mount's root. From Linux 6.6, cpu.stat.local there includes what the hidden ones did to it.
func throttled(root string) (totals []time.Duration) {
	for line := range strings.Lines(text(root, "proc/self/cgroup")) {
		parts := strings.SplitN(strings.TrimSpace(line), ":", 3)
		mount := "sys/fs/cgroup"
		switch {
		case len(parts) < 3:
			continue
		case strings.Contains(","+parts[1]+",", ",cpu,"):
			mount += "/cpu"
		case parts[1] != "":
			continue
		}
		dir := path.Join("/", parts[2])
		for ; dir != "/"; dir = path.Dir(dir) {
			totals = append(totals, throttledIn(text(root, mount+dir+"/cpu.stat")))
		}
		totals = append(totals,
			throttledIn(text(root, mount+"/cpu.stat")), throttledIn(text(root, mount+"/cpu.stat.local")))
	}
	return totals
}

func throttledIn(stat string) time.Duration {
	for line := range strings.Lines(stat) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), " ")
		n, _ := strconv.ParseInt(value, 10, 64)
		switch name {
		case "throttled_usec":
			return time.Duration(n) * time.Microsecond
		case "throttled_time":
			return time.Duration(n)
		}
	}
	return 0
}
