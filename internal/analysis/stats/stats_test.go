package stats

import (
	"math"
	"testing"
)

func near(got, want float64) bool { return math.Abs(got-want) <= 1e-3*math.Abs(want) }

func TestMeanAgainstTheTable(t *testing.T) {
	e := Mean([]float64{1, 2, 3, 4, 5})
	// Student's t with four degrees of freedom leaves 5% beyond 2.776.
	if e.Mean != 3 || !near(e.Error, math.Sqrt(0.5)) || !near(e.halfWidthAt(0.05), 2.776*math.Sqrt(0.5)) {
		t.Errorf("%+v has the half-width %v", e, e.halfWidthAt(0.05))
	}
	if !e.Excludes(1, 0.05) || e.Excludes(1.1, 0.05) {
		t.Error("the 95% interval starts at 1.04")
	}
}

func TestOneSampleHasNoInterval(t *testing.T) {
	one, many := Mean([]float64{7}), Mean([]float64{1, 2, 3})
	for _, e := range []Estimate{one, one.Minus(many), many.Minus(one)} {
		if !math.IsInf(e.HalfWidth(), 1) || e.Excludes(1000, 0.5) {
			t.Errorf("%+v has an interval", e)
		}
	}
}

func TestWelch(t *testing.T) {
	// The variances of the means are 1/2 and 4/3.
	d := Mean([]float64{1, 2, 3, 4, 5}).Minus(Mean([]float64{2, 4, 6}))
	if d.Mean != -1 || !near(d.Error, math.Sqrt(11.0/6)) || !near(d.DegreesOfFreedom, 3.5328) {
		t.Errorf("%+v", d)
	}
}

func TestBatchesThatDifferWidenTheInterval(t *testing.T) {
	samples := []float64{1, 1.1, 0.9, 1, 2, 2.1, 1.9, 2}
	if e := BatchedMean(samples, []int{1, 1, 1, 1, 2, 2, 2, 2}, 0); !near(e.Error, 0.5) || e.DegreesOfFreedom > 2 {
		t.Errorf("two batches are two samples, yet %+v", e)
	}
	mixed := []float64{1, 2, 1.1, 1.9, 2, 1, 2.1, 0.9}
	if e := BatchedMean(mixed, []int{1, 1, 1, 1, 2, 2, 2, 2}, 0); e != Mean(mixed) {
		t.Errorf("batches that agree changed the estimate to %+v", e)
	}
}

func TestGivenBiasShrinksWithTheBatches(t *testing.T) {
	if e := BatchedMean([]float64{1, 1, 1, 1}, []int{1, 2, 3, 4}, 0.02); !near(e.Error, 0.01) {
		t.Errorf("%+v", e)
	}
}

func TestHalvingTheWidthTakesAboutFourTimesTheSamples(t *testing.T) {
	e := Estimate{Error: 1, DegreesOfFreedom: 99, Count: 100}
	if n := e.CountToFit(e.HalfWidth()/2, 10000); n < 380 || n > 440 {
		t.Errorf("%d samples", n)
	}
}
