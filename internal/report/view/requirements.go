package view

import (
	"fmt"

	"tare/internal/lists"
	"tare/internal/summary"
	"tare/internal/unit"
	"tare/internal/vocab"
)

// This file words how the results stand to absolute limits.

// requirementFindings has a sentence for each of the answers no, unknown and yes that is given.
func (v *View) requirementFindings() (findings []finding) {
	for _, form := range []struct {
		status vocab.Status
		lead   string
		verb   string
		tone   Tone
	}{
		{vocab.No, "No:", "misses", Bad},
		{vocab.Unknown, "Unknown:", "may or may not meet", Open},
		{vocab.Yes, "Yes:", "meets", Good},
	} {
		same := lists.Filter(v.Requirements, func(r summary.Requirement) bool { return r.Status == form.status })
		if len(same) == 0 {
			continue
		}
		r := same[0]
		c := Cell{Lead: form.lead, Tone: form.tone, Notes: v.NotesOnValue(v.result(r.Scope))}
		c.Text = join(" ", v.limited(r), form.verb, r.Rule)
		if r.Value != nil {
			c.Text += ", with " + measured(r)
		}
		c.Text = join("; ", c.Text, r.Reason) + "."
		if len(same) > 1 {
			c.Detail = fmt.Sprintf("The answer is %s for %d of the %d results that have a limit.",
				form.status, len(same), len(v.Requirements))
		}
		f := finding{Cell: c, rank: unmetRequirement}
		if form.status == vocab.Yes {
			f.rank = asked
		}
		if len(findings) > 0 {
			f.Lead = ""
		}
		findings = append(findings, f)
	}
	return findings
}

// limited names what a rule is held against, with its workload where the rule limits several.
func (v *View) limited(r summary.Requirement) string {
	if r.Subject == "" {
		return "the run"
	}
	name := v.Name(r.Place())
	for _, other := range v.Requirements {
		if other.Rule == r.Rule && other.Label != r.Label {
			return name + " in " + r.Label
		}
	}
	return name
}

func measured(r summary.Requirement) string {
	if r.Value == nil {
		return ""
	}
	_, high, _ := r.Bounds()
	return withBounds(*r.Value, r.Interval, unit.ScaleFor(r.Unit, *r.Value, high))
}

// RequirementTable lists each rule with each result that it limits.
func (v *View) RequirementTable() Table {
	t := Table{Columns: []Column{
		{Name: "subject"}, {Name: "met"}, {Name: "rule"}, numeric("value (95% interval)"), {Name: "why"},
	}}
	for _, r := range v.Requirements {
		row := cells(v.limited(r), string(r.Status), r.Rule, measured(r), r.Reason)
		row[3].Notes = v.NotesOnValue(v.result(r.Scope))
		row[1].Tone = map[vocab.Status]Tone{vocab.Yes: Good, vocab.No: Bad, vocab.Unknown: Open}[r.Status]
		t.Rows = append(t.Rows, row)
	}
	return t.trimmed()
}
