package analysis

import (
	"slices"
	"time"

	hdr "github.com/HdrHistogram/hdrhistogram-go"

	"tare/internal/summary"
)

// maxHistograms bounds the rounds that a distribution pools. They are taken
// evenly from the whole run.
const maxHistograms = 32

var percentileFractions = []float64{
	0.01, 0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.95, 0.98, 0.99, 0.995, 0.998, 0.999, 0.9995, 0.9999,
}

// distribution pools the trials' latency histograms. It stops at the last
// fraction that has two requests beyond it.
func distribution(trials []trial) []summary.Quantile {
	trials = slices.DeleteFunc(slices.Clone(trials), func(t trial) bool { return t.Latency == "" })
	var pool *hdr.Histogram
	for i := range min(len(trials), maxHistograms) {
		switch h := decode(trials[i*len(trials)/min(len(trials), maxHistograms)].Latency); {
		case h == nil:
		case pool == nil:
			pool = h
		default:
			pool.Merge(h)
		}
	}
	var quantiles []summary.Quantile
	for _, fraction := range percentileFractions {
		if pool != nil && float64(pool.TotalCount())*(1-fraction) >= 2 {
			latency := time.Duration(pool.ValueAtPercentile(100 * fraction))
			quantiles = append(quantiles, summary.Quantile{Fraction: fraction, Value: latency.Seconds()})
		}
	}
	return quantiles
}

// decode returns nil for a histogram that is damaged. The decoder
// can panic on damaged input.
func decode(text string) (h *hdr.Histogram) {
	defer func() { _ = recover() }()
	if decoded, err := hdr.Decode([]byte(text)); err == nil {
		h = decoded
	}
	return h
}
