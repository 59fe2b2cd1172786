package analysis

import (
	"math"
	"strings"
	"testing"
	"time"

	"tare/internal/record"
	"tare/internal/summary"
)

// inOrder compares runs that were made in that order, a minute apart. A capital letter is a run at half the speed.
func inOrder(t *testing.T, order string, after float64) *summary.Summary {
	sides := []Side{{Name: "before"}, {Name: "after"}}
	for turn, name := range order {
		side := strings.IndexRune("abAB", name)
		level := []float64{100, after, 50, after / 2}[side] * (1 + 0.002*float64(turn*turn%5))
		run := newRun("a/pod").fill(8, level).Run
		run.Started = time.Unix(int64(1e9+60*turn), 0)
		sides[side%2].Runs = append(sides[side%2].Runs, run)
	}
	return summarise(t, sides...)
}

func TestRunsThatAlternatedArePaired(t *testing.T) {
	for order, paired := range map[string]bool{
		"abababab": true, "babababa": true, "abbaabba": true, "ababababa": true, "aabbaabbaabb": true,
		"ab": false, "aabb": false, "aaaaaaaabbbbbbbb": false, "aaabbbaaabbb": false,
	} {
		s := inOrder(t, order, 92)
		c := s.Results[1].Change
		if c.Paired != paired || (c.Verdict == summary.Worse) != paired || !near(c.Value, -0.08, 0.01) ||
			warns(s, "not-interleaved") == paired || (s.Method.DriftAllowance == 0) != paired {
			t.Errorf("%s: %+v, %+v", order, c, s.Warnings)
		}
	}
}

func TestPairingCancelsDriftAndDropsNoRun(t *testing.T) {
	if c := inOrder(t, "abbaABBA", 100).Results[1].Change; c.Verdict != summary.Same {
		t.Errorf("both sides slowed alike: %+v", c)
	}
	if c := inOrder(t, "ababababB", 100).Results[1].Change; c.Verdict != summary.Inconclusive || c.Value > -0.05 {
		t.Errorf("the run that is left over was slow: %+v", c)
	}
}

func TestASteadyDriftIsNoChange(t *testing.T) {
	sides := []Side{{Name: "before"}, {Name: "after"}}
	for turn := range 10 {
		run := newRun("a/pod").fill(8, (100+0.2*float64(turn*turn%5))*math.Pow(0.94, float64(turn))).Run
		run.Started = time.Unix(int64(1e9+60*turn), 0)
		sides[turn%2].Runs = append(sides[turn%2].Runs, run)
	}
	if s := summarise(t, sides...); last(s).Verdict != summary.Inconclusive || !covers(0)(s) {
		t.Errorf("each run was 6%% slower than the last: %+v", last(s))
	}
}

func TestOneRunASide(t *testing.T) {
	if c := inOrder(t, "ab", 60).Results[1].Change; c.Verdict != summary.Worse {
		t.Errorf("40%% lies beyond the allowance, yet: %+v", c)
	}
	c := summarise(t, newRun("a/pod").fill(1, 100).side("before"), newRun("a/pod").fill(1, 10).side("after")).
		Results[1].Change
	if c.Verdict != summary.Inconclusive || c.Low != nil || !near(c.Value, -0.9, 1e-9) {
		t.Errorf("one value a side: %+v", c)
	}
}

func TestASampleIsARun(t *testing.T) {
	r := inOrder(t, "ababab", 90).Results[1]
	if len(r.Samples) != 3 || r.Side != "after" || r.Change.Against.Side != "before" {
		t.Errorf("%+v, %+v", r, r.Change)
	}
}

func TestPooledRuns(t *testing.T) {
	pool := func(runs ...fixture) *summary.Summary {
		var side Side
		for _, f := range runs {
			side.Runs = append(side.Runs, f.Run)
		}
		return summarise(t, side)
	}
	run := func(level float64) fixture { return newRun("a/pod", "b/pod").fill(60, 100, level) }
	alone, together := last(pool(run(76))), pool(run(76), run(76))
	if c := last(together); *c.High-*c.Low >= *alone.High-*alone.Low || warns(together, "runs-disagree") {
		t.Errorf("runs that agree: %+v beside %+v, %+v", c, alone, together.Warnings)
	}
	apart := pool(run(76), run(72))
	if c := last(apart); c.Verdict != summary.Worse || *c.Low > -0.28 || *c.High < -0.24 ||
		!strings.Contains(messageOf(apart, "runs-disagree"), "from -28.0% to -24.0%") {
		t.Errorf("runs that disagree: %+v, %+v", c, apart.Warnings)
	}
	// Weighed by precision, the run with the stalls would vanish.
	stalled := pool(run(100), stalling(60, func(round int) bool { return round%15 == 0 }))
	if c := last(stalled); !near(c.Value, -1.0/30, 0.005) || !warns(stalled, "runs-disagree") {
		t.Errorf("a run with stalls: %+v, %+v", c, stalled.Warnings)
	}
	slow := run(100).change(func(t *record.Trial) {
		t.Values[record.Throughput] *= either(t.Subject == "b" && t.Round%12 == 0, 0.3, 1)
	})
	if s := pool(run(100), slow); !near(last(s).Value, -0.7/24, 0.005) || !warns(s, "runs-disagree") {
		t.Errorf("a run with slow rounds: %+v, %+v", last(s), s.Warnings)
	}
	lossy := func(loss float64) fixture {
		f := newRun("a/pod", "b/pod")
		f.workload().Metrics = []record.Metric{record.Loss.Metric().AsPrimary()}
		return f.each(27, func(cell, round int) float64 { return either(cell == 1 && round%9 == 0, loss, 0) })
	}
	if d := pool(lossy(0), lossy(0.18)).Results[1].Difference; !near(d.Value, 0.01, 1e-9) || d.LossRuledOut {
		t.Errorf("a run with no loss beside one with some: %+v", d)
	}
	dead := run(76).change(func(t *record.Trial) { t.Values[record.Throughput] *= either(t.Subject == "b", 0.0, 1) })
	if s := pool(run(76), dead); !near(last(s).Value, -0.62, 0.01) || !warns(s, "runs-disagree") {
		t.Errorf("a run with no work: %+v, %+v", last(s), s.Warnings)
	}
}
