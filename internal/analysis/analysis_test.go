package analysis

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"tare/internal/record"
	"tare/internal/summary"
	"tare/internal/unit"
	"tare/internal/vocab"
)

func TestVerdicts(t *testing.T) {
	s := newRun("host/host", "same/pod", "worse/pod", "better/pod", "open/pod").each(12, func(cell, round int) float64 {
		ripple := []float64{0, 0.01, 0.01, 0.01, 0.3}[cell] * math.Sin(float64(2*round))
		return []float64{100, 101, 70, 120, 104}[cell] * (1 + ripple) * float64(round) // All drift alike.
	}).summary(t)
	if s.Baseline != "host" || s.Results[0].Change != nil {
		t.Fatalf("baseline %q with change %+v", s.Baseline, s.Results[0].Change)
	}
	for i, want := range []summary.Verdict{summary.Same, summary.Worse, summary.Better, summary.Inconclusive} {
		c := s.Results[i+1].Change
		if c.Verdict != want || !c.Paired || (c.MoreRounds > 0) != (want == summary.Inconclusive) {
			t.Errorf("%s: %+v, want %s", s.Results[i+1].Subject, c, want)
		}
	}
	if c := s.Results[2].Change; !near(c.Value, -0.30, 0.005) || *c.Low > -0.30 || *c.High < -0.30 {
		t.Errorf("change %v (%v to %v), want -0.30", c.Value, *c.Low, *c.High)
	}
}

// These are the rounds of a real run on a noisy machine, whose two batches differ.
func TestLargeLossesAreWorseThoughTwoBatchesDiffer(t *testing.T) {
	host := []float64{16.63, 17.02, 13.84, 15.31, 12.72, 12.78, 15.33, 12.6}
	tunnel := []float64{1.42, 1.15, 1.09, 1.26, 1.21, 1.46, 1.31, 1.58}
	for _, factor := range []float64{1, 3, 6} {
		f := newRun("host/host", "a/pod", "b/pod", "c/pod", "d/pod", "e/pod", "f/pod")
		s := f.each(8, func(cell, round int) float64 {
			return either(cell == 0, host[round-1], factor*tunnel[round-1])
		}).summary(t)
		if c := s.Results[1].Change; c.Verdict != summary.Worse {
			t.Errorf("%v (%v to %v) is %s", c.Value, *c.Low, *c.High, c.Verdict)
		}
	}
}

func TestTheOrderOfEightRoundsDoesNotMatter(t *testing.T) {
	ratios := []float64{0.87, 0.83, 0.8, 0.78, 0.7, 0.68, 0.65, 0.62}
	s := newRun("a/pod", "b/pod", "c/pod").each(8, func(cell, round int) float64 {
		return []float64{1, ratios[round-1], ratios[3*round%8]}[cell]
	}).summary(t)
	if b, c := s.Results[1].Change, s.Results[2].Change; !near(*b.Low, *c.Low, 1e-9) || b.Verdict != c.Verdict {
		t.Errorf("%+v beside %+v", b, c)
	}
}

func TestWorseAndBetterLieBeyondTheMargin(t *testing.T) {
	for level, want := range map[float64]summary.Verdict{
		94.9: summary.Worse, 95.1: summary.Inconclusive, 104.9: summary.Inconclusive, 105.1: summary.Better,
	} {
		f := newRun("a/pod", "b/pod").each(40, func(cell, _ int) float64 { return []float64{100, level}[cell] })
		c := last(f.summary(t))
		if c.Verdict != want || c.LossRuledOut != (level > 100) {
			t.Errorf("%v: %+v, want %s", level, c, want)
		}
	}
}

