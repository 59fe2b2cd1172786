package chart

import (
	"math"
	"slices"
	"strconv"

	"tare/internal/unit"
)

// An axis maps values to positions.
type axis struct {
	low, high float64
	log       bool
	// ticks are in order of preference: one that would crowd an earlier one is dropped.
	ticks []tick
}

type tick struct {
	value float64
	label string
}

// at places a value between two positions. One beyond the axis goes to its end.
func (a axis) at(value, from, to float64) float64 {
	value = min(max(value, a.low), a.high)
	fraction := (value - a.low) / (a.high - a.low)
	if a.log {
		fraction = math.Log(value/a.low) / math.Log(a.high/a.low)
	}
	if math.IsNaN(fraction) {
		fraction = 0
	}
	return from + fraction*(to-from)
}

// spaced returns the ticks that lie on the axis at least room apart.
func (a axis) spaced(length float64, room func(tick) float64) []tick {
	var kept []tick
	for _, t := range a.ticks {
		crowds := func(o tick) bool {
			return math.Abs(a.at(t.value, 0, length)-a.at(o.value, 0, length)) < (room(t)+room(o))/2
		}
		if t.value >= a.low && t.value <= a.high && !slices.ContainsFunc(kept, crowds) {
			kept = append(kept, t)
		}
	}
	return kept
}

func tickWidth(t tick) float64 { return textWidth(t.label) + 8 }

func short(x float64) string {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'e', 3, 64), 64)
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}

// fromZero returns a linear axis that reaches most, with round ticks in a scale.
func fromZero(most float64, scale unit.Scale) axis {
	if most <= 0 {
		most = scale.Factor
	}
	rough := most / scale.Factor / 5
	step := math.Pow(10, math.Floor(math.Log10(rough)))
	for _, times := range []float64{1, 2, 5, 10} {
		if step*times >= rough {
			step *= times
			break
		}
	}
	a := axis{high: most * 1.03}
	for i := range 6 {
		a.ticks = append(a.ticks, tick{float64(i) * step * scale.Factor, short(float64(i) * step)})
	}
	return a
}

// logarithmic returns an axis over positive values, with round ticks in a scale.
func logarithmic(least, most float64, scale unit.Scale) axis {
	a := axis{low: least / 1.15, high: most * 1.15, log: true}
	for _, digit := range []float64{1, 5, 2, 3, 7, 1.5, 4} {
		for power := -3; power < 10; power++ {
			n := digit * math.Pow10(power)
			a.ticks = append(a.ticks, tick{n * scale.Factor, short(n)})
		}
	}
	return a
}

// ratios returns an axis of ratios to the baseline, labelled as changes. It is
// logarithmic, so that a halving is as far from the baseline as a doubling.
func ratios(least, most float64) axis {
	a := axis{low: max(least, 0.005), high: min(most, 200), log: true, ticks: []tick{{1, "0"}}}
	pad := math.Pow(a.high/a.low, 0.04)
	a.low, a.high = a.low/pad, a.high*pad
	for _, change := range []float64{-90, -50, 100, 900, -99, 9900, -75, 300, -25, 50, 25, -10, 10, -5, 5, -2, 2} {
		label := short(change) + "%"
		switch {
		case change >= 100:
			label = "×" + short(1+change/100)
		case change > 0:
			label = "+" + label
		}
		a.ticks = append(a.ticks, tick{1 + change/100, label})
	}
	return a
}
