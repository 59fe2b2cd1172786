package record

import "tare/internal/unit"

// A Disruption shows how a trial's requests fared while something changed. Its times count from the change's start.
type Disruption struct {
	// Took is how long the change did.
	Took unit.Seconds `json:"took"`
	// Failures counts the failed requests by how they failed, such as "refused" or "status-503".
	Failures map[string]int64 `json:"failures,omitempty"`
	// GapStart is that of the longest gap, if there was one.
	GapStart unit.Seconds `json:"gap-start,omitempty"`
	// Good and Failed count the requests that were sent in each Step from Start on, which is before the change.
	Start    unit.Seconds `json:"start"`
	Step     unit.Seconds `json:"step"`
	Good     []int64      `json:"good"`
	Failed   []int64      `json:"failed"`
	Backends []Backend    `json:"backends,omitempty"`
}

// A Backend is one that a change added or removed.
type Backend struct {
	IsNew bool `json:"is-new,omitempty"`
	// Changed is when a new one was seen to be ready, or an old one to be deleted.
	Changed unit.Seconds `json:"changed"`
	// Answered is absent where it answered no request.
	Answered *Span `json:"answered,omitempty"`
}

// A Span is when the first and the last of some requests were sent.
type Span struct {
	First unit.Seconds `json:"first"`
	Last  unit.Seconds `json:"last"`
}
