package view

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"tare/internal/summary"
	"tare/internal/unit"
)

// Answer says in a few sentences what was found: one for each subject that has
// a baseline, then the layers' own shares and the CPU headroom.
func (v *View) Answer() []Cell {
	var answer []Cell
	subjects := GroupBy(v.Compared(), func(r summary.Result) summary.Place { return Owner(r.Place) })
	clauses := 2
	if len(subjects) > 6 {
		clauses = 1
	}
	for _, results := range subjects {
		answer = append(answer, v.sentence(results, clauses))
	}
	switch {
	case v.Calibrates():
		answer = v.ratioSentences()
	case len(v.Results) == 0 && len(v.Checks) == 0:
		answer = cells("Nothing was measured.")
	case len(v.Results) > 0 && len(subjects) == 0:
		answer = cells("No result has a baseline to be compared with, so there is no verdict.")
	}
	answer = slices.Concat(answer, v.shareSentences(), v.checkSentences())
	if all := v.Headrooms(); len(all) > 0 {
		answer = append(answer, v.headroomSentence(slices.MaxFunc(all, func(a, b Headroom) int { return cmp.Compare(a.Free, b.Free) })))
	}
	if n := len(v.Missing); n > 0 {
		answer = append(answer, Cell{Text: "Missing: " + count(n, "planned result") + ", of which nothing is known.", Tone: Bad})
	}
	return answer
}

func withVerdict(results []summary.Result, verdict summary.Verdict) []summary.Result {
	return filter(results, func(r summary.Result) bool { return r.Comparison().Verdict == verdict })
}

// size orders changes so that a halving and a doubling are equally large.
func size(r summary.Result) float64 {
	if r.Change == nil {
		return 0
	}
	return math.Abs(math.Log1p(r.Change.Value))
}

func largestFirst(a, b summary.Result) int { return cmp.Compare(size(b), size(a)) }

// sentence sums up one subject: its largest changes, then a count of the rest.
func (v *View) sentence(results []summary.Result, clauses int) Cell {
	name, base := actor(results[0].Place), v.baselineName(results)
	told := headline(results, clauses)
	if len(told) == 0 {
		return v.unchanged(name, base, results)
	}
	var parts []string
	for _, r := range told {
		parts = append(parts, v.clause(r))
	}
	link := " and "
	if told[0].Comparison().Verdict != told[len(told)-1].Comparison().Verdict {
		link = " but "
	}
	text := fmt.Sprintf("%s has %s than %s.", name, strings.Join(parts, link), base)
	rest := filter(results, func(r summary.Result) bool {
		return !slices.ContainsFunc(told, func(t summary.Result) bool { return t.Scope() == r.Scope() })
	})
	if len(rest) > 0 {
		text += " Other results: " + tally(rest) + "."
	}
	return Cell{Text: text, Notes: v.NotesOn(told...)}
}

// headline picks the established changes to spell out: the largest loss, the
// largest gain, and while there is room the next largest from another workload.
func headline(results []summary.Result, most int) []summary.Result {
	worse := slices.SortedStableFunc(slices.Values(withVerdict(results, summary.Worse)), largestFirst)
	better := slices.SortedStableFunc(slices.Values(withVerdict(results, summary.Better)), largestFirst)
	if len(worse) > 0 && len(better) > 0 {
		return []summary.Result{worse[0], better[0]}
	}
	var told []summary.Result
	for _, kind := range GroupBy(slices.Concat(worse, better), func(r summary.Result) string { return r.Workload }) {
		told = append(told, kind[0])
	}
	return told[:min(most, len(told))]
}

func (v *View) unchanged(name, base string, results []summary.Result) Cell {
	same, open := withVerdict(results, summary.Same), withVerdict(results, summary.Inconclusive)
	within := fmt.Sprintf("%s shows no difference from %s beyond ±%s", name, base, unit.Percent(v.Method.Margin))
	switch {
	case len(open) == 0:
		return Cell{Text: within + ".", Notes: v.NotesOn(same...)}
	case len(same) > 0:
		return Cell{Text: fmt.Sprintf("%s in %s; %s.", within, count(len(same), "result"), tally(open)), Notes: v.NotesOn(same...)}
	}
	text := fmt.Sprintf("%s against %s is not settled%s.", name, base, remedy(open))
	largest := slices.MinFunc(open, largestFirst)
	if _, _, bounded := largest.Comparison().Bounds(); !bounded && largest.Comparison().Value != 0 {
		return Cell{Text: text + " Taken at face value, it has " + v.clause(largest) + ".", Notes: v.NotesOn(largest)}
	}
	return Cell{Text: text, Notes: v.NotesOn(open...)}
}

// tally counts verdicts: "2 worse, 1 the same".
func tally(results []summary.Result) string {
	var parts []string
	add := func(verdict summary.Verdict, words string) {
		if n := len(withVerdict(results, verdict)); n > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", n, words))
		}
	}
	add(summary.Worse, "worse")
	add(summary.Better, "better")
	add(summary.Same, "the same")
	add(summary.Inconclusive, "not settled"+remedy(withVerdict(results, summary.Inconclusive)))
	return strings.Join(parts, ", ")
}

// remedy says what would settle inconclusive results, where that is known.
func remedy(open []summary.Result) string {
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
		return ": more runs on each side needed"
	}
	return ""
}

