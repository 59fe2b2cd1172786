package view

import (
	"fmt"
	"slices"
	"strconv"

	"tare/internal/lists"
	"tare/internal/summary"
	"tare/internal/unit"
)

// disruptionFindings say what each change cost its callers. A sweep of its pause gets one sentence for all its steps.
func (v *View) disruptionFindings() (findings []finding) {
	for _, t := range v.Thresholds {
		findings = append(findings, graveIfBad(v.thresholdSentence(t), outage, asked))
	}
	for _, d := range v.Disruptions {
		isSwept := slices.ContainsFunc(v.Thresholds, func(t summary.Threshold) bool {
			return t.Place() == d.Place() &&
				slices.ContainsFunc(t.Steps, func(s summary.ThresholdStep) bool { return s.Label == d.Label })
		})
		if !isSwept {
			findings = append(findings, graveIfBad(v.disruptionSentence(d), outage, told))
		}
	}
	return findings
}

func (v *View) disruptionSentence(d summary.Disruption) Cell {
	c := Cell{Lead: d.Label + " on " + v.Name(d.Place()) + ":", Notes: v.NotesOnValue(v.result(d.Scope))}
	gap := unit.Format(unit.Second, float64(d.LongestGap))
	switch {
	case d.Failed > 0:
		c.Text, c.Tone = failedIn(d.Toll)+" ("+failures(d.Failures)+"). The longest gap was "+gap+".", Bad
	case d.LongestGap > 0:
		c.Text = noneFailed(d.Toll) + ", but replies were held up for " + gap + " at the longest."
	default:
		c.Text = noneFailed(d.Toll) + ", and there was no gap."
	}
	if d.Unmeasured > 0 {
		c.Text += " Nothing is known of " + count(d.Unmeasured, "more trial") + ", which ended in an error."
	}
	return c
}

func (v *View) thresholdSentence(t summary.Threshold) Cell {
	c := Cell{Lead: join(",", t.Workload, t.Fixed) + " on " + v.Name(t.Place()) + ":"}
	var tried, parts []string
	var clean summary.Toll
	var below *summary.ThresholdStep
	for _, step := range t.Steps {
		tried = append(tried, pause(step.Value))
		if t.Enough != nil && step.Value >= *t.Enough {
			clean.Requests, clean.Trials = clean.Requests+step.Requests, clean.Trials+step.Trials
		} else {
			below = &step
		}
		if d, ok := v.disruptionAt(t.Place(), step.Label); ok {
			c.Notes = append(c.Notes, v.NotesOnValue(v.result(d.Scope))...)
		}
	}
	if t.Enough != nil {
		parts = append(parts, "with "+pause(*t.Enough)+" or more "+noneFailed(clean))
	}
	switch {
	case below == nil:
	case below.Failed == 0:
		parts = append(parts, fmt.Sprintf("with %s it is not known, as %s ended in an error",
			pause(below.Value), count(below.Unmeasured, "trial")))
	default:
		d, _ := v.disruptionAt(t.Place(), below.Label)
		text := fmt.Sprintf("with %s, %s (%s), and the longest gap was %s", pause(below.Value),
			failedIn(below.Toll), failures(d.Failures), unit.Format(unit.Second, float64(d.LongestGap)))
		if t.Enough == nil {
			text, c.Tone = "none was enough: even "+text, Bad
		}
		parts = append(parts, text)
	}
	slices.Sort(c.Notes)
	c.Notes = slices.Compact(c.Notes)
	c.Text = fmt.Sprintf("%s was tried at %s; %s.", t.Param, list(tried), join("; ", parts...))
	return c
}

func (v *View) disruptionAt(p summary.Place, label string) (summary.Disruption, bool) {
	return lists.Find(v.Disruptions, func(d summary.Disruption) bool { return d.Place() == p && d.Label == label })
}

func noneFailed(t summary.Toll) string {
	return "no request failed, in " + Grouped(t.Requests) + " over " + count(t.Trials, "trial")
}

func failedIn(t summary.Toll) string {
	return fmt.Sprintf("%s of %s requests failed, in %d of %s",
		Grouped(t.Failed), Grouped(t.Requests), t.Affected, count(t.Trials, "trial"))
}

func failures(all []summary.Failure) string {
	return join(", ", lists.Map(all, func(f summary.Failure) string { return f.Kind + " " + Grouped(f.Count) })...)
}

// pause prints a value that the user chose, and so does not round it.
func pause(length unit.Seconds) string {
	return strconv.FormatFloat(float64(length), 'f', -1, 64) + " s"
}

// Grouped prints a count with commas between its thousands.
func Grouped(n int64) string {
	if n < 1000 {
		return strconv.FormatInt(n, 10)
	}
	return fmt.Sprintf("%s,%03d", Grouped(n/1000), n%1000)
}
