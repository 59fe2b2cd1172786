package run_test

import (
	"slices"
	"testing"
	"time"

	"tare/internal/record"
	"tare/internal/run/runtest"
	"tare/internal/workload"
)

// hasSlice fails the test unless the last trial of each subject had this slice; nil is the plan's.
func (f *fixture) hasSlice(want *record.Slice) *fixture {
	f.t.Helper()
	for _, t := range f.Trials[len(f.Trials)-2:] {
		if (t.Slice == nil) != (want == nil) || want != nil && *t.Slice != *want {
			f.t.Errorf("%s had the slice %+v, want %+v; the log is %q", t.Subject, t.Slice, want, f.log)
		}
	}
	return f
}

func (f *fixture) doubts(subject, code string) bool {
	return slices.ContainsFunc(f.Trials, func(t record.Trial) bool {
		return t.Subject == subject &&
			slices.ContainsFunc(t.Doubts, func(d record.Doubt) bool { return d.Code == code })
	})
}

func TestSlicesGrowWithTheLongestRoundTrip(t *testing.T) {
	for load, want := range map[string]*record.Slice{
		"load":                       {Warmup: 0.24, Duration: 0.8},
		"load,stream=on":             {Warmup: 1.6, Duration: 1.6},
		"load,stream=on,duration=1s": {Warmup: 1.6, Duration: 1},
		"load,stream=on,duration=1s,warmup=100ms": nil,
	} {
		t.Run(load, func(t *testing.T) {
			f := planned(t, "workload="+load, "rounds=2")
			f.RoundTrips = map[string]time.Duration{"a": 100 * time.Microsecond, "b": 80 * time.Millisecond}
			f.measure().hasSlice(want)
			if f.doubts("a", "short-slice") || f.doubts("b", "short-slice") != (want == nil) {
				t.Errorf("only a slice that was given is too short, and only for b: %+v", f.Trials)
			}
		})
	}
}

func TestTheDefaultBudgetGrowsWithTheSlices(t *testing.T) {
	f := planned(t, "workload=load,stream=on")
	f.RoundTrips = map[string]time.Duration{"b": 300 * time.Millisecond}
	if rounds := len(f.measure().Trials) / 2; rounds < 20 {
		t.Errorf("%d rounds of 24 s fitted the budget", rounds)
	}
}

func TestSlicesGrowWithLatencyButNotWithAStall(t *testing.T) {
	for name, c := range map[string]struct {
		slowTrials int
		want       *record.Slice
	}{"slow": {100, &record.Slice{Warmup: 0.8, Duration: 4}}, "stalled once": {1, nil}} {
		t.Run(name, func(t *testing.T) {
			f := planned(t, "workload=load,in-flight=16", "rounds=3")
			f.After = func(e runtest.Event, o *workload.Outcome) {
				o.Set(record.Rate, 16/0.001)
				if e.Subject == "b" && e.Count <= c.slowTrials {
					o.Set(record.Rate, 16/0.4)
				}
			}
			f.measure().hasSlice(c.want)
			first := f.Trials[slices.IndexFunc(f.Trials, func(t record.Trial) bool { return t.Subject == "b" })]
			if len(f.Trials) != 6 || first.Values[record.Rate] != 40 || (first.Slice == nil) != (c.want == nil) {
				t.Errorf("b's first of %d trials is %+v", len(f.Trials), first)
			}
		})
	}
}

func TestTheWarmupOutlastsBurstCredit(t *testing.T) {
	for name, c := range map[string]struct {
		kind, rounds string
		longTrials   int
		want         *record.Slice
	}{
		"remote": {"remote", "3", 2, &record.Slice{Warmup: 1.25, Duration: 0.1}},
		"lab":    {"fake", "3", 0, nil}, "a first try": {"remote", "2", 0, nil},
	} {
		t.Run(name, func(t *testing.T) {
			f := planned(t, "subject=a="+c.kind, "subject=b="+c.kind, "path=pod",
				"workload=load,stream=on", "rounds="+c.rounds)
			f.After = func(e runtest.Event, o *workload.Outcome) {
				o.Timeline = &record.Timeline{Step: 0.1, Work: slices.Repeat([]int64{100}, 30)}
				if e.Subject == "b" {
					copy(o.Timeline.Work, slices.Repeat([]int64{500}, 9))
				}
			}
			if f.measure().hasSlice(c.want); len(f.LongTrials) != c.longTrials {
				t.Errorf("got the long trials %+v", f.LongTrials)
			}
		})
	}
}
