package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"tare/internal/record"
	"tare/internal/summary"
	"tare/internal/testenv"
)

// These timeouts only end a test that hangs, so they are generous for a loaded machine.
const (
	commandTimeout = 10 * time.Minute
	awaitTimeout   = 3 * time.Minute
)

// A command is one invocation of tare, in a folder of its own.
type command struct {
	*exec.Cmd
	t              *testing.T
	stdout, stderr lockedBuffer
}

type lockedBuffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

// prepare makes a command whose Dir, Env and Stdin may still be changed. It
// sees no kubeconfig but one that its arguments name.
func prepare(t *testing.T, args ...string) *command {
	t.Helper()
	binary := testenv.Binary(t)
	ctx, cancel := context.WithTimeout(context.Background(), commandTimeout)
	c := &command{Cmd: exec.CommandContext(ctx, binary, args...), t: t}
	c.Dir, c.Stdout, c.Stderr = t.TempDir(), &c.stdout, &c.stderr
	c.Env = append(os.Environ(), "KUBECONFIG="+os.DevNull)
	// An interrupt lets a run that a failed test left behind clean up.
	c.Cancel = func() error { return c.Process.Signal(syscall.SIGINT) }
	c.WaitDelay = time.Minute
	t.Cleanup(func() {
		cancel()
		if c.Process != nil && c.ProcessState == nil {
			_ = c.Wait()
		}
	})
	return c
}

// tare runs the program to its end.
func tare(t *testing.T, args ...string) *command {
	t.Helper()
	return prepare(t, args...).start().wait()
}

func (c *command) start() *command {
	c.t.Helper()
	if err := c.Start(); err != nil {
		c.t.Fatal(err)
	}
	return c
}

func (c *command) wait() *command {
	_ = c.Wait() // The tests look at the exit code.
	return c
}

// String describes the command for a failed test. JSON goes on one line, so that it does not bury the cause.
func (c *command) String() string {
	stdout := c.stdout.String()
	var compact bytes.Buffer
	if json.Compact(&compact, []byte(stdout)) == nil {
		stdout = compact.String()
	}
	return strings.Join(c.Args[1:], " ") + "\n--- stderr\n" + c.stderr.String() + "--- stdout\n" + stdout
}

// exits ends the test unless the exit code is this one, and standard error
// holds each of the texts.
func (c *command) exits(code int, texts ...string) *command {
	c.t.Helper()
	if got := c.ProcessState.ExitCode(); got != code {
		c.t.Fatalf("exit code %d, want %d: %s", got, code, c)
	}
	for _, text := range texts {
		if !strings.Contains(c.stderr.String(), text) {
			c.t.Fatalf("standard error lacks %q: %s", text, c)
		}
	}
	return c
}

// prints fails the test unless standard output holds each of the texts. A line may have been wrapped within one.
func (c *command) prints(texts ...string) *command {
	c.t.Helper()
	unwrapped := strings.Join(strings.Fields(c.stdout.String()), " ")
	for _, text := range texts {
		if !strings.Contains(c.stdout.String(), text) && !strings.Contains(unwrapped, text) {
			c.t.Errorf("standard output lacks %q: %s", text, c)
		}
	}
	return c
}

// summary decodes the output of --format json.
func (c *command) summary() report {
	c.t.Helper()
	r := report{c: c}
	if err := json.Unmarshal([]byte(c.stdout.String()), &r.Summary); err != nil {
		c.t.Fatalf("no JSON summary: %v: %s", err, c)
	}
	return r
}

// runFile returns the run file in the command's folder, or "" before there is one.
func (c *command) runFile() string {
	if files, _ := filepath.Glob(filepath.Join(c.Dir, "*.jsonl")); len(files) > 0 {
		return files[0]
	}
	return ""
}

// page returns the HTML report that a run has saved beside its run file.
func (c *command) page() string {
	c.t.Helper()
	return readFile(c.t, strings.TrimSuffix(c.runFile(), ".jsonl")+".html")
}

// saved returns what the run file holds so far.
func (c *command) saved() *record.Run {
	data, _ := os.ReadFile(c.runFile())
	if run, err := record.Read(c.runFile(), bytes.NewReader(data)); err == nil {
		return run
	}
	return &record.Run{}
}

// awaitTrials waits until a running command has saved so many trials.
func (c *command) awaitTrials(n int) *command {
	c.t.Helper()
	await(c.t, func() bool {
		if strings.Contains("\n"+c.stderr.String(), "\ntare: ") {
			c.t.Fatalf("the run failed before its trial %d: %s", n, c)
		}
		return len(c.saved().Trials) >= n
	}, "trial to be saved")
	return c
}

