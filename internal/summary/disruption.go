package summary

import "tare/internal/unit"

// A Disruption adds up what a change, such as a rollout, cost its callers in all the trials of one place.
type Disruption struct {
	// Scope names the result that counts each trial's failed requests.
	Scope
	Toll
	// Failures says how they failed, the most frequent way first.
	Failures []Failure `json:"failures,omitempty"`
	// LongestGap is the longest of any trial.
	LongestGap unit.Seconds `json:"longest-gap"`
	// Timeline is that of the trial in which most failed, or else of the one with the longest gap.
	Timeline *ChangeTimeline `json:"timeline,omitempty"`
}

// A Toll counts the requests of some trials.
type Toll struct {
	Requests int64 `json:"requests"`
	Failed   int64 `json:"failed"`
	// Trials counts those that were measured, and Affected those of them in which a request failed.
	Trials   int `json:"trials"`
	Affected int `json:"affected"`
	// Unmeasured counts the trials that ended in an error, and so could hide failures.
	Unmeasured int `json:"unmeasured,omitempty"`
}

// A Failure counts the requests that failed in one way, such as "refused" or "status-503".
type Failure struct {
	Kind  string `json:"kind" text:"term"`
	Count int64  `json:"count"`
}

// A ChangeTimeline is one trial's. Its times count from the start of the change.
type ChangeTimeline struct {
	Round int          `json:"round"`
	Took  unit.Seconds `json:"took"`
	// Gap is absent where the trial had none.
	Gap *Span `json:"gap,omitempty"`
	// Good and Failed count the requests that were sent in each Step from Start on.
	Start    unit.Seconds `json:"start"`
	Step     unit.Seconds `json:"step"`
	Good     []int64      `json:"good"`
	Failed   []int64      `json:"failed"`
	Backends []Backend    `json:"backends,omitempty"`
}

// A Backend is one that a change added or removed.
type Backend struct {
	IsNew bool `json:"is-new"`
	// Changed is when a new one was ready, or an old one was deleted.
	Changed unit.Seconds `json:"changed"`
	// Answered is absent where it answered no request.
	Answered *Span `json:"answered,omitempty"`
}

// A Span is a stretch of a ChangeTimeline.
type Span struct {
	From unit.Seconds `json:"from"`
	To   unit.Seconds `json:"to"`
}

// A Threshold says how long a pause had to be for no request to fail, in one place. It
// comes from a sweep of that pause.
type Threshold struct {
	// Scope has the place and the kind of workload.
	Scope
	Param string `json:"param" text:"term"`
	// Fixed has the other parameters that tell it from another sweep of the same kind.
	Fixed string `json:"fixed,omitempty"`
	// Steps are the values that were measured, from the shortest up.
	Steps []ThresholdStep `json:"steps"`
	// Enough is the shortest with which, and with every longer one, all trials were measured
	// and no request failed. It is absent where that is not so of the longest.
	Enough *unit.Seconds `json:"enough,omitempty"`
}

// A ThresholdStep is one value of the pause.
type ThresholdStep struct {
	Value unit.Seconds `json:"value"`
	Label string       `json:"label" text:"label"`
	Toll
}
