package record

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"tare/internal/unit"
)

// A Profile is a trial in which the kernels' stacks were sampled. It is made after
// the plain rounds, in rounds of its own, and counts in no result.
type Profile struct {
	Trial
	// Work is the bytes or operations that the load did, and Loaded how long that took.
	Work    float64         `json:"work,omitempty"`
	Loaded  unit.Seconds    `json:"loaded,omitempty"`
	Kernels []KernelProfile `json:"kernels,omitempty"`
}

// A KernelProfile holds the samples of all one kernel's CPUs.
type KernelProfile struct {
	Node  string `json:"node"` // the first that was seen on it
	Cores int    `json:"cores"`
	// Period is the CPU time that one sample stands for.
	Period unit.Seconds `json:"period"`
	// OwnOnly is set where the stacks of processes that are not the subject's were left out, as in the lab.
	OwnOnly bool `json:"own-only,omitempty"`
	// Idle was taken just before the Load, and shows what the machine does anyway.
	Idle Samples `json:"idle"`
	Load Samples `json:"load"`
}

// IdleStretch is how many times the Idle samples would have come during the Load.
func (k KernelProfile) IdleStretch() float64 {
	if k.Idle.Span <= 0 {
		return 0
	}
	return float64(k.Load.Span / k.Idle.Span)
}

// Samples are those of one span of time.
type Samples struct {
	Span unit.Seconds `json:"span"`
	// Busy counts all that found a CPU at work, also on a process that Stacks leaves out.
	Busy   int    `json:"busy"`
	Stacks Folded `json:"stacks,omitempty"`
}

// A Stack holds the names of the kernel's functions from the outermost in, with a semicolon between them.
type Stack string

// UserSpace is the whole stack of a sample that found a CPU outside the kernel.
const UserSpace Stack = "[user]"

// Frames splits the stack.
func (s Stack) Frames() []string { return strings.Split(string(s), ";") }

// Folded is lines of a Stack, a space and its number of samples, compressed with gzip.
type Folded []byte

// maxFolded bounds what a damaged file can take in memory.
const maxFolded = 64 << 20

// Fold returns nil where there are no samples.
func Fold(counts map[Stack]int) Folded {
	if len(counts) == 0 {
		return nil
	}
	var folded bytes.Buffer
	w := gzip.NewWriter(&folded)
	for _, stack := range slices.Sorted(maps.Keys(counts)) {
		fmt.Fprintln(w, stack, counts[stack])
	}
	_ = w.Close() // A buffer takes all.
	return folded.Bytes()
}

// Unfold returns the number of samples of each stack.
func (f Folded) Unfold() (map[Stack]int, error) {
	counts := map[Stack]int{}
	if len(f) == 0 {
		return counts, nil
	}
	r, err := gzip.NewReader(bytes.NewReader(f))
	if err != nil {
		return nil, fmt.Errorf("damaged stacks: %w", err)
	}
	bounded := &io.LimitedReader{R: r, N: maxFolded}
	lines := bufio.NewScanner(bounded)
	for lines.Scan() {
		stack, number, _ := strings.Cut(lines.Text(), " ")
		n, err := strconv.ParseUint(number, 10, 31)
		if err != nil || stack == "" {
			return nil, errors.New("damaged stacks: want a stack and a count on each line")
		}
		counts[Stack(stack)] += int(n)
	}
	if bounded.N == 0 {
		return nil, fmt.Errorf("damaged stacks: they unfold to more than %v", unit.Size(maxFolded))
	}
	if err := lines.Err(); err != nil {
		return nil, fmt.Errorf("damaged stacks: %w", err)
	}
	return counts, nil
}
