package stats

import "gonum.org/v1/gonum/stat"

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

// Slope returns by how much the values rise for each unit of time, by least squares. It is 0 without two times.
func Slope(times, values []float64) float64 {
	if len(times) < 2 {
		return 0
	}
	if spread := stat.Variance(times, nil); spread > 0 {
		return stat.Covariance(times, values, nil) / spread
	}
	return 0
}

// Shift estimates how the last third of a series differs from its first.
func Shift(samples []float64) Estimate {
	third := len(samples) / 3
	return Mean(samples[len(samples)-third:]).Minus(Mean(samples[:third]))
}
