package analysis

import (
	"cmp"
	"math"
	"slices"

	"tare/internal/analysis/stats"
	"tare/internal/lists"
)

// This file pools the rounds of several runs that measured the same.

// disagreementRisk is the chance of saying that runs disagree when they do not.
const disagreementRisk = 0.005

// A pooledEstimate may be of several runs.
type pooledEstimate struct {
	stats.Estimate
	// disagreeing holds each run's own mean, where they disagree.
	disagreeing []float64
}

// byRun splits the rounds.
func (r rounds) byRun() []rounds {
	var all []rounds
	from := 0
	for _, length := range lengths(r.own.samples, func(a, b sample) bool { return a.run == b.run }) {
		all, from = append(all, r.slice(from, from+length)), from+length
	}
	return all
}

// pool estimates from all rounds of all runs. Runs that agree never give a wider
// interval than the best of them.
func (r rounds) pool() pooledEstimate {
	whole, runs := r.estimate(), r.byRun()
	if len(runs) == 1 || r.own.samples[0].round == 0 {
		return pooledEstimate{Estimate: whole}
	}
	each := lists.Map(runs, rounds.estimate)
	means := lists.Map(each, func(e stats.Estimate) float64 { return e.Mean })
	bounded := lists.Filter(each, func(e stats.Estimate) bool { return e.DegreesOfFreedom > 0 })
	disagree := slices.ContainsFunc(means, func(m float64) bool { return math.IsNaN(m) || math.IsInf(m, 1) }) ||
		len(bounded) > 1 && stats.Disagree(bounded, disagreementRisk)
	if disagree || len(runs) >= leastBatches {
		deviations := lists.Map(means, func(mean float64) float64 { return r.scale.deviation(mean, whole.Mean) })
		sizes := lists.Map(each, func(e stats.Estimate) int { return e.Count })
		whole = whole.AllowingFor(deviations, sizes, degreesOf(len(runs)))
	}
	if !disagree && len(bounded) > 0 {
		best := slices.MinFunc(bounded, func(a, b stats.Estimate) int {
			return cmp.Compare(a.HalfWidth(), b.HalfWidth())
		})
		// A run may be noisy because of a loss that comes and goes. So it loses
		// its weight only where that hardly moves the result, and else the runs disagree.
		switch weighted := stats.WeightedMean(bounded); {
		case whole.HalfWidth() <= best.HalfWidth():
		case math.Abs(weighted-whole.Mean) <= best.HalfWidth()/2:
			best.Mean, best.Count = weighted, whole.Count
			whole = best
		default:
			disagree = true
		}
	}
	if disagree {
		return pooledEstimate{whole, means}
	}
	return pooledEstimate{Estimate: whole}
}

// deviation returns how far the mean of a part lies from that of the whole. A part
// whose mean or baseline is zero lies as far off as the whole is large.
func (s scale) deviation(part, whole float64) float64 {
	distance := part - whole
	switch {
	case math.IsInf(distance, 0) || math.IsNaN(distance):
		return 1
	case s == arithmetic:
		return math.Expm1(distance)
	}
	return distance
}
