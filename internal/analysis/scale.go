package analysis

import (
	"cmp"
	"math"

	"tare/internal/record"
)

// A scale is how a metric's values are averaged and compared.
type scale int

const (
	// geometric values, such as times, have a geometric mean and are compared by ratio.
	geometric scale = iota
	// arithmetic values, such as rates, have an arithmetic mean and are compared by
	// ratio. A zero among them counts for as much time as any other value.
	arithmetic
	// linear values have an arithmetic mean that is often zero, and are compared by difference.
	linear
)

func scaleOf(m record.Metric) scale {
	switch {
	case m.CanBeZero:
		return linear
	case m.IsRate() || m.PerRequest:
		return arithmetic
	}
	return geometric
}

func (s sample) weighs() float64 { return cmp.Or(s.weight, 1) }

// centre returns the samples' mean, as a logarithm unless the scale is linear, and
// what each sample adds to the error of that. The logarithm of a mean of zero is minus infinity.
func (s scale) centre(samples []sample) (mean float64, residuals []float64) {
	residuals = make([]float64, len(samples))
	var weights float64
	for i, sample := range samples {
		residuals[i] = sample.value
		if s == geometric {
			residuals[i] = math.Log(sample.value)
		}
		mean, weights = mean+sample.weighs()*residuals[i], weights+sample.weighs()
	}
	mean /= weights
	if s == arithmetic && mean <= 0 {
		clear(residuals)
		return math.Inf(-1), residuals
	}
	meanWeight := weights / float64(len(samples))
	for i, sample := range samples {
		residuals[i] = (residuals[i] - mean) * (sample.weighs() / meanWeight)
		if s == arithmetic {
			residuals[i] /= mean
		}
	}
	if s == arithmetic {
		mean = math.Log(mean)
	}
	return mean, residuals
}

// unscale turns a point on the scale back into the metric's unit.
func (s scale) unscale(v float64) float64 {
	if s == linear {
		return v
	}
	return math.Exp(v)
}

// toChange turns a distance on the scale into a change: a fraction, or on the linear scale a difference.
func (s scale) toChange(v float64) float64 {
	if s == linear {
		return v
	}
	return math.Expm1(v)
}
