package view

import (
	"cmp"
	"fmt"
	"slices"

	"tare/internal/lists"
	"tare/internal/summary"
	"tare/internal/unit"
)

// This file words what a second load, or several clients, did to a workload.

// mostContention bounds the sentences of each of the two kinds. The tables have the rest.
const mostContention = 4

func (v *View) contentionFindings() []finding {
	backgrounds := gravest(v.Backgrounds, func(b summary.Background) float64 { return -b.Loaded / b.Idle })
	fanIns := gravest(v.FanIns, func(f summary.FanIn) float64 { return f.Fairness })
	return append(lists.Map(backgrounds, func(b summary.Background) finding {
		r, _ := v.againstIdle(b)
		return weighed(v.backgroundSentence(b), told, r)
	}), ranked(told, lists.Map(fanIns, v.fanInSentence)...)...)
}

// gravest keeps a few items in their order, and of many those that rank lowest.
func gravest[T any](items []T, rank func(T) float64) []T {
	if len(items) <= mostContention {
		return items
	}
	byRank := func(a, b T) int { return cmp.Compare(rank(a), rank(b)) }
	return slices.SortedStableFunc(slices.Values(items), byRank)[:mostContention]
}

// againstIdle returns the overhead that a Background names.
func (v *View) againstIdle(b summary.Background) (summary.Result, bool) {
	return lists.Find(v.Overheads, func(r summary.Result) bool {
		return r.Scope() == b.Scope && r.Change != nil && r.Change.AgainstLabel != ""
	})
}

func (v *View) backgroundSentence(b summary.Background) Cell {
	r, _ := v.againstIdle(b)
	text := fmt.Sprintf("has %s %s, against %s when idle",
		unit.Format(unit.Second, b.Loaded), v.noun(r), unit.Format(unit.Second, b.Idle))
	switch c := r.Change; {
	case c == nil:
	case c.Verdict == summary.Same:
		text += ", which is the same within ±" + unit.Percent(v.Method.Margin)
	case isFactor(c.Value):
		text += ": " + join(" ", times(c.Value), "times as long", magnitudes(*c))
	default:
		text += ": " + join(" ", percent(c.Value)+"%", direction(r, c.Value), magnitudes(*c))
	}
	if r.Change != nil && r.Change.Verdict == summary.Inconclusive {
		text += ", which is not settled"
	}
	if b.LoadedMean*b.Idle > 2*b.Loaded*b.IdleMean {
		text += fmt.Sprintf(". Some requests wait far longer: the mean is %s, against %s",
			unit.Format(unit.Second, b.LoadedMean), unit.Format(unit.Second, b.IdleMean))
	}
	text += fmt.Sprintf(". The background carried %s.", unit.Format(unit.BitsPerSecond, b.Throughput))
	return Cell{Lead: subjectName(b.Place()), Text: text, Notes: v.NotesOn(r)}
}

// idleRow is a row of the OverheadTable, or nil. It shows the primary results and the median latency.
func (v *View) idleRow(r summary.Result) []Cell {
	if !r.Primary && !slices.ContainsFunc(v.Backgrounds,
		func(b summary.Background) bool { return b.Scope == r.Scope() }) {
		return nil
	}
	row := cells(r.Place.String(), "idle", r.Label+" "+r.Metric)
	row = append(row, changeCells(r, unit.ScaleFor(r.Unit, r.Value))...)
	row[5].Notes = v.NotesOn(r)
	return row
}

func (v *View) fanInSentence(f summary.FanIn) Cell {
	r := v.result(f.Scope)
	text := fmt.Sprintf("has %s total %s. The slowest client gets %s, where an equal share is %s, "+
		"and their fairness is %s.", unit.Format(r.Unit, f.Total), v.noun(r), unit.Format(r.Unit, f.Slowest),
		unit.Format(r.Unit, f.Total/float64(f.Clients)), unit.Format(unit.Ratio, f.Fairness))
	if l := f.Laggard; l != nil {
		text += fmt.Sprintf(" In %d of %d trials the slowest was client %d, on %s.",
			l.Times, l.Trials, l.Client, l.Node)
	}
	return Cell{Lead: subjectName(f.Place()), Text: text, Notes: v.NotesOn(r)}
}
