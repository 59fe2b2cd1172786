package view

import (
	"cmp"
	"fmt"
	"slices"

	"tare/internal/lists"
	"tare/internal/summary"
)

// shareFindings say, for each layer, whether its own overhead moved. Each
// tells of its result with the gravest verdict. Trends say it better of many runs.
func (v *View) shareFindings() (findings []finding) {
	const most = 3
	if v.isHistory() {
		return nil
	}
	order := []summary.Verdict{summary.Worse, summary.Better, summary.Inconclusive, summary.Same}
	shares := slices.SortedStableFunc(slices.Values(v.Shares), func(a, b summary.Share) int {
		return slices.Index(order, a.Change.Verdict) - slices.Index(order, b.Change.Verdict)
	})
	for _, layer := range lists.GroupBy(shares, summary.Share.Place) {
		s := layer[0]
		f := finding{Cell: Cell{Lead: "The layer's own share:", Text: v.shareSentence(s)}, rank: aside}
		if len(v.Sides) > 0 {
			f = weighed(f.Cell, aside, summary.Result{Change: &s.Change})
		}
		findings = append(findings, f)
	}
	return findings[:min(most, len(findings))]
}

func (v *View) shareSentence(s summary.Share) string {
	what := cmp.Or(s.Label, s.Workload) + " " + s.Metric
	verdict := fmt.Sprintf("%s (%s, %s)%s.", map[summary.Verdict]string{
		summary.Same: "that is the same", summary.Worse: "that is worse", summary.Better: "that is better",
		summary.Inconclusive: "the difference is not settled",
	}[s.Change.Verdict], Signed(s.Change.Value), signedBounds(s.Change),
		whereMeasured([]summary.Result{{Change: &s.Change}}))
	if len(v.Sides) == 0 {
		return fmt.Sprintf("in %s, the %s path against the %s path is %s on %s and %s on %s; %s",
			what, s.Path, s.Over, Signed(s.Before), s.Change.Against.Subject, Signed(s.After), s.Subject, verdict)
	}
	return fmt.Sprintf("in %s, %s against %s is %s in %s and %s in %s; %s Beneath it, %s changed by %s.",
		what, summary.Place{Subject: s.Subject, Path: s.Path}, v.beneath(s.Over),
		Signed(s.Before), v.Sides[0], Signed(s.After), s.Side, verdict, v.beneath(s.Over), Signed(s.Base))
}

// beneath names the subject or the path that a layer is measured against.
func (v *View) beneath(over string) string {
	if slices.ContainsFunc(v.Subjects, func(s summary.Subject) bool { return s.Name == over }) {
		return over
	}
	return "the " + over + " path"
}
