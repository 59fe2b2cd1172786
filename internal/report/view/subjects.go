package view

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"tare/internal/lists"
	"tare/internal/summary"
	"tare/internal/unit"
)

// This file words how each subject stands against its baseline.

// subjectFindings gives each of a few subjects a sentence. Of many, only the
// gravest get one, and the rest are listed by outcome.
func (v *View) subjectFindings(subjects [][]summary.Result) []finding {
	const many, described = 7, 3
	var rest [][]summary.Result
	if len(subjects) >= many {
		subjects = gravestSubjects(subjects)
		subjects, rest = subjects[:described], subjects[described:]
	}
	explained := 1
	if len(subjects) <= 2 {
		explained = 2
	}
	findings := lists.Map(subjects, func(results []summary.Result) finding {
		f := v.subjectFinding(results)
		f.whys = v.whySentences(results, explained)
		return f
	})
	for _, alike := range lists.GroupBy(rest, v.outcome) {
		names := lists.Map(alike, func(results []summary.Result) string { return subjectName(results[0].Place) })
		all := slices.Concat(alike...)
		findings = append(findings, ranked(plain,
			Cell{Lead: v.outcome(alike[0]), Text: someOf(names) + whereMeasured(all) + ".",
				Notes: v.NotesOn(all...)})...)
	}
	return findings
}

func gravestSubjects(subjects [][]summary.Result) [][]summary.Result {
	type subject struct {
		results []summary.Result
		weight  finding
	}
	all := lists.Map(subjects, func(results []summary.Result) subject {
		gravest := append(headline(results), slices.MinFunc(results, largestFirst))[0]
		return subject{results, weighed(Cell{}, plain, gravest)}
	})
	slices.SortStableFunc(all, func(a, b subject) int { return gravestFirst(a.weight, b.weight) })
	return lists.Map(all, func(s subject) []summary.Result { return s.results })
}

// lesserChanges returns a subject's established changes in the metrics that are not primary.
func (v *View) lesserChanges(of summary.Result) []summary.Result {
	return lists.Filter(v.Results, func(r summary.Result) bool {
		return !r.Primary && r.WithoutPath() == of.WithoutPath() && r.HasChanged()
	})
}

// isLarge reports whether an established change is more errors or loss, or lies wholly beyond twice the margin.
func (v *View) isLarge(r summary.Result) bool {
	c := r.RelativeChange()
	if c == nil {
		return r.CountsFaults() && r.Unit == unit.Ratio && r.Difference.Verdict == summary.Worse
	}
	low, high, ok := c.Bounds()
	return ok && min(math.Abs(low), math.Abs(high)) > 2*v.Method.Margin
}

func (v *View) outcome(results []summary.Result) string {
	has := func(verdict summary.Verdict) bool { return len(withVerdict(results, verdict)) > 0 }
	base := v.baselineName(results)
	switch {
	case has(summary.Worse) && has(summary.Better):
		return "Both better and worse than " + base + ":"
	case has(summary.Worse):
		return "Worse than " + base + " in one result or more:"
	case has(summary.Better):
		return "Better than " + base + " in one result or more:"
	case len(v.lesserChanges(results[0])) > 0:
		return "Different from " + base + " in a lesser metric:"
	case has(summary.Inconclusive):
		return "Not settled:"
	}
	return "No difference beyond ±" + unit.Percent(v.Method.Margin) + ":"
}

func withVerdict(results []summary.Result, verdict summary.Verdict) []summary.Result {
	return lists.Filter(results, func(r summary.Result) bool { return r.Comparison().Verdict == verdict })
}

// size orders changes so that a halving and a doubling are equally large.
func size(r summary.Result) float64 {
	if c := r.RelativeChange(); c != nil {
		return math.Abs(math.Log1p(c.Value))
	}
	return 0
}

func largestFirst(a, b summary.Result) int { return cmp.Compare(size(b), size(a)) }

// subjectFinding sums up one subject: its largest changes, then a count of the rest.
func (v *View) subjectFinding(results []summary.Result) finding {
	largest, others, rank := headline(results), "Other results: ", plain
	if len(largest) == 0 {
		largest, others = headline(lists.Filter(v.lesserChanges(results[0]), v.isLarge)), "Primary results: "
		rank, largest = lesserChange, largest[:min(len(largest), 1)]
	}
	if len(largest) == 0 {
		return v.unchanged(results)
	}
	c := Cell{Lead: subjectName(results[0].Place), Text: "has " + v.clauses(largest) + ".",
		Notes: v.NotesOn(largest...)}
	if rest := without(results, largest...); len(rest) > 0 {
		c.Detail = others + countVerdicts(rest) + "."
	}
	if rank == lesserChange {
		if open := withVerdict(results, summary.Inconclusive); len(open) > 0 {
			if bounds := v.within(slices.MinFunc(open, largestFirst)); bounds != "" {
				c.Text += " Its " + bounds + "."
			}
		}
		return finding{Cell: c, rank: rank, size: size(largest[0])}
	}
	return weighed(c, rank, largest[0])
}

func without(results []summary.Result, told ...summary.Result) []summary.Result {
	return lists.Filter(results, func(r summary.Result) bool {
		return !slices.ContainsFunc(told, func(t summary.Result) bool { return t.Scope() == r.Scope() })
	})
}

