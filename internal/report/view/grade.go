package view

import (
	"slices"
	"strings"

	"tare/internal/summary"
)

// A Band is one grade, and the most that a result in it may be worse by.
type Band struct {
	Letter  string
	Meaning string
	most    float64
}

// Bands lists the grades from the best down. The last has no limit.
func Bands() []Band {
	return []Band{
		{"A", "better, or within 5% of the baseline", 0.05},
		{"B", "within 15%", 0.15},
		{"C", "within 40%", 0.40},
		{"D", "beyond 40%", 0},
	}
}

// OpenRule says how a grade that is not certain is shown.
const OpenRule = "Where the interval spans several grades, the grade is open and shows them all; with no interval it has a question mark."

// Tone returns the tone of the grade's cells.
func (b Band) Tone() Tone { return Tone("grade-" + strings.ToLower(b.Letter)) }

// Ungraded is the tone of a cell whose grade is open.
const Ungraded Tone = "grade-open"

func bandOf(r summary.Result, change float64) Band {
	if r.Better == "higher" {
		change = -change
	}
	bands := Bands()
	for _, b := range bands[:len(bands)-1] {
		if change <= b.most {
			return b
		}
	}
	return bands[len(bands)-1]
}

// grade returns the cell of a result that has a baseline.
func (v *View) grade(m Metric, r summary.Result) Cell {
	cell := Cell{Notes: v.NotesOnValue(r)}
	cell.Detail, _ = Change(r, m.Scale())
	c := relative(r)
	if c == nil {
		// The baseline may be zero, so there is no share of it to grade.
		cell.Text, cell.Tone = string(r.Difference.Verdict), ToneOf(r.Difference.Verdict)
		return cell
	}
	band := bandOf(r, c.Value)
	low, high, bounded := c.Bounds()
	ends := []string{bandOf(r, low).Letter, bandOf(r, high).Letter}
	switch {
	case !bounded:
		cell.Text, cell.Tone = band.Letter+"?", Ungraded
	case ends[0] != ends[1]:
		cell.Text, cell.Tone = slices.Min(ends)+"–"+slices.Max(ends), Ungraded
	default:
		cell.Text, cell.Tone = band.Letter, band.Tone()
	}
	return cell
}

// GradeTable sets subjects against primary results, with whichever are fewer
// as its columns. Each baseline shows its value.
func (v *View) GradeTable() Table {
	var owners []summary.Place
	for _, r := range v.Compared() {
		owners = append(owners, Owner(r.Comparison().Against), Owner(r.Place))
	}
	owners = distinct(owners)
	t := Table{Columns: []Column{{Name: "result"}}}
	for _, owner := range owners {
		t.Columns = append(t.Columns, Column{Name: owner.String()})
	}
	for _, w := range v.Workloads {
		for _, m := range filter(w.Metrics, Metric.Primary) {
			compared := filter(m.Results, func(r summary.Result) bool { return r.Comparison() != nil })
			for _, same := range GroupBy(compared, func(r summary.Result) string { return v.onPath(r) }) {
				t.Rows = append(t.Rows, v.gradeRow(m, same, owners))
			}
		}
	}
	if len(t.Rows) > 0 && len(t.Rows) <= len(owners) {
		return t.transposed("subject")
	}
	return t
}

func (v *View) gradeRow(m Metric, results []summary.Result, owners []summary.Place) []Cell {
	first := results[0]
	row := []Cell{{Text: strings.ReplaceAll(first.Label, ",", ", "), Detail: m.Name}}
	if v.onPath(first) != "" {
		row[0].Detail += ", " + first.Path
	}
	for range owners {
		row = append(row, Cell{Text: "no result", Tone: Quiet})
	}
	for _, r := range results {
		if base, ok := v.Against(r); ok {
			row[1+slices.Index(owners, Owner(base.Place))] = Cell{Text: m.Scale().Format(base.Value), Detail: "baseline", Notes: v.NotesOn(base)}
		}
	}
	for _, r := range results {
		row[1+slices.Index(owners, Owner(r.Place))] = v.grade(m, r)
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
