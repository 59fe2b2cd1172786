package view

import (
	"slices"

	"tare/internal/summary"
)

// A Table is rows of cells under headings. The first column names the row.
type Table struct {
	Columns []Column
	Rows    [][]Cell
}

// A Column is the heading of a table's column.
type Column struct {
	Name    string
	Detail  string // follows the name, and matters less
	Numeric bool   // aligned to the right
}

// A Cell is a piece of text with its footnotes.
type Cell struct {
	// Lead comes before the text, and may be emphasised.
	Lead string
	Text string
	// Detail follows the text, and matters less.
	Detail string
	// Command follows all, and must be shown so that it can be copied.
	Command string
	Tone    Tone
	Notes   []int
}

// A Tone may colour a cell. Its text says the same without it.
type Tone string

// The tones.
const (
	Plain Tone = ""
	Quiet Tone = "quiet"
	Good  Tone = "good"
	Bad   Tone = "bad"
	Open  Tone = "open"
)

// String gives the text with its footnote marks.
func (c Cell) String() string { return join(" ", c.Lead, c.Text, c.Detail, Marks(c.Notes), c.Command) }

// ToneOf returns the tone of a verdict.
func ToneOf(verdict summary.Verdict) Tone {
	return map[summary.Verdict]Tone{summary.Better: Good, summary.Worse: Bad, summary.Inconclusive: Open}[verdict]
}

// trimmed drops the columns in which every cell is empty.
func (t Table) trimmed() Table {
	for i := len(t.Columns) - 1; i > 0; i-- {
		if slices.ContainsFunc(t.Rows, func(row []Cell) bool { return row[i].String() != "" }) {
			continue
		}
		t.Columns = slices.Delete(t.Columns, i, i+1)
		for r := range t.Rows {
			t.Rows[r] = slices.Delete(t.Rows[r], i, i+1)
		}
	}
	return t
}

func cells(texts ...string) []Cell {
	row := make([]Cell, len(texts))
	for i, text := range texts {
		row[i].Text = text
	}
	return row
}

func numeric(name string) Column { return Column{Name: name, Numeric: true} }
