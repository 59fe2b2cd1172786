// Package gate decides whether a summary should fail a pipeline, and says why.
// It leaves the exit code to the command line.
package gate

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"tare/internal/spell"
	"tare/internal/summary"
	"tare/internal/unit"
	"tare/internal/vocab"
)

// A Condition is a verdict that trips the gate.
type Condition string

// The conditions.
const (
	Worse        Condition = "worse" // and by more than the margin
	Inconclusive Condition = "inconclusive"
)

// Conditions lists the words that ParseConditions takes.
func Conditions() []string { return []string{string(Worse), string(Inconclusive)} }

// ParseConditions reads the values of --fail-on. Each may be a list with commas.
func ParseConditions(values []string) ([]Condition, error) {
	var conditions []Condition
	var mistakes []error
	for _, value := range values {
		for word := range strings.SplitSeq(value, ",") {
			word = strings.TrimSpace(word)
			switch {
			case !slices.Contains(Conditions(), word):
				mistakes = append(mistakes, spell.Unknown("condition", word, Conditions()))
			case !slices.Contains(conditions, Condition(word)):
				conditions = append(conditions, Condition(word))
			}
		}
	}
	if err := errors.Join(mistakes...); err != nil {
		return nil, err
	}
	return conditions, nil
}

// Judge returns the reasons why the gate trips, or none. With no conditions
// only the answers that the suite expects of its checks are enforced. With any,
// so is everything that could let a regression pass unseen.
func Judge(s *summary.Summary, failOn []Condition) []string {
	var reasons []string
	add := func(what, why string) {
		if why != "" {
			reasons = append(reasons, what+": "+why)
		}
	}
	for _, c := range s.Checks {
		add(c.Place().String()+" check "+c.Check, Check(c))
	}
	if len(failOn) == 0 {
		return reasons
	}
	for _, r := range s.Results {
		add(r.Scope().String(), Result(r, s.Method.Margin, failOn))
	}
	for _, m := range s.Missing {
		add(m.What(), "no result: "+m.Reason)
	}
	return append(reasons, Whole(s)...)
}

// Check says why a check trips the gate, or returns "".
func Check(c summary.Check) string {
	if c.Expect == "" || c.Status == c.Expect {
		return ""
	}
	return fmt.Sprintf("the answer is %s, and the suite expects %s", c.Status, c.Expect)
}

// Result says why a result trips the gate, or returns "".
func Result(r summary.Result, margin float64, failOn []Condition) string {
	c := r.Comparison()
	switch {
	case !r.Primary:
		return ""
	case r.Failed > 0 && r.Failed >= len(r.Samples):
		return fmt.Sprintf("%d of %d trials failed", r.Failed, r.Failed+len(r.Samples))
	case r.GivenUp:
		return "its trials kept failing, and it was given up"
	case r.Value == 0 && r.Better == vocab.Higher:
		return "fell to zero"
	case c == nil:
		return ""
	case c.Verdict == summary.Inconclusive && slices.Contains(failOn, Inconclusive):
		return "inconclusive against " + c.Against.String()
	case c.Verdict != summary.Worse || !slices.Contains(failOn, Worse):
		return ""
	case r.Change == nil && math.Abs(c.Value) > margin*math.Abs(r.Value-c.Value):
		return fmt.Sprintf("worse than %s by %s", c.Against, unit.Format(r.Unit, math.Abs(c.Value)))
	case r.Change != nil && math.Abs(c.Value) > margin:
		return fmt.Sprintf("worse than %s by %.1f%%, beyond the margin of %s",
			c.Against, 100*math.Abs(c.Value), unit.Percent(margin))
	}
	return ""
}

// Whole returns the reasons that belong to no single result or check.
func Whole(s *summary.Summary) []string {
	var reasons []string
	for _, run := range s.Method.Runs {
		if run.Stop == vocab.StopFailed {
			reasons = append(reasons, strings.TrimSuffix("the run failed: "+run.Error, ": "))
		}
	}
	onlyChecks := len(s.Results) == 0 && len(s.Missing) == 0 &&
		slices.ContainsFunc(s.Checks, func(c summary.Check) bool { return c.Expect != "" })
	if !onlyChecks && !slices.ContainsFunc(s.Results, judged) {
		reasons = append(reasons,
			"no verdict was possible: no primary result has a baseline and enough rounds for an interval")
	}
	return reasons
}

func judged(r summary.Result) bool {
	c := r.Comparison()
	if !r.Primary || c == nil {
		return false
	}
	_, _, bounded := c.Bounds()
	return bounded || c.Verdict != summary.Inconclusive
}
