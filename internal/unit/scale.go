package unit

import (
	"math"
	"strconv"
	"strings"
)

// A Scale prints values of one unit. Values that are read side by side share one.
type Scale struct {
	Factor float64 // base units in one printed unit
	Name   string  // such as "Gbit/s"; empty for a plain count
}

// scales lists each unit's scales from the smallest up.
var scales = map[Unit][]Scale{
	BitsPerSecond:  {{1, "bit/s"}, {1e3, "kbit/s"}, {1e6, "Mbit/s"}, {1e9, "Gbit/s"}},
	BytesPerSecond: {{1, "B/s"}, {1e3, "kB/s"}, {1e6, "MB/s"}, {1e9, "GB/s"}},
	PerSecond:      {{1, "/s"}, {1e3, "k/s"}, {1e6, "M/s"}, {1e9, "G/s"}},
	Second:         {{1e-9, "ns"}, {1e-6, "µs"}, {1e-3, "ms"}, {1, "s"}},
	Byte:           {{1, "B"}, {1e3, "kB"}, {1e6, "MB"}, {1e9, "GB"}},
	Ratio:          {{1e-2, "%"}},
	SecondsPerByte: {{1e-9, "ns/B"}, {1e-6, "µs/B"}, {1e-3, "ms/B"}},
	SecondsPerOp:   {{1e-9, "ns/op"}, {1e-6, "µs/op"}, {1e-3, "ms/op"}, {1, "s/op"}},
}

// ScaleFor picks the largest scale in which the smallest of the values that
// are not zero still reads as 1 or more, or as 0.01 where the largest would have five digits.
func ScaleFor(u Unit, values ...float64) Scale {
	choices, ok := scales[u]
	if !ok {
		return Scale{Factor: 1}
	}
	least, most := math.Inf(1), 0.0
	for _, v := range values {
		if v != 0 {
			least, most = min(least, math.Abs(v)), max(most, math.Abs(v))
		}
	}
	if math.IsInf(least, 1) {
		least = 1
	}
	scale := choices[0]
	for _, s := range choices {
		if least >= s.Factor || most >= tooLong*scale.Factor && least >= s.Factor/100 {
			scale = s
		}
	}
	return scale
}

// tooLong is the least number that is hard to read, such as 28934.
const tooLong = 9995

// larger returns the next scale of the same unit, if there is one.
func (s Scale) larger() (Scale, bool) {
	for _, choices := range scales {
		for i, choice := range choices[:len(choices)-1] {
			if choice == s {
				return choices[i+1], true
			} else if choice.PerRun() == s {
				return choices[i+1].PerRun(), true
			}
		}
	}
	return s, false
}

// PerRun returns the scale of a time for each operation, where that is one whole run of a program.
func (s Scale) PerRun() Scale {
	s.Name = strings.Replace(s.Name, "/op", "/run", 1)
	return s
}

// Number prints v in this scale to three significant digits, without the unit.
func (s Scale) Number(v float64) string {
	v /= s.Factor
	if v == 0 {
		return "0"
	}
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(v, 'e', 2, 64), 64)
	decimals := 2 - int(math.Floor(math.Log10(math.Abs(rounded))))
	return strconv.FormatFloat(v, 'f', min(max(decimals, 0), 9), 64)
}

// Format prints v with its unit, which is a larger one where it would have five digits.
func (s Scale) Format(v float64) string {
	if math.Abs(v) >= tooLong*s.Factor {
		if larger, ok := s.larger(); ok {
			return larger.Format(v)
		}
	}
	if s.Name == "%" || strings.HasPrefix(s.Name, "/") {
		return s.Number(v) + s.Name
	}
	return strings.TrimSpace(s.Number(v) + " " + s.Name)
}

// Format prints one value in the scale that suits it.
func Format(u Unit, v float64) string { return ScaleFor(u, v).Format(v) }
