package view

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"tare/internal/lists"
	"tare/internal/summary"
	"tare/internal/unit"
	"tare/internal/vocab"
)

// Caveat says what numbers from the lab's network mean, if there are any.
func (v *View) Caveat() string {
	isOfNetwork := func(r summary.Result) bool { return r.Path != vocab.NoPath }
	if !v.InLab() || !slices.ContainsFunc(v.Results, isOfNetwork) {
		return ""
	}
	return "The lab shows what a mechanism costs in CPU on this machine; " +
		"it does not predict its speed on a physical link."
}

// MethodLine says in a few sentences how the numbers came about.
func (v *View) MethodLine() string {
	sentences := []string{v.evidence()}
	if slices.ContainsFunc(v.Results, func(r summary.Result) bool { return r.Comparison() != nil }) {
		sentences = append(sentences,
			fmt.Sprintf(`Intervals are 95%%; "same" is within ±%s.`, unit.Percent(v.Method.Margin)))
	}
	if slices.ContainsFunc(v.Compared(), nearlyEstablished) {
		sentences = append(sentences,
			"An interval can miss 0 and stay inconclusive: verdicts allow for the margin, "+
				"the number of results and failed trials.")
	}
	if slices.ContainsFunc(v.Compared(), v.restedEarly) {
		sentences = append(sentences, "A change uses only the rounds that both sides had.")
	}
	if slices.ContainsFunc(v.Compared(), func(r summary.Result) bool { return r.Comparison().Pairs > 1 }) {
		sentences = append(sentences, "Between subjects on different nodes, intervals allow for how the nodes differ.")
	}
	if allowance := v.Method.DriftAllowance; allowance > 0 && slices.ContainsFunc(v.Compared(), unpaired) {
		sentences = append(sentences,
			"Sides that did not alternate allow "+unit.Percent(allowance)+" for drift between runs.")
	}
	return join(" ", append(sentences, v.Caveat())...)
}

// BriefMethodLine is the part of the MethodLine that no report leaves out.
func (v *View) BriefMethodLine() string { return join(" ", v.evidence(), v.Caveat()) }

func nearlyEstablished(r summary.Result) bool {
	low, high, ok := r.Comparison().Bounds()
	return ok && r.Comparison().Verdict == summary.Inconclusive && (low > 0 || high < 0)
}

func (v *View) restedEarly(r summary.Result) bool {
	base, _ := v.Against(r)
	return r.Comparison().Paired && len(v.Sides) == 0 && len(base.Samples)+base.Failed != len(r.Samples)+r.Failed
}

func unpaired(r summary.Result) bool { return !r.Comparison().Paired }

func (v *View) evidence() string {
	runs := v.Method.Runs
	if len(runs) == 0 {
		return ""
	}
	trials, failed := 0, 0
	var formats []string
	for _, run := range runs {
		trials, failed = trials+run.Trials, failed+run.Failed
		formats = append(formats, run.Imported)
	}
	text := count(trials, "trial")
	if failed > 0 {
		text += fmt.Sprintf(" (%d failed)", failed)
	}
	switch imported := join(", ", lists.Distinct(formats)...); {
	case imported != "":
		return fmt.Sprintf("%s from %s (%s).", text, count(len(runs), "file"), imported)
	case len(runs) > 1:
		return fmt.Sprintf("%s from %d runs.", text, len(runs))
	}
	switches := ""
	if runs[0].Switches > 1 {
		switches = fmt.Sprintf("with %d switches of state", runs[0].Switches)
	}
	return join(", ", text+v.rounds()+elapsed(runs[0]), switches, stopWords(runs[0])) + "."
}

func (v *View) rounds() string {
	var rounds []int
	for _, r := range v.Results {
		if r.Primary {
			rounds = append(rounds, len(r.Samples)+r.Failed)
		}
	}
	switch {
	case len(rounds) == 0:
		return ""
	case slices.Min(rounds) == slices.Max(rounds):
		return " in " + count(rounds[0], "shuffled round")
	}
	return fmt.Sprintf(" in %d to %d shuffled rounds", slices.Min(rounds), slices.Max(rounds))
}

