package record

import (
	"math"
	"math/rand/v2"
	"testing"
)

func timelineOf(r *rand.Rand, noise float64, level func(step int) float64) *Timeline {
	t := &Timeline{Step: 0.05}
	for step := range 32 {
		t.Work = append(t.Work, int64(1e6*level(step)*math.Exp(noise*r.NormFloat64())))
	}
	return t
}

func TestStepDownFindsBothLevels(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for _, fall := range []float64{1.7, 5, 100} {
		for at := 2; at <= 25; at++ {
			step, found := timelineOf(r, 0.02, func(step int) float64 {
				if step < at {
					return fall
				}
				return 1
			}).StepDown()
			if !found || math.Round(float64(step.At)/0.05) != float64(at) ||
				math.Abs(step.Before/20e6/fall-1) > 0.06 || math.Abs(step.After/20e6-1) > 0.04 {
				t.Errorf("a fall by %v after %d steps gives %+v, %v", fall, at, step, found)
			}
		}
	}
}

func TestStepDownIsNotFooled(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 2))
	for name, c := range map[string]struct {
		noise float64
		level func(int) float64
	}{
		"steady":                  {0.02, func(int) float64 { return 1 }},
		"noisy":                   {0.3, func(int) float64 { return 1 }},
		"rising":                  {0.02, func(step int) float64 { return min(math.Exp2(float64(step-10)), 1) }},
		"a dip":                   {0.02, func(step int) float64 { return 1 - 0.8*float64(step/10%2*(1-step/20)) }},
		"cut off":                 {0.02, func(step int) float64 { return float64(1 - step/16) }},
		"a shaper's small bucket": {0.01, func(step int) float64 { return 1 + 0.6*float64(1/(step+1)) }},
	} {
		fooled := 0
		for range 1000 {
			if _, found := timelineOf(r, c.noise, c.level).StepDown(); found {
				fooled++
			}
		}
		if fooled > 5 {
			t.Errorf("%s: a step was found in %d of 1000", name, fooled)
		}
	}
}
