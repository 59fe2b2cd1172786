package report

import (
	"bytes"
	"slices"
	"strings"

	"tare/internal/report/view"
)

const (
	lineWidth = 100
	// A row's name that is wider than nameWidth gets a line of its own.
	nameWidth = 32
	indent    = 2
)

// bold is a tone that only headings have.
const bold view.Tone = "bold"

var escapes = map[view.Tone]string{bold: "1", view.Quiet: "2", view.Bad: "31", view.Good: "32", view.Open: "33"}

// A terminal lays out text in lineWidth columns.
type terminal struct {
	out   *bytes.Buffer
	color bool
	// least holds the widths that line up the first columns of several tables.
	least []int
}

func (t terminal) paint(text string, tone view.Tone) string {
	if !t.color || tone == view.Plain || text == "" {
		return text
	}
	return "\x1b[" + escapes[tone] + "m" + text + "\x1b[0m"
}

func (t terminal) line(text string) { t.out.WriteString(strings.TrimRight(text, " ") + "\n") }

func (t terminal) heading(text string) {
	t.line("")
	t.paragraph("", text, bold)
}

// sentence gives a command a line of its own, however long, so that it can be copied.
func (t terminal) sentence(prefix string, c view.Cell, stressed bool) {
	command := c.Command
	if c.Command = ""; stressed && c.Tone == view.Plain {
		c.Tone = bold
	}
	t.paragraph(prefix, c.String(), c.Tone)
	if command != "" {
		t.line(spaces(view.Width(prefix)+indent) + command)
	}
}

// titled puts each table's first heading above it, which leaves more room for the other columns.
func (t terminal) titled(tables []view.Table) {
	for _, table := range tables {
		t.paragraph("  ", table.Columns[0].Name, bold)
		table.Columns[0].Name = ""
		t.tables(table)
	}
}

// paragraph wraps text after a prefix, and indents later lines as far.
func (t terminal) paragraph(prefix, text string, tone view.Tone) {
	for _, line := range wrap(text, lineWidth-view.Width(prefix)) {
		t.line(prefix + t.paint(line, tone))
		prefix = spaces(view.Width(prefix))
	}
}

func (t terminal) items(title string, items []view.Item) {
	if len(items) > 0 {
		t.heading(title)
	}
	for _, item := range items {
		t.paragraph("  - ", item.Label+": "+item.Text, view.Plain)
	}
}

// align makes later tables share column widths with these, as far as their
// headings agree and the line has room.
func (t *terminal) align(tables []view.Table) {
	var widest view.Table
	for _, table := range tables {
		if len(table.Columns) > len(widest.Columns) {
			widest = table
		}
	}
	least := make([]int, len(widest.Columns))
	for _, table := range tables {
		for i, w := range measure(table) {
			if i > 0 && table.Columns[i].Name != widest.Columns[i].Name {
				break
			}
			least[i] = max(least[i], w)
		}
	}
	t.least = least
}

// measure returns the width that each column needs.
func measure(table view.Table) []int {
	widths := make([]int, len(table.Columns))
	for i, column := range table.Columns {
		cells := []string{column.Name}
		for _, row := range table.Rows {
			cells = append(cells, row[i].String())
		}
		for _, cell := range cells {
			if n := view.Width(cell); i > 0 || n <= nameWidth {
				widths[i] = max(widths[i], n)
			}
		}
	}
	return widths
}

// gap returns the space before a column. One with no heading belongs to the one before it.
func gap(column view.Column) int {
	if column.Name == "" {
		return 1
	}
	return 2
}

func span(table view.Table, widths []int, from, to int) int {
	total := 0
	for i := from; i < to; i++ {
		total += gap(table.Columns[i]) + widths[i]
	}
	return total
}

func (t terminal) tables(tables ...view.Table) {
	for _, table := range tables {
		if len(table.Rows) == 0 {
			continue
		}
		widths := t.fit(table)
		for from := 1; from < len(widths); {
			to := t.partEnd(table, widths, from)
			t.part(table, widths, from, to)
			from = to
		}
	}
}

