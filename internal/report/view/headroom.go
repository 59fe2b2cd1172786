package view

import (
	"cmp"
	"fmt"

	"tare/internal/summary"
	"tare/internal/unit"
)

// HeadroomRule says how headroom follows from CPU per unit of work.
const HeadroomRule = "If the same work takes a fraction c more CPU, a node that does only such work needs " +
	"c / (1 + c) of its CPU free beforehand to keep up. Each subject is shown with its largest established rise."

// keepFree prints a fraction of the CPU as percent prints a loss of that much.
func keepFree(fraction float64) string { return percent(-fraction) }

func (v *View) headroomSentence(h summary.Headroom) Cell {
	r := v.result(h.Scope)
	rise := join(" ", extent(r, r.Change.Value), "CPU for the same",
		cmp.Or(r.Wording.Name, join(",", r.Workload, r.Wording.Params)), "work"+v.onPath(r), magnitudes(*r.Change))
	text := fmt.Sprintf("%s takes %s, so a node that does only such work needs %s%% of its CPU free beforehand.",
		subjectName(r.Place), rise, keepFree(h.Free))
	return Cell{Lead: "Headroom:", Text: text, Notes: v.NotesOn(r)}
}

// HeadroomTable lists each subject's headroom.
func (v *View) HeadroomTable() Table {
	t := Table{Columns: []Column{
		{Name: "subject"}, {Name: "measured in"}, numeric("CPU"), numeric("95% interval"),
		numeric("keep free"), numeric("95% interval"),
	}}
	for _, h := range v.Headroom {
		r := v.result(h.Scope)
		value, interval := Change(r, unit.ScaleFor(r.Unit, r.Value))
		row := cells(v.Name(r.Place), r.Label+" "+r.Metric, value, interval, keepFree(h.Free)+"%", "")
		if low, high, ok := h.Bounds(); ok {
			row[5].Text = keepFree(low) + " to " + keepFree(high) + "%"
		}
		row[1].Notes = v.NotesOn(r)
		t.Rows = append(t.Rows, row)
	}
	return t
}
