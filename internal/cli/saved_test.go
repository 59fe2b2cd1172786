package cli

import (
	"context"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"tare/internal/importer"
	"tare/internal/lists"
	"tare/internal/record"
	"tare/internal/run/runtest"
	"tare/internal/vocab"
	"tare/internal/workload"
)

func (s *shell) saved(name string) *record.Run {
	s.t.Helper()
	run, err := importer.ReadRun(filepath.Join(s.dir, name))
	if err != nil {
		s.t.Fatal(err)
	}
	return run
}

// noisy gives the nth trial of each subject a factor of its own, however the run is cut.
func (s *shell) noisy(size float64) *shell {
	s.After = func(e runtest.Event, o *workload.Outcome) {
		o.Set(record.Rate, o.Values[record.Rate]*(1+size*math.Sin(float64(e.Count*e.Count+int(e.Subject[0])*e.Count))))
	}
	return s
}

func TestAResumedRunStopsWhereAnUnbrokenOneDoes(t *testing.T) {
	s := newShell(t).noisy(0.2)
	s.run("fake,speed=990", "--budget 1h").exits(0)
	whole := s.saved("run.jsonl")
	if whole.End.Stop != vocab.StopPrecise || len(whole.Trials) < 100 {
		t.Fatalf("the unbroken run has %d trials and ends with %+v", len(whole.Trials), whole.End)
	}
	t.Run("in sittings", func(t *testing.T) {
		s := newShell(t).noisy(0.2)
		s.run("fake,speed=990", "--budget 3s --label night=1").exits(0)
		last, sittings := "run.jsonl", 0
		for ; s.saved(last).End.Stop == vocab.StopBudget; sittings++ {
			before, _ := os.ReadFile(filepath.Join(s.dir, last))
			next := fmt.Sprint(sittings, ".jsonl")
			s.tare("run --resume $DIR/" + last + " --budget 5s --out $DIR/" + next).exits(0)
			if after, _ := os.ReadFile(filepath.Join(s.dir, last)); !slices.Equal(before, after) {
				t.Fatalf("%s was changed", last)
			}
			last = next
		}
		first, got := s.saved("run.jsonl"), s.saved(last)
		if len(got.Trials) != len(whole.Trials) || sittings < 3 || len(got.Resumed) != sittings {
			t.Errorf("%d trials in %d sittings, want %d", len(got.Trials), sittings, len(whole.Trials))
		}
		if got.ID != first.ID || got.Labels["night"] != "1" ||
			!reflect.DeepEqual(got.Trials[:len(first.Trials)], first.Trials) {
			t.Errorf("it is not the same run: %+v", got.Header)
		}
		if n := s.tare("report --format json $DIR").exits(0).summary().Method.Runs; len(n) != 1 ||
			n[0].Trials != len(got.Trials) {
			t.Errorf("a folder of all sittings holds the runs %+v", n)
		}
		s.tare("run --resume $DIR/"+last).exits(exitUsage, "nothing left to measure")
	})
}

func TestTheCommandThatAnUnsettledRunGivesSettlesIt(t *testing.T) {
	s := newShell(t).noisy(0.1)
	lines := strings.Split(s.run("fake", "--rounds 8 --allow disruptive").exits(0).stdout, "\n")
	at := slices.IndexFunc(lines, func(line string) bool { return strings.HasPrefix(line, "  tare run --resume ") })
	if !strings.HasPrefix(lines[0], "b against a is not settled: its ") || at < 0 || at > 2 ||
		!strings.HasSuffix(lines[at], " --allow disruptive") {
		t.Fatalf("the report starts with %q", lines[:4])
	}
	command := strings.TrimPrefix(lines[at], "  tare ") + " --format json --out $DIR/more.jsonl"
	if got := s.tare(command).exits(0).summary().Answer; !strings.HasPrefix(got, "b shows no difference from a") {
		t.Errorf("got %s", got)
	}
}

func TestARunThatItsRuleStoppedGoesOnForMoreRounds(t *testing.T) {
	s := newShell(t).noisy(0.03)
	_, command, _ := strings.Cut(s.run("fake,speed=957", "").exits(0).stdout, "  tare ")
	command, _, _ = strings.Cut(command, "\n")
	if first := s.saved("run.jsonl"); first.End.Stop != vocab.StopPrecise || !strings.Contains(command, " --rounds ") {
		t.Fatalf("it ended with %+v, and gives %q", first.End, command)
	}
	s.tare(command + " --out $DIR/more.jsonl").exits(0)
	if more := s.saved("more.jsonl"); len(more.Trials) != 2*more.Plan.Rounds {
		t.Errorf("%d trials in %d rounds", len(more.Trials), more.Plan.Rounds)
	}
}

