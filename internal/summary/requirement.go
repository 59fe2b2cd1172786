package summary

import (
	"tare/internal/unit"
	"tare/internal/vocab"
)

// A Requirement says whether one result keeps to an absolute limit.
type Requirement struct {
	Scope
	Rule   string       `json:"rule"`
	Status vocab.Status `json:"status" text:"term"`
	// Value and the bounds are in the Unit. A result that is missing has none.
	Unit  unit.Unit `json:"unit,omitempty" text:"term"`
	Value *float64  `json:"value,omitempty"`
	Interval
	// Reason says why the status is unknown.
	Reason string `json:"reason,omitempty"`
}

// A Continuation says what it would take to settle the results that are open.
type Continuation struct {
	// Open counts them, and Settles those that would have an answer after about so much Time, if they stay as they are.
	Open    int          `json:"open"`
	Settles int          `json:"settles"`
	Time    unit.Seconds `json:"time"`
	// Command goes on with the run. It is absent where the run cannot.
	Command []string `json:"-" text:"name-or-term"`
}
