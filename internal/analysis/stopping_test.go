package analysis

import (
	"math"
	"slices"
	"testing"

	"tare/internal/lists"
	"tare/internal/record"
)

// needed returns the cells that would go on after the fixture's trials.
func needed(t *testing.T, f fixture) []string {
	t.Helper()
	f.Plan.Precision = 0.03
	s := NewStopping(f.Plan)
	for _, trial := range f.Trials {
		if err := s.Add(&trial); err != nil {
			t.Fatal(err)
		}
	}
	return slices.Sorted(slices.Values(lists.Map(s.Needed(f.workload().ID), record.Cell.String)))
}

func TestEachComparisonStopsOnItsOwn(t *testing.T) {
	// The ripple is 15% for "noisy" and for "lost", whose loss is large all the same.
	run := func(rounds int) fixture {
		return newRun("host/host", "alike/pod", "lost/pod", "noisy/pod").each(rounds, func(cell, round int) float64 {
			ripple := []float64{0, 0.01, 0.15, 0.15}[cell] * math.Sin(float64(2*round))
			return []float64{100, 100, 4, 98}[cell] * (1 + ripple)
		})
	}
	given := run(27)
	given.Plan.PrecisionGiven = true
	givenUp := run(27).change(func(t *record.Trial) { t.GivenUp = t.Subject == "noisy" && t.Round == 27 })
	variants := withVariants().fill(8, 1, 1)
	for name, c := range map[string]struct {
		f    fixture
		want []string
	}{
		"a large change at the first look":   {run(8), []string{"alike/pod", "host/host", "noisy/pod"}},
		"a small one once stalls would show": {run(27), []string{"host/host", "noisy/pod"}},
		"a precision that was asked for":     {given, []string{"host/host", "lost/pod", "noisy/pod"}},
		"a cell that was given up":           {givenUp, nil},
		"an overhead": {
			newRun("host/host", "a/pod", "a/service").fill(8, 100, 50, 50), []string{"a/pod", "a/service"},
		},
		"a lone value, early": {newRun("a/pod").fill(8, 1), []string{"a/pod"}},
		"a lone value":        {newRun("a/pod").fill(27, 1), nil},
		"variants": {
			variants, slices.Sorted(slices.Values(lists.Map(variants.workload().Cells, record.Cell.String))),
		},
	} {
		if got := needed(t, c.f); !slices.Equal(got, c.want) {
			t.Errorf("%s: %v go on, want %v", name, got, c.want)
		}
	}
}

func TestAPrimaryMetricThatIsZeroSettles(t *testing.T) {
	run := func(rounds int, loss float64) fixture {
		f := newRun("a/pod", "b/pod")
		f.workload().Metrics = []record.Metric{record.Loss.Metric().AsPrimary()}
		return f.fill(rounds, 0, loss)
	}
	if got := slices.Concat(needed(t, run(27, 0)), needed(t, run(8, 0.1))); got != nil || needed(t, run(8, 0)) == nil {
		t.Errorf("%v go on, and after 8 rounds of no loss %v", got, needed(t, run(8, 0)))
	}
}
