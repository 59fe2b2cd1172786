package stats

import (
	"math"
	"slices"
)

// Median returns the middle of some values, or the mean of the two in the middle.
func Median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// Spread estimates the standard deviation of values around their centre, and is not moved by a few outliers.
func Spread(values []float64, centre float64) float64 {
	const normalScale = 1.4826 // the standard deviation of a normal distribution, in median distances
	distances := make([]float64, len(values))
	for i, v := range values {
		if v != centre {
			distances[i] = math.Abs(v - centre)
		}
	}
	return normalScale * Median(distances)
}
