package output

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"tare/internal/unit"
)

// A ScaledUnit is a unit as people write it: so many of a base unit.
type ScaledUnit struct {
	Base   unit.Unit
	Factor float64
}

// ErrUnknownUnit marks a word that is no unit at all, rather than an ambiguous one.
var ErrUnknownUnit = errors.New("unknown unit")

var (
	// The escaped byte is the micro sign as Excel saves it on Windows.
	unitSpelling = strings.NewReplacer("µ", "u", `\xb5`, "u", "μ", "u", "Μ", "u", " per ", "/", " PER ", "/", " ", "")

	timeUnits = map[string]float64{
		"ns": Nano, "nsec": Nano, "nanosecond": Nano, "us": Micro, "usec": Micro, "microsecond": Micro,
		"ms": Milli, "msec": Milli, "millisecond": Milli, "s": 1, "sec": 1, "second": 1, "min": 60, "minute": 60,
		"h": 3600, "hour": 3600,
	}
	dataUnit  = regexp.MustCompile(`^(?i)([kmgt]?)(i?)(b|bits?|bytes?)$`)
	countUnit = regexp.MustCompile(`^(?i:([km]) ?)?(?i:1|ops?|operations?|reqs?|requests?|trans|transactions?|tx|` +
		`quer(?:y|ies)|msgs?|messages?|packets?|pkts?|ios?|pods?|conns?|connections?|iter|iterations?|` +
		`events?|errors?|[rqtp]|io)?$`)
)

// ParseUnit reads units such as Gbits/sec, MiB/s, usec, rps and %.
func ParseUnit(text string) (ScaledUnit, error) {
	spelt := unitSpelling.Replace(text)
	lower := strings.ToLower(spelt)
	switch lower {
	case "%", "percent":
		return ScaledUnit{unit.Ratio, 0.01}, nil
	case "ratio":
		return ScaledUnit{unit.Ratio, 1}, nil
	case "count", "#", "1":
		return ScaledUnit{unit.Count, 1}, nil
	case "ops": // a rate by custom, though it reads as a count too
		return ScaledUnit{unit.PerSecond, 1}, nil
	}
	amount, per, divided := strings.Cut(spelt, "/")
	if !divided && len(spelt) > 2 && len(lower) == len(spelt) && strings.HasSuffix(lower, "ps") {
		amount, per, divided = spelt[:len(spelt)-2], "s", true
	}
	// Only mixed case tells Mb from MB, but mbps is always bits.
	caseless := spelt == strings.ToUpper(spelt) && divided || spelt == lower && !strings.HasSuffix(lower, "ps")
	top, err := parseAmount(amount, caseless)
	switch period := timeUnit(per); {
	case err != nil:
	case !divided && top.Base != bits && top.Base != unit.Count:
		return top, nil
	case top.Base == unit.Second && per == "B":
		return ScaledUnit{unit.SecondsPerByte, top.Factor}, nil
	case top.Base == unit.Second && per != "" && Capture(countUnit, per) == "" && countUnit.MatchString(per):
		return ScaledUnit{unit.SecondsPerOp, top.Factor}, nil
	case period > 0 && top.Base != unit.Second:
		rates := map[unit.Unit]unit.Unit{
			bits: unit.BitsPerSecond, unit.Byte: unit.BytesPerSecond, unit.Count: unit.PerSecond,
		}
		return ScaledUnit{rates[top.Base], top.Factor / period}, nil
	default:
		err = ErrUnknownUnit
	}
	return ScaledUnit{}, fmt.Errorf("unit %q: %w", Excerpt(text), err)
}

// bits is an amount that only occurs within a rate.
const bits unit.Unit = "bit"

func timeUnit(text string) float64 {
	text = strings.ToLower(text)
	if seconds, ok := timeUnits[text]; ok {
		return seconds
	}
	if len(text) > 3 {
		return timeUnits[strings.TrimSuffix(text, "s")]
	}
	return 0
}

func parseAmount(text string, caseless bool) (ScaledUnit, error) {
	if seconds := timeUnit(text); seconds > 0 {
		return ScaledUnit{unit.Second, seconds}, nil
	}
	if m := countUnit.FindStringSubmatch(text); m != nil {
		return ScaledUnit{unit.Count, Scale(m[1], 1000)}, nil
	}
	m := dataUnit.FindStringSubmatch(text)
	if m == nil {
		return ScaledUnit{}, ErrUnknownUnit
	}
	factor, word, prefix := Scale(m[1], 1000), strings.ToLower(m[3]), strings.ToUpper(m[1])
	if m[2] != "" {
		factor = Scale(m[1], Kibi)
	}
	switch {
	case word == "b" && caseless && m[2] == "":
		return ScaledUnit{}, fmt.Errorf("it may mean bits or bytes; write %sbit or %sB, as in %[1]sbit/s and %[1]sB/s",
			prefix, prefix)
	case strings.HasPrefix(word, "byte") && m[1] != "" && m[2] == "":
		return ScaledUnit{}, fmt.Errorf("iperf3 and netperf mean powers of 1024 by it, and others of 1000; "+
			"write %siB or %[1]sB", prefix)
	case strings.HasPrefix(word, "bit"), m[3] == "b" && !caseless:
		return ScaledUnit{bits, factor}, nil
	}
	return ScaledUnit{unit.Byte, factor}, nil
}
