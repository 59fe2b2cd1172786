package stats

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"
)

// This file weighs several estimates or tests together.

// Holm reports which of these p-values stand, with at most a chance risk that any stands wrongly.
func Holm(pValues []float64, risk float64) []bool {
	order := make([]int, len(pValues))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Compare(pValues[a], pValues[b]) })
	stands := make([]bool, len(pValues))
	for rank, i := range order {
		if pValues[i] >= risk/float64(len(order)-rank) {
			break
		}
		stands[i] = true
	}
	return stands
}

// leastError keeps the weight of an estimate with no error finite.
const leastError = 1e-12

// WeightedMean weighs the means of independent estimates by how narrow their intervals are.
func WeightedMean(estimates []Estimate) float64 {
	var sum, weights float64
	for _, e := range estimates {
		weight := math.Pow(max(e.HalfWidth(), leastError), -2)
		sum, weights = sum+weight*e.Mean, weights+weight
	}
	return sum / weights
}

// Disagree reports whether independent estimates, which all have intervals, are of different
// truths, with about a chance risk of saying so wrongly. It is Cochran's test, on the normal
// scores of their deviations, because each may have few degrees of freedom.
func Disagree(estimates []Estimate, risk float64) bool {
	if !slices.ContainsFunc(estimates, func(e Estimate) bool { return e.Mean != estimates[0].Mean }) {
		return false
	}
	centre := WeightedMean(estimates)
	if math.IsInf(centre, 0) {
		return true
	}
	var squares float64
	for _, e := range estimates {
		e = e.whole()
		tail := e.distribution().Survival(math.Abs(e.Mean-centre) / max(e.Error, leastError))
		squares += math.Pow(distuv.UnitNormal.Quantile(max(tail, math.SmallestNonzeroFloat32)), 2)
	}
	return distuv.ChiSquared{K: float64(len(estimates) - 1)}.Survival(squares) < risk
}
