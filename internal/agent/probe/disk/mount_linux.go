package disk

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
)

// A mount is what /proc/self/mountinfo says of one.
type mount struct {
	filesystem string
	// options are the mount's own, and then its filesystem's.
	options string
}

// mountOf returns the mount that holds f, or nothing.
func mountOf(f *os.File) mount {
	id := valueOf(text(fmt.Sprint("/proc/self/fdinfo/", f.Fd())), "mnt_id")
	for line := range strings.Lines(text("/proc/self/mountinfo")) {
		before, after, _ := strings.Cut(line, " - ")
		own, shared := strings.Fields(before), strings.Fields(after)
		if len(own) > 5 && len(shared) > 1 && own[0] == id {
			return mount{shared[0], own[5] + "," + shared[len(shared)-1]}
		}
	}
	return mount{}
}

func filesystemOf(f *os.File) string { return mountOf(f).filesystem }

// tunings matches the options with a value that are kept. Most others name a path, a server, a
// user or a label, and so are private, or differ between runs that are alike.
var tunings = regexp.MustCompile(`^(data|commit|barrier|stripe|errors|compress(-force)?|discard|space_cache|dax|huge|` +
	`logbufs|logbsize|sunit|swidth|allocsize|vers|proto|[rw]size|nconnect|timeo|retrans|actimeo|cache|max_read|` +
	`sync|fsync|metacopy|index)=[\w.:-]+$`)

// publicOptions keeps the options that bear on speed, each once.
func publicOptions(options string) (kept []string) {
	// An SELinux label holds commas within its quotes.
	options = regexp.MustCompile(`"[^"]*"`).ReplaceAllString(options, "")
	for option := range strings.SplitSeq(options, ",") {
		isSwitch := option != "" && !strings.ContainsAny(option, "=/")
		if (isSwitch || tunings.MatchString(option)) && !slices.Contains(kept, option) {
			kept = append(kept, option)
		}
	}
	return kept
}
