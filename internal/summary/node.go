package summary

import (
	"cmp"

	"tare/internal/vocab"
)

// A Node is one primary result of one node in one role.
type Node struct {
	Scope
	Node string     `json:"node" text:"name"`
	Role vocab.Role `json:"role" text:"term"`
	// Value and Typical are in the unit of the result. The typical node is the median one.
	Value   float64 `json:"value"`
	Typical float64 `json:"typical"`
	// Others counts the subject's other nodes in that role.
	Others int        `json:"others"`
	Change NodeChange `json:"change"`
	// Partner is set where the node was measured with only that one, so that the Change may be the doing of either.
	Partner string `json:"partner,omitempty" text:"name"`
	// Rechecked is set where the Change is from trials that were made of this node alone, after it seemed slow.
	Rechecked bool `json:"rechecked,omitempty"`
	// Slow is set where those showed that it stands out.
	Slow bool `json:"slow,omitempty"`
}

// A NodeChange is value / typical - 1. Its verdict allows for the number of nodes.
type NodeChange struct {
	Value float64 `json:"value"`
	Interval
	Verdict Verdict `json:"verdict" text:"term"`
}

// CompareNodeNames puts node9 before node10.
func CompareNodeNames(a, b string) int { return cmp.Or(len(a)-len(b), cmp.Compare(a, b)) }
