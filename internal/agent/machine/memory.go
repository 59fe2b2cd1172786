package machine

import (
	"path"
	"strconv"
	"strings"

	"tare/internal/unit"
)

// FreeMemory returns how much more this process can take, within both the
// machine and the limits of its cgroups, and whether that is known.
func FreeMemory(root string) (unit.Size, bool) {
	free := kibibytes(text(root, "proc/meminfo"), "MemAvailable")
	if free == 0 {
		return 0, false
	}
	for line := range strings.Lines(text(root, "proc/self/cgroup")) {
		parts := strings.SplitN(strings.TrimSpace(line), ":", 3)
		switch {
		case len(parts) < 3:
		case parts[1] == "":
			free = withinLimits(root, free, "sys/fs/cgroup", parts[2], "memory.max", "anon")
		case parts[1] == "memory":
			free = withinLimits(root, free, "sys/fs/cgroup/memory", parts[2], "memory.limit_in_bytes", "total_rss")
		}
	}
	return free, true
}

// withinLimits lowers free to what a cgroup and those above it leave. Only
// anonymous memory counts as taken: the page cache gives way.
func withinLimits(root string, free unit.Size, mount, group, limitFile, takenName string) unit.Size {
	for group = path.Clean("/" + group); ; group = path.Dir(group) {
		if limit, err := strconv.ParseInt(text(root, path.Join(mount, group, limitFile)), 10, 64); err == nil {
			stat := strings.ReplaceAll(text(root, path.Join(mount, group, "memory.stat")), " ", ":")
			taken, _ := strconv.ParseInt(field(stat, takenName), 10, 64)
			free = min(free, unit.Size(max(limit-taken, 0)))
		}
		if group == "/" {
			return free
		}
	}
}
