package record

import (
	"slices"

	"tare/internal/unit"
	"tare/internal/vocab"
)

// A Fleet lists the nodes of a subject that is measured on more than one pair.
type Fleet struct {
	Subject string      `json:"subject"`
	Nodes   []FleetNode `json:"nodes"`
}

// A FleetNode is what the cluster says of a node.
type FleetNode struct {
	Name         string `json:"name"`
	Zone         string `json:"zone,omitempty"`
	InstanceType string `json:"instance-type,omitempty"`
	Kernel       string `json:"kernel,omitempty"`
}

// TrialNodes names the node of each of a trial's endpoints. An endpoint that
// has no peer, as of a disk, counts as a client.
type TrialNodes struct {
	Clients []string `json:"clients"`
	Servers []string `json:"servers,omitempty"`
	// Group counts the groups of nodes that were measured one after another, where every node has its turn.
	Group int `json:"group,omitempty"`
}

func (n *TrialNodes) equal(other *TrialNodes) bool {
	return n != nil && other != nil &&
		n.Group == other.Group && slices.Equal(n.Clients, other.Clients) && slices.Equal(n.Servers, other.Servers)
}

// In returns the first node in a role. A server on the client's own node counts as none. The receiver may be nil.
func (n *TrialNodes) In(role vocab.Role) string {
	switch {
	case n == nil || len(n.Clients) == 0:
		return ""
	case role == vocab.Client:
		return n.Clients[0]
	case len(n.Servers) == 0 || n.Servers[0] == n.Clients[0]:
		return ""
	}
	return n.Servers[0]
}

// A Recheck is a trial that is made after the rounds, of a node that seemed slow or of a typical
// one in its place. Each round has one of each, with the same partner. It counts for that node alone.
type Recheck struct {
	Trial
	Suspect string     `json:"suspect"`
	Role    vocab.Role `json:"role"`
}

// An Event is a change to a subject's pods in the middle of a run.
type Event struct {
	Subject string `json:"subject"`
	// Noted is when the run learnt of it, since its start.
	Noted unit.Seconds `json:"noted"`
	Kind  EventKind    `json:"kind"`
	Role  vocab.Role   `json:"role,omitempty"`
	Node  string       `json:"node"`
	// To is the node that took the place of Node.
	To     string `json:"to,omitempty"`
	Reason string `json:"reason"`
}

// An EventKind says what happened.
type EventKind string

// The kinds of event.
const (
	PodReplaced EventKind = "pod-replaced"
	NodeChanged EventKind = "node-changed"
)
