package view

import (
	"cmp"
	"fmt"
	"slices"

	"tare/internal/lists"
	"tare/internal/summary"
)

// PickRule is what all picks have in common.
const PickRule = "Costs are geometric means over the results that all candidates have. " +
	"A subject is picked only if its whole interval beats every other's. " +
	"A bare host is no candidate beside subjects with pods, nor is one with missing results."

// Choice returns a pick's subject, or says that there is none.
func (v *View) Choice(p summary.Pick) string { return cmp.Or(p.Subject, "no pick") }

// Why gives the reason for a pick, with the names of the subjects that came close.
func (v *View) Why(p summary.Pick) Cell {
	switch {
	case len(p.Tied) > 0:
		text := list(p.Tied) + " cannot be told apart"
		if slices.ContainsFunc(v.Compared(), onOnePair) {
			text += " from one pair of nodes each"
		}
		return Cell{Text: text}
	case p.RunnerUp != "":
		return Cell{
			Text:  fmt.Sprintf("ahead of %s, the next best, across %s", p.RunnerUp, count(p.Results, "result")),
			Notes: v.NotesOn(lists.Map(p.Evidence, v.result)...),
		}
	}
	return Cell{Text: p.Reason}
}