// await polls until the condition holds. It rests as long as a look takes, since some start a program.
func await(t *testing.T, condition func() bool, what string) {
	t.Helper()
	deadline := time.Now().Add(awaitTimeout)
	for look := time.Now(); !condition(); look = time.Now() {
		if look.After(deadline) {
			t.Fatal("gave up waiting for " + what)
		}
		time.Sleep(min(max(time.Since(look), 50*time.Millisecond), time.Second))
	}
}

// measure runs `tare run ARGS --format json`, which must succeed.
func measure(t *testing.T, args ...string) report {
	t.Helper()
	return tare(t, append([]string{"run", "--format", "json"}, args...)...).exits(0).summary()
}

// A report is a summary and the command that printed it.
type report struct {
	summary.Summary
	c *command
}

// result returns the one result in a place, written "subject" or
// "subject/path", of a workload's kind or label.
func (r report) result(place, workload, metric string) summary.Result {
	r.c.t.Helper()
	var found []summary.Result
	for _, x := range r.Results {
		if (place == x.Subject || place == x.Subject+"/"+string(x.Path)) &&
			(workload == x.Workload || workload == x.Label) &&
			metric == x.Metric {
			found = append(found, x)
		}
	}
	if len(found) != 1 {
		r.c.t.Fatalf("%d results for %s of %s on %s: %s", len(found), metric, workload, place, r.c)
	}
	return found[0]
}

// reads fails the test unless a result is within a fraction of the truth.
func (r report) reads(subject, workload, metric string, truth, tolerance float64) {
	r.c.t.Helper()
	if got := r.result(subject, workload, metric).Value; math.Abs(got/truth-1) > tolerance {
		r.c.t.Errorf("%s of %s on %s is %.4g, want %.4g within %v%%; the warnings are %v",
			metric, workload, subject, got, truth, 100*tolerance, r.Warnings)
	}
}

// answers fails the test unless a check has this status, and its detail holds each of the texts.
func (r report) answers(subject, check, status string, texts ...string) {
	r.c.t.Helper()
	got := r.check(subject, check)
	r.c.t.Logf("%s %s: %s: %s", subject, check, got.Status, got.Detail)
	if string(got.Status) != status {
		r.c.t.Errorf("%s of %s is %s, want %s: %s", check, subject, got.Status, status, got.Detail)
	}
	for _, text := range texts {
		if !strings.Contains(got.Detail, text) {
			r.c.t.Errorf("%s of %s lacks %q: %s", check, subject, text, got.Detail)
		}
	}
}

// check returns a subject's answer to a check.
func (r report) check(subject, check string) summary.Check {
	r.c.t.Helper()
	for _, c := range r.Checks {
		if c.Subject == subject && c.Check == check {
			return c
		}
	}
	r.c.t.Fatalf("no check %s of %s: %s", check, subject, r.c)
	return summary.Check{}
}

// warns reports whether a warning with this code touches the subject.
func (r report) warns(code, subject string) bool {
	for _, w := range r.Warnings {
		if w.Code == code && (w.Subject == "" || w.Subject == subject) {
			return true
		}
	}
	return false
}

// needLab ends the test where this machine allows no lab.
func needLab(t *testing.T) {
	t.Helper()
	testenv.Linux(t)
	labOnce.Do(func() {
		if c := tare(t, "doctor"); c.ProcessState.ExitCode() != 0 {
			labLack = c.stderr.String()
		}
	})
	if labLack != "" {
		testenv.Lack(t, "lab", labLack)
	}
}

var (
	labOnce sync.Once
	labLack string
)

// writeFile makes a file in a temporary folder and returns its path.
func writeFile(t *testing.T, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

// needTools ends the test unless the lab works and these programs are installed.
func needTools(t *testing.T, names ...string) {
	t.Helper()
	needLab(t)
	for _, name := range names {
		testenv.Program(t, name)
	}
}

// everyTrialWorked fails the test if a run that succeeded holds a failed trial.
func everyTrialWorked(c *command) report {
	c.t.Helper()
	for _, trial := range c.exits(0).saved().Trials {
		if trial.Error != "" {
			c.t.Errorf("%s on %s failed: %s", trial.Workload, trial.Subject, trial.Error)
		}
	}
	return c.summary()
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// writeProgram makes an executable file. It holds back the other tests' forks meanwhile, because a child that
// inherited the file open for writing would keep it from being run.
func writeProgram(t *testing.T, path, text string) {
	t.Helper()
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	if err := os.WriteFile(path, []byte(text), 0o755); err != nil {
		t.Fatal(err)
	}
}

// provesItsPath reports whether a trial has proofs, and all of them hold.
func provesItsPath(trial record.Trial) bool {
	return len(trial.Proofs) > 0 && !slices.ContainsFunc(trial.Proofs, func(p record.Proof) bool { return !p.Holds() })
}
