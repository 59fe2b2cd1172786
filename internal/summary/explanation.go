package summary

import "tare/internal/unit"

// An Explanation itemises what a subject spends on each unit of work, less what another place does.
// Its Scope has no metric.
type Explanation struct {
	Scope
	Against Place     `json:"against"`
	Unit    unit.Unit `json:"unit" text:"term"`
	// Work is what the Unit is for each of, such as "request".
	Work string `json:"-" text:"term"`
	// Base is all that the other place spends.
	Base  float64 `json:"base"`
	Total Amount  `json:"total"`
	// Parts add up to the Total. The largest rise is first.
	Parts []Part `json:"parts"`
	// Waiting is set where the CPU does not account for the change. It is the rest of the time for each unit of work.
	Waiting *Amount `json:"waiting,omitempty"`
	// Rounds counts the profiled ones.
	Rounds int `json:"rounds"`
	// OnOwnNodes is set where the two are on different nodes, of which only one pair each was profiled.
	OnOwnNodes bool `json:"on-own-nodes,omitempty"`
}

// An Amount is a difference in an Explanation's unit.
type Amount struct {
	Value float64 `json:"value"`
	Interval
	// Established is set where it differs from zero, allowing for the number of all
	// parts, and is 1% of the Base or more.
	Established bool `json:"established"`
}

// A Part is one mechanism's.
type Part struct {
	Mechanism string `json:"mechanism" text:"term"`
	Amount
}

// A Cause is something that counters show, and that can explain an established change of the result in its Scope.
// Its message gives the evidence and what to try.
type Cause struct {
	Code string `json:"code" text:"term"`
	Scope
	Message string `json:"message"`
}

// WholeProgram is the Work of a program that does not count its own.
const WholeProgram = "run"

// Scale returns the one in which to print these amounts.
func (e Explanation) Scale(amounts ...float64) unit.Scale {
	scale := unit.ScaleFor(e.Unit, amounts...)
	if e.Work == WholeProgram {
		return scale.PerRun()
	}
	return scale
}
