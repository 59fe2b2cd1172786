package summary

import (
	"time"

	"tare/internal/unit"
)

// A Trend follows one primary result through sides that were measured at different times.
type Trend struct {
	Scope // with no side
	// Over is what the result is paired with in each run. The values are then
	// changes against that, which are the layer's own share. Without it they are in the Unit.
	Over   string       `json:"over,omitempty" text:"name-or-term"`
	Unit   unit.Unit    `json:"unit" text:"term"`
	Points []TrendPoint `json:"points"` // in the order of time
	// Steps are where it has moved for good, the earliest first.
	Steps []TrendStep `json:"steps"`
}

// A TrendPoint is one side's.
type TrendPoint struct {
	Side    string    `json:"side" text:"name"`
	Started time.Time `json:"started"`
	Value   float64   `json:"value"`
	Interval
}

// A TrendStep is a lasting change between the sides before one and those from it on.
type TrendStep struct {
	From string `json:"from" text:"name"`
	// Earliest and Latest bound the sides at which it may as well have come.
	Earliest string `json:"earliest" text:"name"`
	Latest   string `json:"latest" text:"name"`
	// Before and After are the levels up to the neighbouring steps, as the points have them.
	Before float64 `json:"before"`
	After  float64 `json:"after"`
	// Change is by how much the result itself differs, with what it is paired with held still.
	Change NodeChange `json:"change"`
}
