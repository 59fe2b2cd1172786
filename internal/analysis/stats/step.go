package stats

import (
	"math"
	"slices"
)

// A Step is a place at which a series of estimates moves from one level to another.
type Step struct {
	// At is the index of the first one at the new level. From Earliest to Latest it fits about as well.
	At, Earliest, Latest int
	// Before and After are the levels up to the neighbouring steps, and Size is their difference.
	Before, After float64
	Size          Estimate
}

// Steps finds those that are larger than least. A series with none gets one with about the chance risk.
// It cuts the series where that helps most, and then takes back each cut that does not stand. So it also finds a
// loss that was mended later, whose two steps would hide each other.
func Steps(series []Estimate, least, risk float64) []Step {
	f := stepFit{cuts: []int{0, len(series)}}
	for _, e := range series {
		f.means = append(f.means, e.Mean)
		f.ownVariance += math.Pow(e.whole().Error, 2) / float64(len(series))
	}
	const mostCuts = 4
	tried := min(max(len(series)/4, 1), mostCuts)
	for range tried {
		f.cutWhereBest()
	}
	for len(f.cuts) > 2 {
		steps := make([]Step, len(f.cuts)-2)
		weakest, weakness := 0, 0.0
		for i := range steps {
			steps[i] = f.step(i + 1)
			chance := steps[i].Size.PValue() * float64(len(series)-1)
			if len(steps) > 1 { // Several cuts have many more ways to fit the noise.
				chance *= float64(len(series))
			}
			if math.Abs(steps[i].Size.Mean) <= least {
				chance += 1
			}
			if chance > weakness {
				weakest, weakness = i, chance
			}
		}
		if weakness < risk {
			return steps
		}
		f.cuts = slices.Delete(f.cuts, weakest+1, weakest+2)
		for i := 1; i < len(f.cuts)-1; i++ {
			f.cuts[i], _ = f.bestCut(f.cuts[i-1], f.cuts[i+1])
		}
	}
	return nil
}

// A stepFit is a series in stretches, each with a level of its own.
type stepFit struct {
	means []float64
	// ownVariance is the estimates' own, which their scatter is never taken to be below.
	ownVariance float64
	// cuts holds the start of each stretch, and the end of the last.
	cuts []int
}

// misfit is the sum of squares about a stretch's level.
func (f *stepFit) misfit(from, to int) float64 {
	return math.Pow(Mean(f.means[from:to]).Error, 2) * float64((to-from)*(to-from-1))
}

// gain is how much a cut lessens the misfit of a stretch.
func (f *stepFit) gain(from, at, to int) float64 {
	return f.misfit(from, to) - f.misfit(from, at) - f.misfit(at, to)
}

func (f *stepFit) bestCut(from, to int) (best int, most float64) {
	most = math.Inf(-1)
	for at := from + 1; at < to; at++ {
		if gain := f.gain(from, at, to); gain > most {
			best, most = at, gain
		}
	}
	return best, most
}

func (f *stepFit) cutWhereBest() {
	best, most := 0, math.Inf(-1)
	for i := range f.cuts[1:] {
		if at, gain := f.bestCut(f.cuts[i], f.cuts[i+1]); gain > most {
			best, most = at, gain
		}
	}
	f.cuts = slices.Sorted(slices.Values(append(f.cuts, best)))
}

// step describes the ith cut.
func (f *stepFit) step(i int) Step {
	var misfit float64
	for j := range f.cuts[1:] {
		misfit += f.misfit(f.cuts[j], f.cuts[j+1])
	}
	degrees := float64(len(f.means) - len(f.cuts) + 1)
	variance := max(misfit/degrees, f.ownVariance)
	from, at, to := f.cuts[i-1], f.cuts[i], f.cuts[i+1]
	s := Step{At: at, Earliest: at, Latest: at, Before: Mean(f.means[from:at]).Mean, After: Mean(f.means[at:to]).Mean}
	for other := from + 1; other < to; other++ {
		const bound = 7.35 // of twice the log-likelihood ratio of a change point, at 95%: -2 ln(1 - √0.95)
		if f.gain(from, at, to)-f.gain(from, other, to) < bound*variance {
			s.Earliest, s.Latest = min(s.Earliest, other), max(s.Latest, other)
		}
	}
	s.Size = Estimate{
		Mean: s.After - s.Before, Error: math.Sqrt(variance * (1/float64(at-from) + 1/float64(to-at))),
		// The estimates' own errors are known well, which lends a short series some degrees of freedom.
		DegreesOfFreedom: max(degrees, 3), Count: to - from,
	}
	return s
}