// clauses spells out one or two changes, with their baselines.
func (v *View) clauses(results []summary.Result) string {
	first, last := results[0], results[len(results)-1]
	var parts []string
	for i, r := range results {
		parts = append(parts, v.clause(r))
		if base := v.baselineName(results[i : i+1]); i == len(results)-1 || base != v.baselineName(results) {
			parts[i] += " " + than(r) + " " + base
		}
	}
	conjunction := " and "
	if first.Comparison().Verdict != last.Comparison().Verdict {
		conjunction = " but "
	}
	return strings.Join(parts, conjunction) + whereMeasured(results)
}

// headline picks the established changes to spell out: the largest loss and the
// largest gain, or else the largest of two kinds of workload.
func headline(results []summary.Result) []summary.Result {
	worse := slices.SortedStableFunc(slices.Values(withVerdict(results, summary.Worse)), largestFirst)
	// More errors come before any loss of speed.
	if i := slices.IndexFunc(worse, summary.Result.CountsFaults); i > 0 {
		worse[0], worse[i] = worse[i], worse[0]
	}
	better := slices.SortedStableFunc(slices.Values(withVerdict(results, summary.Better)), largestFirst)
	if len(worse) > 0 && len(better) > 0 {
		return []summary.Result{worse[0], better[0]}
	}
	var largest []summary.Result
	established := slices.Concat(worse, better)
	for _, kind := range lists.GroupBy(established, func(r summary.Result) string { return r.Workload }) {
		largest = append(largest, kind[0])
	}
	return largest[:min(2, len(largest))]
}

// unchanged words a subject with no established change in a primary result. What is not settled gives its bounds.
func (v *View) unchanged(results []summary.Result) finding {
	open := withVerdict(results, summary.Inconclusive)
	c := Cell{Lead: subjectName(results[0].Place), Notes: v.NotesOn(results...)}
	within := fmt.Sprintf("shows no difference from %s beyond ±%s%s",
		v.baselineName(results), unit.Percent(v.Method.Margin), whereMeasured(results))
	if len(open) == 0 {
		if lesser := v.lesserChanges(results[0]); len(lesser) > 0 {
			within += " in the primary results, but has " + v.clause(slices.MinFunc(lesser, largestFirst))
		}
		c.Text = within + "."
		return finding{Cell: c, rank: plain}
	}
	shown := slices.MinFunc(open, largestFirst)
	c.Text = "against " + v.baselineName(results) + " is not settled: "
	if bounds := v.within(shown); bounds != "" {
		c.Text += "its " + bounds + whereMeasured(open) + "."
	} else if c.Text += "too few values for an interval."; shown.Comparison().Value != 0 {
		c.Text += " Taken at face value, it has " + v.clause(shown) + "."
	}
	c.Text = join(" ", c.Text, v.whatWouldSettle(open))
	if rest := without(results, shown); len(rest) > 0 {
		c.Detail = "Other results: " + countVerdicts(rest) + "."
	}
	return finding{Cell: c, rank: unsettled, size: size(shown)}
}

// within gives the bounds of a change, if it has any: "TCP throughput is within -17 to +23%".
func (v *View) within(r summary.Result) string {
	if _, _, bounded := r.Comparison().Bounds(); !bounded || r.Change != nil && isTooWide(*r.Change) {
		return ""
	}
	_, bounds := Change(r, unit.ScaleFor(r.Unit, r.Comparison().Value))
	return v.noun(r) + " is within " + bounds
}

// countVerdicts counts verdicts: "2 worse, 1 the same".
func countVerdicts(results []summary.Result) string {
	var parts []string
	add := func(verdict summary.Verdict, words string) {
		if n := len(withVerdict(results, verdict)); n > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", n, words))
		}
	}
	add(summary.Worse, "worse")
	add(summary.Better, "better")
	add(summary.Same, "the same")
	add(summary.Inconclusive, "not settled")
	return strings.Join(parts, ", ")
}

// whatWouldSettle says what inconclusive results need, where that is known and the Continuation does not say it.
func (v *View) whatWouldSettle(open []summary.Result) string {
	rounds := slices.Max(lists.Map(open, func(r summary.Result) int { return r.Comparison().MoreRounds }))
	switch {
	case v.Continuation != nil:
	case rounds > 0:
		return "It needs about " + count(rounds, "more round") + "."
	case len(v.Sides) > 0 && slices.ContainsFunc(open, unpaired):
		return "It needs runs that alternate between the sides."
	case slices.ContainsFunc(open, func(r summary.Result) bool { return r.Comparison().Pairs > 1 }):
		return "It needs more pairs of nodes."
	}
	return ""
}

// subjectName names a subject within a sentence.
func subjectName(p summary.Place) string {
	if p.Side == "" || p.Side == p.Subject {
		return p.Subject
	}
	return p.Subject + " (" + p.Side + ")"
}

func (v *View) baselineName(results []summary.Result) string {
	var names []string
	for _, r := range results {
		switch against := r.Comparison().Against; {
		case against.Side != r.Side:
			names = append(names, against.Side)
		case against.Subject == r.Subject:
			names = append(names, "its "+string(against.Path)+" path")
		default:
			names = append(names, against.Subject)
		}
	}
	return strings.Join(lists.Distinct(names), " or ")
}
