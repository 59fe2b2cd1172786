package machine

import (
	"errors"
	"strconv"
	"strings"
	"time"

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
	// Memory is in use, without buffers and cache.
	Memory unit.Size
	// Throttled is how long a CPU limit has held the agent's cgroup back.
	Throttled time.Duration
}

// ErrNoAccount means that the kernel does not count CPU time, as in gVisor.
var ErrNoAccount = errors.New("/proc/stat gives no CPU times here")

// Read takes a sample.
func Read(root string) (Sample, error) {
	stat := text(root, "proc/stat")
	s := Sample{Clock: time.Since(started), Cores: strings.Count(stat, "\ncpu")}
	first, _, _ := strings.Cut(stat, "\n")
	columns := strings.Fields(first) // cpu user nice system idle iowait irq softirq steal
	if len(columns) < 9 {
		return s, ErrNoAccount
	}
	ticks := func(i int) time.Duration {
		n, _ := strconv.ParseInt(columns[i], 10, 64)
		return time.Duration(n) * tick
	}
	s.Idle, s.Steal = ticks(4)+ticks(5), ticks(8)
	if s.Idle == 0 {
		return s, ErrNoAccount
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

// throttled reads cpu.stat of this process's cgroup, in either version. A
// container sees its own cgroup at the mount's root, whatever its path says.
func throttled(root string) time.Duration {
	var files []string
	for line := range strings.Lines(text(root, "proc/self/cgroup")) {
		parts := strings.SplitN(strings.TrimSpace(line), ":", 3)
		switch {
		case len(parts) < 3:
		case parts[1] == "":
			files = append(files, parts[2], "")
		case strings.Contains(","+parts[1]+",", ",cpu,"):
			files = append(files, "/cpu"+parts[2], "/cpu")
		}
	}
	for _, dir := range files {
		for line := range strings.Lines(text(root, "sys/fs/cgroup"+dir+"/cpu.stat")) {
			name, value, _ := strings.Cut(strings.TrimSpace(line), " ")
			n, _ := strconv.ParseInt(value, 10, 64)
			switch name {
			case "throttled_usec":
				return time.Duration(n) * time.Microsecond
			case "throttled_time":
				return time.Duration(n)
			}
		}
	}
	return 0
}
