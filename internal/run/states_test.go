package run_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"tare/internal/record"
	"tare/internal/run/runtest"
	"tare/internal/run/schedule"
	"tare/internal/vocab"
)

// switched plans subjects whose switches have their own names as states.
func switched(t *testing.T, options string, flags ...string) *fixture {
	t.Helper()
	return planned(t, append(flags,
		"subject=a=fake,switch=[true,a]"+options, "subject=b=fake,speed=500,switch=[true,b]"+options)...)
}

// programs returns the states that were switched to, and fails the test for any step that was taken in a wrong one.
func (f *fixture) programs() (states string) {
	f.t.Helper()
	for _, e := range f.Steps(runtest.Program, runtest.Open, runtest.Group, runtest.Renew, runtest.Check,
		runtest.Start, runtest.Trial) {
		if e.Step == runtest.Program {
			states += e.Subject
		} else if !strings.HasSuffix(states, e.Subject) {
			f.t.Fatalf("%+v came after the switches %q", e, states)
		}
	}
	return states
}

func TestEachSubjectMeetsOnlyItsOwnState(t *testing.T) {
	const rounds = 40
	f := switched(t, "", fmt.Sprint("rounds=", rounds), "check=sound", "workload=load", "workload=load,engine=tool",
		"workload=load,ports=1", "path=pod,service", "seed=1").measure().ends(vocab.StopRounds, "")
	f.has("a/pod", strings.Repeat(".", 3*rounds)).has("b/service", strings.Repeat(".", 3*rounds))
	states := f.programs()
	// A round needs one switch, and the first of a batch may need two. Four more are for the set-up and the end.
	if most := rounds + schedule.BatchOf(rounds) + 4; len(states) > most || strings.Contains(states, "aa") ||
		strings.Contains(states, "bb") || states[0] != 'a' || states[len(states)-1] != 'a' {
		t.Errorf("switched to %s; want at most %d switches, from a and back to it", states, most)
	}
	if len(f.Checks) != 2 || len(states)-len(f.Switches) > 1 {
		t.Errorf("saved %d checks, and %d of %d switches", len(f.Checks), len(f.Switches), len(states))
	}
	var firsts string
	for round := 1; round <= schedule.FirstLook; round++ {
		firsts += f.Trials[slices.IndexFunc(f.Trials, func(t record.Trial) bool { return t.Round == round })].Subject
	}
	if slices.Contains([]string{"aaaaaaaa", "bbbbbbbb", "abababab", "babababa"}, firsts) {
		t.Errorf("the rounds began with %s, which is not shuffled", firsts)
	}
}

func TestOnlyTheSysctlsThatDifferAreSaved(t *testing.T) {
	f := switched(t, "", "rounds=1").measure().ends(vocab.StopRounds, "")
	if got := fmt.Sprint(f.Environments[1].Sysctls); got != "[{{vm.state b} false} {{vm.state b} true}]" {
		t.Errorf("b has the sysctls %s", got)
	}
}

func TestTheWaitToSettleIsNoPartOfATrial(t *testing.T) {
	f := switched(t, ",settle=30s", "workload=load,duration=1s,warmup=0s").measure().ends(vocab.StopPrecise, "")
	f.has("b/pod", "........")
	for _, s := range f.Switches {
		next := f.Trials[slices.IndexFunc(f.Trials, func(t record.Trial) bool { return t.Start > s.Start })]
		if s.Elapsed != 30 || next.Start-s.Start < 30-1e-9 || next.Elapsed != 1 {
			t.Errorf("%+v came before the trial %+v", s, next)
		}
	}
}

func TestTheDefaultBudgetGrowsWithSlowSwitches(t *testing.T) {
	f := switched(t, "")
	f.Before = func(_ context.Context, e runtest.Event) error {
		if e.Step == runtest.Program {
			time.Sleep(time.Minute)
		}
		return nil
	}
	f.measure().ends(vocab.StopPrecise, "").has("b/pod", "........")
}

func TestNoPodsLiveThroughASwitchOrServeTwoBatches(t *testing.T) {
	f := switched(t, ",restart=on", "rounds=8", "workload=load,ports=1").measure().ends(vocab.StopRounds, "")
	f.has("a/pod", "........").has("b/pod", "........").programs()
	steps := f.Steps(runtest.Program, runtest.Open, runtest.Close, runtest.Trial)
	open, trials := false, 0
	for i, e := range steps {
		switch e.Step {
		case runtest.Open, runtest.Close:
			open, trials = e.Step == runtest.Open, 0
		case runtest.Trial:
			trials++
		}
		if isLast := i >= len(steps)-2; trials > 1 || e.Step == runtest.Program && open && !isLast {
			t.Fatalf("step %d of %v", i, steps)
		}
	}
}

