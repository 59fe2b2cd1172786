package record

import "tare/internal/unit"

// A Timeline shows how a trial's work was spread over its time.
type Timeline struct {
	Step unit.Seconds `json:"step"`
	// Work holds the bytes or operations that were completed in each whole step,
	// from the start of the load, warm-up included.
	Work []int64 `json:"work"`
}

// A Flow is one of several connections that ran side by side in a trial.
type Flow struct {
	// Reverse marks data that went from the server to the client.
	Reverse bool `json:"reverse,omitempty"`
	// Value is the flow's part of the workload's first metric.
	Value float64 `json:"value"`
}
