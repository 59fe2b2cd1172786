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
	"tare/internal/vocab"
)

// Answer says in a few sentences what was found: the slow nodes, the subjects against their
// baselines, then the layers' own shares, the checks and the CPU headroom.
func (v *View) Answer() []Cell {
	subjects := lists.GroupBy(v.Compared(), summary.Result.WithoutPath)
	apart := lists.Filter(subjects, func(results []summary.Result) bool { return !v.toldByCurve(results[0]) })
	answer := append(v.curveSentences(), v.subjectSentences(apart)...)
	switch {
	case v.HasRatios():
		answer = v.ratioSentences()
	case len(v.Results) == 0 && len(v.Checks) == 0:
		answer = cells("Nothing was measured.")
	case len(v.Results) > 0 && len(subjects) == 0 && len(v.nodeSentences()) == 0 && v.Disruptions == nil &&
		len(v.Backgrounds)+len(v.FanIns) == 0:
		answer = v.nothingToCompare()
	}
	answer = append(answer, v.contentionSentences()...)
	answer = slices.Concat(v.nodeSentences(), answer, v.switchSentences(), v.shareSentences(), v.checkSentences())
	answer = append(v.disruptionSentences(), answer...)
	answer = append(answer, v.crowdSentences()...)
	if len(v.Headroom) > 0 {
		most := slices.MaxFunc(v.Headroom, func(a, b summary.Headroom) int { return cmp.Compare(a.Free, b.Free) })
		answer = append(answer, v.headroomSentence(most))
	}
	if n := len(v.Missing); n > 0 {
		text := "Missing: " + count(n, "planned result") + ", of which nothing is known."
		answer = append(answer, Cell{Text: text, Tone: Bad})
	}
	return answer
}

// nothingToCompare says that no result has a baseline, and names each subject
// that is missing because it could not be set up.
func (v *View) nothingToCompare() []Cell {
	var answer []Cell
	for _, skip := range v.Skipped {
		wholeSubject := skip.Subject != "" && skip.Scope == summary.Scope{Side: skip.Side, Subject: skip.Subject}
		if wholeSubject && skip.Check == "" && skip.Nodes == "" && !skip.Profile {
			text := fmt.Sprintf("%s could not be set up here: %s.", skip.Subject, skip.Reason)
			answer = append(answer, Cell{Lead: "Nothing to compare:", Text: text, Tone: Bad})
		}
	}
	if answer == nil {
		return cells("No result has a baseline to be compared with, so there is no verdict.")
	}
	return answer
}

