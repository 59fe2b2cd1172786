package summary

import (
	"tare/internal/param"
	"tare/internal/unit"
	"tare/internal/vocab"
)

// A Place is where a result was measured.
type Place struct {
	Side    string     `json:"side,omitempty" text:"name"`
	Subject string     `json:"subject" text:"name"`
	Path    vocab.Path `json:"path,omitempty" text:"term"`
}

// WithoutPath returns the place of the whole subject, on its side.
func (p Place) WithoutPath() Place { return Place{Side: p.Side, Subject: p.Subject} }

// A Result is one metric of one workload in one place.
type Result struct {
	Place
	Workload string       `json:"workload" text:"term"`
	Params   param.Values `json:"params"`
	// Label tells the workload from all others in the summary, such as
	// "tcp-stream,streams=4".
	Label   string          `json:"label" text:"label"`
	Metric  string          `json:"metric" text:"term"`
	Unit    unit.Unit       `json:"unit" text:"term"`
	Better  vocab.Direction `json:"better" text:"term"`
	Primary bool            `json:"primary"`
	// Samples has one value a round, in order. Where whole runs are the unit
	// of evidence it has one a run.
	Samples []float64 `json:"samples"`
	// Requests counts those behind a percentile that is taken from all rounds together.
	// Where it is absent, a percentile is the geometric mean of the Samples.
	Requests int64 `json:"requests,omitempty"`
	// Trials counts all that were made, and Failed those that ended in an error.
	Trials int `json:"trials,omitempty"`
	Failed int `json:"failed,omitempty"`
	// GivenUp is set where they failed so often in a row that no more were tried.
	GivenUp bool    `json:"given-up,omitempty"`
	Value   float64 `json:"value"`
	Interval
	// Change is value / baseline - 1. The baseline itself has none.
	Change *Change `json:"change,omitempty"`
	// Difference is value - baseline, in Unit, for metrics that can be zero.
	Difference *Change `json:"difference,omitempty"`
	// Ratio is value / baseline, where the baseline is another variant of the workload.
	Ratio *Ratio `json:"ratio,omitempty"`
	// Objective is a published limit to read the value against.
	Objective float64 `json:"objective,omitempty"`
	// Distribution pools the latencies of the rounds. A workload's median latency carries it.
	Distribution []Quantile `json:"distribution,omitempty"`
	// IsCPUCost marks the one metric that stands for the workload's CPU per unit of work.
	IsCPUCost bool           `json:"-"`
	Loads     vocab.Resource `json:"-" text:"term"`
	Wording   Wording        `json:"-"`
}

// Wording is how a sentence speaks of a result.
type Wording struct {
	// Noun is as in record.Workload. Words, Help, IsAmount and PerRun are as in record.Metric.
	Noun, Words, Help string `text:"term"`
	IsAmount, PerRun  bool
	// Sender is as in record.Workload.
	Sender vocab.Role `text:"term"`
	// Name is the one that the user gave the workload, if any.
	Name string
	// Params are those that a sentence must name, such as "streams=4".
	Params string
}

// Scale returns the one in which to print these values of the result's metric.
func (r Result) Scale(values ...float64) unit.Scale {
	scale := unit.ScaleFor(r.Unit, values...)
	if r.Wording.PerRun {
		return scale.PerRun()
	}
	return scale
}

// Comparison returns the result's Change or Difference, or nil.
func (r Result) Comparison() *Change {
	if r.Change != nil {
		return r.Change
	}
	return r.Difference
}

// HasChanged reports whether the result is established as better or worse than its baseline.
func (r Result) HasChanged() bool {
	c := r.Comparison()
	return c != nil && (c.Verdict == Better || c.Verdict == Worse)
}

// CountsFaults reports whether the result is of things that should not happen at all, such as errors,
// and has a baseline. No ratio can weigh its change against those of other results.
func (r Result) CountsFaults() bool {
	return r.Difference != nil && r.Better == vocab.Lower && (r.Unit == unit.Ratio || r.Unit == unit.Count)
}

// RelativeChange returns the result's change as a fraction of its baseline, or nil.
// A score that can be zero is compared by difference, and must not thereby drop out of grades and picks.
func (r Result) RelativeChange() *Change {
	if r.Difference == nil || r.Better != vocab.Higher || r.Value <= r.Difference.Value {
		return r.Change
	}
	c, base := *r.Difference, r.Value-r.Difference.Value
	c.Value /= base
	if low, high, ok := c.Bounds(); ok {
		c.Low, c.High = new(max(low/base, -1)), new(high/base)
	}
	return &c
}

// An Interval holds the truth 95 times in 100. With too few samples it is absent.
type Interval struct {
	Low  *float64 `json:"low,omitempty"`
	High *float64 `json:"high,omitempty"`
}

// Bounds returns both bounds, and whether there are any.
func (i Interval) Bounds() (low, high float64, ok bool) {
	if i.Low == nil || i.High == nil {
		return 0, 0, false
	}
	return *i.Low, *i.High, true
}

// A Verdict is what a change amounts to.
type Verdict string

// The verdicts.
const (
	Same         Verdict = "same" // the whole interval lies within the margin
	Better       Verdict = "better"
	Worse        Verdict = "worse"
	Inconclusive Verdict = "inconclusive"
)

// A Change compares a result with another.
type Change struct {
	Against Place `json:"against"`
	// AgainstLabel is set where the other result is of another workload: the same without its second load.
	AgainstLabel string  `json:"against-label,omitempty" text:"label"`
	Value        float64 `json:"value"`
	Interval
	Verdict Verdict `json:"verdict" text:"term"`
	// LossRuledOut is set where neither the interval nor failed trials leave room for a loss beyond the margin.
	LossRuledOut bool `json:"loss-ruled-out"`
	// Paired is set where both were measured in the same rounds, or in runs that alternated.
	Paired bool `json:"paired"`
	// Pairs is set where the two were on different nodes, and counts the pairs of the one that has fewer.
	// With one, the change holds only for those nodes.
	Pairs int `json:"pairs,omitempty"`
	// MoreRounds estimates what would settle an inconclusive paired change.
	MoreRounds int `json:"more-rounds,omitempty"`
}

// A Ratio is a Change as a factor.
type Ratio struct {
	Value float64 `json:"value"`
	Interval
}

// A Quantile is one point of a latency distribution.
type Quantile struct {
	Fraction float64 `json:"share"` // of requests
	Value    float64 `json:"value"` // seconds
}

// A Share says whether a layer's own overhead differs between two sides, or between two subjects on different nodes.
type Share struct {
	Scope
	// Over is the path that the overhead is measured against.
	Over string `json:"over" text:"name-or-term"`
	// Base is how the result on that path changed between the sides.
	Base float64 `json:"base"`
	// Before and After are the overhead on the baseline's side and on this one.
	Before float64 `json:"before"`
	After  float64 `json:"after"`
	// Change is (1+After)/(1+Before) - 1.
	Change Change `json:"change"`
}
