package analysis

import (
	"maps"
	"math"
	"slices"

	"tare/internal/analysis/stats"
)

// A column is some samples of one series.
type column struct {
	samples  []sample
	requests *requests // as in the series
}

func (c column) slice(from, to int) column {
	if c.samples != nil {
		c.samples = c.samples[from:to]
	}
	return c
}

// rounds are a series' samples, alone or each beside the baseline's of the same round.
type rounds struct {
	scale     scale
	own, base column
	// sharesIdle is set where a batch stands for the trials that share one idle slice.
	sharesIdle bool
}

func (r rounds) on(s scale) rounds {
	r.scale = s
	return r
}

func (r rounds) hasBase() bool { return r.base.samples != nil }

func (r rounds) columns() []column {
	if r.hasBase() {
		return []column{r.own, r.base}
	}
	return []column{r.own}
}

func (r rounds) slice(from, to int) rounds {
	r.own, r.base = r.own.slice(from, to), r.base.slice(from, to)
	return r
}

// sharedRounds returns the rounds that both series have, which may be none.
func sharedRounds(x, base *series) rounds {
	r := x.rounds()
	r.own.samples, r.base.requests = nil, base.requests
	sameRound := func(a, b sample) bool { return a.run == b.run && a.round == b.round && a.round > 0 }
	if slices.EqualFunc(x.samples, base.samples, sameRound) {
		r.own.samples, r.base.samples = x.samples, base.samples
		return r
	}
	baseOf := make(map[origin]int, len(base.samples))
	for i, s := range base.samples {
		baseOf[origin{run: s.run, round: s.round}] = i
	}
	for _, s := range x.samples {
		if i, ok := baseOf[origin{run: s.run, round: s.round}]; ok && s.round > 0 {
			r.own.samples, r.base.samples = append(r.own.samples, s), append(r.base.samples, base.samples[i])
		}
	}
	return r
}

// centre returns the mean, less the baseline's, and what each round adds to the error of that.
func (r rounds) centre() (mean float64, residuals []float64) {
	mean, residuals = r.scale.centre(r.own.samples)
	if r.hasBase() {
		baseMean, baseResiduals := r.scale.centre(r.base.samples)
		mean -= baseMean
		for i, residual := range baseResiduals {
			residuals[i] -= residual
		}
	}
	return mean, residuals
}

const (
	// processBias is the spread of what a process keeps until it is restarted. Each was seen to keep 0.3 to 1.3%.
	processBias = 0.013
	// leastBatches is where batches begin to show how much they differ.
	leastBatches = 4
	// singleBatches is how many batches of one round a run starts with. They show a process's
	// bias as noise. Format 1 has batches of four from the start, and so is taken to have that bias.
	singleBatches = 8
)

// estimate takes every round alike, whichever run it is from.
func (r rounds) estimate() stats.Estimate {
	batches := lengths(r.own.samples, func(a, b sample) bool {
		return a.run == b.run && a.batch == b.batch && a.batch > 0
	})
	showsBias := len(batches) >= leastBatches || r.sharesIdle
	var e stats.Estimate
	if r.own.requests != nil {
		e = r.estimatePercentile(showsBias)
	} else {
		mean, residuals := r.centre()
		if showsBias {
			e = stats.BatchedMean(residuals, batches, degreesOf(len(batches)))
		} else {
			e = stats.Mean(residuals)
		}
		e.Mean, e.Skew = mean, r.skew(mean, residuals)
	}
	if r.scale == linear {
		return e
	}
	for _, c := range r.columns() {
		if slices.Max(batches[:min(len(batches), singleBatches)]) > 1 {
			e = e.Plus(biasLeftBy(batches), stats.DegreesOfKnownError)
		}
		e = allowForServers(e, c.samples)
	}
	return e
}

// degreesOf returns the degrees of freedom of the spread among some batches or runs. Two
// would have one, and then no change of any size could be established.
func degreesOf(parts int) float64 { return float64(max(parts, leastBatches) - 1) }

// allowForServers adds the bias of real servers, which outlive the probes' batches.
func allowForServers(e stats.Estimate, samples []sample) stats.Estimate {
	if samples[0].server == 0 {
		return e
	}
	served := map[origin]int{}
	for _, s := range samples {
		served[origin{run: s.run, server: s.server}]++
	}
	lives := slices.Collect(maps.Values(served))
	if len(lives) == 1 {
		e.LastingError = math.Hypot(e.LastingError, processBias)
		return e
	}
	return e.Plus(biasLeftBy(lives), stats.DegreesOfKnownError)
}

// biasLeftBy returns the error that processes leave in a mean, if each served so many of its samples.
func biasLeftBy(served []int) float64 {
	var sum, squares float64
	for _, n := range served {
		sum, squares = sum+float64(n), squares+float64(n*n)
	}
	return processBias * math.Sqrt(squares) / sum
}

// skew is as in stats.Estimate: how much more of the residuals' variance is the numerator's than the denominator's.
func (r rounds) skew(mean float64, residuals []float64) float64 {
	if r.scale != arithmetic {
		return 0
	}
	if math.IsInf(mean, -1) {
		return 1
	}
	excess, squares := r.own.excessNoise(), 0.0
	if r.hasBase() {
		excess -= r.base.excessNoise()
	}
	for _, residual := range residuals {
		squares += residual * residual
	}
	if squares == 0 {
		return 0
	}
	return min(max(excess/squares, -1), 1)
}

// excessNoise returns the relative sum of squares of the weighted values, less that
// of the weights. A weighted mean is the ratio of those two, and either may hold the noise.
func (c column) excessNoise() (excess float64) {
	var work, weights float64
	for _, s := range c.samples {
		work, weights = work+s.value*s.weighs(), weights+s.weighs()
	}
	n := float64(len(c.samples))
	for _, s := range c.samples {
		above, below := n*s.value*s.weighs()/work-1, n*s.weighs()/weights-1
		excess += above*above - below*below
	}
	if work == 0 {
		return 0
	}
	return excess
}

// lengths returns the lengths of the stretches of items that belong together.
func lengths[T any](items []T, together func(a, b T) bool) []int {
	var all []int
	for i, item := range items {
		if i == 0 || !together(items[i-1], item) {
			all = append(all, 0)
		}
		all[len(all)-1]++
	}
	return all
}
