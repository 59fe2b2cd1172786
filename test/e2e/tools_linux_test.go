package e2e

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"tare/internal/record"
	"tare/internal/testenv"
	"tare/internal/testenv/testcluster"
)

var applicationFlags = []string{
	"--workload", "redis,duration=100ms", "--workload", "http-download,size=2MiB,duration=50ms",
	"--workload", "ftp,size=2MiB,duration=50ms", "--workload", "scp,size=2MiB,duration=50ms",
}

func needApplications(t *testing.T) {
	t.Helper()
	needTools(t, "redis-server", "redis-benchmark", "nginx", "vsftpd", "curl", "sshd", "scp")
}

// standIn puts a shell script first in the command's PATH. $real is the program that it replaces.
func (c *command) standIn(name, script string) *command {
	c.t.Helper()
	dir := c.t.TempDir()
	text := fmt.Sprintf("#!/bin/sh\nreal=%s\n%s\n", testenv.Program(c.t, name), script)
	writeProgram(c.t, filepath.Join(dir, name), text)
	c.Env = append(c.Env, "PATH="+dir+":"+os.Getenv("PATH"))
	return c
}

// everything returns all that a command printed and saved.
func (c *command) everything() string {
	text := c.String()
	files, _ := filepath.Glob(filepath.Join(c.Dir, "*"))
	for _, file := range files {
		data, _ := os.ReadFile(file)
		text += string(data)
	}
	return text
}

// checkToolTrials demands so many trials. Each must hold the tool's command and output, and in the lab a proof.
func checkToolTrials(c *command, want int) {
	c.t.Helper()
	run := c.saved()
	if len(run.Trials) != want {
		c.t.Errorf("%d trials, want %d: %s", len(run.Trials), want, c)
	}
	for _, trial := range run.Trials {
		tool := trial.Tool
		if trial.Error != "" || tool == nil || tool.Version == "" || len(tool.Command) < 2 || tool.Output == "" ||
			trial.Values[record.CPUProcess] <= 0 || run.Plan.Subjects[0].Lab && len(trial.Proofs) == 0 {
			c.t.Errorf("%s on %s: %+v, tool %+v", trial.Workload, trial.Cell, trial, tool)
		}
	}
}

// Serial, because it asserts a rate.
func TestToolsFindAShapedLink(t *testing.T) {
	needTools(t, "iperf3")
	needApplications(t)
	r := measure(t, "--rounds", "1", "--subject", "host,link=50Mbit",
		"--workload", "tcp-stream,engine=iperf3,streams=2,direction=reverse",
		"--workload", "udp-stream,engine=iperf3,offered=100Mbit",
		"--workload", "http-download,size=4MiB", "--workload", "ftp,size=4MiB", "--workload", "scp,size=4MiB")
	for _, kind := range []string{"tcp-stream", "udp-stream", "http-download", "ftp", "scp"} {
		if got := r.result("host", kind, "throughput").Value; got < 20e6 || got > 54e6 {
			t.Errorf("%s gives %.3g bit/s on a link of 5e7", kind, got)
		}
	}
	if got := r.result("host", "udp-stream", "packet-rate").Value; got < 2000 || got > 5600 {
		t.Errorf("%.0f datagrams a second on a link that carries 5000", got)
	}
	checkToolTrials(r.c, 5)
}

// With one request in flight, rate times round trip is 1. Half a round trip would give 0.5.
// Serial, because it asserts a rate against a time.
func TestRequestEnginesGiveWholeRoundTrips(t *testing.T) {
	for _, engine := range []string{"sockperf", "netperf"} {
		t.Run(engine, func(t *testing.T) {
			needTools(t, engine)
			r := measure(t, "--rounds", "1", "--subject", "host", "--subject", "routed", "--path", "service",
				"--workload", "tcp-rr,engine="+engine)
			got := r.result("routed", "tcp-rr", "rate").Value * r.result("routed", "tcp-rr", "latency-mean").Value
			if math.Abs(got-1) > 0.3 {
				t.Errorf("rate times latency is %.2f", got)
			}
			checkToolTrials(r.c, 2)
		})
	}
}

