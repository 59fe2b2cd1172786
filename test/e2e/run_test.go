package e2e

import (
	"math"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"unicode/utf8"

	"tare/internal/summary"
)

func TestDefaultRunAndItsReport(t *testing.T) {
	t.Parallel()
	needLab(t)
	run := tare(t, "run", "--rounds", "3").exits(0, "saved tare-").
		prints("host", "routed", "vxlan", "macvlan", "tcp-stream", "tcp-rr")
	for line := range strings.Lines(run.stdout.String()) {
		if utf8.RuneCountInString(line) > 101 || strings.Contains(line, "\x1b") {
			t.Errorf("line is too wide, or has an escape code: %q", line)
		}
	}
	again := prepare(t, "report", filepath.Base(run.runFile()))
	again.Dir = run.Dir // The command that goes on names the file as it was given.
	if again.start().wait().exits(0).stdout.String() != run.stdout.String() {
		t.Errorf("report differs from run:\n%s\n%s", again, run)
	}
	if !strings.Contains(run.page(), "<svg") {
		t.Error("the page beside the run file has no chart")
	}
	saved := run.saved()
	for _, trial := range saved.Trials {
		if !provesItsPath(trial) || trial.Error != "" {
			t.Errorf("trial without a proof: %+v", trial)
		}
	}
	if e := saved.Environments[0]; e.Nodes[0].Machine.Kernel == "" || e.Network.MTU != 1500 ||
		e.Network.Congestion != "cubic" {
		t.Errorf("environment %+v, %+v", e, e.Network)
	}
}

// Serial, because it asserts a change of speed.
func TestHalfTheLinkIsHalfTheThroughput(t *testing.T) {
	needLab(t)
	c := tare(t, "run", "--subject", "fast=routed,link=200Mbit", "--subject", "slow=routed,link=100Mbit",
		"--workload", "tcp-stream",
		"--precision", "1.5%", "--budget", "1m", "--format", "json", "--fail-on", "worse")
	r := c.exits(3, "the gate tripped").summary()
	change := r.result("slow", "tcp-stream", "throughput").Change
	// A noisy host ends the run at its budget, and the interval must then own up to the error.
	low, high, _ := change.Bounds()
	if math.Abs(change.Value+0.5) > max(0.02, high-low) || change.Verdict != summary.Worse {
		t.Errorf("change %+v, want -50%% and worse: %s", change, c)
	}
	if !r.warns("at-ceiling", "slow") {
		t.Errorf("no at-ceiling: %s", c)
	}
}

// Serial, because it asserts a rate.
func TestEveryProbeGivesItsMetrics(t *testing.T) {
	needLab(t)
	r := measure(t, "--subject", "vxlan", "--rounds", "2",
		"--workload", "tcp-stream,streams=2,direction=[reverse,both]",
		"--workload", "udp-stream", "--workload", "udp-stream,offered=10Mbit,size=1250,duration=500ms",
		"--workload", "udp-rr", "--workload", "tcp-crr")
	for workload, metrics := range map[string][]string{
		"tcp-stream,direction=reverse,streams=2": {"throughput", "retransmits", "cpu-process"},
		"tcp-stream,direction=both,streams=2":    {"throughput-forward", "throughput-reverse"},
		"udp-rr":                                 {"rate", "latency-mean", "latency-p50", "loss", "cpu-process"},
		"tcp-crr":                                {"rate", "latency-mean", "cpu-process"},
	} {
		for _, metric := range metrics {
			if x := r.result("vxlan/pod", workload, metric); len(x.Samples) != 2 ||
				x.Comparison().Against.Path != "host" {
				t.Errorf("%+v", x)
			}
		}
	}
	paced := "udp-stream,duration=500ms,offered=10Mbit,size=1250B"
	if rate := r.result("vxlan/pod", paced, "packet-rate").Value; math.Abs(rate/1000-1) > 0.2 ||
		!r.warns("rate-capped", "vxlan") {
		t.Errorf("10 Mbit/s in datagrams of 1250 B came at %v a second: %s", rate, r.c)
	}
	r.result("vxlan/pod", paced, "jitter")
}

// Serial, because it asserts a rate.
func TestUDPOverAFullLinkCountsWhatArrives(t *testing.T) {
	needLab(t)
	r := measure(t, "--subject", "host,link=20Mbit", "--workload", "udp-stream,offered=100Mbit", "--rounds", "2")
	if got := r.result("host", "udp-stream", "throughput").Value; got > 21e6 || got < 10e6 {
		t.Errorf("%v bit/s through a link of 20 Mbit/s", got)
	}
}

func TestInterruptPrintsThePartialResult(t *testing.T) {
	t.Parallel()
	needLab(t)
	c := prepare(t, "run", "--subject", "host", "--subject", "vxlan", "--rounds", "1000", "--format", "json")
	c.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	c.start().awaitTrials(8)
	if err := syscall.Kill(-c.Process.Pid, syscall.SIGINT); err != nil { // As a terminal does, to the whole group.
		t.Fatal(err)
	}
	r := c.wait().exits(130).summary()
	if x := r.result("vxlan", "tcp-rr", "rate"); x.Change == nil || x.Failed > 0 || !r.warns("incomplete", "") {
		t.Errorf("partial result: %s", c)
	}
}

func TestBadInputBuildsNothing(t *testing.T) {
	t.Parallel()
	suite := writeFile(t, "suite.yaml",
		"subjects: [host, {kind: vxlan, mut: 9000}]\nworkloads:\n  - {kind: tcp-rr, size: 5ms}\n")
	c := tare(t, "run", suite, "--budget", "0", "--format", "jsn", "--out", "/nowhere/run.jsonl").exits(2,
		`suite.yaml:1:32: unknown key "mut": did you mean "mtu"?`, "suite.yaml:3:26: size",
		"--budget", `did you mean "json"?`, "/nowhere")
	if files, _ := filepath.Glob(filepath.Join(c.Dir, "*")); len(files) > 0 || c.stdout.String() != "" {
		t.Errorf("left %v: %s", files, c)
	}
	tare(t, "run", "--subjet", "host").exits(2, `did you mean "--subject"?`)
	tare(t, "rnu").exits(2, "run")
	tare(t, "report").exits(2)
	tare(t, "report", "absent.jsonl").exits(2, "absent.jsonl")
}

func TestExistingFileIsNeverOverwritten(t *testing.T) {
	t.Parallel()
	path := writeFile(t, "run.jsonl", "precious")
	tare(t, "run", "--out", path).exits(2, "never overwrites")
	if text, _ := os.ReadFile(path); string(text) != "precious" {
		t.Errorf("the file now holds %q", text)
	}
}

func TestCommandsThatMeasureNothing(t *testing.T) {
	t.Parallel()
	c := tare(t, "run", "--dry-run", "--budget", "2s").exits(0).
		prints("vxlan", "tcp-stream: 100ms after 20ms", "too small for 8 rounds")
	if c.runFile() != "" {
		t.Error("a dry run made a run file")
	}
	tare(t, "list").exits(0).prints("macvlan", "tcp-crr", "latency-p99.9", "default")
	tare(t, "list", "udp-stream").exits(0).prints("offered", "default 1200B")
	tare(t, "version").exits(0).prints("tare ")
	tare(t, "completion", "bash").exits(0).prints("__start_tare")
	tare(t, "__complete", "run", "--workload", "tcp").exits(0).prints("tcp-stream")
}
