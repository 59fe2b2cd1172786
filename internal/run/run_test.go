package run_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"tare/internal/plan"
	"tare/internal/record"
	"tare/internal/run"
	"tare/internal/run/runtest"
	"tare/internal/run/schedule"
	"tare/internal/target"
	"tare/internal/vocab"
	"tare/internal/workload"
)

// A fixture is one run on fakes and a fake clock, and what came of it.
type fixture struct {
	runtest.World
	t    *testing.T
	plan *plan.Plan
	// interrupt does what Ctrl-C does.
	interrupt func()

	*record.Run
	err error
	log []string
}

// planned plans a run of the flags, written as name=value. Unless they name any,
// the subjects are a and b, and the workload is load.
func planned(t *testing.T, flags ...string) *fixture {
	t.Helper()
	t.Parallel()
	f := &fixture{t: t}
	for _, usual := range [][]string{{"subject=a=fake", "subject=b=fake"}, {"workload=load"}} {
		name, _, _ := strings.Cut(usual[0], "=")
		if !slices.ContainsFunc(flags, func(flag string) bool { return strings.HasPrefix(flag, name+"=") }) {
			flags = append(flags, usual...)
		}
	}
	var in plan.Input
	for _, flag := range flags {
		name, value, _ := strings.Cut(flag, "=")
		if name == "allow" {
			in.Allow = append(in.Allow, value)
			continue
		}
		in.Flags = append(in.Flags, plan.Flag{Name: name, Value: value})
	}
	var err error
	if f.plan, err = plan.Load(f.Catalogue(), in); err != nil {
		t.Fatal(err)
	}
	return f
}

// implied makes the plan one that a built-in suite asked for, and not the user.
func (f *fixture) implied() *fixture {
	for i := range f.plan.Subjects {
		f.plan.Subjects[i].Named, f.plan.Subjects[i].NamedPaths = false, nil
	}
	for i := range f.plan.Workloads {
		f.plan.Workloads[i].Named = false
	}
	return f
}

// failing makes a step of subject b fail whenever when says so; nil is always.
func (f *fixture) failing(step runtest.Step, err error, when func(runtest.Event) bool) *fixture {
	f.Before = func(_ context.Context, e runtest.Event) error {
		if e.Step == step && e.Subject == "b" && (when == nil || when(e)) {
			return err
		}
		return nil
	}
	return f
}

// measure carries the plan out. However that ends, all that was opened or
// started must have been closed, and no goroutine may be left.
func (f *fixture) measure() *fixture {
	f.t.Helper()
	path := filepath.Join(f.t.TempDir(), "run.jsonl")
	out, err := record.Create(path, record.Header{Format: record.Format, ID: "testrun1", Plan: f.plan.Record})
	if err != nil {
		f.t.Fatal(err)
	}
	script, open := f.Before, map[string]int{}
	var mu sync.Mutex
	f.Before = func(ctx context.Context, e runtest.Event) (err error) {
		if script != nil {
			err = script(ctx, e)
		}
		mu.Lock()
		defer mu.Unlock()
		switch closes := e.Step == runtest.Close || e.Step == runtest.CloseInstance; {
		case closes && ctx.Err() != nil:
			f.t.Errorf("%+v got a context that had ended", e)
		case closes:
			open[e.Subject+"/"+string(e.Path)]--
		case err == nil && (e.Step == runtest.Open || e.Step == runtest.Start):
			open[e.Subject+"/"+string(e.Path)]++
		}
		return err
	}
	synctest.Test(f.t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		f.interrupt = cancel
		log := func(line string) {
			mu.Lock()
			defer mu.Unlock()
			f.log = append(f.log, line)
		}
		f.err = run.Measure(ctx, f.plan, out, run.Options{ID: "testrun1", Log: log, RunProgram: f.RunProgram,
			Progress: func(schedule.Progress) {}})
	})
	for what, n := range open {
		if n != 0 {
			f.t.Errorf("%s was opened %d times more than it was closed", what, n)
		}
	}
	file, err := os.Open(path)
	if err = errors.Join(err, out.Close()); err != nil {
		f.t.Fatal(err)
	}
	defer file.Close()
	if f.Run, err = record.Read(path, file); err != nil {
		f.t.Fatal(err)
	}
	return f
}

// ends demands the reason to stop, and an error with the text, or none if that is empty.
func (f *fixture) ends(stop vocab.Stop, text string) *fixture {
	f.t.Helper()
	if f.End == nil || f.End.Stop != stop || (f.err == nil) != (text == "") ||
		!strings.Contains(fmt.Sprint(f.err), text) {
		f.t.Fatalf("ended with %+v and the error %v, want %s and %q", f.End, f.err, stop, text)
	}
	return f
}