func elapsed(run summary.Run) string {
	if run.Elapsed < 1 {
		return ""
	}
	return " over " + run.Elapsed.Duration().Round(time.Second).String()
}

func stopWords(run summary.Run) string {
	switch {
	case run.Stop == vocab.StopPrecise && run.PrecisionGiven:
		return "until changes were known to ±" + unit.Percent(run.Precision)
	case run.Stop == vocab.StopPrecise:
		return "until each change was known well enough"
	case run.Stop == vocab.StopBudget:
		return "until the budget was spent"
	case run.Stop == vocab.StopEveryNode:
		return "until every node had had its turns"
	}
	return ""
}

// Sources describes each run. An item's text is the command that repeats it.
func (v *View) Sources() []Item {
	var items []Item
	for _, run := range v.Method.Runs {
		parts := []string{run.Side, run.File, run.Imported}
		if run.Version != "" && run.Imported == "" {
			parts = append(parts, "tare "+run.Version)
		}
		if !run.Started.IsZero() {
			parts = append(parts, run.Started.UTC().Format("2006-01-02 15:04 UTC"))
		}
		if run.ID != "" {
			parts = append(parts, "run "+run.ID)
		}
		if run.Resumed > 0 {
			parts = append(parts, "resumed "+count(run.Resumed, "time"))
		}
		if run.Seed != 0 {
			parts = append(parts, fmt.Sprintf("seed %d", run.Seed))
		}
		parts = append(parts, count(run.Trials, "trial"), Labelled(run.Labels))
		items = append(items, Item{join(", ", parts...), shell(run.Command)})
	}
	return items
}

// Labelled prints a run's labels.
func Labelled(labels summary.Labels) string {
	return strings.Join(lists.Map(labels.Keys(), func(key string) string { return key + "=" + labels[key] }), ", ")
}

// OwnLabels returns the labels of a side that not all sides share.
func (v *View) OwnLabels(side string) summary.Labels {
	own := maps.Clone(v.LabelsOf(side))
	maps.DeleteFunc(own, func(key, _ string) bool { return v.Labels[key] != "" })
	return own
}

// LabelLine prints the labels that all runs share, and then those that tell the sides apart.
func (v *View) LabelLine() string {
	var sides []string
	for _, side := range v.Sides {
		if own := v.OwnLabels(side); len(own) > 0 {
			sides = append(sides, side+": "+Labelled(own))
		}
	}
	return join("; ", Labelled(v.Labels), few(sides))
}

var plainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// shell prints a command so that a shell reads back the same arguments.
func shell(args []string) string {
	if len(args) == 0 {
		return ""
	}
	if args[0] != "tare" {
		args = append([]string{"tare"}, args...)
	}
	quoted := slices.Clone(args)
	for i, arg := range args {
		if !plainWord.MatchString(arg) {
			quoted[i] = "'" + strings.ReplaceAll(arg, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}

// Rules explains the verdicts and the metrics that need it.
func (v *View) Rules() []Item {
	rules := []Item{
		{"change", "The result divided by its baseline's, less 1. " +
			"Where both were measured in the same shuffled rounds, each round is one pair."},
		{"×, rough", "A doubling or more is shown as a factor. A rough value may be off by more than its own size."},
		{"same", "The whole interval lies within ±" + unit.Percent(v.Method.Margin) + "."},
		{"better, worse", "The change lies beyond that, and is established after allowing for the number of results."},
		{"inconclusive", "None of those can be said yet."},
	}
	var metrics []Item
	for _, r := range v.Results {
		if r.Wording.Help != "" {
			metrics = append(metrics, Item{r.Metric, r.Wording.Help})
		}
	}
	slices.SortStableFunc(metrics, func(a, b Item) int { return strings.Compare(a.Label, b.Label) })
	return append(rules, lists.Distinct(metrics)...)
}
