package summary

import (
	"tare/internal/unit"
	"tare/internal/vocab"
)

// A Curve follows one primary metric along a swept option of a subject.
type Curve struct {
	Side string `json:"side,omitempty" text:"name"`
	// Name is what the names of its subjects have in common.
	Name     string     `json:"name"`
	Option   string     `json:"option" text:"term"`
	Path     vocab.Path `json:"path,omitempty" text:"term"`
	Workload string     `json:"workload" text:"term"`
	Label    string     `json:"label" text:"label"`
	Metric   string     `json:"metric" text:"term"`
	// Points go from the option's smallest value up. There are at least two.
	Points []Point `json:"points"`
}

// A Point is one subject of a Curve. Its Change or Difference is against the curve's first point.
type Point struct {
	Subject string `json:"subject" text:"name"`
	// Setting is the option's value as it is written, and At the same in its base unit.
	Setting string  `json:"setting"`
	At      float64 `json:"at"`
	Value   float64 `json:"value"`
	Interval
	Change     *Change `json:"change,omitempty"`
	Difference *Change `json:"difference,omitempty"`
}

// A Crowd says how long it took to bring a subject's cluster from one number of idle objects to another.
type Crowd struct {
	Side    string `json:"side,omitempty" text:"name"`
	Subject string `json:"subject" text:"name"`
	Noun    string `json:"noun" text:"term"`
	From    int    `json:"from"`
	To      int    `json:"to"`
	Times   int    `json:"times"`
	// InEffect runs from the first write until the measured nodes had the change, and Lag
	// from the last. Both are medians.
	InEffect unit.Seconds `json:"in-effect"`
	Lag      unit.Seconds `json:"lag"`
}
