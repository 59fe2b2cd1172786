package stats

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/stat"
)

// resamples gives a standard error to within about 4%.
const resamples = 300

// Resample estimates the error of a statistic of independent batches that have these sizes,
// by drawing whole batches again with replacement. The statistic is told how often
// each was drawn. The draws are the same every time, so that a file always gives the same report.
func Resample(sizes []int, statistic func(drawn []float64) float64) Estimate {
	var count, squares float64
	for _, size := range sizes {
		count, squares = count+float64(size), squares+float64(size*size)
	}
	e := Estimate{Count: int(count)}
	if len(sizes) < 2 {
		return e
	}
	random := rand.New(rand.NewPCG(1, 1))
	values, drawn := make([]float64, resamples), make([]float64, len(sizes))
	for i := range values {
		clear(drawn)
		for range sizes {
			drawn[random.IntN(len(sizes))]++
		}
		values[i] = statistic(drawn)
	}
	// Batches of unequal size are worth fewer of equal size (Kish).
	batches := count * count / squares
	e.Error, e.DegreesOfFreedom = stat.StdDev(values, nil)*math.Sqrt(batches/(batches-1)), batches-1
	return e
}
