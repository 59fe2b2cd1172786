// Package sheet reads a table as people and spreadsheets save it: with any of
// the usual separators, titles above it, empty rows, and numbers in any
// country's spelling. What the columns mean is left to its caller.
package sheet

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
	"golang.org/x/text/width"
)

const (
	// maxTitleRows is how far down the header is looked for.
	maxTitleRows = 50
	// MaxRows is the most rows that a table may have.
	MaxRows  = 100_000
	maxCells = 3_000_000
	// maxHeader bounds the bytes in a header, and with them the columns.
	maxHeader = 4096

	emojiJoiner = '\u200d'
)

// ErrNoRows is for a caller that finds no results below a header.
var ErrNoRows = errors.New("a header, but no result rows")

// A Header is a table's line of column names.
type Header struct {
	// Names are in lower case, with single spaces.
	Names     []string
	Line      int    // counts from 1
	Text      string // as it was written
	separator rune
	rest      string // the text after it
}

// A Row is one line of a table that is not empty.
type Row struct {
	Line   int
	cells  []string
	header *Header
}

// Find returns the line near the top of text that has the most of the wanted
// names, and how many it has.
func Find(text string, wanted ...string) (best Header, found int) {
	for line := 1; text != "" && line <= maxTitleRows && found < len(wanted); line++ {
		var first string
		first, text, _ = strings.Cut(text, "\n")
		lower := strings.ToLower(first[:min(len(first), maxHeader)])
		if !slices.ContainsFunc(wanted, func(name string) bool { return strings.Contains(lower, name) }) {
			continue
		}
		for _, separator := range ",;\t|" {
			if len(first) > maxHeader || !strings.ContainsRune(first, separator) {
				continue
			}
			cells, _ := newReader(first, separator).Read() // a line that is not CSV has no cells
			names, n := normalise(cells), 0
			for _, name := range wanted {
				if slices.Contains(names, name) {
					n++
				}
			}
			if n > found {
				best, found = Header{names, line, first, separator, text}, n
			}
		}
	}
	return best, found
}

func newReader(text string, separator rune) *csv.Reader {
	r := csv.NewReader(strings.NewReader(text))
	r.Comma, r.FieldsPerRecord, r.LazyQuotes, r.TrimLeadingSpace = separator, -1, true, separator != '\t'
	return r
}

func normalise(cells []string) []string {
	names := make([]string, len(cells))
	for i, cell := range cells {
		names[i] = strings.ToLower(clean(cell))
	}
	return names
}

// clean drops what cannot be seen, and makes each run of space a single one.
func clean(cell string) string {
	visible := strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Cf, r) && r != emojiJoiner || unicode.IsControl(r) && !unicode.IsSpace(r) {
			return -1
		}
		return r
	}, norm.NFC.String(width.Fold.String(cell)))
	text := strings.Join(strings.Fields(visible), " ")
	if len(text) > 1 && text[0] == '\'' && strings.ContainsRune("=+-@", rune(text[1])) {
		return text[1:] // the mark that keeps a spreadsheet from seeing a formula
	}
	return text
}

// Rows reads the table, without empty rows, comments, rules and repeats of the header.
func (h *Header) Rows() ([]Row, error) {
	if strings.Count(h.rest, string(h.separator)) > maxCells {
		return nil, fmt.Errorf("more cells than the limit of %d", maxCells)
	}
	for i, name := range h.Names {
		if name != "" && slices.Contains(h.Names[:i], name) {
			return nil, fmt.Errorf("line %d: two columns are named %q; remove or rename one", h.Line, name)
		}
	}
	var rows []Row
	for r := newReader(h.rest, h.separator); len(rows) <= MaxRows; {
		cells, err := r.Read()
		if errors.Is(err, io.EOF) {
			return rows, nil
		}
		if err != nil {
			return nil, fmt.Errorf("below line %d: %w", h.Line, err)
		}
		line, _ := r.FieldPos(0)
		row := Row{Line: h.Line + line, cells: cells, header: h}
		if err := row.clean(); err != nil {
			return nil, fmt.Errorf("line %d: %w", row.Line, err)
		}
		joined := strings.Join(cells, "")
		if strings.Trim(joined, "-:") != "" && joined[0] != '#' &&
			!strings.EqualFold(joined, strings.Join(h.Names, "")) {
			rows = append(rows, row)
		}
	}
	return nil, fmt.Errorf("more rows than the limit of %d", MaxRows)
}

func (r *Row) clean() error {
	last := len(r.header.Names) - 1
	for last > 0 && r.header.Names[last] == "" {
		last--
	}
	for i, cell := range r.cells {
		if strings.Contains(cell, "\n") && strings.Count(cell, string(r.header.separator)) >= last {
			return errors.New("a quote is not closed, so the rows below it would be lost")
		}
		if r.cells[i] = clean(cell); i > last && r.cells[i] != "" && r.Cell(r.header.Names[last]) != "" {
			return fmt.Errorf("more cells than the header has columns; put quotes around a cell that holds %q, "+
				"such as a number with a decimal comma", r.header.separator)
		}
	}
	return nil
}

// Cell returns the text under a column's name, or "" if there is none.
func (r *Row) Cell(name string) string {
	if i := slices.Index(r.header.Names, name); i >= 0 && i < len(r.cells) {
		return r.cells[i]
	}
	return ""
}

// Filled counts the cells that are not empty.
func (r *Row) Filled() int {
	n := 0
	for _, cell := range r.cells {
		if strings.TrimSpace(cell) != "" {
			n++
		}
	}
	return n
}

// Filled counts the columns that have a name.
func (h *Header) Filled() int { return (&Row{cells: h.Names}).Filled() }

// IsTotal reports whether a row's label says that it sums up the rows above it.
func IsTotal(label string) bool {
	return slices.Contains([]string{"total", "sum", "average", "mean"}, strings.ToLower(label))
}
