package cli

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"tare/internal/plan"
	"tare/internal/run/runtest"
	"tare/internal/summary"
	"tare/internal/target"
)

// A shell runs commands in this process, on fakes and a fake clock.
type shell struct {
	runtest.World
	t     *testing.T
	known plan.Catalogue
	dir   string
	// interrupt does what Ctrl-C does.
	interrupt func()
}

func newShell(t *testing.T) *shell {
	t.Parallel()
	s := &shell{t: t, dir: t.TempDir()}
	s.known = s.Catalogue()
	return s
}

// A result is what one command did.
type result struct {
	t              *testing.T
	code           int
	stdout, stderr string
}

// tare runs a command line, in which $DIR is the test's folder.
func (s *shell) tare(line string) result {
	s.t.Helper()
	args := strings.Fields("tare " + line)
	for i := range args {
		args[i] = strings.ReplaceAll(args[i], "$DIR", s.dir)
	}
	var stdout, stderr strings.Builder
	var code int
	synctest.Test(s.t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		s.interrupt = cancel
		code = exitCode(execute(ctx, s.known, args, Streams{strings.NewReader(""), &stdout, &stderr}), &stderr)
	})
	return result{s.t, code, stdout.String(), stderr.String()}
}

// run measures the subjects a and b, where b has the options, and saves $DIR/run.jsonl.
func (s *shell) run(options, flags string) result {
	s.t.Helper()
	return s.tare("run --subject a=fake --subject b=" + options + " --workload load --out $DIR/run.jsonl " + flags)
}

// failing makes a step of subject b fail from its nth time on.
func (s *shell) failing(step runtest.Step, n int, err error) *shell {
	s.Before = func(_ context.Context, e runtest.Event) error {
		if e.Step == step && e.Subject == "b" && e.Count >= n {
			return err
		}
		return nil
	}
	return s
}

// leaves demands that the folder holds just these files, and that every subject that opened was closed.
func (s *shell) leaves(want ...string) {
	s.t.Helper()
	entries, err := os.ReadDir(s.dir)
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	if err != nil || !slices.Equal(names, want) {
		s.t.Errorf("left %q (%v), want %q", names, err, want)
	}
	for _, started := range s.Steps(runtest.Start) {
		sameSubject := func(e runtest.Event) bool { return e.Subject == started.Subject }
		if !slices.ContainsFunc(s.Steps(runtest.Close), sameSubject) {
			s.t.Errorf("%s was never closed", started.Subject)
		}
	}
}

// exits demands the code, and each of the texts on standard error.
func (r result) exits(code int, texts ...string) result {
	r.t.Helper()
	if r.code != code {
		r.t.Fatalf("exit code %d, want %d\n%s%.2000s", r.code, code, r.stderr, r.stdout)
	}
	for _, text := range texts {
		if !strings.Contains(r.stderr, text) {
			r.t.Errorf("standard error lacks %q:\n%s", text, r.stderr)
		}
	}
	return r
}

func (r result) summary() (s summary.Summary) {
	r.t.Helper()
	if err := json.Unmarshal([]byte(r.stdout), &s); err != nil {
		r.t.Fatalf("%v:\n%s", err, r.stdout)
	}
	return s
}

// changes returns the comparisons of the primary results.
func (r result) changes() (changes []*summary.Change) {
	r.t.Helper()
	for _, x := range r.summary().Results {
		if x.Primary && x.Comparison() != nil {
			changes = append(changes, x.Comparison())
		}
	}
	return changes
}

var errBroken = errors.New("broken")

func TestARunFindsThePlantedLossAndReportsAsItsFileDoes(t *testing.T) {
	s := newShell(t)
	ran := s.run("fake,speed=800", "--format json").exits(0, "Expected time", "saved "+s.dir)
	if c := ran.changes(); len(c) != 1 || c[0].Verdict != summary.Worse || c[0].Value < -0.201 || c[0].Value > -0.199 {
		t.Errorf("want a loss of 20%%:\n%s", ran.stdout)
	}
	if again := s.tare("report $DIR/run.jsonl --format json").exits(0); again.stdout != ran.stdout {
		t.Errorf("the report differs from the run's:\n%s\n%s", again.stdout, ran.stdout)
	}
	s.leaves("run.html", "run.jsonl")
}

func TestTheGate(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		options, flags string
		code           int
	}{
		"trips on a loss":                 {"fake,speed=800", "--fail-on worse", exitGate},
		"passes a gain":                   {"fake,speed=1200", "--fail-on worse", 0},
		"passes what is the same":         {"fake", "--fail-on worse,inconclusive", 0},
		"passes a loss within the margin": {"fake,speed=800", "--fail-on worse --margin 25%", 0},
		"trips on too few rounds":         {"fake", "--fail-on inconclusive --rounds 1", exitGate},
	} {
		t.Run(name, func(t *testing.T) {
			s := newShell(t)
			if r := s.run(c.options, c.flags).exits(c.code); strings.Contains(r.stderr, "tripped") != (c.code != 0) {
				t.Errorf("standard error:\n%s", r.stderr)
			}
			s.leaves("run.html", "run.jsonl")
		})
	}
}