// has demands a cell's trials, a letter each: . is good, x failed and G was given up.
func (f *fixture) has(cell, want string) *fixture {
	f.t.Helper()
	got := ""
	for _, t := range f.of(cell) {
		switch {
		case t.GivenUp:
			got += "G"
		case t.Error != "":
			got += "x"
		default:
			got += "."
		}
		if (t.Error == "") != (t.Values != nil) {
			f.t.Errorf("a trial must have either values or an error: %+v", t)
		}
	}
	if got != want {
		f.t.Errorf("%s has the trials %q, want %q", cell, got, want)
	}
	return f
}

func (f *fixture) of(cell string) []record.Trial {
	return slices.DeleteFunc(slices.Clone(f.Trials), func(t record.Trial) bool { return t.Cell.String() != cell })
}

func (f *fixture) skips(want ...record.Skip) *fixture {
	f.t.Helper()
	if !reflect.DeepEqual(f.Skips, want) {
		f.t.Errorf("skipped %+v, want %+v", f.Skips, want)
	}
	return f
}

var (
	errBroken      = errors.New("broken")
	errUnsupported = target.Unsupported("not here")
)

func near(got, want float64) bool { return math.Abs(got-want) <= 1e-9*math.Abs(want) }

func TestATrialIsSavedWithItsAccount(t *testing.T) {
	f := planned(t, "rounds=2", "workload=load,duration=1s,warmup=200ms").measure().ends(vocab.StopRounds, "")
	f.has("a/pod", "..").has("b/pod", "..")
	got := f.of("b/pod")[0]
	if got.Run != "testrun1" || got.Round != 1 || got.Batch != 1 || got.Elapsed != 1.2 ||
		got.Values[record.Rate] != 1000 {
		t.Errorf("got %+v", got)
	}
	if nodes := fmt.Sprint(*got.Nodes); nodes != "{[node1] [node2] 0}" {
		t.Errorf("the nodes are %s", nodes)
	}
	if want := 0.001 + runtest.TunnelCPU.Seconds()/1200; !near(got.Values[record.CPUProcess], want) {
		t.Errorf("cpu-process is %v, want %v with the tunnel's", got.Values[record.CPUProcess], want)
	}
	u := got.Usage
	if u.Work != 1200 || len(u.Nodes) != 2 || !near(float64(u.Nodes[1].Busy), 1.2) || len(got.Proofs) != 1 {
		t.Errorf("want one busy core on each of two nodes, and a proof: %+v, %+v", u, got.Proofs)
	}
	if len(f.Environments) != 2 || f.Environments[1].Subject != "b" || len(f.Idles) != 2 {
		t.Errorf("want an environment and an idle slice each: %+v, %+v", f.Environments, f.Idles)
	}
}

func TestEveryEndpointOfAGroupAndOfOtherCapabilitiesIsRenewedAndMetered(t *testing.T) {
	f := planned(t, "rounds=1", "subject=a=fake,clients=3", "subject=b=fake", "workload=load,volume=on").measure()
	got := f.ends(vocab.StopRounds, "").of("a/pod")[0]
	if got.Counts[runtest.ClientsCount] != 3 || len(got.Usage.Nodes) != 2 || len(got.Nodes.Clients) != 5 {
		t.Errorf("want three clients, a server, a lone endpoint and a volume: %+v, %+v", got.Nodes, got.Usage)
	}
	if renewals := f.Steps(runtest.Renew); len(renewals) != 6+4 {
		t.Errorf("renewed %+v", renewals)
	}
}

func TestNodePairsTakeTurnsAndKeepTheirServers(t *testing.T) {
	f := planned(t, "rounds=12", "subject=a=fake",
		"subject=b=fake,nodes=4,pairs=2").measure().ends(vocab.StopRounds, "")
	for _, trial := range f.of("b/pod") {
		want := []string{"node4", "node2"}[trial.Batch%2]
		if trial.Nodes.Servers[0] != want {
			t.Errorf("batch %d ran on %v, want %s", trial.Batch, trial.Nodes, want)
		}
	}
	if starts := f.Steps(runtest.Start); len(starts) != 1+2 {
		t.Errorf("want one start for each pair: %+v", starts)
	}
}

