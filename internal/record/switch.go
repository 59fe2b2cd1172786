package record

import "tare/internal/unit"

// A Switch is one change of the machines into the state of a subject, and of those that share it.
type Switch struct {
	Subject string `json:"subject"`
	// Start counts from that of the run. Elapsed includes the wait to settle, and any new pods.
	Start   unit.Seconds `json:"start"`
	Elapsed unit.Seconds `json:"elapsed"`
}
