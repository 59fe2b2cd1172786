package record

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"tare/internal/lists"
	"tare/internal/spell"
	"tare/internal/unit"
)

// A Requirement is an absolute limit on a metric, such as "wal:sync-latency-p99<10ms".
type Requirement struct {
	// Workload is a name, a kind or an ID, and empty for every workload that has the metric.
	Workload string
	Metric   MetricName
	Relation Relation
	// Quantity is the limit as it was written. Its unit is the metric's.
	Quantity string
}

// A Relation is how a value must stand to its limit.
type Relation string

// The relations.
const (
	Below   Relation = "<"
	AtMost  Relation = "<="
	Above   Relation = ">"
	AtLeast Relation = ">="
	Equal   Relation = "="
)

// Holds reports whether a value stands so to the limit.
func (r Relation) Holds(value, limit float64) bool {
	switch {
	case value < limit:
		return r == Below || r == AtMost
	case value > limit:
		return r == Above || r == AtLeast
	}
	return r != Below && r != Above
}

var requirementParts = regexp.MustCompile(
	`^\s*(?:(\S.*?)\s*:)?\s*([^\s<>=:]+)\s*([<>]=?|==?)\s*([^\s<>=:][^<>=:]*?)\s*$`)

// ParseRequirement reads a rule. Its quantity is read once the metric is known.
func ParseRequirement(text string) (Requirement, error) {
	m := requirementParts.FindStringSubmatch(strings.NewReplacer("≤", "<=", "≥", ">=").Replace(text))
	if m == nil {
		return Requirement{}, fmt.Errorf("rule %q: want [WORKLOAD:]METRIC, one of < <= > >= =, and a quantity, "+
			"such as 'latency-p99<10ms'; a shell needs the quotes", text)
	}
	return Requirement{m[1], MetricName(m[2]), Relation(strings.Replace(m[3], "==", "=", 1)), m[4]}, nil
}

// String gives the rule so that ParseRequirement reads it back.
func (r Requirement) String() string {
	rule := string(r.Metric) + string(r.Relation) + r.Quantity
	if r.Workload == "" {
		return rule
	}
	return r.Workload + ":" + rule
}

// MarshalText saves the rule as a user writes it.
func (r Requirement) MarshalText() ([]byte, error) { return []byte(r.String()), nil }

// UnmarshalText reverses MarshalText.
func (r *Requirement) UnmarshalText(text []byte) (err error) {
	*r, err = ParseRequirement(string(text))
	return err
}

func (r Requirement) names(w Workload) bool {
	return r.Workload == "" || strings.EqualFold(r.Workload, w.Kind) || r.Workload == w.ID || r.Workload == w.Name()
}

// MetricOf returns the workload's metric that the rule limits, if it limits one.
func (r Requirement) MetricOf(w Workload) (Metric, bool) {
	m, found := lists.Find(w.Metrics, func(m Metric) bool {
		return strings.EqualFold(string(m.Name), string(r.Metric))
	})
	return m, found && r.names(w)
}

// Limit returns the quantity in the base unit of a metric.
func (r Requirement) Limit(m Metric) (float64, error) { return unit.Parse(m.Unit, r.Quantity) }

// Check refuses a rule that limits nothing among the workloads, or whose quantity does not fit a metric that it limits.
func (r Requirement) Check(workloads []Workload) error {
	var names, metrics []string
	matches := false
	for _, w := range workloads {
		names = append(names, w.Kind, w.Name())
		for _, m := range w.Metrics {
			if r.names(w) {
				metrics = append(metrics, string(m.Name))
			}
		}
		if m, limits := r.MetricOf(w); limits {
			if _, err := r.Limit(m); err != nil {
				return fmt.Errorf("rule %q: %s of %s is in %s: %w", r, m.Name, w.ID, m.Unit, err)
			}
			matches = true
		}
	}
	var err error
	switch {
	case matches:
		return nil
	case len(workloads) == 0:
		err = errors.New("there is no workload")
	case metrics == nil:
		err = spell.Unknown("workload", r.Workload,
			lists.Filter(lists.Distinct(names), func(n string) bool { return n != "" }))
	default:
		err = spell.Unknown("metric", string(r.Metric), lists.Distinct(metrics))
	}
	return fmt.Errorf("rule %q matches no result: %w", r, err)
}