func TestStopping(t *testing.T) {
	t.Parallel()
	t.Run("for each comparison on its own", func(t *testing.T) {
		f := planned(t, "subject=a=fake", "subject=b=fake", "subject=c=fake,speed=500").measure()
		f.ends(vocab.StopPrecise, "").has("b/pod", strings.Repeat(".", 27)).has("c/pod", "........")
		if resting := slices.DeleteFunc(f.Steps(runtest.Renew), func(e runtest.Event) bool {
			return e.Subject != "c"
		}); len(resting) != 2*8 {
			t.Errorf("the probes of a subject that rests were restarted: %+v", resting)
		}
	})
	t.Run("later where a precision was asked for", func(t *testing.T) {
		f := planned(t, "subject=a=fake", "subject=b=fake,speed=500", "precision=3%").measure()
		f.ends(vocab.StopPrecise, "").has("b/pod", strings.Repeat(".", 27))
	})
	t.Run("within the budget", func(t *testing.T) {
		f := planned(t, "budget=30s", "precision=3%")
		f.After = func(e runtest.Event, o *workload.Outcome) {
			if e.Subject == "b" {
				o.Values[record.Rate] *= float64(1 + e.Count%5)
			}
		}
		if took := f.measure().ends(vocab.StopBudget, "").End.Elapsed; took < 29 || took > 30.1 {
			t.Errorf("took %v s", took)
		}
	})
	t.Run("not held up by a cell that was given up", func(t *testing.T) {
		f := planned(t, "subject=a=fake", "subject=b=fake", "subject=c=fake,speed=500")
		f.failing(runtest.Trial, errBroken, func(e runtest.Event) bool { return e.Count > 1 })
		f.measure().ends(vocab.StopPrecise, "").has("b/pod", ".xxxG").has("c/pod", "........")
	})
}

func TestWhatIsUnsupportedIsSkippedUnlessItWasNamed(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		step  runtest.Step
		skip  record.Skip
		named string
	}{
		"subject": {runtest.Open, record.Skip{Subject: "b"}, "set up b: not here"},
		"path":    {runtest.Group, record.Skip{Subject: "b", Path: vocab.Pod}, "load on b/pod: not here"},
		"workload": {
			runtest.Start, record.Skip{Subject: "b", Path: vocab.Pod, Workload: "load", Kind: "load"},
			"load on b/pod: not here",
		},
	} {
		c.skip.Reason = "not here"
		t.Run("an implied "+name, func(t *testing.T) {
			f := planned(t, "rounds=2", "path=pod").implied().failing(c.step, errUnsupported, nil).measure()
			f.ends(vocab.StopRounds, "").skips(c.skip).has("a/pod", "..").has("b/pod", "")
		})
		t.Run("a named "+name, func(t *testing.T) {
			f := planned(t, "rounds=2", "path=pod").failing(c.step, errUnsupported, nil).measure()
			f.ends(vocab.StopFailed, c.named).has("a/pod", "")
		})
		t.Run("a broken "+name, func(t *testing.T) {
			planned(t).implied().failing(c.step, errBroken, nil).measure().ends(vocab.StopFailed, "broken").skips()
		})
	}
	t.Run("the baseline", func(t *testing.T) {
		f := planned(t, "baseline=b").implied().failing(runtest.Open, errUnsupported, nil)
		f.measure().ends(vocab.StopFailed, "set up b: not here")
	})
	t.Run("all but one subject", func(t *testing.T) {
		f := planned(t, "rounds=1").implied().failing(runtest.Open, errUnsupported, nil).measure()
		if !slices.Contains(f.log, "nothing to compare: only a could be set up, so it is measured alone") {
			t.Errorf("logged %q", f.log)
		}
	})
	t.Run("a program", func(t *testing.T) {
		f := planned(t, "rounds=1", "workload=load,program=[present,absent]").implied().measure()
		f.ends(vocab.StopRounds, "").has("a/pod", ".")
		if len(f.Skips) != 2 || f.Skips[0].Reason != "absent is not installed: install the package absent-package" {
			t.Errorf("skipped %+v", f.Skips)
		}
	})
	t.Run("everything", func(t *testing.T) {
		planned(t, "workload=load,program=absent").implied().measure().ends(vocab.StopFailed,
			"nothing can be measured here")
	})
}