func TestTheBaselinesProgramRunsLast(t *testing.T) {
	inThirdVisit := func(e runtest.Event) bool { return e.Count == 3 }
	t.Run("after a failed switch", func(t *testing.T) {
		f := switched(t, "", "rounds=8").failing(runtest.Program, errBroken, inThirdVisit).measure()
		if f.ends(vocab.StopFailed, "switch to b: broken"); !strings.HasSuffix(f.programs(), "ba") {
			t.Error(f.programs())
		}
	})
	t.Run("after a hang", func(t *testing.T) {
		f := switched(t, ",switch-timeout=5s", "rounds=8")
		f.Before = func(ctx context.Context, e runtest.Event) error {
			if e.Step == runtest.Program && e.Subject == "b" {
				<-ctx.Done()
			}
			return context.Cause(ctx)
		}
		if f.measure().ends(vocab.StopFailed, "did not end within 5s"); f.programs() != "aba" {
			t.Error(f.programs())
		}
	})
	t.Run("after Ctrl-C", func(t *testing.T) {
		f := switched(t, "", "rounds=8", "baseline=b")
		f.Before = func(ctx context.Context, e runtest.Event) error {
			if e.Step == runtest.Trial && e.Subject == "a" && inThirdVisit(e) {
				f.interrupt()
			}
			return ctx.Err()
		}
		if f.measure().ends(vocab.StopInterrupted, ""); !strings.HasSuffix(f.programs(), "ab") {
			t.Error(f.programs())
		}
	})
	t.Run("or the run says that it did not", func(t *testing.T) {
		f := switched(t, "", "rounds=8")
		f.Before = func(_ context.Context, e runtest.Event) error {
			if e.Step == runtest.Program && e.Count > 1 {
				return errBroken
			}
			return nil
		}
		f.measure().ends(vocab.StopFailed, "the machines may be left in any state: switch to a: broken")
	})
	t.Run("and each other cluster's first before it", func(t *testing.T) {
		f := switched(t, "", "rounds=2", "baseline=a",
			"subject=c=fake,cluster=two,switch=[true,c]", "subject=d=fake,cluster=two,switch=[true,d]").measure()
		if f.ends(vocab.StopRounds, ""); !strings.HasSuffix(f.programs(), "ca") {
			t.Error(f.programs())
		}
	})
}

func TestACrowdIsThereOnlyForItsOwnTrials(t *testing.T) {
	f := planned(t, "rounds=8", "subject=a=fake", "subject=b=fake,crowd=10", "subject=c=fake,crowd=50",
		"subject=far=fake,crowd=7,cluster=two").measure().ends(vocab.StopRounds, "")
	want := map[string]int{"a": 0, "b": 10, "c": 50}
	held, isSettled := map[string]int{}, map[string]bool{}
	total, written, needed, last := func() int { return held["a"] + held["b"] + held["c"] }, 0, 0, 0
	for _, e := range f.Steps(runtest.Hold, runtest.Settle, runtest.Trial) {
		switch {
		case e.Step == runtest.Hold && e.Subject == "far":
			if e.Held != 7 || e.Count > 1 {
				t.Errorf("%+v, though nobody shares its cluster", e)
			}
		case e.Step == runtest.Hold:
			written += max(e.Held-held[e.Subject], held[e.Subject]-e.Held)
			held[e.Subject], isSettled = e.Held, map[string]bool{}
		case e.Step == runtest.Settle:
			isSettled[e.Subject] = true
			needed, last = needed+max(total()-last, last-total()), total()
		case !isSettled[e.Subject] || e.Subject != "far" && total() != want[e.Subject]:
			t.Errorf("a trial of %s ran with %v, and with %v settled", e.Subject, held, isSettled)
		}
	}
	if written != needed {
		t.Errorf("%d things were made or removed, where %d would have done", written, needed)
	}
}

func TestALoneCrowdIsPutInANewOrderForEachRound(t *testing.T) {
	f := planned(t, "rounds=8", "subject=fake,crowd=10").measure().ends(vocab.StopRounds, "")
	if holds, settles := len(f.Steps(runtest.Hold)), len(f.Steps(runtest.Settle)); holds != 1 || settles != 1+8 {
		t.Errorf("got %d holds and %d settlings, want 1 and 9", holds, settles)
	}
}
