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
	// Error is the standard error.
	Error float64
	// DegreesOfFreedom are those of the Error, and 0 where one sample says nothing of the spread.
	DegreesOfFreedom float64
	// MaxBias is a bias that cannot be ruled out. It widens the interval on both sides.
	MaxBias float64
	Count   int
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

// BatchedMean estimates the mean of samples that share a bias with their
// neighbours of the same batch. A few batches cannot show a small bias, so one
// with the standard deviation leastBias is taken as given. Where the batches
// differ by more than that and their samples explain, the excess is added with
// the few degrees of freedom that they give.
func BatchedMean(samples []float64, batches []int, leastBias float64) Estimate {
	e := Mean(samples)
	var count, squares, sum float64
	for i, v := range samples {
		sum += v - e.Mean
		if i+1 == len(samples) || batches[i+1] != batches[i] {
			count, squares, sum = count+1, squares+sum*sum, 0
		}
	}
	if leastBias > 0 {
		e = e.Plus(leastBias/math.Sqrt(count), degreesOfKnownError)
	}
	n := float64(len(samples))
	if excess := count/(count-1)*squares/(n*n) - e.Error*e.Error; count > 1 && excess > 0 {
		e = e.Plus(math.Sqrt(excess), count-1)
	}
	return e
}

// degreesOfKnownError is the degrees of freedom of an error that is given and not estimated.
const degreesOfKnownError = 1000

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
	d.MaxBias = max(e.MaxBias, other.MaxBias)
	d.Count = min(e.Count, other.Count)
	return d
}

// halfWidthAt is the half-width of the interval that misses the truth with the chance risk.
func (e Estimate) halfWidthAt(risk float64) float64 {
	switch {
	case e.DegreesOfFreedom == 0:
		return math.Inf(1)
	case e.Error == 0:
		return e.MaxBias
	}
	return e.MaxBias + e.Error*distuv.StudentsT{Sigma: 1, Nu: e.DegreesOfFreedom}.Quantile(1-risk/2)
}

// HalfWidth is half the width of the 95% interval, and infinite where there is none.
func (e Estimate) HalfWidth() float64 { return e.halfWidthAt(nominalRisk) }

// Excludes reports whether the truth differs from v, with at most a chance
// risk of saying so wrongly.
func (e Estimate) Excludes(v, risk float64) bool {
	gap := math.Abs(e.Mean-v) - e.MaxBias
	if e.DegreesOfFreedom > 0 && gap > 0 {
		return e.Error == 0 || 2*distuv.StudentsT{Sigma: 1, Nu: e.DegreesOfFreedom}.Survival(gap/e.Error) < risk
	}
	return false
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

// Drift returns the standard deviation among the means of a series' quarters:
// how far the level wanders within one run. It is 0 for a short series.
func Drift(samples []float64) float64 {
	const parts = 4
	if len(samples) < parts {
		return 0
	}
	var means [parts]float64
	for i := range means {
		means[i] = stat.Mean(samples[i*len(samples)/parts:(i+1)*len(samples)/parts], nil)
	}
	return stat.StdDev(means[:], nil)
}

// Shift estimates how the last third of a series differs from its first.
func Shift(samples []float64) Estimate {
	third := len(samples) / 3
	return Mean(samples[len(samples)-third:]).Minus(Mean(samples[:third]))
}
