package view

import (
	"cmp"
	"slices"

	"tare/internal/lists"
	"tare/internal/summary"
	"tare/internal/unit"
)

// Legend explains the short form in which lesser metrics show their change.
const Legend = "Beside other metrics, a change is shown where it is established; " +
	"= is the same within the margin, and ~ is inconclusive."

// MainTables returns one table for each leading metric of a workload: value,
// change, interval and verdict. The first also has the CPU per unit of work.
func (v *View) MainTables(w Workload) []Table {
	var tables []Table
	for i, m := range w.Leading() {
		t := v.metricTable(w, m)
		if cpu, ok := v.besideMain(w); ok && i == 0 {
			t.Columns = append(t.Columns, Column{Name: cpu.Name, Numeric: true}, Column{})
			for row, r := range m.Results {
				t.Rows[row] = append(t.Rows[row], v.brief(w, cpu, r.Place)...)
			}
		}
		tables = append(tables, t.trimmed())
	}
	return tables
}

// besideMain returns the CPU metric, if the first main table has a row for all of it.
func (v *View) besideMain(w Workload) (Metric, bool) {
	cpu, ok := w.CPU()
	first := w.Leading()[0]
	fits := !slices.ContainsFunc(cpu.Results, func(r summary.Result) bool {
		_, has := first.At(r.Place)
		return !has
	})
	return cpu, ok && fits && !cpu.Primary() && cpu.Name != first.Name
}

func (v *View) metricTable(w Workload, m Metric) Table {
	t := Table{Columns: []Column{
		{Name: m.Title()}, numeric("value"), {}, numeric("change"), numeric("95% interval"), {Name: "verdict"},
	}}
	scale := m.Scale()
	for _, r := range m.Results {
		row := cells(v.Name(r.Place), scale.Format(r.Value))
		row = append(row, Cell{Text: spread(r), Tone: Quiet, Notes: v.ownNotes(r, w.Notes)})
		row = append(row, changeCells(r, scale)...)
		if m.IsBaseline(r) {
			row[3] = Cell{Text: "baseline", Tone: Quiet}
		}
		t.Rows = append(t.Rows, row)
	}
	return t
}

// Title names the metric, with its objective if it has one.
func (m Metric) Title() string {
	if r := m.Results[0]; r.Objective != 0 {
		return m.Name + " (objective " + unit.Format(r.Unit, r.Objective) + ")"
	}
	return m.Name
}

// changeCells returns the change, its interval and its verdict.
func changeCells(r summary.Result, scale unit.Scale) []Cell {
	c := r.Comparison()
	if c == nil {
		return make([]Cell, 3)
	}
	value, interval := Change(r, scale)
	tone := ToneOf(c.Verdict)
	if c.Verdict == summary.Inconclusive {
		return []Cell{{Text: value, Tone: Quiet}, {Text: interval, Tone: Quiet}, {Text: string(c.Verdict), Tone: tone}}
	}
	return []Cell{{Text: value, Tone: tone}, {Text: interval}, {Text: string(c.Verdict), Tone: tone}}
}

// brief returns a value and the short form of its change, which Legend explains.
func (v *View) brief(w Workload, m Metric, p summary.Place) []Cell {
	r, ok := m.At(p)
	if !ok {
		return make([]Cell, 2)
	}
	shown := w.Notes
	if main, ok := w.Leading()[0].At(p); ok {
		shown = v.ownNotes(main, nil)
	}
	change := Cell{Tone: Quiet, Notes: v.ownNotes(r, shown)}
	switch c := r.Comparison(); {
	case c == nil:
	case c.Verdict == summary.Same:
		change.Text = "="
	case c.Verdict == summary.Inconclusive:
		change.Text = "~"
	default:
		change.Text, _ = Change(r, m.Scale())
		change.Tone = ToneOf(c.Verdict)
	}
	return []Cell{{Text: m.Scale().Format(r.Value)}, change}
}

