package probe

import "time"

// These bounds keep a timeline small, and each of its steps longer than a time slice of the scheduler.
const (
	maxSteps = 32
	minStep  = 5 * time.Millisecond
)

// A Timeline holds the work that was completed in each equal step of a slice,
// from the start of the load, warm-up included. It has whole steps only.
//
// Each loop fills one of its own. A goroutine that sampled the loops instead
// would have to wake up, and would take their CPU from them.
type Timeline struct {
	Step time.Duration
	Work []int64
}

// NewTimeline returns the empty timeline of a slice. Equal slices give equal steps.
func NewTimeline(slice Slice) Timeline {
	step := max((slice.Total() / maxSteps).Truncate(time.Microsecond), minStep)
	// The full capacity keeps the timelines of two loops off one cache line.
	return Timeline{step, make([]int64, min(slice.Total()/step, maxSteps), maxSteps)}
}

// Add counts work that was completed at a time since the start. It allocates nothing.
func (t Timeline) Add(at time.Duration, work int64) {
	if at >= 0 && at < t.Step*time.Duration(len(t.Work)) {
		t.Work[at/t.Step] += work
	}
}

// Merge adds another timeline of the same slice, such as that of the other direction.
func (t Timeline) Merge(other Timeline) {
	for i, work := range other.Work {
		t.Work[i] += work
	}
}
