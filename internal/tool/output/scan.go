package output

import (
	"iter"
	"math"
	"regexp"
	"strconv"
	"strings"
)

// The sizes of the tools' units in base units.
const (
	Milli = 1e-3
	Micro = 1e-6
	Nano  = 1e-9
	Kibi  = 1 << 10
	Mebi  = 1 << 20
)

// MaxLine is the length past which a line of a text report is not looked at.
const MaxLine = 16 << 10

// Lines gives the lines of a text report that are not blank, without the space
// around them. A carriage return ends a line too.
func Lines(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for line := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == '\n' || r == '\r' }) {
			line = strings.TrimSpace(line)
			if line != "" && len(line) <= MaxLine && !yield(line) {
				return
			}
		}
	}
}

// Number reads a number as programs print it. Anything else is NaN, which
// Results.Add refuses and SetKnown leaves out.
func Number(text string) float64 {
	n, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	if err != nil {
		return math.NaN()
	}
	return n
}

// Scale gives the factor of a prefix such as K or G, in powers of base.
func Scale(prefix string, base float64) float64 {
	if prefix == "" {
		return 1
	}
	return math.Pow(base, float64(1+strings.Index("KMGTP", strings.ToUpper(prefix[:1]))))
}

// Capture returns what the pattern's first group matches in text, or "".
func Capture(pattern *regexp.Regexp, text string) string {
	if m := pattern.FindStringSubmatch(text); m != nil {
		return m[1]
	}
	return ""
}

// Excerpt shortens text from a file for a message.
func Excerpt(text string) string {
	const most = 200
	if len(text) > most {
		text = strings.ToValidUTF8(text[:most], "") + "…"
	}
	return strings.Map(func(r rune) rune { return max(r, ' ') }, text)
}
