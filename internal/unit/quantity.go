package unit

import (
	"errors"
	"fmt"
	"strings"
)

// Parse reads a quantity of a unit as reports print it, or as options take it. Only zero needs no unit, and a count.
func Parse(u Unit, text string) (float64, error) {
	text = strings.NewReplacer("us", "µs", "μ", "µ", " ", "").Replace(text)
	number, suffix, ok := split(text)
	if ok && suffix == "" && (number == 0 || u == Count || u == PerSecond) {
		return number, nil
	}
	for _, scale := range scales[u] {
		perWork := u == SecondsPerOp && (suffix+"/op" == scale.Name || suffix == scale.PerRun().Name)
		if ok && (suffix == scale.Name || perWork) {
			return number * scale.Factor, nil
		}
	}
	switch u {
	case Second:
		d, err := ParseDuration(text)
		return d.Seconds(), err
	case BitsPerSecond:
		rate, err := ParseBitRate(text)
		return float64(rate), err
	case BytesPerSecond:
		rate, err := ParseByteRate(text)
		return float64(rate), err
	case PerSecond:
		if !strings.Contains(text, "/") {
			text += "/s"
		}
		rate, err := ParseRate(text)
		return float64(rate), err
	case Byte:
		size, err := ParseSize(text)
		return float64(size), err
	case Ratio:
		return ParseFraction(text)
	case SecondsPerByte, SecondsPerOp:
		return 0, fmt.Errorf("want a time for each unit of work, such as 2%s", scales[u][1].Name)
	}
	return 0, errors.New("want a plain number")
}
