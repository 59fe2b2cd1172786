package machine

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"tare/internal/record"
)

// sysctlFolders leave out those of single interfaces, whose names differ from pod to pod.
var sysctlFolders = strings.Fields(`kernel vm fs net/core net/ipv4 net/ipv4/conf/all net/ipv4/neigh/default
	net/ipv4/route net/ipv4/vs net/ipv6 net/ipv6/conf/all net/netfilter net/bridge`)

// selfAdjusting are changed by the kernel itself.
var selfAdjusting = []string{"kernel.perf_event_max_sample_rate", "kernel.tainted"}

// numbers matches a value that cannot be a name, a path or a key.
var numbers = regexp.MustCompile(`^-?\d+( -?\d+)*$`)

// AllSysctls reads each sysctl that root can set and anyone can read, and whose value is numbers.
func AllSysctls(root string) []record.Sysctl {
	const setting = 0o644
	var all []record.Sysctl
	for _, folder := range sysctlFolders {
		entries, _ := os.ReadDir(filepath.Join(root, "proc/sys", folder)) // A kernel need not have them all.
		for _, entry := range entries {
			path := folder + "/" + entry.Name()
			name := strings.ReplaceAll(path, "/", ".")
			if info, err := entry.Info(); err != nil || info.Mode() != setting || slices.Contains(selfAdjusting, name) {
				continue
			}
			if value := strings.Join(strings.Fields(text(root, "proc/sys/"+path)), " "); numbers.MatchString(value) {
				all = append(all, record.Sysctl{Name: name, Value: value})
			}
		}
	}
	return all
}
