package record

import (
	"math"
	"slices"

	"tare/internal/unit"
)

// A Timeline shows how a trial's work was spread over its time.
type Timeline struct {
	Step unit.Seconds `json:"step"`
	// Work holds the bytes or operations that were completed in each whole step,
	// from the start of the load, warm-up included.
	Work []int64 `json:"work"`
}

// A LongTrial is one that was made before the rounds, only to look for burst credit.
type LongTrial struct {
	Cell
	Workload string    `json:"workload"` // the ID in the plan
	Timeline *Timeline `json:"timeline"`
}

// A Flow is one of several connections that ran side by side in a trial.
type Flow struct {
	// Reverse marks data that went from the server to the client.
	Reverse bool `json:"reverse,omitempty"`
	// Value is the flow's part of the workload's first metric.
	Value float64 `json:"value"`
}

// A StepDown is a rate that fell to a steady level.
type StepDown struct {
	At unit.Seconds // since the start of the load
	// Before and After are the work in each second.
	Before, After float64
}

// What tells a limit that sets in from a machine's noise.
const (
	leastFall = 1.5
	// The lower level lasts settledSteps or more, and most of them lie within steadiness of it.
	settledSteps = 6
	steadiness   = 0.1
	// leastCredit is what the higher level must have gained, in time at the lower. Any shaper allows a little.
	leastCredit unit.Seconds = 0.04
)

// StepDown finds a rate that began high and then stayed at a lower level to the end. The timeline may be nil.
func (t *Timeline) StepDown() (StepDown, bool) {
	if t == nil || len(t.Work) <= settledSteps {
		return StepDown{}, false
	}
	sorted := make([]int64, 0, len(t.Work))
	median := func(work []int64) float64 {
		sorted = append(sorted[:0], work...)
		slices.Sort(sorted)
		return float64(sorted[len(work)/2])
	}
	last := median(t.Work[len(t.Work)-settledSteps:])
	// The step lies where the work is furthest ahead of a level between the two.
	var fall int
	var ahead, furthest float64
	for i, work := range t.Work[:len(t.Work)-settledSteps] {
		if ahead += float64(work) - last*(1+leastFall)/2; i == 0 || ahead > furthest {
			fall, furthest = i+1, ahead
		}
	}
	var early int64
	for _, work := range t.Work[:fall] {
		early += work
	}
	credit := func(level float64) unit.Seconds { return unit.Seconds(float64(early)/level-float64(fall)) * t.Step }
	if credit(float64(slices.Min(t.Work[fall:]))) < leastCredit {
		return StepDown{}, false // Nearly every timeline ends here, before it is sorted.
	}
	before, after := median(t.Work[:fall]), median(t.Work[fall:])
	unsteady := slices.DeleteFunc(slices.Clone(t.Work[fall:]), func(work int64) bool {
		return math.Abs(float64(work)-after) <= steadiness*after
	})
	if after == 0 || before < leastFall*after || credit(after) < leastCredit || 4*len(unsteady) > len(t.Work)-fall {
		return StepDown{}, false
	}
	return StepDown{unit.Seconds(fall) * t.Step, before / float64(t.Step), after / float64(t.Step)}, true
}
