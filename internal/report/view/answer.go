package view

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"tare/internal/lists"
	"tare/internal/summary"
	"tare/internal/unit"
	"tare/internal/vocab"
)

// This file puts the findings in the order in which they matter, and makes the decision of the first.

// A rank says how much a finding matters. The first matters most.
type rank int

const (
	failedRun rank = iota
	unmetRequirement
	failedCheck
	outage
	slowNode
	lastingLoss
	asked // the answer to a question that the user put, where that is no bad news
	cost
	gain
	lesserChange
	missing
	told // what stands by itself, with no baseline
	unsettled
	plain
	aside
)

// A finding is a sentence of the answer, with those that say why.
type finding struct {
	Cell
	whys []Cell
	rank rank
	// size orders the findings of one rank.
	size float64
}

func ranked(r rank, sentences ...Cell) []finding {
	return lists.Map(sentences, func(c Cell) finding { return finding{Cell: c, rank: r} })
}

func graveIfBad(c Cell, grave, otherwise rank) finding {
	if c.Tone == Bad {
		return finding{Cell: c, rank: grave}
	}
	return finding{Cell: c, rank: otherwise}
}

// weighed ranks a sentence by the change that it tells of, where that is established.
func weighed(c Cell, otherwise rank, r summary.Result) finding {
	f := finding{Cell: c, rank: otherwise, size: size(r)}
	switch change := r.Comparison(); {
	case change == nil:
	case change.Verdict == summary.Worse && r.CountsFaults():
		f.rank, f.size = cost, math.Inf(1)
	case change.Verdict == summary.Worse:
		f.rank = cost
	case change.Verdict == summary.Better:
		f.rank = gain
	}
	return f
}

func gravestFirst(a, b finding) int {
	return cmp.Or(cmp.Compare(a.rank, b.rank), cmp.Compare(b.size, a.size))
}

// An Answer is what a report starts with.
type Answer struct {
	// Decision is what matters most, with its reason.
	Decision Cell
	// Findings are the rest, the gravest first.
	Findings []Cell
}

var gateWords = map[summary.GateStatus]string{
	summary.Passed: "The gate passed", summary.Undecided: "The gate is undecided", summary.Tripped: "The gate tripped",
}

// Answer says in a few sentences what was found.
func (v *View) Answer() Answer {
	findings := v.findings()
	first := findings[0]
	a := Answer{Decision: first.Cell, Findings: first.whys}
	if len(first.whys) > 0 {
		a.Decision.Text, a.Findings = first.Text+" "+first.whys[0].String(), first.whys[1:]
	}
	for _, f := range findings[1:] {
		a.Findings = append(append(a.Findings, f.Cell), f.whys...)
	}
	if choice := v.choice(); choice != "" && len(v.Subjects) == 2 && (first.rank == cost || first.rank == gain) {
		a.Decision.Lead, a.Decision.Text = "Choose "+choice+":", a.Decision.Lead+" "+a.Decision.Text
	}
	if goOn, can := v.continuation(); can && (first.rank == unsettled || first.Tone == Open) {
		a.Decision.Text, a.Decision.Command = a.Decision.Text+" "+goOn.Text, goOn.Command
		a.Decision.Detail = ""
	} else if can {
		a.Findings = append(a.Findings, goOn)
	}
	a.Decision.Lead = join(" ", v.provisos(first.rank), a.Decision.Lead)
	return a
}

// provisos are what must be known before the decision: the gate's outcome, and what is lacking.
func (v *View) provisos(first rank) string {
	var sentences []string
	switch g := v.Gate; {
	case g == nil || g.IsOnlyRequirements:
	case g.Status != summary.Tripped || first == failedRun:
		sentences = append(sentences, gateWords[g.Status]+".")
	case len(g.Reasons) > 1:
		sentences = append(sentences,
			fmt.Sprintf("%s: %s (and %d more).", gateWords[g.Status], g.Reasons[0], len(g.Reasons)-1))
	default:
		sentences = append(sentences, gateWords[g.Status]+": "+g.Reasons[0]+".")
	}
	switch {
	case first == failedRun:
	case len(v.alertFindings()) > 0:
		sentences = append(sentences, "The results are partial.")
	case len(v.Missing) > 0 && first < missing:
		sentences = append(sentences, "With "+count(len(v.Missing), "result")+" missing:")
	}
	return join(" ", sentences...)
}

