package analysis

import (
	"slices"
	"strings"
	"testing"
	"time"

	"tare/internal/histogram"
	"tare/internal/record"
	"tare/internal/summary"
	"tare/internal/unit"
)

func messageOf(s *summary.Summary, code string) string {
	for _, w := range s.Warnings {
		if w.Code == code {
			return w.Message
		}
	}
	return ""
}

// stalling gives the last subject no work in the rounds that when picks.
func stalling(rounds int, when func(round int) bool) fixture {
	f := newRun("a/pod", "b/pod").fill(rounds, 100, 100).change(func(t *record.Trial) {
		if t.Subject == "b" && when(t.Round) {
			t.Values[record.Throughput] = 0
		}
	})
	f.workload().Duration = 0.1
	return f
}

func TestZeroIsAValue(t *testing.T) {
	for _, c := range []struct {
		f       fixture
		change  float64
		verdict summary.Verdict
		warning string
	}{
		{stalling(40, func(r int) bool { return r%5 < 2 }), -0.4, summary.Worse, "for 1.60 s in all"},
		{stalling(40, func(r int) bool { return r == 7 }), -0.025, summary.Inconclusive, "stalled, for 100 ms"},
		{stalling(8, func(r int) bool { return r != 3 }), -0.875, summary.Worse, "7 of 8"},
		{stalling(8, func(int) bool { return true }), -1, summary.Worse, "8 of 8"},
	} {
		s := c.f.summary(t)
		got := last(s)
		if !near(got.Value, c.change, 0.01) || got.Verdict != c.verdict || !covers(c.change)(s) || got.LossRuledOut ||
			!strings.Contains(messageOf(s, "stalls"), c.warning) || s.Missing != nil {
			t.Errorf("%s: %+v from %v to %v, %+v", c.warning, got, *got.Low, *got.High, s.Warnings)
		}
	}
}

func TestABaselineThatStalls(t *testing.T) {
	against := func(f fixture) summary.Result {
		f.Plan.Baseline = "b"
		return f.summary(t).Results[0]
	}
	r := against(stalling(8, func(r int) bool { return r != 3 }))
	if !near(r.Change.Value, 7, 0.2) || r.Change.Verdict != summary.Better {
		t.Errorf("eight times the work: %+v", r.Change)
	}
	r = against(stalling(8, func(int) bool { return true }))
	if r.Change != nil || !near(r.Difference.Value, 100, 1) || r.Difference.Verdict != summary.Better {
		t.Errorf("zero has no ratio to anything: %+v, %+v", r.Change, r.Difference)
	}
}

func TestStallsInATimeline(t *testing.T) {
	for want, work := range map[string]string{
		"1 of 8 trials stalled, for 250 ms": "1111110000011111",
		"1 of 8 trials stalled, for 100 ms": "0000111111111111", // The rest is warm-up.
		"":                                  "1101111111111011",
	} {
		f := ordinary()
		f.Trials, f.workload().Warmup = f.Trials[:16], 0.1
		for i := range f.Trials {
			steps := either(i == 5, work, "1111111111111111")
			f.Trials[i].Timeline = &record.Timeline{Step: 0.05}
			for _, step := range steps {
				f.Trials[i].Timeline.Work = append(f.Trials[i].Timeline.Work, int64(step-'0'))
			}
		}
		if got := messageOf(f.summary(t), "stalls"); !strings.HasPrefix(got, want) || (got == "") != (want == "") {
			t.Errorf("%s: got %q, want %q", work, got, want)
		}
	}
	paced := ordinary().change(func(t *record.Trial) {
		t.Timeline = &record.Timeline{Step: 0.1, Work: []int64{1, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 1}}
	})
	if got := messageOf(paced.summary(t), "stalls"); got != "" {
		t.Errorf("a slow pace is no stall: %s", got)
	}
}

func TestTrialsWithNoValueCanHideALoss(t *testing.T) {
	fail := func(t *record.Trial) { t.Error, t.Values = "reset", nil }
	freeze := func(t *record.Trial) { t.Frozen = []unit.Seconds{2} }
	for name, c := range map[string]struct {
		level    float64
		subjects string
		trials   int
		do       func(*record.Trial)
		want     summary.Verdict
	}{
		"one failure":                         {100, "b", 1, fail, summary.Same},
		"one failure near the margin":         {97.2, "b", 1, fail, summary.Inconclusive},
		"none near the margin":                {97.2, "b", 0, fail, summary.Same},
		"more than the margin's share":        {100, "b", 3, fail, summary.Inconclusive},
		"so many beside a gain":               {150, "b", 3, fail, summary.Inconclusive},
		"so many beside a loss":               {50, "b", 12, fail, summary.Worse},
		"so many of the baseline":             {100, "a", 12, fail, summary.Same},
		"one freeze near the margin":          {97.2, "b", 1, freeze, summary.Same},
		"many freezes":                        {100, "b", 12, freeze, summary.Inconclusive},
		"as many freezes as the baseline has": {100, "ab", 12, freeze, summary.Same},
	} {
		s := newRun("a/pod", "b/pod").fill(40, 100, c.level).change(func(t *record.Trial) {
			if strings.Contains(c.subjects, t.Subject) && t.Round <= c.trials {
				c.do(t)
			}
		}).summary(t)
		if got := last(s); got.Verdict != c.want || got.LossRuledOut != (c.want == summary.Same) {
			t.Errorf("%s: %+v, want %s", name, got, c.want)
		}
	}
}

