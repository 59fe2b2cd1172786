package view

import (
	"cmp"
	"slices"
	"strings"

	"tare/internal/lists"
	"tare/internal/summary"
	"tare/internal/vocab"
)

// This file words the answers of the checks.

func isFault(c summary.Check) bool {
	return c.Proves == "" && c.Status == vocab.No && c.Expect != vocab.No
}

// faultFindings name the subjects that fail a check, and the one to choose where one is left.
func (v *View) faultFindings() []finding {
	faults := lists.Filter(v.Checks, isFault)
	if len(faults) == 0 {
		return nil
	}
	fault := func(c summary.Check) string { return cmp.Or(c.Fault, "fails the "+c.Check+" check") }
	parts := lists.Map(lists.GroupBy(faults, fault), func(same []summary.Check) string {
		names := lists.Distinct(lists.Map(same, func(c summary.Check) string { return subjectName(c.Place()) }))
		if len(names) > 1 {
			return "each of " + someOf(names) + " " + fault(same[0])
		}
		return names[0] + " " + fault(same[0])
	})
	c := Cell{Text: strings.Join(parts, "; ") + ".", Tone: Bad}
	if choice := v.choiceBeside(faults); choice != "" {
		c.Lead = "Choose " + choice + ":"
	}
	cost := v.atWhatCost(faults[0].Place())
	c.Text, c.Notes = join(" ", c.Text, cost.Text), cost.Notes
	return ranked(failedCheck, c)
}

// choiceBeside returns the subject to choose, if it alone has passed each check that another failed.
// An unknown is no pass.
func (v *View) choiceBeside(faults []summary.Check) string {
	passed := lists.Filter(v.Subjects, func(s summary.Subject) bool {
		return len(v.Sides) == 0 && !s.Bare && !slices.ContainsFunc(faults, func(fault summary.Check) bool {
			return !slices.ContainsFunc(v.Checks, func(c summary.Check) bool {
				return c.Subject == s.Name && c.Check == fault.Check && c.Status == vocab.Yes
			})
		})
	})
	if len(passed) == 1 && (passed[0].Name == v.choice() || len(v.Results)+len(v.Missing) == 0) {
		return passed[0].Name
	}
	return ""
}

// atWhatCost says how two subjects compare otherwise, or of more how the faulty one does.
func (v *View) atWhatCost(faulty summary.Place) Cell {
	areTwo := len(v.Subjects) == 2
	results := lists.Filter(v.Compared(), func(r summary.Result) bool { return areTwo || r.WithoutPath() == faulty })
	if largest := headline(results); len(largest) > 0 {
		text := subjectName(largest[0].Place) + " has " + v.clauses(largest[:1]) + "."
		return Cell{Text: text, Notes: v.NotesOn(largest[0])}
	}
	if !areTwo || len(results) == 0 {
		return Cell{}
	}
	r := slices.MinFunc(results, largestFirst)
	if v.within(r) == "" {
		return Cell{}
	}
	return Cell{Text: "Their " + v.within(r) + whereMeasured(results) + ".", Notes: v.NotesOn(r)}
}

// checkFindings give each check's answers: "The encryption check says yes for a; no for b."
func (v *View) checkFindings() []finding {
	var findings []finding
	for _, check := range lists.GroupBy(v.Checks, func(c summary.Check) string { return c.Check }) {
		var parts []string
		for _, same := range lists.GroupBy(check, func(c summary.Check) vocab.Status { return c.Status }) {
			names := lists.Distinct(lists.Map(same, func(c summary.Check) string { return subjectName(c.Place()) }))
			if len(names) > 4 {
				names = []string{count(len(names), "subject")}
			}
			parts = append(parts, string(same[0].Status)+" for "+list(names))
		}
		findings = append(findings,
			ranked(aside, Cell{Text: "The " + check[0].Check + " check says " + strings.Join(parts, "; ") + "."})...)
	}
	return findings
}