func TestFailedTrials(t *testing.T) {
	t.Parallel()
	t.Run("are saved, and the workload is started anew", func(t *testing.T) {
		f := planned(t, "rounds=9").failing(runtest.Trial, errBroken,
			func(e runtest.Event) bool { return e.Count%4 != 1 })
		f.measure().ends(vocab.StopRounds, "").has("b/pod", ".xxx.xxx.").has("a/pod", ".........")
		if starts := f.Steps(runtest.Start); len(starts) != 2+6 {
			t.Errorf("started %+v", starts)
		}
	})
	t.Run("give the cell up after four in a row", func(t *testing.T) {
		f := planned(t, "rounds=6").failing(runtest.Trial, errBroken, nil).measure()
		f.ends(vocab.StopRounds, "").has("b/pod", "xxxG").has("a/pod", "......")
		if trials := f.of("b/pod"); trials[3].Start-trials[0].Start < 2.8 {
			t.Errorf("the tries were not spread out: %+v", trials)
		}
	})
	t.Run("end the run once every cell is given up", func(t *testing.T) {
		f := planned(t, "subject=b=fake", "rounds=1000").failing(runtest.Trial, errBroken, nil)
		f.measure().ends(vocab.StopFailed, "keep failing").has("b/pod", "xxxG")
	})
	t.Run("include one that hangs", func(t *testing.T) {
		f := planned(t, "rounds=2")
		f.Before = func(ctx context.Context, e runtest.Event) error {
			if e.Step == runtest.Trial && e.Subject == "b" && e.Count == 1 {
				<-ctx.Done()
				return context.Cause(ctx)
			}
			return nil
		}
		if got := f.measure().has("b/pod", "x.").of("b/pod")[0]; got.Error != "the trial did not end within 30.12s" {
			t.Errorf("got %+v", got)
		}
	})
	for name, value := range map[string]float64{"rate was -1": -1, "it gave no rate": math.NaN()} {
		t.Run("include one in which "+name, func(t *testing.T) {
			f := planned(t, "rounds=1")
			f.After = func(_ runtest.Event, o *workload.Outcome) { o.Values[record.Rate] = value }
			if got := f.measure().has("b/pod", "x").of("b/pod")[0]; !strings.HasPrefix(got.Error, name) {
				t.Errorf("got %+v", got)
			}
		})
	}
}

func TestATrialThatCompletesNothingIsAResult(t *testing.T) {
	f := planned(t, "rounds=6", "workload=load,primary=[rate,cpu-process]")
	f.After = func(_ runtest.Event, o *workload.Outcome) {
		o.Values = map[record.MetricName]float64{record.Rate: 0}
	}
	f.measure().ends(vocab.StopRounds, "").has("b/pod", "......")
}

func TestFrozenProbes(t *testing.T) {
	t.Parallel()
	frozenFor := func(t *testing.T, length time.Duration, tries int) *fixture {
		f := planned(t, "rounds=2", "workload=load,duration=1s")
		f.After = func(e runtest.Event, o *workload.Outcome) {
			if e.Subject == "b" && e.Count <= tries {
				f.Freeze("b", length)
				o.Values[record.Rate] = 1
			}
		}
		return f.measure().ends(vocab.StopRounds, "")
	}
	t.Run("have their trial measured again", func(t *testing.T) {
		got := frozenFor(t, 2*time.Second, 2).has("b/pod", "..").of("b/pod")
		if fmt.Sprint(got[0].Frozen, got[1].Frozen) != "[2 2] []" || got[0].Values[record.Rate] < 990 {
			t.Errorf("got %+v", got)
		}
	})
	t.Run("fail it in the end", func(t *testing.T) {
		got := frozenFor(t, 2*time.Second, 3).has("b/pod", "x.").of("b/pod")[0]
		if got.Error != "the probes were frozen in each of 3 tries, the last time for 2s" {
			t.Errorf("got %+v", got)
		}
	})
	t.Run("in every try, for under half of it, are kept and marked", func(t *testing.T) {
		got := frozenFor(t, 200*time.Millisecond, 3).has("b/pod", "..").of("b/pod")
		if !got[0].KeptFrozen || len(got[0].Frozen) != 2 || got[1].KeptFrozen {
			t.Errorf("got %+v", got)
		}
	})
	t.Run("for a moment are noise", func(t *testing.T) {
		got := frozenFor(t, 90*time.Millisecond, 1).of("b/pod")[0]
		if got.Frozen != nil || got.Values[record.Rate] != 1 {
			t.Errorf("got %+v", got)
		}
	})
}

