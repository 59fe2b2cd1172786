package summary

// A ResourceGap is a part of a Resource that is not known, and why.
type ResourceGap struct {
	Scope               // as in a Resource
	Of     ResourcePart `json:"of" text:"term"`
	Reason string       `json:"reason"`
}

// A ResourcePart names whose use of CPU and memory is meant.
type ResourcePart string

// The parts.
const (
	NodeUse ResourcePart = "nodes"
	CNIUse  ResourcePart = "CNI"
)
