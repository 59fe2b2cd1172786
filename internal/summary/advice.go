package summary

import "math"

// GeneralUse is the purpose of the first pick.
const GeneralUse = "general use"

// A Pick is the subject to choose for one purpose.
type Pick struct {
	Purpose string `json:"purpose" text:"term"`
	Rule    string `json:"rule" text:"term"`
	// Subject is empty where the data cannot tell.
	Subject string `json:"subject,omitempty" text:"name"`
	// Reason says why the subject was picked, or why none was. It names no subject.
	Reason string `json:"reason" text:"term"`
	// RunnerUp is the next best candidate, where the pick was made among several.
	RunnerUp string `json:"runner-up,omitempty" text:"name"`
	// Results counts the results in which the pick was compared with the runner-up.
	Results int `json:"results,omitempty"`
	// Tied lists the best candidates, where they cannot be told apart.
	Tied []string `json:"tied,omitempty" text:"name"`
	// Evidence names the results of the pick and of the runner-up.
	Evidence []Scope `json:"-"`
}

// A Grade says how much worse a primary result is than its baseline.
type Grade struct {
	Scope
	// Letter is the grade of the change's value.
	Letter string `json:"letter" text:"term"`
	// Best and Worst are the grades of its interval's bounds, and absent where it has no interval.
	Best  string `json:"best,omitempty" text:"term"`
	Worst string `json:"worst,omitempty" text:"term"`
}

// A Band is one letter of the grades.
type Band struct {
	Letter  string
	Meaning string
	// MaxLoss is the largest fraction by which a result in the band is worse than its baseline.
	MaxLoss float64
}

// Bands lists the grades from the best down.
func Bands() []Band {
	return []Band{
		{"A", "better, or within 5% of the baseline", 0.05},
		{"B", "within 15%", 0.15},
		{"C", "within 40%", 0.40},
		{"D", "beyond 40%", math.Inf(1)},
	}
}

// A Headroom is the CPU that must be free before a change for the same work to fit after it.
type Headroom struct {
	// Scope names the subject's largest established rise in CPU per unit of work.
	Scope
	// Free is the fraction of a node's CPU to keep free.
	Free float64 `json:"free"`
	Interval
}
