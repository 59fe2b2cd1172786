package view

import (
	"slices"
	"strings"

	"tare/internal/lists"
	"tare/internal/summary"
)

// OpenRule says how a grade that is not certain is shown.
const OpenRule = "Where the interval spans several grades, the grade is uncertain and shows them all; " +
	"with no interval it has a question mark."

// GradeTone returns the tone of a grade's cells.
func GradeTone(letter string) Tone { return Tone("grade-" + strings.ToLower(letter)) }

// Ungraded is the tone of a cell whose grade is open.
const Ungraded Tone = "grade-open"

// gradeCell returns the cell of a result that has a baseline.
func (v *View) gradeCell(m Metric, r summary.Result) Cell {
	cell := Cell{Notes: v.NotesOnValue(r)}
	cell.Detail, _ = Change(r, m.Scale())
	switch grade, graded := v.grades[r.Scope()]; {
	case !graded:
		cell.Text, cell.Tone = string(r.Comparison().Verdict), ToneOf(r.Comparison().Verdict)
	case grade.Best == "":
		cell.Text, cell.Tone = grade.Letter+"?", Ungraded
	case grade.Best != grade.Worst:
		cell.Text, cell.Tone = grade.Best+"–"+grade.Worst, Ungraded
	default:
		cell.Text, cell.Tone = grade.Letter, GradeTone(grade.Letter)
	}
	return cell
}

// GradeTable sets subjects against primary results, with whichever are fewer
// as its columns. Each baseline shows its value. Many dated sides have their trends instead.
func (v *View) GradeTable() Table {
	if v.isHistory() {
		return Table{}
	}
	var subjects []summary.Place
	for _, r := range v.Compared() {
		subjects = append(subjects, r.Comparison().Against.WithoutPath(), r.WithoutPath())
	}
	subjects = lists.Distinct(subjects)
	t := Table{Columns: []Column{{Name: "result"}}}
	for _, subject := range subjects {
		t.Columns = append(t.Columns, Column{Name: subject.String()})
	}
	for _, w := range v.Workloads {
		for _, m := range lists.Filter(w.Metrics, Metric.Primary) {
			compared := lists.Filter(m.Results, func(r summary.Result) bool { return r.Comparison() != nil })
			for _, same := range lists.GroupBy(compared, func(r summary.Result) string { return v.onPath(r) }) {
				t.Rows = append(t.Rows, v.gradeRow(m, same, subjects))
			}
		}
	}
	if len(t.Rows) > 0 && len(t.Rows) <= len(subjects) {
		return t.transposed("subject")
	}
	return t
}

func (v *View) gradeRow(m Metric, results []summary.Result, subjects []summary.Place) []Cell {
	first := results[0]
	row := []Cell{{Text: strings.ReplaceAll(first.Label, ",", ", "), Detail: m.Name}}
	if v.onPath(first) != "" {
		row[0].Detail += ", " + string(first.Path)
	}
	for range subjects {
		row = append(row, Cell{Text: "no result", Tone: Quiet})
	}
	for _, r := range results {
		if base, ok := v.Against(r); ok {
			row[1+slices.Index(subjects, base.WithoutPath())] = Cell{
				Text: m.Scale().Format(base.Value), Detail: "baseline", Notes: v.NotesOn(base),
			}
		}
	}
	for _, r := range results {
		row[1+slices.Index(subjects, r.WithoutPath())] = v.gradeCell(m, r)
	}
	return row
}

func (t Table) transposed(corner string) Table {
	out := Table{Columns: []Column{{Name: corner}}}
	for _, row := range t.Rows {
		out.Columns = append(out.Columns, Column{Name: row[0].Text, Detail: row[0].Detail})
	}
	for i, column := range t.Columns[1:] {
		line := cells(column.Name)
		for _, row := range t.Rows {
			line = append(line, row[i+1])
		}
		out.Rows = append(out.Rows, line)
	}
	return out
}