// subjectSentences gives each of a few subjects a sentence. Of many, only those
// with the largest established changes get one, and the rest are listed by outcome.
func (v *View) subjectSentences(subjects [][]summary.Result) []Cell {
	const many, described = 7, 3
	var rest [][]summary.Result
	if len(subjects) >= many {
		largest := func(results []summary.Result) float64 {
			if h := headline(results); len(h) > 0 {
				return size(slices.MinFunc(h, largestFirst))
			}
			return size(slices.MinFunc(results, largestFirst)) / 1e6 // after all that are established
		}
		slices.SortStableFunc(subjects, func(a, b []summary.Result) int { return cmp.Compare(largest(b), largest(a)) })
		subjects, rest = subjects[:described], subjects[described:]
	}
	var sentences []Cell
	for _, results := range subjects {
		explained := 1
		if len(subjects) <= 2 {
			explained = 2
		}
		sentences = append(append(sentences, v.sentence(results)), v.whySentences(results, explained)...)
	}
	for _, alike := range lists.GroupBy(rest, v.outcome) {
		var names []string
		for _, results := range alike {
			names = append(names, subjectName(results[0].Place))
		}
		sentences = append(sentences, Cell{
			Lead: v.outcome(alike[0]), Text: list(names) + whereMeasured(slices.Concat(alike...)) + ".",
			Notes: v.NotesOn(slices.Concat(alike...)...),
		})
	}
	return sentences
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

// sentence sums up one subject: its largest changes, then a count of the rest.
func (v *View) sentence(results []summary.Result) Cell {
	name := subjectName(results[0].Place)
	largest := headline(results)
	if len(largest) == 0 {
		sentence := v.unchanged(v.baselineName(results), results)
		sentence.Lead = name
		return sentence
	}
	var parts []string
	for i, r := range largest {
		parts = append(parts, v.clause(r))
		if than := v.baselineName(largest[i : i+1]); i == len(largest)-1 || than != v.baselineName(largest) {
			parts[i] += " than " + than
		}
	}
	conjunction := " and "
	if largest[0].Comparison().Verdict != largest[len(largest)-1].Comparison().Verdict {
		conjunction = " but "
	}
	text := "has " + strings.Join(parts, conjunction) + whereMeasured(largest) + "."
	rest := lists.Filter(results, func(r summary.Result) bool {
		return !slices.ContainsFunc(largest, func(t summary.Result) bool { return t.Scope() == r.Scope() })
	})
	if len(rest) > 0 {
		text += " Other results: " + countVerdicts(rest) + "."
	}
	return Cell{Lead: name, Text: text, Notes: v.NotesOn(largest...)}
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

func (v *View) unchanged(base string, results []summary.Result) Cell {
	same, open := withVerdict(results, summary.Same), withVerdict(results, summary.Inconclusive)
	within := fmt.Sprintf("shows no difference from %s beyond ±%s%s",
		base, unit.Percent(v.Method.Margin), whereMeasured(results))
	switch {
	case len(open) == 0:
		return Cell{Text: within + ".", Notes: v.NotesOn(same...)}
	case len(same) > 0:
		text := fmt.Sprintf("%s in %s; %s.", within, count(len(same), "result"), countVerdicts(open))
		return Cell{Text: text, Notes: v.NotesOn(same...)}
	}
	text := fmt.Sprintf("against %s is not settled%s.", base, whatWouldSettle(open))
	largest := slices.MinFunc(open, largestFirst)
	if _, _, bounded := largest.Comparison().Bounds(); !bounded && largest.Comparison().Value != 0 {
		return Cell{Text: text + " Taken at face value, it has " + v.clause(largest) + ".", Notes: v.NotesOn(largest)}
	}
	return Cell{Text: text, Notes: v.NotesOn(open...)}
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
	add(summary.Inconclusive, "not settled"+whatWouldSettle(withVerdict(results, summary.Inconclusive)))
	return strings.Join(parts, ", ")
}

// whatWouldSettle says what would settle inconclusive results, where that is known.
func whatWouldSettle(open []summary.Result) string {
	rounds, bounded := 0, false
	for _, r := range open {
		_, _, ok := r.Comparison().Bounds()
		rounds, bounded = max(rounds, r.Comparison().MoreRounds), bounded || ok
	}
	switch {
	case rounds > 0:
		return ": about " + count(rounds, "more round") + " needed"
	case !bounded:
		return ": too few values for an interval"
	case slices.ContainsFunc(open, unpaired):
		return ": runs that alternate between the sides needed"
	case slices.ContainsFunc(open, func(r summary.Result) bool { return r.Comparison().Pairs > 1 }):
		return ": more pairs of nodes needed"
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

// shareSentences say, for each layer, whether its own overhead moved. Each
// tells of its result with the gravest verdict.
func (v *View) shareSentences() []Cell {
	const most = 3
	rank := map[summary.Verdict]int{summary.Worse: 0, summary.Better: 1, summary.Inconclusive: 2, summary.Same: 3}
	shares := slices.SortedStableFunc(slices.Values(v.Shares), func(a, b summary.Share) int {
		return rank[a.Change.Verdict] - rank[b.Change.Verdict]
	})
	var sentences []Cell
	for _, layer := range lists.GroupBy(shares, summary.Share.Place) {
		sentences = append(sentences, Cell{Lead: "The layer's own share:", Text: v.shareSentence(layer[0])})
	}
	return sentences[:min(most, len(sentences))]
}

func (v *View) shareSentence(s summary.Share) string {
	_, interval := Change(summary.Result{Change: &s.Change}, unit.Scale{})
	if len(v.Sides) == 0 {
		return fmt.Sprintf("in %s %s, the %s path against the %s path is %s on %s and %s on %s; %s (%s, %s)%s.",
			cmp.Or(s.Label, s.Workload), s.Metric, s.Path, s.Over, Signed(s.Before), s.Change.Against.Subject,
			Signed(s.After), s.Subject, map[summary.Verdict]string{
				summary.Same: "that is the same", summary.Worse: "that is worse", summary.Better: "that is better",
				summary.Inconclusive: "the difference is not settled",
			}[s.Change.Verdict], Signed(s.Change.Value), interval, whereMeasured([]summary.Result{{Change: &s.Change}}))
	}
	state := map[summary.Verdict]string{
		summary.Same: "is the same", summary.Worse: "grew", summary.Better: "shrank",
		summary.Inconclusive: "is not settled",
	}[s.Change.Verdict]
	beneath := s.Over
	if !slices.ContainsFunc(v.Subjects, func(o summary.Subject) bool { return o.Name == s.Over }) {
		beneath = "the " + s.Over + " path"
	}
	layer := summary.Place{Side: s.Side, Subject: summary.Place{Subject: s.Subject, Path: s.Path}.String()}
	return fmt.Sprintf("%s %s changed by %s on %s, and the overhead of %s over that %s (%s, %s).",
		cmp.Or(s.Label, s.Workload), s.Metric, Signed(s.Base), beneath,
		subjectName(layer), state, Signed(s.Change.Value), interval)
}

// checkSentences give each check's answers: "encryption: yes for a; no for b."
func (v *View) checkSentences() []Cell {
	var sentences []Cell
	for _, check := range lists.GroupBy(v.Checks, func(c summary.Check) string { return c.Check }) {
		var parts []string
		for _, same := range lists.GroupBy(check, func(c summary.Check) vocab.Status { return c.Status }) {
			var names []string
			for _, c := range same {
				names = append(names, subjectName(c.Place()))
			}
			if len(names) > 4 {
				names = []string{count(len(names), "subject")}
			}
			parts = append(parts, string(same[0].Status)+" for "+list(names))
		}
		text := "The " + check[0].Check + " check says " + strings.Join(parts, "; ") + "."
		sentences = append(sentences, Cell{Text: text})
	}
	return sentences
}
