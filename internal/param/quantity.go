package param

import (
	"math"
	"strconv"

	"tare/internal/unit"
)

// Quantity reads a value that has a size, in its base unit, so that the values of a sweep can be put in order.
func (v Value) Quantity() (float64, bool) {
	if n, err := strconv.ParseFloat(v.text, 64); err == nil {
		return n, !math.IsNaN(n) && !math.IsInf(n, 0)
	}
	if n, err := unit.ParseSize(v.text); err == nil {
		return float64(n), true
	}
	if n, err := unit.ParseRate(v.text); err == nil {
		return float64(n), true
	}
	if n, err := unit.ParseBitRate(v.text); err == nil {
		return float64(n), true
	}
	if n, err := unit.ParseDuration(v.text); err == nil {
		return n.Seconds(), true
	}
	n, err := unit.ParseFraction(v.text)
	return n, err == nil
}
