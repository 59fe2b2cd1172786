package importer

import (
	"errors"
	"iter"
	"math"
	"regexp"
	"strconv"
	"strings"
)

// The sizes of the tools' units in base units.
const (
	milli = 1e-3
	micro = 1e-6
	nano  = 1e-9
	kibi  = 1 << 10
	mebi  = 1 << 20
)

var (
	errUnfinished = errors.New("the run did not finish")

	bareNumbers = regexp.MustCompile(`^(?:[\s,]*(?:-?[\d.]+|Trans/s|10\^\dbits/s))+[\s,]*$`)
)

// lines gives the lines of a text report that are not blank, without the space
// around them. A carriage return ends a line too.
func lines(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for line := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == '\n' || r == '\r' }) {
			if line = strings.TrimSpace(line); line != "" && len(line) <= maxLine && !yield(line) {
				return
			}
		}
	}
}

// number reads a number as programs print it. Anything else is NaN, which
// findings.add refuses and setKnown leaves out.
func number(text string) float64 {
	n, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	if err != nil {
		return math.NaN()
	}
	return n
}

// scale gives the factor of a prefix such as K or G, in powers of base.
func scale(prefix string, base float64) float64 {
	if prefix == "" {
		return 1
	}
	return math.Pow(base, float64(1+strings.Index("KMGTP", strings.ToUpper(prefix[:1]))))
}

// capture returns what the pattern's first group matches in text, or "".
func capture(pattern *regexp.Regexp, text string) string {
	if m := pattern.FindStringSubmatch(text); m != nil {
		return m[1]
	}
	return ""
}

// olderThan reports whether a version such as 3.12+ is known to precede major.minor.
func olderThan(version string, major, minor float64) bool {
	parts := strings.FieldsFunc(version, func(r rune) bool { return r < '0' || r > '9' })
	if len(parts) < 2 {
		return false
	}
	return number(parts[0]) < major || number(parts[0]) == major && number(parts[1]) < minor
}

// excerpt shortens text from a file for a message.
func excerpt(text string) string {
	const most = 200
	if len(text) > most {
		text = strings.ToValidUTF8(text[:most], "") + "…"
	}
	return strings.Map(func(r rune) rune { return max(r, ' ') }, text)
}
