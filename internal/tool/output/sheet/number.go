package sheet

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
)

// A Notation says which marks a table is known to use as its decimal mark.
type Notation struct{ point, comma bool }

var (
	// The two ways to write a number, once spaces and apostrophes between digits are gone.
	withPoint = regexp.MustCompile(`^[+-]?(?:(?:\d+|[1-9]\d{0,2}(?:,\d{2,3})*,\d{3})(?:\.\d*)?|` +
		`\.\d+)(?:[eE][+-]?\d+)?$`)
	withComma = regexp.MustCompile(`^[+-]?(?:(?:\d+|[1-9]\d{0,2}(?:\.\d{3})+)(?:,\d*)?|,\d+)(?:[eE][+-]?\d+)?$`)
	grouped   = regexp.MustCompile(`^[1-9]\d{0,2}(?:[.,]\d{3})+$`)
	spaced    = regexp.MustCompile(`^[+-]?\d{1,3}(?:[ '’_]\d{3})+(?:[.,]\d*)?$`)

	// Excel on Windows saves a no-break space and an apostrophe as these bytes, which text.Escape has spelt out.
	respell = strings.NewReplacer("−", "-", `\xa0`, " ", `\x92`, "'")
	unspace = strings.NewReplacer(" ", "", "'", "", "’", "", "_", "")
)

// plainDigits removes a spreadsheet's guards, and the separators of thousands that mean nothing else.
func plainDigits(text string) string {
	text = respell.Replace(strings.Trim(strings.TrimLeft(text, "'="), `"`))
	if spaced.MatchString(text) {
		return unspace.Replace(text)
	}
	return text
}

// Notation works out the decimal mark from the numbers that can be read in only one way.
func (h *Header) Notation(numbers []string) Notation {
	var n Notation
	for _, text := range numbers {
		text = plainDigits(text)
		point, comma := withPoint.MatchString(text), withComma.MatchString(text)
		n.point, n.comma = n.point || point && !comma, n.comma || comma && !point
	}
	// Semicolons are what spreadsheets write where the comma is the decimal mark.
	// Elsewhere a table with no comma in any number is taken at its word.
	if h.separator != ';' && !strings.Contains(strings.Join(numbers, ""), ",") {
		n.point = true
	}
	return n
}

// Number reads a number. It refuses one such as 1,234 where the table does
// not show whether that is about one or about a thousand.
func (n Notation) Number(text string) (float64, error) {
	digits := plainDigits(text)
	asPoint, asComma := strings.ReplaceAll(digits, ",", ""), strings.NewReplacer(".", "", ",", ".").Replace(digits)
	point, comma := withPoint.MatchString(digits), withComma.MatchString(digits)
	switch {
	case !point && !comma:
		return 0, fmt.Errorf("%q is not a number", text)
	case point && comma && asPoint != asComma && n.point == n.comma:
		whole, fraction := strings.NewReplacer(",", "", ".", "").Replace(digits), strings.ReplaceAll(digits, ",", ".")
		return 0, fmt.Errorf("%q may mean %s or %s; write %s, or %s0", text, whole, fraction, whole, digits)
	case !point || comma && n.comma:
		asPoint = asComma
	}
	number, err := strconv.ParseFloat(asPoint, 64)
	if err != nil {
		return 0, fmt.Errorf("%q is out of range", text)
	}
	return number, nil
}

// Count reads a whole number, in which any mark can only separate thousands.
func Count(text string) (float64, error) {
	digits := plainDigits(text)
	if grouped.MatchString(digits) {
		digits = strings.NewReplacer(",", "", ".", "").Replace(digits)
	}
	n, err := strconv.ParseFloat(strings.ReplaceAll(digits, ",", "."), 64)
	if err != nil || n < 0 || n != math.Trunc(n) || n > 1<<53 {
		return 0, fmt.Errorf("%q is not a whole number", text)
	}
	return n, nil
}