// findings has at least one.
func (v *View) findings() []finding {
	subjects := lists.GroupBy(v.Compared(), summary.Result.WithoutPath)
	apart := lists.Filter(subjects, func(results []summary.Result) bool { return !v.toldByCurve(results[0]) })
	var all []finding
	if v.HasRatios() {
		all = ranked(asked, v.ratioSentences()...)
	} else {
		all = append(v.curveFindings(), v.subjectFindings(apart)...)
	}
	if v.isHistory() {
		all = lists.Filter(all, func(f finding) bool { return f.rank <= gain })
	}
	all = slices.Concat(all, v.alertFindings(), v.requirementFindings(), v.faultFindings(), v.disruptionFindings(),
		lists.Map(v.nodeSentences(), func(c Cell) finding { return graveIfBad(c, slowNode, asked) }),
		v.trendFindings(), v.contentionFindings())
	if len(all) == len(v.alertFindings()) {
		all = append(all, v.nothingToCompare()...)
	}
	all = slices.Concat(all, v.shareFindings(), ranked(aside, v.switchSentences()...), v.checkFindings(),
		ranked(aside, v.crowdSentences()...))
	if len(v.Headroom) > 0 {
		most := slices.MaxFunc(v.Headroom, func(a, b summary.Headroom) int { return cmp.Compare(a.Free, b.Free) })
		all = append(all, ranked(aside, v.headroomSentence(most))...)
	}
	if n := len(v.Missing); n > 0 {
		text := fmt.Sprintf("%s, of which nothing is known. %s: %s.",
			count(n, "planned result"), v.Missing[0].What(), v.Missing[0].Reason)
		all = append(all, ranked(missing, Cell{Lead: "Missing:", Text: text, Tone: Bad})...)
	}
	slices.SortStableFunc(all, gravestFirst)
	return all
}

// alertFindings say which runs ended before their time.
func (v *View) alertFindings() (findings []finding) {
	for _, run := range v.Method.Runs {
		f := finding{Cell: Cell{Text: join(" ", "The run", run.File), Tone: Bad}, rank: aside, size: 1}
		if len(v.Method.Runs) == 1 {
			f.Text = "The run"
		}
		switch run.Stop {
		case vocab.StopInterrupted:
			f.Text += " was interrupted."
		case vocab.StopKilled:
			f.Text += " has no end: it was killed, or is still going."
		case vocab.StopFailed:
			f.Text, f.rank = join(": ", f.Text+" failed", run.Error), failedRun
		default:
			continue
		}
		findings = append(findings, f)
	}
	return findings
}

// nothingToCompare says that no result has a baseline, and names each subject
// that is missing because it could not be set up.
func (v *View) nothingToCompare() []finding {
	if len(v.Results) == 0 {
		if len(v.Checks) > 0 {
			return nil
		}
		return ranked(told, Cell{Text: "Nothing was measured."})
	}
	var answer []Cell
	for _, skip := range v.Skipped {
		if isWholeSubject(skip) {
			text := fmt.Sprintf("%s could not be set up here: %s.", skip.Subject, skip.Reason)
			answer = append(answer, Cell{Lead: "Nothing to compare:", Text: text, Tone: Bad})
		}
	}
	r := v.Workloads[0].Leading()[0].Results[0]
	text := fmt.Sprintf("has %s %s. No result has a baseline to be compared with, so there is no verdict.",
		v.noun(r), "of "+withBounds(r.Value, r.Interval, r.Scale(r.Value)))
	return ranked(told, append(answer, Cell{Lead: subjectName(r.Place), Text: text, Notes: v.NotesOnValue(r)})...)
}

// choice is the subject that was picked for general use, if one was.
func (v *View) choice() string {
	pick, _ := lists.Find(v.Picks, func(p summary.Pick) bool { return p.Purpose == summary.GeneralUse })
	return pick.Subject
}

// continuation says how long the run would have to go on, and how.
func (v *View) continuation() (Cell, bool) {
	c := v.Continuation
	if c == nil {
		return Cell{}, false
	}
	what := fmt.Sprintf("%d of the %d open results", c.Settles, c.Open)
	switch {
	case c.Open == 1:
		what = "the one open result"
	case c.Settles == c.Open:
		what = fmt.Sprintf("the %d open results", c.Open)
	}
	sentence := Cell{Text: "About " + roughly(c.Time) + " more may settle " + what + "."}
	if c.Command != nil {
		sentence.Text, sentence.Command = sentence.Text[:len(sentence.Text)-1]+":", shell(c.Command)
	}
	return sentence, true
}

// roughly rounds a time up, as it is a guess.
func roughly(s unit.Seconds) string {
	switch {
	case s <= 50:
		return fmt.Sprintf("%.0f s", 10*max(math.Ceil(float64(s)/10), 1))
	case s <= 90*60:
		return fmt.Sprintf("%.0f min", math.Ceil(float64(s)/60))
	}
	return fmt.Sprintf("%.0f h", math.Ceil(float64(s)/3600))
}