func TestRealServersAreRestartedTogetherAndSeldomEnough(t *testing.T) {
	f := planned(t, "rounds=12", "workload=load,ports=1,duration=1s,warmup=0s")
	f.Before = func(_ context.Context, e runtest.Event) error {
		if e.Step == runtest.Start && e.Subject == "b" {
			time.Sleep(500 * time.Millisecond)
		}
		return nil
	}
	f.measure().ends(vocab.StopRounds, "")
	for _, cell := range []string{"a/pod", "b/pod"} {
		var servers []int
		for _, trial := range f.of(cell) {
			servers = append(servers, trial.Server)
		}
		// Three rounds take ten times as long as a restart, which must also wait for a new batch.
		if !slices.Equal(servers, []int{1, 1, 1, 2, 2, 2, 3, 3, 3, 3, 4, 4}) {
			t.Errorf("%s had the servers %v", cell, servers)
		}
	}
}

func TestAnAbortEndsTheRunAtOnce(t *testing.T) {
	t.Parallel()
	pressure := target.Abort("the node is under pressure")
	t.Run("in a trial", func(t *testing.T) {
		f := planned(t).failing(runtest.Trial, pressure, func(e runtest.Event) bool { return e.Count == 3 }).measure()
		f.ends(vocab.StopFailed, "load on b/pod: the node is under pressure").has("b/pod", "..x")
		if last := f.Trials[len(f.Trials)-1]; last.Error == "" {
			t.Errorf("%+v followed the abort", last)
		}
	})
	t.Run("between batches", func(t *testing.T) {
		f := planned(t)
		f.failing(runtest.Group, pressure, func(runtest.Event) bool { return len(f.Steps(runtest.Trial)) == 8 })
		f.measure().ends(vocab.StopFailed, "b: the node is under pressure").has("b/pod", "....")
	})
	t.Run("in a check", func(t *testing.T) {
		f := planned(t, "check=sound").failing(runtest.Check, pressure, nil).measure()
		f.ends(vocab.StopFailed, "check sound on b").has("a/pod", "")
	})
	t.Run("where a proof fails", func(t *testing.T) {
		f := planned(t)
		f.After = func(_ runtest.Event, o *workload.Outcome) { o.Traffic.Sent = 0 }
		f.measure().ends(vocab.StopFailed, "did not take the path named: uplink bytes moved by 0")
		if len(f.Trials) != 1 || f.Trials[0].Values != nil {
			t.Errorf("saved %+v", f.Trials)
		}
	})
}

func TestACheckThatFailsIsUnknown(t *testing.T) {
	f := planned(t, "rounds=1", "check=sound").failing(runtest.Check, errBroken, nil).measure().ends(vocab.StopRounds,
		"")
	want := []record.Check{
		{Subject: "a", Check: "sound", Status: vocab.Yes},
		{Subject: "b", Check: "sound", Status: vocab.Unknown, Detail: "broken"},
	}
	if !slices.Equal(f.Checks, want) {
		t.Errorf("got %+v", f.Checks)
	}
}

// noWorkerServesTwoBatches fails the test if good trials of two batches had the same worker.
func (f *fixture) noWorkerServesTwoBatches() *fixture {
	f.t.Helper()
	batches := map[string]int{}
	for _, t := range f.Trials {
		worker := fmt.Sprint(t.Cell, " worker ", t.Counts[runtest.WorkerCount])
		if batch, seen := batches[worker]; t.Error == "" && seen && batch != t.Batch {
			f.t.Errorf("%s served the batches %d and %d", worker, batch, t.Batch)
		}
		batches[worker] = t.Batch
	}
	return f
}

func TestRenewal(t *testing.T) {
	t.Parallel()
	t.Run("comes once for each agent and batch", func(t *testing.T) {
		f := planned(t, "rounds=9", "workload=load,ports=[1,2]").measure().noWorkerServesTwoBatches()
		if renewals := f.Steps(runtest.Renew); len(renewals) != 9*4 || len(f.Idles) != 3*2 {
			t.Errorf("%d renewals and %d idle slices", len(renewals), len(f.Idles))
		}
	})
	t.Run("reaches all paths when one could not be had at first", func(t *testing.T) {
		f, failed := planned(t, "rounds=8", "path=host,pod"), false
		f.failing(runtest.Group, errBroken, func(e runtest.Event) bool {
			fail := !failed && e.Path == vocab.Host && len(f.Steps(runtest.Trial)) == 16
			failed = failed || fail
			return fail
		})
		f.measure().noWorkerServesTwoBatches().has("b/host", "........").has("b/pod", "........")
		if !failed {
			t.Error("the fault was never planted")
		}
	})
	t.Run("that fails is tried again, and fails the trials until it works", func(t *testing.T) {
		f := planned(t, "rounds=8").failing(runtest.Renew, errBroken, func(e runtest.Event) bool {
			return e.Detail == "node1/pod1" && e.Count >= 2 && e.Count <= 5
		})
		f.measure().noWorkerServesTwoBatches().has("b/pod", ".xx.....")
		if got := f.of("b/pod")[1].Error; got != "restart the probes on node1: broken" {
			t.Errorf("the trial failed with %q", got)
		}
	})
	t.Run("of a lost agent starts the workload anew", func(t *testing.T) {
		f := planned(t, "rounds=4")
		f.After = func(e runtest.Event, _ *workload.Outcome) {
			if e.Subject == "b" && e.Count == 2 {
				f.KillAgents("b")
			}
		}
		f.measure().has("b/pod", "....")
		if starts := f.Steps(runtest.Start); len(starts) != 2+1 || f.of("b/pod")[1].Usage != nil {
			t.Errorf("started %+v, and saved the usage %+v without an agent", starts, f.of("b/pod")[1].Usage)
		}
	})
}

