package importer

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"tare/internal/unit"
)

// An everydayUnit is a unit as people write it, in terms of a base unit.
type everydayUnit struct {
	base   unit.Unit
	factor float64
}

var errUnknownUnit = errors.New("unknown unit")

var (
	timeUnits = map[string]float64{
		"ns": nano, "nsec": nano, "nanosecond": nano, "us": micro, "usec": micro, "microsecond": micro,
		"ms": milli, "msec": milli, "millisecond": milli, "s": 1, "sec": 1, "second": 1, "min": 60, "minute": 60, "h": 3600, "hour": 3600,
	}
	dataUnit  = regexp.MustCompile(`^(?i)([kmgt]?)(i?)(b|bits?|bytes?)$`)
	countUnit = regexp.MustCompile(`^(?i:([km]) ?)?(?i:1|ops?|operations?|reqs?|requests?|trans|transactions?|tx|quer(?:y|ies)|msgs?|messages?|` +
		`packets?|pkts?|ios?|pods?|conns?|connections?|iter|iterations?|events?|errors?|[rqtp]|io)?$`)
)

// ParseUnit returns the base unit of an everyday one, and how many of it that is.
func ParseUnit(text string) (base unit.Unit, factor float64, err error) {
	u, err := parseUnit(text)
	return u.base, u.factor, err
}

// parseUnit reads units such as Gbits/sec, MiB/s, usec, rps and %.
func parseUnit(text string) (everydayUnit, error) {
	spelt := strings.NewReplacer("µ", "u", "μ", "u", "Μ", "u", " per ", "/", " PER ", "/", " ", "").Replace(text)
	lower := strings.ToLower(spelt)
	switch lower {
	case "%", "percent":
		return everydayUnit{unit.Ratio, 0.01}, nil
	case "ratio":
		return everydayUnit{unit.Ratio, 1}, nil
	case "count", "#", "1":
		return everydayUnit{unit.Count, 1}, nil
	case "ops": // a rate by custom, though it reads as a count too
		return everydayUnit{unit.PerSecond, 1}, nil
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
	case !divided && top.base != bits && top.base != unit.Count:
		return top, nil
	case top.base == unit.Second && per == "B":
		return everydayUnit{unit.SecondsPerByte, top.factor}, nil
	case top.base == unit.Second && per != "" && capture(countUnit, per) == "" && countUnit.MatchString(per):
		return everydayUnit{unit.SecondsPerOp, top.factor}, nil
	case period > 0 && top.base != unit.Second:
		rates := map[unit.Unit]unit.Unit{bits: unit.BitsPerSecond, unit.Byte: unit.BytesPerSecond, unit.Count: unit.PerSecond}
		return everydayUnit{rates[top.base], top.factor / period}, nil
	default:
		err = errUnknownUnit
	}
	return everydayUnit{}, fmt.Errorf("unit %q: %w", excerpt(text), err)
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

func parseAmount(text string, caseless bool) (everydayUnit, error) {
	if seconds := timeUnit(text); seconds > 0 {
		return everydayUnit{unit.Second, seconds}, nil
	}
	if m := countUnit.FindStringSubmatch(text); m != nil {
		return everydayUnit{unit.Count, scale(m[1], 1000)}, nil
	}
	m := dataUnit.FindStringSubmatch(text)
	if m == nil {
		return everydayUnit{}, errUnknownUnit
	}
	factor, word, prefix := scale(m[1], 1000), strings.ToLower(m[3]), strings.ToUpper(m[1])
	if m[2] != "" {
		factor = scale(m[1], kibi)
	}
	switch {
	case word == "b" && caseless && m[2] == "":
		return everydayUnit{}, fmt.Errorf("it may mean bits or bytes; write %sbit or %sB, as in %[1]sbit/s and %[1]sB/s", prefix, prefix)
	case strings.HasPrefix(word, "byte") && m[1] != "" && m[2] == "":
		return everydayUnit{}, fmt.Errorf("iperf3 and netperf mean powers of 1024 by it, and others of 1000; write %siB or %[1]sB", prefix)
	case strings.HasPrefix(word, "bit"), m[3] == "b" && !caseless:
		return everydayUnit{bits, factor}, nil
	}
	return everydayUnit{unit.Byte, factor}, nil
}