func TestApplicationsOnEveryPath(t *testing.T) {
	t.Parallel()
	needApplications(t)
	for _, user := range []string{"own", "plain"} {
		t.Run(user, func(t *testing.T) {
			c := inLab(t, user == "plain", append([]string{"run", "--rounds", "1", "--subject", "routed",
				"--path", "host,pod,service,same-node"}, applicationFlags...)...)
			checkToolTrials(c.start().wait().exits(0), 4*5)
		})
	}
}

func TestToolsInRestrictedPods(t *testing.T) {
	t.Parallel()
	cluster := testcluster.First(t)
	namespace := cluster.Namespace(t, "pod-security.kubernetes.io/enforce=restricted")
	r := measure(t, append([]string{
		"--yes", "--kubeconfig", cluster.Kubeconfig, "--namespace", namespace, "--rounds", "1",
		"--path", "pod,service,same-node",
		"--subject", "kubernetes,context=" + cluster.Context + ",image=" + cluster.ToolsImage(t),
		"--workload", "tcp-stream,engine=iperf3,warmup=0s", "--workload", "tcp-rr,engine=sockperf",
	}, applicationFlags...)...)
	checkToolTrials(r.c, 3*7)
}

func TestToolsKeepToACapOrRefuse(t *testing.T) {
	t.Parallel()
	cluster := testcluster.First(t)
	args := []string{
		"run", "--format", "json", "--yes", "--kubeconfig", cluster.Kubeconfig, "--rounds", "1", "--path", "pod",
		"--namespace", cluster.Namespace(t, "pod-security.kubernetes.io/enforce=restricted"),
		"--subject", "kubernetes,max-load=20Mbit,context=" + cluster.Context + ",image=" + cluster.ToolsImage(t),
	}
	r := tare(t, append(args, "--workload", "scp,size=4MiB", "--workload", "tcp-stream,engine=iperf3,streams=2")...).
		exits(0).summary()
	for _, kind := range []string{"scp", "tcp-stream"} {
		if got := r.result("kubernetes/pod", kind, "throughput").Value; got > 24e6 {
			t.Errorf("%s sent %.3g bit/s under a cap of 2e7", kind, got)
		}
	}
	refused := tare(t, append(args, "--workload", "http-download")...).exits(2, "cannot keep to")
	if refused.runFile() != "" {
		t.Errorf("the refusal came after a run file was made: %s", refused)
	}
}

func TestToolFaultsAreFailedTrials(t *testing.T) {
	t.Parallel()
	needTools(t, "iperf3", "nginx", "curl")
	const iperf3, download = "udp-stream,engine=iperf3,offered=1Mbit", "http-download,size=1MiB"
	for name, fault := range map[string]struct{ workload, program, script, message string }{
		"exits 0": {iperf3, "iperf3", `[ $1 = --client ] && exec $real "$@" --port 9; exec $real "$@"`,
			"Connection refused"},
		"dies": {iperf3, "iperf3", `[ $1 = --client ] && echo out of cheese >&2 && kill -9 $$; exec $real "$@"`,
			"signal: killed: out of cheese"},
		"server dies": {iperf3, "iperf3",
			`[ $1 = --server ] || exec $real "$@"; ` +
				`$real "$@" --forceflush | { grep -q Accepted; echo enough >&2; kill $$; }`,
			"died (signal: terminated): enough"},
		"incomplete": {download, "curl", `exec $real "$@" --range 0-999`, "received 1000 bytes of a file of 1048576"},
	} {
		t.Run(name, func(t *testing.T) {
			c := prepare(t, "run", "--rounds", "1", "--subject", "host", "--workload", fault.workload)
			trials := c.standIn(fault.program, fault.script).start().wait().saved().Trials
			c.exits(1, fault.message)
			if len(trials) != 1 || !strings.Contains(trials[0].Error, fault.message) || trials[0].Values != nil ||
				trials[0].Tool == nil {
				t.Errorf("trials are %+v", trials)
			}
		})
	}
}