func TestAnInterruptIsNoFailure(t *testing.T) {
	t.Parallel()
	for _, step := range []runtest.Step{runtest.Open, runtest.Start, runtest.Check, runtest.Renew, runtest.Trial} {
		t.Run("at "+string(step), func(t *testing.T) {
			f := planned(t, "check=sound")
			f.Before = func(ctx context.Context, e runtest.Event) error {
				if e.Step != step || e.Subject != "b" {
					return nil
				}
				time.Sleep(time.Second)
				f.interrupt()
				<-ctx.Done()
				return ctx.Err()
			}
			f.measure().ends(vocab.StopInterrupted, "").has("b/pod", "")
		})
	}
}

func TestCleanUpGoesOnAfterAFailureAndReportsIt(t *testing.T) {
	t.Parallel()
	for _, step := range []runtest.Step{runtest.CloseInstance, runtest.Close} {
		t.Run(string(step), func(t *testing.T) {
			f := planned(t, "rounds=1", "path=host,pod").failing(step, errBroken, nil).measure()
			f.ends(vocab.StopRounds, "`tare clean` removes what is left").has("b/pod", ".")
		})
	}
}

func TestAWorkloadThatBreaksMaxLoadGetsNoSecondTrial(t *testing.T) {
	f := planned(t, "rounds=3", "subject=a=fake,max-load=100Mbit", "subject=b=fake,max-load=10Mbit",
		"workload=load,paced=on,duration=1s,warmup=0s")
	f.After = func(_ runtest.Event, o *workload.Outcome) { o.Traffic.Returned = 100e6 / 8 }
	f.measure().ends(vocab.StopRounds, "").has("a/pod", "...").has("b/pod", "G")
	if got := f.of("b/pod")[0].Error; !strings.Contains(got, "100 Mbit/s, which is above max-load=10Mbit") {
		t.Errorf("the trial failed with %q", got)
	}
}

func TestVariants(t *testing.T) {
	t.Parallel()
	calibration := func(t *testing.T) *fixture {
		f := planned(t)
		var err error
		f.plan, err = plan.LoadCalibration(f.Catalogue(), plan.Input{Flags: []plan.Flag{
			{Name: "subject", Value: "b=fake"}, {Name: "workload", Value: "load"},
			{Name: "path", Value: "host,pod"}, {Name: "rounds", Value: "1"},
		}})
		if err != nil {
			t.Fatal(err)
		}
		return f
	}
	t.Run("override parameters on the same agents", func(t *testing.T) {
		f := calibration(t).measure().ends(vocab.StopRounds, "")
		tool, builtin := f.of("b/pod (tool)")[0], f.of("b/pod (builtin)")[0]
		if tool.Values[record.Rate] != 2000 || builtin.Values[record.Rate] != 1000 || len(f.Steps(runtest.Open)) != 1 {
			t.Errorf("got %+v and %+v", tool, builtin)
		}
	})
	t.Run("are skipped together", func(t *testing.T) {
		f := calibration(t).failing(runtest.Start, errUnsupported, func(e runtest.Event) bool {
			return e.Path == vocab.Pod && e.Detail == "builtin"
		})
		f.measure().has("b/pod (tool)", "").has("b/host (tool)", ".").has("b/host (builtin)", ".")
		f.skips(record.Skip{Subject: "b", Path: vocab.Pod, Workload: "load,peer=tool", Kind: "load",
			Reason: "not here"})
	})
}
