package analysis

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"tare/internal/record"
	"tare/internal/summary"
	"tare/internal/vocab"
)

func (f fixture) requiring(t *testing.T, text string) fixture {
	rule, err := record.ParseRequirement(text)
	if err != nil {
		t.Fatal(err)
	}
	f.Plan.Require = append(f.Plan.Require, rule)
	return f
}

func TestARuleIsJudgedOnTheWholeInterval(t *testing.T) {
	good := func(rounds int) fixture { return newRun("a/pod").fill(rounds, 1e9) }
	loss := func(lostIn int) fixture {
		f := newRun("a/pod")
		f.workload().Metrics = []record.Metric{record.Loss.Metric().AsPrimary()}
		return f.each(12, func(_, round int) float64 { return either(round == lostIn, 0.001, 0) })
	}
	failing := good(12).change(func(t *record.Trial) {
		if t.Round%4 == 0 {
			t.Error, t.Values = "timed out", nil
		}
	})
	cached := func() fixture {
		return good(12).change(func(t *record.Trial) { t.Doubts = []record.Doubt{{Message: "cached", Flatters: true}} })
	}
	for _, c := range []struct {
		f      fixture
		rule   string
		want   vocab.Status
		reason string
	}{
		{good(12), "throughput>900Mbit", vocab.Yes, ""},
		{good(12), "tcp-stream:throughput<=1.1 Gbit/s", vocab.Yes, ""},
		{good(12), "throughput>1.1Gbit", vocab.No, ""},
		{good(12), "throughput=2Gbit", vocab.No, ""},
		{good(12), "throughput>999Mbit", vocab.Unknown, "holds the limit"},
		{good(12), "throughput=1Gbit", vocab.Unknown, "holds the limit"},
		{good(1), "throughput>1Mbit", vocab.Unknown, "too few values"},
		{good(0), "throughput>1Mbit", vocab.Unknown, "before it was measured"},
		{failing, "throughput>1Mbit", vocab.Unknown, "3 of its 12 trials gave no value"},
		{cached(), "throughput>1Mbit", vocab.Unknown, "cached"},
		{cached(), "throughput>2Gbit", vocab.No, ""},
		{loss(0), "loss=0", vocab.Yes, ""},
		{loss(5), "loss=0", vocab.No, ""},
	} {
		got := c.f.requiring(t, c.rule).summary(t).Requirements
		if len(got) != 1 || got[0].Status != c.want || !strings.Contains(got[0].Reason, c.reason) {
			t.Errorf("%s: got %+v, want %s for %q", c.rule, got, c.want, c.reason)
		}
	}
}

func TestARuleThatIsUnknownGetsMoreRounds(t *testing.T) {
	for _, c := range []struct {
		rounds int
		rule   string
		goesOn bool
	}{
		{27, "throughput>999Mbit", true}, {27, "throughput>900Mbit", false},
		{8, "throughput>900Mbit", true}, // Stalls may not have shown yet.
		{8, "throughput>2Gbit", false},
	} {
		if got := needed(t, newRun("a/pod").fill(c.rounds, 1e9).requiring(t, c.rule)); (got != nil) != c.goesOn {
			t.Errorf("%+v: %v go on", c, got)
		}
	}
}

func TestRepeatedLooksSeldomPassARuleThatIsJustMissed(t *testing.T) {
	answers := func(want vocab.Status) func(*summary.Summary) bool {
		return func(s *summary.Summary) bool { return s.Requirements[0].Status == want }
	}
	for _, name := range []string{"normal", "slight", "heavy-tailed"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			const draws = 1_000_000
			next, mean := noises(t)[name](rand.New(rand.NewPCG(3, 4))), 0.0
			for range draws {
				mean += math.Exp(next()) / draws
			}
			w := world{noise: noises(t)[name], levels: []float64{1e9 / mean}, require: "throughput>1Gbit"}
			shareOf(t, w.simulate(t, 400), "yes with the truth at the limit", 0, 0.05, answers(vocab.Yes))
			w.require = "throughput>900Mbit"
			shareOf(t, w.simulate(t, 100), "yes with 10% to spare", 0.99, 1, answers(vocab.Yes))
		})
	}
}

// nights returns sides whose machine drifts by 15% between runs. A layer's share is -30%, times share(night).
func nights(r *rand.Rand, count int, share func(night int) float64) (sides []Side) {
	for _, night := range r.Perm(count) {
		machine, luck := math.Exp(0.15*r.NormFloat64()), math.Exp(0.03*r.NormFloat64())
		f := newRun("host/host", "a/pod").each(8, func(cell, _ int) float64 {
			return machine * math.Exp(0.03*r.NormFloat64()) * either(cell == 0, 1, 0.7*luck*share(night))
		})
		f.Started = f.Started.AddDate(2026, 0, night)
		sides = append(sides, f.side(fmt.Sprint("night", night)))
	}
	return sides
}

func TestTrendsSayFromWhichRunOnAShareIsWorse(t *testing.T) {
	t.Parallel()
	r := rand.New(rand.NewPCG(1, 2))
	simulate := func(share func(int) float64) (all []*summary.Summary) {
		for range 200 {
			all = append(all, summarise(t, nights(r, 14, share)...))
		}
		return all
	}
	steps := func(want string) func(*summary.Summary) bool {
		return func(s *summary.Summary) bool {
			got := ""
			for _, step := range s.Trends[0].Steps {
				got += fmt.Sprintf("%s from %s;", step.Change.Verdict, step.From)
			}
			return got == want && len(s.Trends) == 1 && s.Trends[0].Points[0].Side == "night0"
		}
	}
	shareOf(t, simulate(func(int) float64 { return 1 }), "no step where there is none", 0.95, 1, steps(""))
	shareOf(t, simulate(func(night int) float64 { return either(night >= 9, 0.85, 1) }),
		"a loss of 15% at its night", 0.9, 1, steps("worse from night9;"))
	shareOf(t, simulate(func(night int) float64 { return either(night >= 5 && night < 9, 0.75, 1) }),
		"a loss that was mended", 0.9, 1, steps("worse from night5;better from night9;"))
}