func TestToolRefusalsComeBeforeLoad(t *testing.T) {
	t.Parallel()
	needApplications(t)
	tare(t, "run", "--workload", "tcp-stream,engine=iperf3,duration=200ms").exits(2, "whole seconds")
	tare(t, "run", "--workload", "tcp-stream,engine=netperf,streams=2").exits(2, "one stream")
	c := prepare(t, "run", "--subject", "host", "--workload", "ftp").
		standIn("vsftpd", "echo no such option >&2; exit 2")
	c.start().wait().exits(1, "vsftpd: exit status 2: no such option")
	c = tare(t, "run", "--subject", "host", "--workload", "tcp-rr", "--workload", "command,args=[tare-no-such-tool]")
	if c.runFile() != "" {
		t.Errorf("there was load before the missing program was named: %s", c)
	}
	c.exits(1, "tare-no-such-tool is not installed")
}

func TestApplicationCredentialsStayPrivate(t *testing.T) {
	t.Parallel()
	needApplications(t)
	seen := filepath.Join(t.TempDir(), "seen")
	// The stand-in notes each password, and first tries the server with a wrong one.
	args := append([]string{"run", "--rounds", "1", "--subject", "host", "--format", "json"}, applicationFlags...)
	c := prepare(t, args...).standIn("curl", `
		if [ $1 != --version ]; then
			cut -d: -f2 "$3" | tr -d '"' >> `+seen+`
			$real "$@" --user "$(cut -d'"' -f2 "$3" | cut -d: -f1):wrong" >/dev/null 2>&1 &&
				echo let in with a wrong password >&2 && exit 1
		fi
		exec $real "$@"`)
	output := c.start().wait().exits(0).everything()
	data, _ := os.ReadFile(seen)
	passwords := slices.Compact(slices.Sorted(strings.FieldsSeq(string(data))))
	if len(passwords) != 2 {
		t.Fatalf("want a password each for HTTP and FTP, got %d", len(passwords))
	}
	for _, secret := range append(passwords, "PRIVATE KEY") {
		if strings.Contains(output, secret) {
			t.Errorf("the output holds %q", secret)
		}
	}
}

// processesIn lists the /proc folders of the processes that work below a folder.
func processesIn(dir string) []string {
	all, _ := filepath.Glob("/proc/[0-9]*")
	return slices.DeleteFunc(all, func(process string) bool {
		cwd, _ := os.Readlink(process + "/cwd")
		return !strings.HasPrefix(cwd, dir+"/")
	})
}

func TestServersBindOneAddressAndEndWithAKilledRun(t *testing.T) {
	t.Parallel()
	needApplications(t)
	scratch := t.TempDir()
	c := prepare(t, append([]string{"run", "--rounds", "1000", "--subject", "host"}, applicationFlags...)...)
	c.Env = append(c.Env, "TMPDIR="+scratch)
	c.start().awaitTrials(5)
	listening := map[string]bool{}
	for _, process := range processesIn(scratch) {
		for _, name := range []string{"tcp", "tcp6"} {
			table, _ := os.ReadFile(process + "/net/" + name)
			for line := range strings.Lines(string(table)) {
				if row := strings.Fields(line); len(row) > 3 && row[3] == "0A" {
					listening[row[1]] = true
					if strings.HasPrefix(strings.TrimLeft(row[1], "0"), ":") {
						t.Errorf("a server listens on every address: %s", line)
					}
				}
			}
		}
	}
	if len(listening) < 4 {
		t.Errorf("found %d listeners of 4 servers", len(listening))
	}
	if err := c.Process.Signal(syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	await(t, func() bool { return len(processesIn(scratch)) == 0 }, "the servers to end")
	await(t, func() bool {
		left, _ := os.ReadDir(scratch)
		return len(left) == 0
	}, "the servers' files to go")
}
