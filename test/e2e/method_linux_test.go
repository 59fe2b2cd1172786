package e2e

import (
	"fmt"
	"math"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"tare/internal/record"
	"tare/internal/summary"
	"tare/internal/testenv"
)

func startRun(t *testing.T, args string) *command {
	t.Helper()
	needLab(t)
	return prepare(t, strings.Fields("run --format json "+args)...).start()
}

// awaitLoad waits until the trial after the nth, whose slice must be a second or more, is under way.
func (c *command) awaitLoad(n int) *command {
	c.awaitTrials(n)
	time.Sleep(400 * time.Millisecond)
	return c
}

// Serial, as the fault must fall within a trial.
func TestFrozenProbesAreNoMeasurement(t *testing.T) {
	for _, frozen := range []string{"--worker", "agent"} {
		c := startRun(t, "--subject host --workload udp-stream,offered=10Mbit,duration=1s --rounds 2").awaitLoad(1)
		processes := withLastArgument(labProcesses(t, c), frozen)
		for _, signal := range []syscall.Signal{syscall.SIGSTOP, syscall.SIGCONT} {
			for _, p := range processes {
				_ = syscall.Kill(p.PID, signal) // It may have ended.
			}
			time.Sleep(700 * time.Millisecond)
		}
		r := everyTrialWorked(c.wait())
		x, lengths := r.result("host", "udp-stream", "throughput"), c.saved().Trials[1].Frozen
		if math.Abs(x.Value/10e6-1) > 0.03 || !r.warns("probe-frozen", "host") || r.warns("stalls", "host") ||
			len(lengths) == 0 || math.Abs(float64(lengths[0])-0.7) > 0.15 {
			t.Errorf("%s frozen for %v: %s", frozen, lengths, c)
		}
	}
}

// Serial, as the fault must fall within a trial.
func TestABlackoutCountsInTheRate(t *testing.T) {
	testenv.Root(t)
	nsenter, tc := testenv.Program(t, "nsenter"), testenv.Program(t, "tc")
	c := startRun(t, "--subject host --workload udp-stream,offered=10Mbit,duration=1500ms --rounds 2").awaitLoad(1)
	agents, link := withLastArgument(labProcesses(t, c), "agent"), c.saved().Environments[0].Network.Interface
	var edges []time.Time
	// A bucket that is smaller than any datagram drops them all.
	for _, change := range []string{"add dev %s root tbf rate 1gbit burst 200 limit 200", "delete dev %s root"} {
		for _, agent := range agents {
			args := append([]string{"--net", "--target", strconv.Itoa(agent.PID), tc, "qdisc"},
				strings.Fields(fmt.Sprintf(change, link))...)
			if out, err := exec.Command(nsenter, args...).CombinedOutput(); err != nil {
				t.Fatal(err, string(out))
			}
		}
		edges = append(edges, time.Now())
		time.Sleep(600 * time.Millisecond)
	}
	r := everyTrialWorked(c.wait())
	want := 10e6 * (1 - edges[1].Sub(edges[0]).Seconds()/3)
	if x := r.result("host", "udp-stream", "throughput"); math.Abs(x.Value/want-1) > 0.04 ||
		!strings.Contains(c.stdout.String(), "1 of 2 trials stalled, for ") || r.warns("probe-frozen", "host") {
		t.Errorf("want %.3g bit/s and a stall: %s", want, c)
	}
}

func TestAMetricThatCanBeZeroCanBePrimary(t *testing.T) {
	t.Parallel()
	needTools(t, "ip")
	// The command finds errors only on a link with that MTU.
	suite := writeFile(t, "suite.yaml", `
workloads:
  - {kind: udp-stream, offered: 100/s, duration: 50ms, primary: loss}
  - kind: command
    args: [sh, -c, 'echo errors=$(ip link | grep -c "mtu 1400")']
    metrics: [{name: errors, pattern: 'errors=(\d+)', unit: count, better: lower, can-be-zero: true, primary: true}]
`)
	r := tare(t, "run", suite, "--subject", "a=host", "--subject", "b=host", "--subject", "c=host,mtu=1400",
		"--rounds", "3", "--fail-on", "worse", "--format", "json").exits(3, "errors: worse than a by").summary()
	if !r.result("b", "udp-stream", "loss").Primary || r.result("b", "udp-stream", "throughput").Primary ||
		r.result("b", "command", "errors").Difference.Verdict != summary.Same || len(r.Gate.Reasons) != 1 {
		t.Error(r.c)
	}
	tare(t, "run", "--workload", "udp-stream,primary=lose").exits(2, `did you mean "loss"`)
}

func TestADisksRequestsEachHaveAHistogram(t *testing.T) {
	t.Parallel()
	r := everyTrialWorked(startRun(t, "--subject host,dir="+t.TempDir()+" --rounds 3 "+
		"--workload disk,pattern=randrw,reads=50%,fsync=on,size=8MiB,duration=300ms").wait())
	counts := map[string]int64{}
	for _, trial := range r.c.saved().Trials {
		counts["read"] += trial.Counts["reads"]
		counts["write"] += trial.Counts["writes"]
	}
	counts["sync"] = counts["write"]
	for kind, count := range counts {
		// An operation that straddles an edge of the window is in only one of the two.
		x := r.result("host", "disk", kind+"-latency-p50")
		if x.Requests == 0 || max(x.Requests-count, count-x.Requests) > 6 {
			t.Errorf("%s comes from %d requests, of %d", x.Metric, x.Requests, count)
		}
	}
}

func TestARealServerIsRestarted(t *testing.T) {
	t.Parallel()
	needTools(t, "nginx")
	c := startRun(t, "--subject routed --path service --workload http,server=nginx,duration=500ms --rounds 1000")
	await(t, func() bool {
		return slices.ContainsFunc(c.saved().Trials, func(t record.Trial) bool { return t.Server == 3 })
	}, "a third server")
	_ = c.Process.Signal(syscall.SIGINT)
	if failed := checkSamplesMatchTrials(t, c.wait().exits(130)); failed > 0 {
		t.Errorf("%d trials failed: %s", failed, c)
	}
}
