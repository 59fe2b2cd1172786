package view

import (
	"fmt"
	"math"
	"slices"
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

// percents prints the sizes of an interval's bounds, with more decimals where
// they would otherwise look like one number.
func percents(low, high float64) (string, string) {
	from, to := percent(low), percent(high)
	for decimals := 1; decimals <= 2 && from == to && low*high > 0; decimals++ {
		from = strconv.FormatFloat(math.Abs(100*low), 'f', decimals, 64)
		to = strconv.FormatFloat(math.Abs(100*high), 'f', decimals, 64)
	}
	return from, to
}

// isFactor reports whether a change is so large that a factor reads better than a percentage.
func isFactor(change float64) bool { return change >= 0.995 }

// times prints a change as a factor, to three digits.
func times(change float64) string {
	switch factor := 1 + change; {
	case factor > 1e15:
		return "∞"
	case factor >= 99.95:
		return Grouped(int64(math.Round(factor)))
	case factor >= 9.995:
		return strconv.FormatFloat(factor, 'f', 1, 64)
	default:
		return strconv.FormatFloat(factor, 'f', 2, 64)
	}
}

// Signed prints a relative change, such as "-31%", "+2.5%" or "×31.6".
func Signed(fraction float64) string {
	if isFactor(fraction) {
		return "×" + times(fraction)
	}
	return sign(fraction, percent(fraction)) + "%"
}

// isTooWide reports whether an interval says nothing, as that of two or three rounds can.
func isTooWide(c summary.Change) bool {
	_, high, _ := c.Bounds()
	return high > 99 && 1+high > 100*(1+c.Value)
}

// signedBounds prints the interval of a relative change, in the form of the change itself where that reads well.
func signedBounds(c summary.Change) string {
	low, high, ok := c.Bounds()
	switch {
	case !ok:
		return "no interval"
	case isTooWide(c):
		return "too wide"
	case isFactor(c.Value):
		return "×" + times(low) + " to ×" + times(high)
	case isFactor(high):
		return Signed(low) + " to " + Signed(high)
	}
	from, to := percents(low, high)
	return sign(low, from) + " to " + sign(high, to) + "%"
}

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
	if r.Change != nil {
		return Signed(c.Value), signedBounds(*c)
	}
	number := func(x float64) string { return sign(x, scale.Number(math.Abs(x))) }
	suffix := strings.TrimRight(" "+strings.Replace(scale.Name, "%", "pt", 1), " ")
	low, high, ok := c.Bounds()
	if !ok {
		return number(c.Value) + suffix, "no interval"
	}
	return number(c.Value) + suffix, number(low) + " to " + number(high) + suffix
}

// spread prints the longer arm of a value's own interval, as a fraction of it.
func spread(r summary.Result) string {
	low, high, ok := r.Bounds()
	if !ok || r.Value == 0 {
		return ""
	}
	arm := max(high-r.Value, r.Value-low) / math.Abs(r.Value)
	if arm > 1 {
		return "rough"
	}
	return "±" + percent(arm) + "%"
}

// withBounds prints a value and its interval: "14.2 ms (13.1 to 15.4 ms)".
func withBounds(value float64, i summary.Interval, scale unit.Scale) string {
	low, high, ok := i.Bounds()
	switch {
	case !ok || low == high:
		return scale.Format(value)
	case high > 100*value && value > 0:
		return scale.Format(value) + " (rough)"
	}
	return fmt.Sprintf("%s (%s to %s)", scale.Format(value), scale.Number(low), scale.Format(high))
}

// mostListed is how many names a sentence holds.
const mostListed = 6

// someOf is list for names that may be too many.
func someOf(names []string) string {
	if len(names) > mostListed {
		names = append(slices.Clone(names[:mostListed-1]), fmt.Sprintf("%d more", len(names)-mostListed+1))
	}
	return list(names)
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
