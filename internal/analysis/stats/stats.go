// Package stats turns samples into intervals and tests. It knows nothing of
// what was measured; callers pass logarithms to get ratios.
package stats

import (
	"math"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

// nominalRisk is the chance of missing the truth that an interval is built for. The step
// from 3% to the promised 5% pays for stopping at the first narrow interval,
// and for noise that is not normal.
const nominalRisk = 0.03

// An Estimate is a mean and its uncertainty.
type Estimate struct {
	Mean float64
	// Error is the standard error, as far as more samples would shrink it.
	Error float64
	// DegreesOfFreedom are those of the Error, and 0 where one sample says nothing of the spread.
	DegreesOfFreedom float64
	// LastingError is a further standard error, which is given, and which more samples would not shrink.
	LastingError float64
	// MaxBias is a bias that cannot be ruled out. It widens the interval on both sides.
	MaxBias float64
	// Skew is for the logarithm of a ratio of arithmetic means. It is 1 where the numerator has all the
	// noise, -1 where the denominator has, and 0 where they are alike. The error is then constant in the
	// ratio raised to that power, which gives Fieller's interval to the second order. An interval that is
	// symmetric in the logarithm could not tell a mean of mostly zeros from any other.
	Skew  float64
	Count int
}

// Mean estimates the mean of independent samples.
func Mean(samples []float64) Estimate {
	n := len(samples)
	switch n {
	case 0:
		return Estimate{}
	case 1:
		return Estimate{Mean: samples[0], Count: 1}
	}
	mean, variance := stat.MeanVariance(samples, nil)
	standardError := math.Sqrt(max(variance, 0) / float64(n))
	return Estimate{Mean: mean, Error: standardError, DegreesOfFreedom: float64(n - 1), Count: n}
}

// BatchedMean estimates the mean of samples that come in batches of these sizes,
// each with a bias of its own. Where the batches differ by more than their
// samples explain, the excess is added with these degrees of freedom.
func BatchedMean(samples []float64, sizes []int, degrees float64) Estimate {
	e := Mean(samples)
	deviations := make([]float64, len(sizes))
	for i, size := range sizes {
		deviations[i], samples = stat.Mean(samples[:size], nil)-e.Mean, samples[size:]
	}
	return e.AllowingFor(deviations, sizes, degrees)
}

// AllowingFor raises the error to what the parts of the samples show, if that is more.
// The parts have these sizes, and their means deviate so much from the whole's.
func (e Estimate) AllowingFor(deviations []float64, sizes []int, degrees float64) Estimate {
	if len(sizes) < 2 || len(sizes) == e.Count {
		return e
	}
	var variance float64
	for i, size := range sizes {
		// A large part pulls the whole towards itself, and so deviates less than it errs.
		weight := float64(size) / float64(e.Count)
		variance += weight * weight * deviations[i] * deviations[i] / (1 - weight)
	}
	if excess := variance - e.Error*e.Error; excess > 0 {
		return e.Plus(math.Sqrt(excess), degrees)
	}
	return e
}

// DegreesOfKnownError is the degrees of freedom of an error that is given and not estimated.
const DegreesOfKnownError = 1000

// Plus adds an independent error, with Satterthwaite's degrees of freedom.
func (e Estimate) Plus(err, degrees float64) Estimate {
	a, b := e.Error*e.Error, err*err
	switch {
	case e.DegreesOfFreedom == 0 || degrees == 0:
		e.Error, e.DegreesOfFreedom = 0, 0
	case a+b > 0:
		e.Error, e.DegreesOfFreedom = math.Sqrt(a+b), (a+b)*(a+b)/(a*a/e.DegreesOfFreedom+b*b/degrees)
	}
	return e
}

// Minus estimates the difference from an independent estimate, as Welch does.
func (e Estimate) Minus(other Estimate) Estimate {
	d := e.Plus(other.Error, other.DegreesOfFreedom)
	d.Mean -= other.Mean
	if d.Error > 0 && !math.IsInf(d.Mean, 0) {
		d.Skew = (e.Skew*e.Error*e.Error - other.Skew*other.Error*other.Error) / (d.Error * d.Error)
	}
	d.LastingError = math.Hypot(e.LastingError, other.LastingError)
	d.MaxBias = max(e.MaxBias, other.MaxBias)
	d.Count = min(e.Count, other.Count)
	return d
}

// whole returns the estimate with the lasting error as part of its Error.
func (e Estimate) whole() Estimate {
	e = e.Plus(e.LastingError, DegreesOfKnownError)
	e.LastingError = 0
	return e
}

func (e Estimate) distribution() distuv.StudentsT {
	return distuv.StudentsT{Sigma: 1, Nu: e.DegreesOfFreedom}
}

// halfWidthAt is the half-width of the interval that misses the truth with the chance risk.
func (e Estimate) halfWidthAt(risk float64) float64 {
	e = e.whole()
	switch {
	case e.DegreesOfFreedom == 0:
		return math.Inf(1)
	case e.Error == 0:
		return e.MaxBias
	}
	return e.MaxBias + e.Error*tail{e.DegreesOfFreedom, risk}.criticalValue()
}

// HalfWidth is half the width of the 95% interval, before any skew, and infinite where there is none.
func (e Estimate) HalfWidth() float64 { return e.halfWidthAt(nominalRisk) }

// Bounds returns the 95% interval, and whether there is one. Its low end is infinite where a ratio may be 0.
func (e Estimate) Bounds() (low, high float64, ok bool) {
	if e.DegreesOfFreedom == 0 {
		return 0, 0, false
	}
	half := e.HalfWidth() - e.MaxBias
	// Where a denominator may be 0 the ratio has no upper bound. This one is so far out that it says the same.
	const farthest = 3
	above := min(skewed(half, e.Skew), farthest*half)
	return e.Mean - e.MaxBias - skewed(half, -e.Skew), e.Mean + e.MaxBias + above, true
}

// skewed returns how far the logarithm of a ratio rises when its skew'th power moves by a distance.
func skewed(distance, skew float64) float64 {
	if skew == 0 {
		return distance
	}
	return math.Log1p(max(skew*distance, -1)) / skew
}

// PValue is the chance of an estimate so far from 0, in either direction, if the truth is 0.
func (e Estimate) PValue() float64 {
	e = e.whole()
	gap := math.Abs(e.Mean) - e.MaxBias
	if e.DegreesOfFreedom == 0 || gap <= 0 {
		return 1
	}
	if skew := e.Skew * -math.Copysign(1, e.Mean); skew != 0 {
		gap = math.Expm1(skew*gap) / skew
	}
	if e.Error == 0 || math.IsInf(gap, 1) {
		return 0
	}
	return 2 * e.distribution().Survival(gap/e.Error)
}

// CountFor estimates how many samples would bring the half-width at that risk down
// to width. It returns most if that many would not.
func (e Estimate) CountFor(width, risk float64, most int) int {
	if width <= e.MaxBias {
		return most
	}
	// The normal distribution gives a lower bound to start from.
	least := float64(e.Count) * math.Pow(e.Error*distuv.UnitNormal.Quantile(1-risk/2)/(width-e.MaxBias), 2)
	for n := max(e.Count+1, int(min(least, float64(most)))); n < most; n += 1 + n/10 {
		growth := float64(n) / float64(e.Count)
		later := e
		later.Error /= math.Sqrt(growth)
		later.DegreesOfFreedom *= growth
		if later.halfWidthAt(risk) <= width {
			return n
		}
	}
	return most
}

// CountToFit is CountFor for the 95% interval.
func (e Estimate) CountToFit(halfWidth float64, most int) int {
	return e.CountFor(halfWidth, nominalRisk, most)
}
