package view

import (
	"cmp"
	"fmt"
	"slices"

	"tare/internal/summary"
)

// HeadroomRule says how headroom follows from CPU per unit of work.
const HeadroomRule = "If the same work takes a share c more CPU, a node that does only such work needs c / (1 + c) of its CPU free " +
	"beforehand to keep up. Each subject is shown with its largest established rise."

// A Headroom is the CPU that must be free before a change for the same work to fit after it.
type Headroom struct {
	// Result is the subject's largest established rise in CPU per unit of work.
	Result summary.Result
	Free   float64 // share of the CPU; it is printed as a loss of that much
}

func free(rise float64) float64 { return max(rise, 0) / (1 + max(rise, 0)) }

// Headrooms returns one for each subject that needs more CPU than its baseline.
func (v *View) Headrooms() []Headroom {
	rises := filter(v.cpuResults(), func(r summary.Result) bool { return r.Change != nil && r.Change.Verdict == summary.Worse })
	var headrooms []Headroom
	for _, own := range GroupBy(rises, func(r summary.Result) summary.Place { return Owner(r.Place) }) {
		r := slices.MaxFunc(own, func(a, b summary.Result) int { return cmp.Compare(a.Change.Value, b.Change.Value) })
		headrooms = append(headrooms, Headroom{r, free(r.Change.Value)})
	}
	return headrooms
}

func (v *View) cpuResults() []summary.Result {
	var results []summary.Result
	for _, w := range v.Workloads {
		cpu, _ := v.CPU(w)
		results = append(results, cpu.Results...)
	}
	return results
}

func (v *View) headroomSentence(h Headroom) Cell {
	r := h.Result
	rise := join(" ", percent(r.Change.Value)+"% more CPU for the same", v.briefLabel(r), "work"+v.onPath(r), magnitudes(*r.Change))
	return Cell{
		Lead:  "Headroom:",
		Text:  fmt.Sprintf("%s takes %s, so a node that does only such work needs %s%% of its CPU free beforehand.", actor(r.Place), rise, percent(-h.Free)),
		Notes: v.NotesOn(r),
	}
}

// HeadroomTable lists the headrooms.
func (v *View) HeadroomTable() Table {
	t := Table{Columns: []Column{
		{Name: "subject"}, {Name: "measured in"}, numeric("more CPU"), numeric("95% interval"), numeric("keep free"), numeric("95% interval"),
	}}
	for _, h := range v.Headrooms() {
		r := h.Result
		value, interval := Change(r, Metric{Results: []summary.Result{r}}.Scale())
		row := cells(v.Name(r.Place), r.Label+" "+r.Metric, value, interval, percent(-h.Free)+"%", "")
		if low, high, ok := r.Change.Bounds(); ok {
			row[5].Text = percent(-free(low)) + " to " + percent(-free(high)) + "%"
		}
		row[1].Notes = v.NotesOn(r)
		t.Rows = append(t.Rows, row)
	}
	return t
}
