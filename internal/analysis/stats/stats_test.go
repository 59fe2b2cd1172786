package stats

import (
	"math"
	"slices"
	"testing"
)

func near(got, want float64) bool { return math.Abs(got-want) <= 1e-3*math.Abs(want) }

func TestMeanAgainstTheTable(t *testing.T) {
	e := Mean([]float64{1, 2, 3, 4, 5})
	// Student's t with four degrees of freedom leaves 5% beyond 2.776.
	if e.Mean != 3 || !near(e.Error, math.Sqrt(0.5)) || !near(e.halfWidthAt(0.05), 2.776*math.Sqrt(0.5)) {
		t.Errorf("%+v has the half-width %v", e, e.halfWidthAt(0.05))
	}
	if e.Mean = 2.776 * e.Error; !near(e.PValue(), 0.05) {
		t.Errorf("the p-value at the interval's end is %v", e.PValue())
	}
}

func TestOneSampleHasNoInterval(t *testing.T) {
	one, many := Mean([]float64{7}), Mean([]float64{1, 2, 3})
	for _, e := range []Estimate{one, one.Minus(many), many.Minus(one)} {
		if !math.IsInf(e.HalfWidth(), 1) || e.PValue() < 1 {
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
	if e := BatchedMean(samples, []int{4, 4}, 1); !near(e.Error, 0.5) || e.DegreesOfFreedom > 2 {
		t.Errorf("two batches are two samples, yet %+v", e)
	}
	mixed := []float64{1, 2, 1.1, 1.9, 2, 1, 2.1, 0.9}
	if e := BatchedMean(mixed, []int{4, 4}, 1); e != Mean(mixed) {
		t.Errorf("batches that agree changed the estimate to %+v", e)
	}
}

func TestSkewGivesTheIntervalOfAPlainMean(t *testing.T) {
	plain := Mean([]float64{0.2, 0.5, 0.4, 0.3, 0.6, 0.4})
	low, high, _ := plain.Bounds()
	for _, sign := range []float64{1, -1} { // The mean is a numerator, and then a denominator.
		e := plain
		e.Mean, e.Error, e.Skew = sign*math.Log(plain.Mean), plain.Error/plain.Mean, sign
		from, to, _ := e.Bounds()
		if got := []float64{math.Exp(sign * from), math.Exp(sign * to)}; !near(slices.Min(got), low) ||
			!near(slices.Max(got), high) {
			t.Errorf("got %v, want %v to %v", got, low, high)
		}
		distance := plain
		distance.Mean--
		if !near(e.PValue(), distance.PValue()) {
			t.Errorf("the p-value against 1 is %v, want %v", e.PValue(), distance.PValue())
		}
	}
}

func TestHolmStepsDown(t *testing.T) {
	// Bonferroni's 0.0125 would let only the first stand, and 0.04 would stand alone.
	if got := Holm([]float64{0.04, 0.01, 0.03, 0.016}, 0.05); !slices.Equal(got, []bool{false, true, false, true}) {
		t.Error(got)
	}
}

func TestResamplingAMeanGivesItsError(t *testing.T) {
	samples := []float64{3, 1, 4, 1, 5, 9, 2, 6}
	e := Resample(slices.Repeat([]int{1}, 8), func(drawn []float64) (mean float64) {
		for i, times := range drawn {
			mean += times * samples[i] / 8
		}
		return mean
	})
	if want := Mean(samples); math.Abs(e.Error/want.Error-1) > 0.1 || e.DegreesOfFreedom != 7 {
		t.Errorf("got %+v, want %+v", e, want)
	}
}

func TestALastingErrorDoesNotShrink(t *testing.T) {
	e := Estimate{Error: 1, LastingError: 1, DegreesOfFreedom: 99, Count: 100}
	if n := e.CountToFit(2, 10000); n != 10000 {
		t.Errorf("%d samples", n)
	}
}

func TestHalvingTheWidthTakesAboutFourTimesTheSamples(t *testing.T) {
	e := Estimate{Error: 1, DegreesOfFreedom: 99, Count: 100}
	if n := e.CountToFit(e.HalfWidth()/2, 10000); n < 380 || n > 440 {
		t.Errorf("%d samples", n)
	}
}

// There are more tails than slots, so some share one.
func TestCriticalValuesAreTheDistributionsOwn(t *testing.T) {
	for range 2 {
		for i := range 2 * len(recentValues) {
			e := Estimate{DegreesOfFreedom: 1 + float64(i/2)/100}
			risk := []float64{0.05, 0.001}[i%2]
			got, want := tail{e.DegreesOfFreedom, risk}.criticalValue(), e.distribution().Quantile(1-risk/2)
			if got != want {
				t.Fatalf("%v degrees of freedom at the risk %v give %v, want %v", e.DegreesOfFreedom, risk, got, want)
			}
		}
	}
}
