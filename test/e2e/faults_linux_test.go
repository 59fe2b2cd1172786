package e2e

import (
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/prometheus/procfs"

	"tare/internal/agent/rpc"
	"tare/internal/target/lab"
	"tare/internal/testenv"
	"tare/internal/testenv/testcluster"
)

// checkSamplesMatchTrials checks that each trial has either values or an error, and
// that the summary has a sample for each good one. It returns the number that failed.
func checkSamplesMatchTrials(t *testing.T, c *command) (failed int) {
	t.Helper()
	good := 0
	for _, trial := range c.saved().Trials {
		switch {
		case (trial.Error == "") == (len(trial.Values) == 0):
			t.Errorf("trial %+v", trial)
		case trial.Error == "":
			good++
		default:
			failed++
		}
	}
	samples := 0
	for _, x := range tare(t, "report", "--format", "json", c.runFile()).exits(0).summary().Results {
		if x.Primary {
			samples += len(x.Samples)
		}
	}
	if samples != good {
		t.Errorf("%d samples of %d good trials: %s", samples, good, c)
	}
	return failed
}

// withLastArgument keeps the processes that have this last argument.
func withLastArgument(processes []procfs.ProcStat, last string) []procfs.ProcStat {
	return slices.DeleteFunc(processes, func(p procfs.ProcStat) bool {
		return !strings.HasSuffix(procFile(p, "cmdline"), "\x00"+last+"\x00")
	})
}

func TestKillAtRandomMomentsLosesNoFinishedTrial(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 1))
	for range 4 {
		c := longLabRun(t, false, "host", "vxlan")
		processes := labProcesses(t, c)
		time.Sleep(time.Duration(random.Int64N(int64(time.Second))))
		before := len(c.saved().Trials)
		if err := c.Process.Kill(); err != nil {
			t.Fatal(err)
		}
		awaitLabGone(t, processes)
		if checkSamplesMatchTrials(t, c.wait()) > 0 || len(c.saved().Trials) < before {
			t.Errorf("%d trials of %d: %s", len(c.saved().Trials), before, c)
		}
		tare(t, "report", c.runFile()).exits(0).prints("incomplete")
	}
}

func TestRunOutlastsKilledProbesAgentsAndLabs(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(2, 2))
	c := longLabRun(t, false, "routed")
	for i := range 6 {
		time.Sleep(time.Duration(random.Int64N(int64(300 * time.Millisecond))))
		for _, p := range withLastArgument(labProcesses(t, c), []string{"--worker", "agent", lab.Command}[i%3]) {
			_ = syscall.Kill(p.PID, syscall.SIGKILL) // It may have been replaced already.
		}
		c.awaitTrials(len(c.saved().Trials) + 6)
	}
	processes := labProcesses(t, c)
	_ = c.Process.Signal(os.Interrupt)
	c.wait().exits(130, "failed: ").prints("failed-trials")
	awaitLabGone(t, processes)
	if trials := c.saved().Trials; checkSamplesMatchTrials(t, c) == 0 || trials[len(trials)-1].Error != "" {
		t.Errorf("no trial failed, or the run did not recover: %s", c)
	}
}

func TestCutLinkEndsTheRunWithItsTrials(t *testing.T) {
	t.Parallel()
	testenv.Root(t)
	nsenter, ip := testenv.Program(t, "nsenter"), testenv.Program(t, "ip")
	c := longLabRun(t, false, "host").awaitTrials(3)
	agent := withLastArgument(labProcesses(t, c), "agent")[0]
	link := c.saved().Environments[0].Network.Interface
	cut := exec.Command(nsenter, "--net", "--target", strconv.Itoa(agent.PID), ip, "link", "set", link, "down")
	if out, err := cut.CombinedOutput(); err != nil {
		t.Fatal(err, string(out))
	}
	if failed := checkSamplesMatchTrials(t, c.wait().exits(1, "giving up after").prints("failed-trials")); failed < 4 {
		t.Errorf("%d trials failed: %s", failed, c)
	}
}

func TestFullDiskEndsTheRunWithItsTrials(t *testing.T) {
	t.Parallel()
	needLab(t)
	testenv.Root(t)
	const script = `mkdir small && mount -t tmpfs -o size=32k tmpfs small || exit 99
"$0" run --subject host --workload tcp-rr --rounds 1000 --out small/run.jsonl
code=$?; cp small/run.jsonl .; exit $code`
	c := prepare(t)
	c.Args = []string{"unshare", "--mount", "sh", "-c", script, c.Path}
	c.Path = testenv.Program(t, "unshare")
	c.start().wait().exits(1, "save run file", "no space left on device").prints("tcp-rr")
	if checkSamplesMatchTrials(t, c) > 0 || len(c.saved().Trials) < 3 {
		t.Errorf("%d trials were kept: %s", len(c.saved().Trials), c)
	}
}

func TestAgentEndsOnGarbage(t *testing.T) {
	t.Parallel()
	for input, want := range map[string]string{
		"GET / HTTP/1.1\r\n\r\n":            "not a message of tare's protocol",
		"\x00\xff\xfe\n":                    "not a message of tare's protocol",
		strings.Repeat("x", rpc.MaxFrame+1): "over the limit of 16 MiB",
	} {
		c := prepare(t, "agent")
		c.Stdin = strings.NewReader(input)
		c.start().wait().exits(1, want)
	}
}

func TestAgentOfAnotherVersionIsRefused(t *testing.T) {
	t.Parallel()
	cluster := testcluster.First(t)
	source := writeFile(t, "main.go", `package main
import ("io"; "os")
func main() {
	os.Stdout.WriteString("{\"tare-protocol\":\"0\",\"version\":\"v0.0.1\"}\n")
	io.Copy(io.Discard, os.Stdin)
}`)
	binary := filepath.Join(t.TempDir(), "old-agent")
	build := exec.Command("go", "build", "-trimpath", "-o", binary, source)
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatal(err, string(out))
	}
	tare(t, "run", "--kubeconfig", cluster.Kubeconfig, "--context", cluster.Context, "--agent", binary, "--yes").
		exits(1, "another version (v0.0.1")
}

// twoAtOnce starts two runs side by side in one folder. Neither may lose a trial.
func twoAtOnce(t *testing.T, args ...string) {
	t.Helper()
	args = append([]string{"run", "--workload", "tcp-rr,duration=100ms", "--rounds", "8", "--format", "json", "--yes"},
		args...)
	first, second := prepare(t, args...), prepare(t, args...)
	second.Dir = first.Dir
	first.start()
	for _, c := range []*command{second.start().wait(), first.wait()} {
		for _, x := range c.exits(0).summary().Results {
			if x.Primary && len(x.Samples) != 8 {
				t.Errorf("%d samples: %s", len(x.Samples), c)
			}
		}
	}
	if files, _ := filepath.Glob(filepath.Join(first.Dir, "*.jsonl")); len(files) != 2 {
		t.Errorf("run files %v", files)
	}
}

func TestTwoRunsAtOnceInTheLab(t *testing.T) {
	t.Parallel()
	needLab(t)
	twoAtOnce(t, "--subject", "vxlan")
}

func TestTwoRunsAtOnceOnOneCluster(t *testing.T) {
	t.Parallel()
	cluster := testcluster.First(t)
	twoAtOnce(t, "--kubeconfig", cluster.Kubeconfig, "--context", cluster.Context)
}