// fit returns column widths: aligned with other tables if there is room, and
// else with narrower columns of words, which then wrap.
func (t terminal) fit(table view.Table) []int {
	const narrowest = 24
	widths := measure(table)
	excess := func(widths []int) int { return indent + widths[0] + span(table, widths, 1, len(widths)) - lineWidth }
	for i := range min(len(t.least), len(widths)) {
		if i > 0 && !slices.ContainsFunc(table.Columns, func(c view.Column) bool { return c.Name == "value" }) {
			break
		}
		widths[i] += max(0, min(t.least[i]-widths[i], -excess(widths)))
	}
	for i := len(widths) - 1; i > 0; i-- {
		if !table.Columns[i].Numeric && widths[i] > narrowest {
			widths[i] = max(narrowest, widths[i]-max(0, excess(widths)))
		}
		widths[i] = min(widths[i], lineWidth-nameWidth-2*indent)
	}
	return widths
}

// partEnd returns where a part of a table that is too wide must end.
func (t terminal) partEnd(table view.Table, widths []int, from int) int {
	to := from + 1
	for to < len(widths) && indent+widths[0]+span(table, widths, from, to+1) <= lineWidth {
		to++
	}
	if to < len(widths) && to > from+1 && table.Columns[to].Name == "" {
		to--
	}
	return to
}

// part prints the rows' names and some of the columns.
func (t terminal) part(table view.Table, widths []int, from, to int) {
	head := make([]view.Cell, len(widths))
	for i, column := range table.Columns {
		head[i] = view.Cell{Text: column.Name, Tone: view.Quiet}
	}
	if table.Columns[min(1, len(widths)-1)].Name == "value" && from == 1 {
		head[0].Tone = bold
	}
	for _, row := range append([][]view.Cell{head}, table.Rows...) {
		row = slices.Clone(row)
		if view.Width(row[0].String()) > widths[0] {
			t.paragraph(spaces(indent), row[0].String(), row[0].Tone)
			row[0] = view.Cell{}
		}
		for n, more := 0, true; more; n++ {
			var line string
			line, more = t.cellLine(row[0], table.Columns[0], widths[0], n)
			for i := from; i < to; i++ {
				text, continues := t.cellLine(row[i], table.Columns[i], widths[i], n)
				line, more = line+spaces(gap(table.Columns[i]))+text, more || continues
			}
			t.line(spaces(indent) + line)
		}
	}
}

// cellLine returns the nth line of a cell, padded, and whether more follow.
func (t terminal) cellLine(cell view.Cell, column view.Column, room, n int) (string, bool) {
	lines := wrap(cell.String(), room)
	if n >= len(lines) {
		return spaces(room), false
	}
	text, padding := t.paint(lines[n], cell.Tone), spaces(room-view.Width(lines[n]))
	if marks := view.Marks(cell.Notes); marks != "" && strings.HasSuffix(lines[n], marks) {
		text = t.paint(strings.TrimSuffix(lines[n], marks), cell.Tone) + t.paint(marks, view.Open)
	}
	if column.Numeric {
		return padding + text, n+1 < len(lines)
	}
	return text + padding, n+1 < len(lines)
}

// wrap breaks text at spaces, and inside a word only if it fills a whole line.
func wrap(text string, room int) []string {
	var lines []string
	line := ""
	for word := range strings.FieldsSeq(text) {
		if line != "" && view.Width(line)+1+view.Width(word) > room {
			lines, line = append(lines, line), ""
		} else if line != "" {
			line += " "
		}
		for _, r := range word {
			if line != "" && view.Width(line+string(r)) > room {
				lines, line = append(lines, line), ""
			}
			line += string(r)
		}
	}
	if line != "" {
		lines = append(lines, line)
	}
	return lines
}

func spaces(n int) string { return strings.Repeat(" ", max(n, 0)) }
