package sheet

import (
	"errors"
	"fmt"
	"iter"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// ErrNoTitles is for a caller that finds more rows in a text than DrawnRows gave.
var ErrNoTitles = errors.New("some rows have no line of column titles above them; paste the whole table")

// CountRows counts the lines with a bar that match a pattern.
func CountRows(text string, row *regexp.Regexp) (n int) {
	for line := range strings.Lines(text) {
		if strings.ContainsAny(line, "|│") && row.MatchString(line) {
			n++
		}
	}
	return n
}

// A DrawnRow is a row of a table that a program drew in a terminal, with bars between its columns.
type DrawnRow struct {
	titles, cells []string
}

// DrawnRows gives the rows of every table in a text that has the wanted columns.
// A row with another number of cells than its header comes with an error.
func DrawnRows(text string, wanted ...string) iter.Seq2[DrawnRow, error] {
	return func(yield func(DrawnRow, error) bool) {
		var titles []string
		for line := range strings.Lines(text) {
			line = strings.TrimSpace(strings.ReplaceAll(line, "│", "|"))
			if !strings.Contains(line, "|") || len(line) > maxHeader {
				if strings.IndexFunc(line, unicode.IsLetter) >= 0 { // Rules and empty lines end no table.
					titles = nil
				}
				continue
			}
			cells := strings.Split(strings.TrimPrefix(line, "|"), "|")
			if names := squeezeAll(cells); hasAll(names, wanted) {
				titles = names
				continue
			} else if hasAll(names, wanted[:1]) { // It is the header of another table.
				titles = nil
			}
			if titles == nil || strings.Trim(line, "|-: ") == "" {
				continue
			}
			var err error
			if len(cells) != len(titles) {
				err = fmt.Errorf("a row has %d cells under %d titles: it was cut off or wrapped",
					len(cells), len(titles))
			}
			if !yield(DrawnRow{titles, cells}, err) {
				return
			}
		}
	}
}

func hasAll(names, wanted []string) bool {
	return !slices.ContainsFunc(wanted, func(name string) bool { return !slices.Contains(names, squeeze(name)) })
}

// Has reports whether the table has a column.
func (r DrawnRow) Has(title string) bool { return slices.Contains(r.titles, squeeze(title)) }

// Cell returns the text under a title, without the picture that may lead it, or "" if there is none.
func (r DrawnRow) Cell(title string) string {
	if i := slices.Index(r.titles, squeeze(title)); i >= 0 && i < len(r.cells) {
		return strings.TrimSpace(strings.TrimLeftFunc(r.cells[i], func(r rune) bool { return !isPlain(r) && r != '-' }))
	}
	return ""
}

func isPlain(r rune) bool { return r < unicode.MaxASCII && (unicode.IsLetter(r) || unicode.IsDigit(r)) }

// squeeze keeps a title's letters and digits, since programs differ in how they space and adorn it.
func squeeze(title string) string {
	return strings.Map(func(r rune) rune {
		if !isPlain(r) {
			return -1
		}
		return unicode.ToLower(r)
	}, title)
}

func squeezeAll(cells []string) []string {
	names := make([]string, len(cells))
	for i, cell := range cells {
		names[i] = squeeze(cell)
	}
	return names
}
