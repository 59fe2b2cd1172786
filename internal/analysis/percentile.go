package analysis

import (
	"math"
	"slices"
	"sort"
	"time"

	"tare/internal/analysis/stats"
	"tare/internal/histogram"
	"tare/internal/lists"
	"tare/internal/record"
	"tare/internal/summary"
)

// A block is the requests of some rounds of one run.
type block struct {
	run int32
	record.LatencyBlock
}

// addBlocks takes in the requests behind each percentile, from a run that has the workload in that place.
func (c *cell) addBlocks(run int, latencies record.Latencies, w record.Workload, place record.Cell) {
	for _, m := range w.Metrics {
		blocks := latencies[record.LatencyKey{Cell: place, Workload: w.ID, Histogram: m.Histogram}]
		if blocks == nil || m.Quantile == 0 {
			continue
		}
		for _, b := range blocks.All() {
			c.blocks[m.Name] = append(c.blocks[m.Name], block{int32(run), b})
		}
	}
}

func merged(blocks []block) histogram.Histogram {
	var sum histogram.Sum
	for _, b := range blocks {
		sum.Add(b.Histogram)
	}
	return sum.Histogram()
}

// requests are all those behind one percentile of one cell.
type requests struct {
	quantile float64
	blocks   []block
	all      histogram.Histogram
	// grid holds latencies around the percentile, and within how many of each block's
	// requests ended within each. Resampling then needs no histogram.
	grid   []time.Duration
	within [][]float32
}

// mergeRequests takes a percentile from the requests of all rounds. It needs the
// histogram of every sample in every cell, so that like is compared with like.
func mergeRequests(all []*series) {
	for _, x := range all {
		trials := 0
		for _, b := range x.blocks[x.metric.Name] {
			trials += b.Trials
		}
		if trials != len(x.samples) {
			return
		}
	}
	for _, x := range all {
		x.requests = newRequests(x.blocks[x.metric.Name], x.metric.Quantile)
	}
}

func newRequests(blocks []block, quantile float64) *requests {
	r := &requests{quantile: quantile, blocks: blocks, all: merged(blocks)}
	// The grid is even in the logarithm of how far its odds are from the quantile's,
	// so a step is at most 6% of that distance, out to odds that differ 180-fold.
	const steps = 100
	var fractions []float64
	for step := -steps; step <= steps; step++ {
		odds := quantile / (1 - quantile) * math.Exp(math.Sinh(float64(step)/16)/50)
		fractions = append(fractions, odds/(1+odds))
	}
	r.grid = slices.Compact(r.all.Quantiles(append(fractions, 1)...))
	for _, b := range blocks {
		r.within = append(r.within, lists.Map(b.CountsWithin(r.grid), func(n int64) float32 { return float32(n) }))
	}
	return r
}

// holding lists the indexes of the blocks that hold the samples' rounds. Where a
// cell rested or failed in part of a block, the other cell's block has those rounds too.
func (r *requests) holding(samples []sample) []int {
	type key struct {
		run    int32
		number int
	}
	wanted := map[key]bool{}
	for _, s := range samples {
		wanted[key{s.run, record.BlockOf(int(s.round))}] = true
	}
	var indexes []int
	for i, b := range r.blocks {
		if wanted[key{b.run, b.Number}] {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

// over returns the merged histogram of some blocks.
func (r *requests) over(indexes []int) histogram.Histogram {
	if len(indexes) == len(r.blocks) {
		return r.all
	}
	return merged(lists.Map(indexes, func(i int) block { return r.blocks[i] }))
}

// resampled returns the logarithm of the percentile, to the grid's step, if each of some blocks counts so many times.
func (r *requests) resampled(indexes []int, times []float64) float64 {
	within := func(point int) (count float64) {
		for i, index := range indexes {
			count += times[i] * float64(r.within[index][point])
		}
		return count
	}
	last := len(r.grid) - 1
	rank := histogram.Rank(r.quantile, within(last))
	return logOf(r.grid[sort.Search(last, func(point int) bool { return within(point) >= rank })])
}

func logOf(latency time.Duration) float64 { return math.Log(max(latency, 1).Seconds()) }

// leastBeyond is how many requests must lie beyond a percentile for resampling to show its error.
const leastBeyond = 5

// estimatePercentile resamples whole batches, or else single rounds.
func (r rounds) estimatePercentile(byBatch bool) stats.Estimate {
	columns, signs := r.columns(), []float64{1, -1}
	indexes := make([][]int, len(columns))
	var mean float64
	enough := true
	for i, c := range columns {
		indexes[i] = c.requests.holding(c.samples)
		h := c.requests.over(indexes[i])
		mean += signs[i] * logOf(h.Quantiles(c.requests.quantile)[0])
		enough = enough && float64(h.Count())*(1-c.requests.quantile) >= leastBeyond
	}
	if !enough {
		return stats.Estimate{Mean: mean, Count: len(r.own.samples)}
	}
	blocks := lists.Map(indexes[0], func(i int) block { return r.own.requests.blocks[i] })
	var batchOf, sizes []int
	for i, b := range blocks {
		if i == 0 || !byBatch || b.run != blocks[i-1].run || b.Batch != blocks[i-1].Batch {
			sizes = append(sizes, 0)
		}
		sizes[len(sizes)-1] += b.Trials
		batchOf = append(batchOf, len(sizes)-1)
	}
	times := make([]float64, len(blocks))
	e := stats.Resample(sizes, func(drawn []float64) (statistic float64) {
		for i, batch := range batchOf {
			times[i] = drawn[batch]
		}
		for i, c := range columns {
			statistic += signs[i] * c.requests.resampled(indexes[i], times)
		}
		return statistic
	})
	e.Mean, e.Count, e.Error = mean, len(r.own.samples), max(e.Error, histogram.Resolution/2)
	return e
}

var distributionFractions = []float64{
	0.01, 0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.95, 0.98, 0.99, 0.995, 0.998, 0.999, 0.9995, 0.9999,
}

// distribution goes as far into the tail as there are enough requests.
func distribution(blocks []block) []summary.Quantile {
	all := merged(blocks)
	var quantiles []summary.Quantile
	for i, latency := range all.Quantiles(distributionFractions...) {
		if fraction := distributionFractions[i]; record.EnoughRequests(fraction, all.Count()) {
			quantiles = append(quantiles, summary.Quantile{Fraction: fraction, Value: latency.Seconds()})
		}
	}
	return quantiles
}
