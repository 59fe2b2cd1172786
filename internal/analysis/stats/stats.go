// Package stats turns samples into intervals and tests. It knows nothing of
// what was measured; callers pass logarithms to get ratios.
package stats

import (
	"math"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

// nominalMiss is the share of misses that an interval is built for. The step
// from 3% to the promised 5% pays for stopping at the first narrow interval,
// and for noise that is not normal.
const nominalMiss = 0.03

// An Estimate is a mean and its uncertainty.
type Estimate struct {
	Mean float64
	// Error is the standard error, known with Freedom degrees of freedom.
	// Freedom is 0 where one sample says nothing of the spread.
	Error, Freedom float64
	// Slack is a bias that cannot be ruled out. It widens both ends.
	Slack float64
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
	return Estimate{Mean: mean, Error: math.Sqrt(max(variance, 0) / float64(n)), Freedom: float64(n - 1), Count: n}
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
		e = e.Plus(leastBias/math.Sqrt(count), known)
	}
	n := float64(len(samples))
	if excess := count/(count-1)*squares/(n*n) - e.Error*e.Error; count > 1 && excess > 0 {
		e = e.Plus(math.Sqrt(excess), count-1)
	}
	return e
}

// known is the degrees of freedom of an error that is given and not estimated.
const known = 1000

// Plus adds an independent error, with Satterthwaite's degrees of freedom.
func (e Estimate) Plus(err, freedom float64) Estimate {
	a, b := e.Error*e.Error, err*err
	switch {
	case e.Freedom == 0 || freedom == 0:
		e.Error, e.Freedom = 0, 0
	case a+b > 0:
		e.Error, e.Freedom = math.Sqrt(a+b), (a+b)*(a+b)/(a*a/e.Freedom+b*b/freedom)
	}
	return e
}

// Minus estimates the difference from an independent estimate, as Welch does.
func (e Estimate) Minus(other Estimate) Estimate {
	d := e.Plus(other.Error, other.Freedom)
	d.Mean -= other.Mean
	d.Slack = max(e.Slack, other.Slack)
	d.Count = min(e.Count, other.Count)
	return d
}

// reach is how far from the mean the truth can lie, bar a share miss of cases.
func (e Estimate) reach(miss float64) float64 {
	switch {
	case e.Freedom == 0:
		return math.Inf(1)
	case e.Error == 0:
		return e.Slack
	}
	return e.Slack + e.Error*distuv.StudentsT{Sigma: 1, Nu: e.Freedom}.Quantile(1-miss/2)
}

// HalfWidth is half the width of the 95% interval, and infinite where there is none.
func (e Estimate) HalfWidth() float64 { return e.reach(nominalMiss) }

// Excludes reports whether the truth differs from v, with at most a chance
// risk of saying so wrongly.
func (e Estimate) Excludes(v, risk float64) bool {
	gap := math.Abs(e.Mean-v) - e.Slack
	return e.Freedom > 0 && gap > 0 && (e.Error == 0 || 2*distuv.StudentsT{Sigma: 1, Nu: e.Freedom}.Survival(gap/e.Error) < risk)
}

// CountFor estimates how many samples would bring the reach at that risk down
// to width, and gives up at most.
func (e Estimate) CountFor(width, risk float64, most int) int {
	if width <= e.Slack {
		return most
	}
	// The normal distribution gives a lower bound to start from.
	least := float64(e.Count) * math.Pow(e.Error*distuv.UnitNormal.Quantile(1-risk/2)/(width-e.Slack), 2)
	for n := max(e.Count+1, int(min(least, float64(most)))); n < most; n += 1 + n/10 {
		growth := float64(n) / float64(e.Count)
		later := Estimate{Error: e.Error / math.Sqrt(growth), Freedom: e.Freedom * growth, Slack: e.Slack}
		if later.reach(risk) <= width {
			return n
		}
	}
	return most
}

// CountToFit is CountFor for the 95% interval.
func (e Estimate) CountToFit(halfWidth float64, most int) int {
	return e.CountFor(halfWidth, nominalMiss, most)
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