// actor names a subject within a sentence.
func actor(p summary.Place) string {
	if p.Side == "" || p.Side == p.Subject {
		return p.Subject
	}
	return p.Subject + " (" + p.Side + ")"
}

func (v *View) baselineName(results []summary.Result) string {
	r := results[0]
	against := r.Comparison().Against
	switch {
	case against.Side != r.Side:
		return against.Side
	case against.Subject == r.Subject:
		return "its " + against.Path + " path"
	}
	return against.Subject
}

// clause spells out one change: "31% less TCP throughput (28 to 34%)".
func (v *View) clause(r summary.Result) string {
	c := r.Comparison()
	if r.Change == nil {
		value, interval := Change(r, unit.ScaleFor(r.Unit, c.Value))
		return fmt.Sprintf("%s %s (%s, %s)", direction(r, c.Value), v.noun(r), value, interval)
	}
	return join(" ", percent(c.Value)+"%", direction(r, c.Value), v.noun(r), magnitudes(*c))
}

// magnitudes prints an interval without signs, where both ends have the same.
func magnitudes(c summary.Change) string {
	low, high, ok := c.Bounds()
	switch {
	case !ok:
		return ""
	case low < 0 && high > 0:
		return "(" + Signed(low) + " to " + Signed(high) + ")"
	case high <= 0:
		low, high = high, low
	}
	return "(" + percent(low) + " to " + percent(high) + "%)"
}

func direction(r summary.Result, change float64) string {
	down, up := "lower", "higher"
	if slices.Contains([]string{"throughput", "bandwidth", "loss"}, r.Metric) {
		down, up = "less", "more"
	}
	if change < 0 {
		return down
	}
	return up
}

var (
	workloadWords = map[string]string{
		"tcp-stream": "TCP", "udp-stream": "UDP", "tcp-rr": "TCP request", "udp-rr": "UDP request",
		"tcp-crr": "TCP connection", "http": "HTTP", "dns": "DNS", "ftp": "FTP", "scp": "SCP", "api": "API", "cpu": "CPU",
	}
	// In a metric's words, * stands for the workload's.
	metricWords = map[string]string{
		"iops": "* IOPS", "packet-rate": "* packet rate", "latency-mean": "mean * latency",
		"latency-p50": "median * latency", "latency-p99": "p99 * latency", "latency-p99.9": "p99.9 * latency",
	}
)

// noun says what a result measures: "TCP throughput with streams=4".
func (v *View) noun(r summary.Result) string {
	before, after, _ := strings.Cut(cmp.Or(metricWords[r.Metric], "* "+r.Metric), "*")
	noun := before + cmp.Or(workloadWords[r.Workload], r.Workload) + after
	if params, ok := strings.CutPrefix(r.Label, r.Workload+","); ok {
		noun += " with " + params
	}
	return noun + v.onPath(r)
}

func (v *View) onPath(r summary.Result) string {
	if !v.showPaths || r.Path == "" {
		return ""
	}
	return " on the " + r.Path + " path"
}

// shareSentences say, for each layer, whether its own overhead moved. Each
// tells of the result in which it moved most surely.
func (v *View) shareSentences() []Cell {
	const most = 3
	rank := map[summary.Verdict]int{summary.Worse: 0, summary.Better: 1, summary.Inconclusive: 2, summary.Same: 3}
	shares := slices.SortedStableFunc(slices.Values(v.Shares), func(a, b summary.Share) int {
		return rank[a.Change.Verdict] - rank[b.Change.Verdict]
	})
	var sentences []Cell
	for _, layer := range GroupBy(shares, func(s summary.Share) [3]string { return [3]string{s.Side, s.Subject, s.Path} }) {
		s := layer[0]
		_, interval := Change(summary.Result{Change: &s.Change}, unit.Scale{})
		state := map[summary.Verdict]string{
			summary.Same: "is the same", summary.Worse: "grew", summary.Better: "shrank", summary.Inconclusive: "is not settled",
		}[s.Change.Verdict]
		sentences = append(sentences, Cell{Text: fmt.Sprintf("For %s, %s %s on the %s path changed by %s, and the %s path's own overhead %s (%s, %s).",
			actor(summary.Place{Side: s.Side, Subject: s.Subject}), cmp.Or(s.Label, s.Workload), s.Metric, s.Over, Signed(s.Base),
			s.Path, state, Signed(s.Change.Value), interval)})
	}
	return sentences[:min(most, len(sentences))]
}

// checkSentences give each check's answers: "encryption: yes for a; no for b."
func (v *View) checkSentences() []Cell {
	var sentences []Cell
	for _, check := range GroupBy(v.Checks, func(c summary.Check) string { return c.Check }) {
		var parts []string
		for _, same := range GroupBy(check, func(c summary.Check) string { return c.Status }) {
			var names []string
			for _, c := range same {
				names = append(names, actor(summary.Place{Side: c.Side, Subject: c.Subject}))
			}
			if len(names) > 4 {
				names = []string{count(len(names), "subject")}
			}
			parts = append(parts, same[0].Status+" for "+list(names))
		}
		sentences = append(sentences, Cell{Text: "The " + check[0].Check + " check says " + strings.Join(parts, "; ") + "."})
	}
	return sentences
}
