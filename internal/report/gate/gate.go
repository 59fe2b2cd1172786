// Package gate decides whether a summary should fail a pipeline, and says why.
// It leaves the exit code to the command line.
package gate

import (
	"cmp"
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

// A Condition says what trips the gate.
type Condition string

// The conditions.
const (
	Unproven     Condition = "unproven" // all that would leave it undecided, and Worse
	Worse        Condition = "worse"
	Inconclusive Condition = "inconclusive"
)

// Conditions lists the words that ParseConditions takes.
func Conditions() []string { return []string{string(Unproven), string(Worse), string(Inconclusive)} }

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

// A Finding is what one part of a summary does to the gate. Its zero value lets the gate pass.
type Finding struct {
	Status summary.GateStatus
	Reason string
}

func tripped(format string, args ...any) Finding {
	return Finding{summary.Tripped, fmt.Sprintf(format, args...)}
}

// doubt leaves the gate undecided, unless it wants proof or one of the other conditions was asked for.
func doubt(failOn []Condition, reason string, others ...Condition) Finding {
	if slices.ContainsFunc(failOn, func(c Condition) bool { return c == Unproven || slices.Contains(others, c) }) {
		return Finding{summary.Tripped, reason}
	}
	return Finding{summary.Undecided, reason}
}

// Judge returns the outcome. With no conditions only the requirements and the answers that the suite expects
// of its checks are enforced, and it is nil if those were given and there is no requirement. With any, so is
// everything that could let a regression pass unseen.
func Judge(s *summary.Summary, failOn []Condition) *summary.Gate {
	reasons := map[summary.GateStatus][]string{}
	add := func(what string, f Finding) {
		reasons[f.Status] = append(reasons[f.Status], strings.TrimPrefix(what+": "+f.Reason, ": "))
	}
	for _, c := range s.Checks {
		add(c.Place().String()+" check "+c.Check, Check(c))
	}
	if len(failOn) == 0 && reasons[summary.Tripped] == nil && len(s.Requirements) == 0 {
		return nil
	}
	if len(failOn) > 0 {
		for _, r := range s.Results {
			add(r.Scope().String(), Result(r, s.Method.Margin, failOn))
		}
		for _, share := range Shares(s) {
			add(share.Scope.String(), Share(share, failOn))
		}
		for _, m := range s.Missing {
			add(m.What(), tripped("no result: %s", m.Reason))
		}
		for _, f := range Whole(s, failOn) {
			add("", f)
		}
	}
	others := len(reasons[summary.Tripped])
	for _, r := range s.Requirements {
		add(r.Scope.String(), Requirement(r))
	}
	outcome := &summary.Gate{Status: summary.Passed, Reasons: []string{}}
	outcome.IsOnlyRequirements = others == 0 && len(failOn) == 0
	for _, status := range []summary.GateStatus{summary.Undecided, summary.Tripped} {
		if reasons[status] != nil {
			outcome.Status, outcome.Reasons = status, reasons[status]
		}
	}
	return outcome
}

// Requirement trips the gate unless the rule is shown to hold.
func Requirement(r summary.Requirement) Finding {
	switch {
	case r.Status == vocab.Yes:
		return Finding{}
	case r.Status == vocab.No && r.Value != nil:
		return tripped("it misses %s, with %s", r.Rule, unit.Format(r.Unit, *r.Value))
	}
	return tripped("it is not known to meet %s: %s", r.Rule, r.Reason)
}

// by says how large a change is. From twice as much on, a factor reads better.
func by(change float64) string {
	if change >= 1 {
		return fmt.Sprintf("a factor of %.1f", 1+change)
	}
	return fmt.Sprintf("%.1f%%", 100*math.Abs(change))
}

// Check judges a check.
func Check(c summary.Check) Finding {
	if c.Expect == "" || c.Status == c.Expect {
		return Finding{}
	}
	return tripped("the answer is %s, and the suite expects %s", c.Status, c.Expect)
}

// Result judges a result.
func Result(r summary.Result, margin float64, failOn []Condition) Finding {
	c := r.Comparison()
	switch {
	case !r.Primary:
		return Finding{}
	case r.Failed > 0 && 2*r.Failed >= r.Trials:
		return tripped("%d of %d trials failed", r.Failed, r.Trials)
	case r.GivenUp:
		return tripped("it was given up after four trials in a row gave nothing")
	case r.Value == 0 && r.Better == vocab.Higher:
		return tripped("fell to zero")
	case c == nil:
		return Finding{}
	case c.Verdict == summary.Worse && r.Change == nil:
		size := unit.Format(r.Unit, math.Abs(c.Value))
		return doubt(failOn, fmt.Sprintf("worse than %s by %s", c.Against, size), Worse)
	case c.Verdict == summary.Worse:
		return doubt(failOn, fmt.Sprintf("worse than %s by %s, beyond the margin of %s",
			c.Against, by(c.Value), unit.Percent(margin)), Worse)
	case c.Verdict == summary.Inconclusive && !c.LossRuledOut:
		reason := fmt.Sprintf("inconclusive against %s: %s", c.Against, whyUnproven(r, margin))
		return doubt(failOn, reason, Inconclusive)
	case c.Verdict == summary.Inconclusive && slices.Contains(failOn, Inconclusive):
		return tripped("inconclusive against %s, though a loss is ruled out, which is all that `unproven` asks",
			c.Against)
	}
	return Finding{}
}

func whyUnproven(r summary.Result, margin float64) string {
	low, high, bounded := r.Comparison().Bounds()
	const boundless = 1e3
	worst := high
	if r.Better == vocab.Higher {
		worst = -low
	}
	switch {
	case !bounded || r.Change != nil && worst > boundless:
		return "there are too few values for an interval"
	case r.Change != nil && worst > margin:
		return fmt.Sprintf("it may be worse by up to %s, beyond the margin of %s", by(worst), unit.Percent(margin))
	case r.Change == nil && worst > margin*math.Abs(r.Value-r.Difference.Value):
		return "it may be worse by up to " + unit.Format(r.Unit, worst)
	}
	return "the trials that gave no value could hide a loss beyond the margin of " + unit.Percent(margin)
}

// Shares returns those that are judged: where a layer's own overhead moved
// between the sides. Between two subjects it only informs, as the plain change is paired.
func Shares(s *summary.Summary) []summary.Share {
	if len(s.Sides) == 0 {
		return nil
	}
	return s.Shares
}

// Share judges how a layer's own overhead moved. Only a loss that is established counts.
func Share(s summary.Share, failOn []Condition) Finding {
	if s.Change.Verdict != summary.Worse {
		return Finding{}
	}
	return doubt(failOn, fmt.Sprintf("the layer's own share, over %s, is worse than in %s by %s",
		s.Over, cmp.Or(s.Change.Against.Side, s.Change.Against.Subject), by(s.Change.Value)), Worse)
}

// Whole returns the findings that belong to no single result or check.
func Whole(s *summary.Summary, failOn []Condition) []Finding {
	var findings []Finding
	for _, run := range s.Method.Runs {
		switch run.Stop {
		case vocab.StopFailed:
			findings = append(findings, tripped("%s", strings.TrimSuffix("the run failed: "+run.Error, ": ")))
		case vocab.StopKilled:
			findings = append(findings, doubt(failOn, "the run was killed, or is still going"))
		case vocab.StopInterrupted:
			findings = append(findings, doubt(failOn, "the run was interrupted"))
		}
	}
	onlyChecks := len(s.Results) == 0 && len(s.Missing) == 0 &&
		slices.ContainsFunc(s.Checks, func(c summary.Check) bool { return c.Expect != "" })
	if !onlyChecks && len(s.Requirements) == 0 && !slices.ContainsFunc(s.Results, judged) {
		findings = append(findings,
			tripped("no verdict was possible: no primary result has a baseline and enough rounds for an interval"))
	}
	return findings
}

func judged(r summary.Result) bool {
	c := r.Comparison()
	if !r.Primary || c == nil {
		return false
	}
	_, _, bounded := c.Bounds()
	return bounded || c.Verdict != summary.Inconclusive
}