func TestNoErrorsInNoWorkProveNothing(t *testing.T) {
	run := func(when func(round int) bool) *summary.Summary {
		f := stalling(40, when).change(func(t *record.Trial) { t.Values[record.Loss] = 0 })
		f.workload().Metrics = []record.Metric{record.Loss.Metric().AsPrimary(), record.Throughput.Metric()}
		return f.summary(t)
	}
	if d := run(func(round int) bool { return round == 9 }).Results[1].Difference; d.LossRuledOut {
		t.Errorf("one stall: %+v", d)
	}
	s := run(func(int) bool { return true })
	if len(s.Missing) != 1 || !strings.Contains(s.Missing[0].Reason, "nothing") {
		t.Errorf("a dead subject: missing %+v", s.Missing)
	}
}

func TestAPrimaryPercentileNeedsEnoughRequestsToo(t *testing.T) {
	f := newRun("a/pod")
	f.workload().Metrics = []record.Metric{record.LatencyP999.Metric().AsPrimary()}
	s := f.withRequests(8, func(_, _ int, sum *histogram.Sum) { sum.Record(time.Second, 240) }).summary(t)
	if len(s.Results) != 0 || !strings.Contains(s.Missing[0].Reason, "too few requests") {
		t.Errorf("results %+v, missing %+v", s.Results, s.Missing)
	}
}

// In one round of eight, b's requests take 100 ms, and there are too few of them for a p99 of their own.
func slowRound(rounds int) fixture {
	f := newRun("a/pod", "b/pod")
	f.workload().Metrics = []record.Metric{record.LatencyP50.Metric().AsPrimary(), record.LatencyP99.Metric()}
	return f.withRequests(rounds, func(cell, round int, sum *histogram.Sum) {
		if cell == 1 && round%8 == 0 {
			sum.Record(100*time.Millisecond, 50)
		} else {
			sum.Record(time.Millisecond, 500)
		}
	})
}

func TestPercentilesComeFromAllRequests(t *testing.T) {
	for _, rounds := range []int{8, 800} {
		results := slowRound(rounds).summary(t).Results
		p50, p99 := results[1], results[3]
		if !near(p99.Value, 0.1, 1e-4) || !near(p99.Change.Value, 99, 0.2) || p99.Requests != int64(rounds/8*3550) ||
			len(p99.Samples) != rounds || p50.Change.Verdict != summary.Same {
			t.Errorf("%d rounds: a p99 of %v from %d requests, %+v; the median %+v", rounds, p99.Value, p99.Requests,
				p99.Change, p50.Change)
		}
	}
}

func TestAPercentileIsComparedOverSharedRounds(t *testing.T) {
	f := newRun("a/pod", "b/pod")
	f.workload().Metrics = []record.Metric{record.LatencyP50.Metric()}
	// The machine slows down after b has gone to rest.
	f.withRequests(100, func(cell, round int, sum *histogram.Sum) {
		if cell == 0 || round <= 10 {
			sum.Record(time.Duration(1+cell)*either(round <= 10, time.Millisecond, time.Second), 100)
		}
	})
	f.Trials = slices.DeleteFunc(f.Trials, func(t record.Trial) bool { return len(t.Values) == 0 })
	if c := last(f.summary(t)); !near(c.Value, 1, 0.01) {
		t.Errorf("got %+v, want twice the latency", c)
	}
}

func TestWithNoHistogramsASlowRoundWithholdsThePercentile(t *testing.T) {
	f := slowRound(8)
	f.Latencies = nil
	delete(f.Trials[15].Values, record.LatencyP99)
	s := f.summary(t)
	if len(s.Results) != 3 || s.Results[2].Requests != 0 || !strings.Contains(messageOf(s, "few-requests"), "1 of 8") {
		t.Errorf("results %+v, warnings %+v", s.Results, s.Warnings)
	}
}

// Such a stall is left out of the values, which is right only if it might as well have come in the window.
func TestStallsInTheWarmupForbidSame(t *testing.T) {
	for every, want := range map[int]summary.Verdict{3: summary.Inconclusive, 100: summary.Same} {
		s := newRun("a/pod", "b/pod").fill(40, 1000, 1000).change(func(t *record.Trial) {
			if t.Subject == "b" && t.Round%every == 1 {
				t.PutOff = 0.7
			}
		}).summary(t)
		if last(s).Verdict != want || !warns(s, "stalls") {
			t.Errorf("with one in each %d: %+v and %v, want %s", every, last(s), s.Warnings, want)
		}
	}
}

func TestADeepQueueOnASlowDiskIsNoStall(t *testing.T) {
	for inFlight, want := range map[int]bool{128: false, 1: true} {
		f := newRun("a").fill(8, 300).change(func(t *record.Trial) { t.PutOff, t.Window = 0.4, 4.7 })
		f.workload().InFlight, f.workload().Duration = inFlight, 4.3
		if got := warns(f.summary(t), "stalls"); got != want {
			t.Errorf("a wait of 0.4 s with %d in flight at 300 a second is a stall: %v", inFlight, got)
		}
	}
}