func TestAnInterruptedRunGoesOnToItsRounds(t *testing.T) {
	s := newShell(t)
	s.Before = func(_ context.Context, e runtest.Event) error {
		if e.Step == runtest.Trial && e.Subject == "b" && e.Count == 4 {
			s.interrupt()
		}
		return nil
	}
	s.run("fake", "--rounds 10 --check sound").exits(exitInterrupted)
	s.tare("run --resume $DIR/run.jsonl --out $DIR/more.jsonl").exits(0, "for 7 rounds")
	got := s.saved("more.jsonl")
	ofB := lists.Filter(got.Trials, func(t record.Trial) bool { return t.Subject == "b" })
	if len(ofB) != 10 || len(got.Checks) != 2 || len(s.Steps(runtest.Check)) != 2 || got.End.Stop != vocab.StopRounds {
		t.Errorf("b has %d trials, the checks are %v and the end is %+v", len(ofB), got.Checks, got.End)
	}
}

func TestResumingRefusesWhatWouldMixTwoThings(t *testing.T) {
	s := newShell(t)
	s.run("fake", "--rounds 2").exits(0)
	const resume = "run --resume $DIR/run.jsonl --out $DIR/more.jsonl "
	s.tare(resume+"--workload load,engine=tool").exits(exitUsage, "--workload would change what the run measures")
	s.tare(resume+"cni").exits(exitUsage, "give one alone")
	s.tare("run --resume $DIR/run.html").exits(exitUsage, "is no run file")
	s.Kernel = "6.99"
	s.tare(resume).exits(exitFailure, "b is not as it was", "kernel was unknown and is 6.99")
	s.leaves("run.html", "run.jsonl")
	if trials := len(s.Steps(runtest.Trial)); trials != 4 {
		t.Errorf("%d trials were made", trials)
	}
}

func TestLikeRepeatsAPlanWithTheFlagsLaidOverIt(t *testing.T) {
	s := newShell(t)
	s.run("fake,speed=700", "--rounds 3 --margin 2% --require rate>1 --label night=1").exits(0)
	s.tare("run --like $DIR/run.jsonl --out $DIR/same.jsonl").exits(0)
	first, again := s.saved("run.jsonl"), s.saved("same.jsonl")
	if !reflect.DeepEqual(first.Plan, again.Plan) || first.ID == again.ID || again.Labels != nil ||
		len(again.Trials) != 6 {
		t.Errorf("got  %+v\nwant %+v", again.Header, first.Header)
	}
	s.tare("run --like $DIR/same.jsonl --workload load,engine=tool --rounds 2 --out $DIR/other.jsonl").exits(0)
	if p := s.saved("other.jsonl").Plan; p.Rounds != 2 || p.Margin != 0.02 || p.Workloads[0].ID != "load,engine=tool" ||
		!reflect.DeepEqual(p.Subjects, first.Plan.Subjects) {
		t.Errorf("got %+v", p)
	}
}

func TestNothingThatARunFileNamesIsUsedUnasked(t *testing.T) {
	s := newShell(t)
	s.tare("run --subject a=fake,cluster=theirs --workload load,program=present --rounds 1 --out $DIR/run.jsonl").
		exits(0)
	opened := len(s.Steps(runtest.Open))
	for _, flag := range []string{"--like", "--resume"} {
		s.tare("run "+flag+" $DIR/run.jsonl").exits(exitUsage, `cluster="theirs"`, `program="present"`, "add --yes")
	}
	if len(s.Steps(runtest.Open)) != opened {
		t.Error("a subject was opened")
	}
	s.tare("run --like $DIR/run.jsonl --yes --out $DIR/again.jsonl").exits(0, `program="present"`)
}

func TestARequirementDecidesTheExitCode(t *testing.T) {
	s := newShell(t)
	s.run("fake", "--require rat>1").exits(exitUsage, "matches no result", `"rate"`)
	s.run("fake", "--label 1a=b --label a-b=1 --label a.b=2 --label c=").exits(exitUsage, `"1a"`, "given already",
		`"c"`)
	s.leaves()
	s.run("fake,speed=700", "--rounds 8 --require rate>800/s").exits(exitGate, "b/pod load rate: it misses rate>800/s")
	s.tare("report $DIR/run.jsonl").exits(exitGate)
	s.tare("report $DIR/run.jsonl --require rate>600").exits(0)
	s.tare("report $DIR/run.jsonl --require rate>700").exits(exitGate, "not known to meet")
	s.tare("report $DIR/run.jsonl --require iops>1").exits(exitUsage, "matches no result")
}

func TestAGivenBudgetPaysForTheSetUpToo(t *testing.T) {
	s := newShell(t).noisy(0.5)
	s.Before = func(_ context.Context, e runtest.Event) error {
		if e.Step == runtest.Open {
			time.Sleep(6 * time.Second)
		}
		return nil
	}
	s.run("fake", "--budget 10s").exits(0, "to 10s")
	if end := s.saved("run.jsonl").End; end.Stop != vocab.StopBudget || end.Elapsed < 9 || end.Elapsed > 10.01 {
		t.Errorf("it ended with %+v", end)
	}
}