// OtherTable returns the metrics that MainTables leaves out, two columns each.
func (v *View) OtherTable(w Workload) Table {
	cpu, beside := v.besideMain(w)
	others := lists.Filter(w.Metrics, func(m Metric) bool {
		return !m.Primary() && m.Name != w.Leading()[0].Name && (!beside || m.Name != cpu.Name)
	})
	t := Table{Columns: []Column{{Name: "other metrics"}}}
	var places []summary.Place
	for _, m := range others {
		t.Columns = append(t.Columns, Column{Name: m.Title(), Numeric: true}, Column{})
		for _, r := range m.Results {
			places = append(places, r.Place)
		}
	}
	for _, p := range lists.Distinct(places) {
		row := cells(v.Name(p))
		for _, m := range others {
			row = append(row, v.brief(w, m, p)...)
		}
		t.Rows = append(t.Rows, row)
	}
	return t.trimmed()
}

// ChangeTable has a row for each primary result that is no mere baseline. Of more than most, it keeps the gravest.
func (v *View) ChangeTable(most int) Table {
	t := Table{Columns: []Column{
		{Name: "result"}, {Name: "subject"}, numeric("value"), numeric("change"), numeric("95% interval"),
		{Name: "verdict"},
	}}
	shown := v.LeadingResults()
	rest := len(shown) - most
	if rest > 0 {
		slices.SortStableFunc(shown, func(a, b summary.Result) int {
			return gravestFirst(weighed(Cell{}, plain, a), weighed(Cell{}, plain, b))
		})
		shown = shown[:most]
	}
	title := func(r summary.Result) string { return r.Label + " " + r.Metric }
	for _, same := range lists.GroupBy(shown, title) {
		scale := v.metricOf(same[0]).Scale()
		for i, r := range same {
			row := cells("", v.Name(r.Place), scale.Format(r.Value))
			if row[2].Notes = v.NotesOn(r); i == 0 {
				row[0].Text = title(r)
			}
			t.Rows = append(t.Rows, append(row, changeCells(r, scale)...))
		}
	}
	return withRest(t.trimmed(), rest)
}

// OverheadTable compares each subject's paths with each other, and a load with its idle self.
// It leaves out what the results already show, as they do for a single subject.
func (v *View) OverheadTable() Table {
	t := Table{Columns: []Column{
		{Name: "path"}, {Name: "over"}, {Name: "result"}, numeric("change"), numeric("95% interval"), {Name: "verdict"},
	}}
	for _, r := range v.Overheads {
		c, twin := r.Comparison(), v.results[resultKey{r.Place, r.Label, r.Metric}].Comparison()
		if c != nil && c.AgainstLabel != "" {
			if row := v.idleRow(r); row != nil {
				t.Rows = append(t.Rows, row)
			}
			continue
		}
		if !r.Primary || c == nil || twin != nil && twin.Against == c.Against {
			continue
		}
		row := cells(r.Place.String(), string(c.Against.Path), cmp.Or(r.Label, r.Workload)+" "+r.Metric)
		row = append(row, changeCells(r, unit.ScaleFor(r.Unit, r.Value))...)
		row[5].Notes = v.NotesOn(r)
		t.Rows = append(t.Rows, row)
	}
	return t
}

// ShareTable shows how each overhead differs between the sides, or between subjects on different nodes.
func (v *View) ShareTable() Table {
	before, after := "before", "after"
	if len(v.Sides) == 0 {
		before, after = "on "+v.Baseline, "here"
	}
	t := Table{Columns: []Column{
		{Name: "overhead"}, {Name: "result"}, numeric(before), numeric(after),
		numeric("change"), numeric("95% interval"), {Name: "verdict"},
	}}
	for _, s := range v.Shares {
		row := cells(s.Place().String()+" over "+s.Over, cmp.Or(s.Label, s.Workload)+" "+s.Metric,
			Signed(s.Before), Signed(s.After))
		row = append(row, changeCells(summary.Result{Change: &s.Change}, unit.Scale{})...)
		if r, ok := v.results[resultKey{s.Place(), s.Label, s.Metric}]; ok {
			row[6].Notes = v.NotesOn(r)
		}
		t.Rows = append(t.Rows, row)
	}
	return t
}