func TestBadUsageCreatesNothing(t *testing.T) {
	t.Parallel()
	for flags, texts := range map[string][]string{
		"--round 3":                    {`did you mean "--rounds"`},
		"--format jsno --budget never": {`did you mean "json"`, `budget "never"`},
		"--out $DIR/absent/run.jsonl":  {"cannot write a run file"},
		"--subject c=remote":           {"add --yes"},
		"one.yaml two.yaml":            {"at most 1 arg"},
	} {
		t.Run(flags, func(t *testing.T) {
			s := newShell(t)
			if r := s.run("fake", flags).exits(exitUsage, texts...); r.stdout != "" || len(s.Steps(runtest.Open)) > 0 {
				t.Errorf("printed %q and opened %+v", r.stdout, s.Steps(runtest.Open))
			}
			s.leaves()
		})
	}
}

func TestARunFileIsNeverOverwritten(t *testing.T) {
	s := newShell(t)
	path := filepath.Join(s.dir, "run.jsonl")
	if err := os.WriteFile(path, []byte("mine"), 0o644); err != nil {
		t.Fatal(err)
	}
	s.run("fake", "").exits(exitUsage, "never overwrites")
	if kept, err := os.ReadFile(path); string(kept) != "mine" {
		t.Errorf("the file now holds %q: %v", kept, err)
	}
}

func TestRealMachinesAreLoadedOnlyWithConsent(t *testing.T) {
	s := newShell(t)
	r := s.run("remote", "--dry-run").exits(0)
	if !strings.Contains(r.stdout, "b/service") || s.Steps(runtest.Open) != nil {
		t.Errorf("a dry run printed %q and opened %+v", r.stdout, s.Steps(runtest.Open))
	}
	s.leaves()
	s.run("remote", "--yes").exits(0, "b: remote")
	s.leaves("run.html", "run.jsonl")
}

func TestFailures(t *testing.T) {
	t.Parallel()
	t.Run("in the set-up leave no file to block another try", func(t *testing.T) {
		s := newShell(t).failing(runtest.Open, 1, errBroken)
		s.run("fake", "").exits(exitFailure, "tare: set up b: broken")
		s.leaves()
	})
	t.Run("that leave too few rounds win over the gate", func(t *testing.T) {
		s := newShell(t).failing(runtest.Trial, 3, errBroken)
		s.run("fake,speed=500", "--fail-on worse").exits(exitFailure, "giving up", "4 of its 6 trials failed")
		s.leaves("run.html", "run.jsonl")
	})
	t.Run("that abort the run keep what was measured", func(t *testing.T) {
		s := newShell(t).failing(runtest.Trial, 3, target.Abort("pressure"))
		if r := s.run("fake", "--format json").exits(exitFailure, "pressure"); len(r.summary().Results) == 0 {
			t.Errorf("printed:\n%s", r.stdout)
		}
		s.leaves("run.html", "run.jsonl")
	})
	t.Run("in the clean-up come after the result", func(t *testing.T) {
		s := newShell(t).failing(runtest.Close, 1, errBroken)
		if r := s.run("fake", "--format json").exits(exitFailure, "tare clean"); len(r.changes()) != 1 {
			t.Errorf("printed:\n%s", r.stdout)
		}
	})
}

func TestAnInterruptPrintsThePartialResultAndWinsOverTheGate(t *testing.T) {
	s := newShell(t)
	s.Before = func(ctx context.Context, e runtest.Event) error {
		if e.Step == runtest.Trial && e.Count == 7 {
			s.interrupt()
			time.Sleep(time.Millisecond)
		}
		return ctx.Err()
	}
	r := s.run("fake,speed=500", "--format json --fail-on worse").exits(exitInterrupted, "tare: interrupted")
	if got := r.summary(); len(got.Results[0].Samples) != 6 || got.Method.Runs[0].Stop != "interrupted" {
		t.Errorf("want six rounds of an interrupted run:\n%s", r.stdout)
	}
	s.leaves("run.html", "run.jsonl")
}

func TestCalibrateComparesTheEngines(t *testing.T) {
	t.Parallel()
	for flags, want := range map[string]float64{"": -0.5, "--baseline builtin": 1} {
		t.Run(flags, func(t *testing.T) {
			const calibrate = "calibrate --subject fake --workload load --format json --out $DIR/run.jsonl "
			r := newShell(t).tare(calibrate + flags)
			if c := r.exits(0).changes(); len(c) != 1 || c[0].Value < want-0.01 || c[0].Value > want+0.01 {
				t.Errorf("want a change of %v:\n%s", want, r.stdout)
			}
		})
	}
}

func TestThirtyFourRedisServersAreRefusedInThePlan(t *testing.T) {
	s := newShell(t)
	s.known = catalogue()
	sweep := "--workload redis,op=[get,set],clients=[1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16"
	s.tare("run --dry-run --subject host " + sweep + "]").exits(0)
	s.tare("run --dry-run --subject host "+sweep+",17]").exits(exitUsage, "need 34 ports", "uses only 32")
}
