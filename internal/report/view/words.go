package view

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode"

	"tare/internal/lists"
	"tare/internal/summary"
	"tare/internal/unit"
)

// Clean makes text safe to show on one line. Line breaks become spaces, and
// whatever could control a terminal or reorder the text is spelt out.
func Clean(text string) string {
	var out strings.Builder
	for _, r := range strings.TrimRight(text, "\r\n") {
		switch {
		case r == '\n' || r == '\t':
			out.WriteByte(' ')
		case IsControl(r):
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		default:
			out.WriteRune(r)
		}
	}
	return out.String()
}

// IsControl reports whether a character acts on its surroundings, or may not
// stand in XML.
func IsControl(r rune) bool {
	if r <= unicode.MaxLatin1 {
		return unicode.IsControl(r)
	}
	return unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp) || r == 0xfffe || r == 0xffff
}

// percent prints the size of a fraction: with one decimal below 10%, and for a
// loss of over 85%, where the little that is left matters.
func percent(fraction float64) string {
	p := math.Abs(100 * fraction)
	if p < 9.95 || fraction < -0.85 && p < 99.95 {
		return strconv.FormatFloat(p, 'f', 1, 64)
	}
	return strconv.FormatFloat(p, 'f', 0, 64)
}

// percents prints the sizes of an interval's bounds, with a decimal where they would otherwise look like one number.
func percents(low, high float64) (string, string) {
	const boundless = 1e4 // Two or three rounds can give a bound of billions of percent.
	if high > boundless {
		return percent(low), "∞"
	}
	if percent(low) != percent(high) {
		return percent(low), percent(high)
	}
	return strconv.FormatFloat(math.Abs(100*low), 'f', 1, 64), strconv.FormatFloat(math.Abs(100*high), 'f', 1, 64)
}

// Signed prints a relative change, such as "-31%" or "+2.5%".
func Signed(fraction float64) string { return sign(fraction, percent(fraction)) + "%" }

func sign(value float64, magnitude string) string {
	switch {
	case strings.Trim(magnitude, "0.") == "":
		return magnitude
	case value < 0:
		return "-" + magnitude
	}
	return "+" + magnitude
}

// Scale returns the one scale in which the metric's values are printed.
func (m Metric) Scale() unit.Scale {
	values := make([]float64, len(m.Results))
	for i, r := range m.Results {
		values[i] = r.Value
	}
	return m.Results[0].Scale(values...)
}

// Change prints how a result differs from its baseline, and the interval of
// that. A difference is in the result's unit, and in points for a fraction.
func Change(r summary.Result, scale unit.Scale) (value, interval string) {
	c := r.Comparison()
	if c == nil {
		return "", ""
	}
	number, suffix := func(x float64) string { return sign(x, percent(x)) }, "%"
	if r.Change == nil {
		number = func(x float64) string { return sign(x, scale.Number(math.Abs(x))) }
		suffix = strings.TrimRight(" "+strings.Replace(scale.Name, "%", "pt", 1), " ")
	}
	low, high, ok := c.Bounds()
	if !ok {
		return number(c.Value) + suffix, "no interval"
	}
	from, to := number(low), number(high)
	if r.Change != nil {
		from, to = percents(low, high)
		from, to = sign(low, from), sign(high, to)
	}
	return number(c.Value) + suffix, from + " to " + to + suffix
}

// spread prints the longer arm of a value's own interval, as a fraction of it,
// or as a factor where a fraction would reach below zero.
func spread(r summary.Result) string {
	low, high, ok := r.Bounds()
	if !ok || r.Value == 0 {
		return ""
	}
	if low > 0 && high > 2*r.Value {
		return fmt.Sprintf("×÷%.1f", max(high/r.Value, r.Value/low))
	}
	return "±" + percent(max(high-r.Value, r.Value-low)/math.Abs(r.Value)) + "%"
}

// list joins names as a sentence does.
func list(names []string) string {
	if len(names) < 2 {
		return strings.Join(names, "")
	}
	return strings.Join(names[:len(names)-1], ", ") + " and " + names[len(names)-1]
}

// count prints a number with its noun.
func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

func join(separator string, parts ...string) string {
	return strings.Join(lists.Filter(parts, func(s string) bool { return s != "" }), separator)
}