func TestWhatIsComparedWithWhat(t *testing.T) {
	for _, c := range []struct{ places, changes, overheads []string }{
		{
			[]string{"host/host", "a/pod", "a/service", "a/proxy", "a/same-node", "b/same-node"},
			[]string{"a/pod:host/host", "a/service:host/host", "a/proxy:host/host", "b/same-node:a/same-node"},
			[]string{"a/service:a/pod", "a/proxy:a/pod"},
		},
		{
			[]string{"a/pod", "a/service", "b/pod", "b/service"},
			[]string{"b/pod:a/pod", "b/service:a/service"}, []string{"a/service:a/pod", "b/service:b/pod"},
		},
		{
			[]string{"a/host", "a/pod", "a/service"},
			[]string{"a/pod:a/host", "a/service:a/host"}, []string{"a/pod:a/host", "a/service:a/pod"},
		},
		{[]string{"a/pod", "a/service"}, []string{"a/service:a/pod"}, []string{"a/service:a/pod"}},
		{[]string{"a/pod", "host/host"}, []string{"host/host:a/pod"}, nil},
		{[]string{"a", "b"}, []string{"b/:a/"}, nil},
	} {
		s := newRun(c.places...).each(8, func(int, int) float64 { return 1 }).summary(t)
		compared := func(results []summary.Result) (found []string) {
			for _, r := range results {
				if r.Change != nil {
					base := r.Change.Against
					found = append(found, fmt.Sprintf("%s/%s:%s/%s", r.Subject, r.Path, base.Subject, base.Path))
				}
			}
			return found
		}
		if !slices.Equal(compared(s.Results), c.changes) || !slices.Equal(compared(s.Overheads), c.overheads) {
			t.Errorf("%v: changes %v and overheads %v", c.places, compared(s.Results), compared(s.Overheads))
		}
	}
}

func TestFailedBaselineIsNotReplaced(t *testing.T) {
	s := newRun("a/pod", "b/pod", "c/pod").fill(8, 1, 2, 3).change(func(t *record.Trial) {
		if t.Subject == "a" {
			t.Error, t.Values = "refused", nil
		}
	}).summary(t)
	if len(s.Results) != 2 || s.Results[0].Change != nil || s.Results[1].Change != nil || len(s.Missing) != 1 {
		t.Errorf("results %+v, missing %+v", s.Results, s.Missing)
	}
}

func TestTrialOutsideThePlanIsRefused(t *testing.T) {
	f := ordinary()
	f.Trials[5].Subject = "B"
	if _, err := Summarise([]Side{f.side("")}, Options{}); err == nil {
		t.Error("a trial of an unknown subject was taken")
	}
}

func TestMetricThatCanBeZeroIsComparedByDifference(t *testing.T) {
	f := newRun("a/pod", "b/pod")
	f.workload().Metrics = []record.Metric{record.Loss.Metric()}
	r := f.fill(12, 0, 0.25).summary(t).Results[1]
	if r.Change != nil || !near(r.Difference.Value, 0.25, 0.01) || r.Difference.Verdict != summary.Worse {
		t.Errorf("change %+v, difference %+v", r.Change, r.Difference)
	}
}

func TestSystemCPUIsBusyTimeLessIdle(t *testing.T) {
	build := func(rounds int) fixture {
		f := newRun("a/pod", "b/pod").fill(rounds, 1, 1).change(func(t *record.Trial) {
			// Other work takes 0.05 s of each trial, and the load 0.04 s on a and 0.08 s on b.
			busy := map[string]unit.Seconds{"a": 0.09, "b": 0.13}[t.Subject] + 0.01*unit.Seconds(t.Round%3-1)
			t.Usage = &record.Usage{Work: 1e6, Nodes: []record.NodeUsage{{Node: "n", Span: 0.1, Busy: busy}}}
		})
		f.workload().Metrics = append(f.workload().Metrics, record.CPUSystem.Metric().In(unit.SecondsPerByte))
		for batch := 1; batch <= rounds; batch++ {
			for _, name := range []string{"a", "b"} {
				nodes := []record.NodeUsage{{Node: "n", Span: 0.2, Busy: 0.1}}
				f.Idles = append(f.Idles, record.Idle{Subject: name, Batch: batch, Nodes: nodes})
			}
		}
		return f
	}
	r := build(24).summary(t).Results[3]
	if !near(r.Value, 8e-8, 1e-10) || !near(r.Change.Value, 1, 0.01) || r.Change.Verdict != summary.Worse {
		t.Errorf("value %v, change %+v", r.Value, r.Change)
	}
	if results := build(8).summary(t).Results; len(results) != 2 {
		t.Errorf("cpu-system was given for under a second of load: %+v", results[2:])
	}
}

