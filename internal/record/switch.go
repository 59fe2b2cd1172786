package record

import "tare/internal/unit"

// A Switch is one change of the machines into the state of a subject, and of those that share it.
type Switch struct {
	Subject string `json:"subject"`
	// Start counts from that of the run. Elapsed includes the wait to settle, and any new pods.
	Start   unit.Seconds `json:"start"`
	Elapsed unit.Seconds `json:"elapsed"`
	// Crowds has an entry for each cluster whose number of idle objects it changed.
	Crowds []CrowdChange `json:"crowds,omitempty"`
}

// A CrowdChange is a change in the number of idle objects, such as Services, on a subject's cluster.
type CrowdChange struct {
	Subject string `json:"subject"`
	Noun    string `json:"noun"`
	From    int    `json:"from"`
	To      int    `json:"to"`
	// Written and InEffect count from the first write: until the last, and until the subject's nodes had the change.
	Written  unit.Seconds `json:"written"`
	InEffect unit.Seconds `json:"in-effect"`
}