func TestShareOfALayerThatDidNotChange(t *testing.T) {
	before, after := newRun("a/pod", "a/proxy").fill(40, 100, 80), newRun("a/pod", "a/proxy").fill(40, 60, 48)
	shares := summarise(t, before.side("before"), after.side("after")).Shares
	if len(shares) != 1 || shares[0].Change.Verdict != summary.Same ||
		!near(shares[0].Base, -0.4, 0.01) || !near(shares[0].After, -0.2, 0.01) {
		t.Fatalf("shares %+v", shares)
	}
	worse := newRun("a/pod", "a/proxy").fill(40, 60, 30)
	share := summarise(t, before.side("before"), worse.side("after")).Shares[0]
	if share.Change.Verdict != summary.Worse {
		t.Errorf("share %+v", share)
	}
}

func TestWhatOnlyOneSideHasIsListed(t *testing.T) {
	s := summarise(t, newRun("a/pod", "old/pod").fill(8, 1, 1).side("before"),
		newRun("a/pod", "new/pod").fill(8, 1, 1).side("after"))
	var subjects []string
	for _, w := range s.Warnings {
		if w.Code == "missing" {
			subjects = append(subjects, w.Subject)
		}
	}
	if len(s.Missing) != 1 || s.Missing[0].Subject != "old" || !slices.Equal(subjects, []string{"old", "new"}) {
		t.Errorf("missing %+v, warned of %v", s.Missing, subjects)
	}
}

func TestAnyValuesGiveAWellFormedSummary(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		values := rapid.SliceOfN(rapid.OneOf(rapid.Just(0.0), rapid.Float64Range(1e-12, 1e15)), 2, 40).Draw(t, "values")
		f := newRun("a/pod", "b/pod").each(len(values)/2, func(cell, round int) float64 {
			return values[2*(round-1)+cell]
		})
		directions := rapid.SampledFrom([]vocab.Direction{vocab.Higher, vocab.Lower})
		f.workload().Metrics[0].Better = directions.Draw(t, "better")
		// The rounds are one run, two that are pooled, or two sides.
		split, later := rapid.IntRange(0, len(values)/2-1).Draw(t, "split"), *f.Run
		f.Trials, later.Trials = f.Trials[2*split:], f.Trials[:2*split]
		sides := rapid.SampledFrom([][]Side{
			{f.side("")}, {{"", []*record.Run{f.Run, &later}}}, {f.side("x"), fixture{&later}.side("y")},
		}).Draw(t, "sides")
		s, err := Summarise(sides, Options{})
		if err == nil {
			_, err = json.Marshal(s)
		}
		if err != nil {
			t.Fatal(err)
		}
		for _, r := range s.Results {
			if low, high, ok := r.Bounds(); r.Value < 0 || ok && (low > r.Value || high < r.Value) {
				t.Fatalf("value %v in %v to %v", r.Value, low, high)
			}
		}
		// A rate of zero is a value, and a time of zero is none.
		hasZero := slices.ContainsFunc(f.Trials, func(t record.Trial) bool { return t.Values[record.Throughput] == 0 })
		if len(s.Method.Runs) == 1 && (s.Missing != nil) != (hasZero && !f.workload().Metrics[0].IsRate()) {
			t.Fatalf("missing %+v", s.Missing)
		}
	})
}
