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

	"tare/internal/testenv"
	"tare/internal/testenv/testcluster"
	"tare/internal/testenv/testssh"
)

// A switchScript is a program for switch= that notes each state that it is given.
type switchScript struct{ path, log string }

func newSwitch(t *testing.T, body string) switchScript {
	t.Helper()
	dir := t.TempDir()
	s := switchScript{filepath.Join(dir, "set.sh"), filepath.Join(dir, "log")}
	writeProgram(t, s.path, "#!/bin/sh\nset -e\necho \"$1\" >>"+s.log+"\n"+body+"\n")
	return s
}

func (s switchScript) to(state string) string { return "switch=[" + s.path + "," + state + "]" }

func (s switchScript) states() []string {
	text, _ := os.ReadFile(s.log) // There is none before the first switch.
	return strings.Fields(string(text))
}

func (s switchScript) endsIn(t *testing.T, state string) {
	t.Helper()
	if states := s.states(); len(states) < 3 || states[len(states)-1] != state {
		t.Errorf("switched to %v, want %s last", states, state)
	}
}

// Serial, because it asserts a rate.
func TestASwitchedShaperHalvesAClustersThroughput(t *testing.T) {
	cluster := testcluster.First(t)
	cluster.Shape(t, "400mbit")
	shape := cluster.NodeCommand(t, "node1", "tc", "qdisc", "replace", "dev", "eth0", "root", "tbf", "rate", `"$1"`,
		"burst", "128k", "latency", "10ms")
	set := newSwitch(t, "STATE_ROOT="+filepath.Dir(cluster.Kubeconfig)+" "+strings.Join(shape.Args, " "))
	args := []string{"--subject", "slow=kubernetes,context=" + cluster.Context + "," + set.to("200mbit"),
		"--workload", "tcp-stream,duration=300ms,warmup=100ms", "--path", "pod", "--rounds", "2", inDefaultNamespace}
	kubeRun(t, cluster, set.to("400mbit"), args...).start().wait().exits(2, "--allow disruptive")

	c := kubeRun(t, cluster, set.to("400mbit"), append(args, "--allow", "disruptive")...).start().wait()
	r := c.exits(0, set.path, "kill -9").leavesNothing(cluster).summary()
	if change := r.result("slow/pod", "tcp-stream", "throughput").Change; math.Abs(change.Value+0.5) > 0.02 {
		t.Errorf("half the link gives the change %+v", change)
	}
	if !slices.Equal(r.Subjects[1].Switched, []string{"card's qdiscs"}) || r.warns("switch-unseen", "slow") {
		t.Errorf("the switch is said to change %q: %s", r.Subjects[1].Switched, c)
	}
	set.endsIn(t, "400mbit")
}

func TestASwitchThatRestartsGetsNewPods(t *testing.T) {
	t.Parallel()
	cluster := testcluster.Second(t)
	set := newSwitch(t, "")
	c := kubeRun(t, cluster, set.to("off")+",restart=on", "--allow", "disruptive",
		"--subject", "on=kubernetes,context="+cluster.Context+",restart=on,"+set.to("on"),
		"--workload", "syscall", "--rounds", "1")
	r := everyTrialWorked(c.start().wait().leavesNothing(cluster))
	if r.result("on", "syscall", "rate").Change == nil || !r.warns("switch-unseen", "on") {
		t.Errorf("want a change, and the warning that the switch did nothing: %s", c)
	}
}

func TestASwitchOfHostsShowsTheSysctlThatItSets(t *testing.T) {
	t.Parallel()
	hosts := testssh.Start(t)
	set := newSwitch(t, "ssh -F "+hosts.Config+` root-two "echo $1 >/proc/sys/net/ipv4/tcp_syn_retries"`)
	pair := "=ssh,client=one,server=two,config=" + hosts.Config + ","
	tare(t, "run", "--yes", "--allow", "disruptive", "--agent", testenv.Agent(t),
		"--workload", quickRR, "--rounds", "2",
		"--subject", "usual"+pair+set.to("6"), "--subject", "hasty"+pair+set.to("2")).exits(0).
		prints("The switch to hasty changed net.ipv4.tcp_syn_retries from 6 to 6, 2.")
	if left := hosts.Two.Run(t, "cat", "/proc/sys/net/ipv4/tcp_syn_retries"); strings.TrimSpace(left) != "6" {
		t.Errorf("the host was left at %s", left)
	}
}

func TestTheLabIsBuiltAnewAfterASwitch(t *testing.T) {
	t.Parallel()
	testenv.Root(t)
	needTools(t, "/usr/lib/cni/ptp")
	const plugin = `{"cniVersion": "1.0.0", "name": "n", "type": "ptp", "mtu": 1500,
		"ipam": {"type": "host-local", "subnet": "${POD_RANGE}", "routes": [{"dst": "0.0.0.0/0"}]}}`
	config := writeFile(t, "ptp.conf", plugin)
	set := newSwitch(t, `sed -i "s/\"mtu\": [0-9]*/\"mtu\": $1/" `+config)
	subject := "=cni,restart=on,config=" + config + ","
	r := measure(t, "--subject", "whole"+subject+set.to("1500"), "--subject", "small"+subject+set.to("1200"),
		"--workload", quickRR, "--rounds", "2")
	if !slices.Contains(r.Subjects[1].Switched, "MTU") {
		t.Errorf("the switch is said to change %q: %s", r.Subjects[1].Switched, r.c)
	}
}

func TestASwitchedRunEndsInTheBaselinesState(t *testing.T) {
	t.Parallel()
	needLab(t)
	start := func(t *testing.T, set switchScript, options string) *command {
		c := prepare(t, "run", "--workload", quickRR, "--rounds", "1000",
			"--subject", "a=host,"+set.to("a"), "--subject", "b=host,"+set.to("b")+options)
		c.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
		return c.start()
	}
	t.Run("after a failure", func(t *testing.T) {
		set := newSwitch(t, `[ "$1" = a ] || { echo no such setting >&2; exit 9; }`)
		start(t, set, "").wait().exits(1, "switch to b", "exit status 9", "no such setting")
		set.endsIn(t, "a")
	})
	t.Run("after a hang", func(t *testing.T) {
		set := newSwitch(t, `[ "$1" = a ] || { echo still waiting; sleep 600; }`)
		start(t, set, ",switch-timeout=3s").wait().exits(1, "did not end within 3s", "still waiting")
		set.endsIn(t, "a")
	})
	t.Run("after Ctrl-C", func(t *testing.T) {
		set := newSwitch(t, "")
		c := start(t, set, ",settle=10m")
		await(t, func() bool { return len(set.states()) == 2 }, "the second switch")
		if err := syscall.Kill(-c.Process.Pid, syscall.SIGINT); err != nil {
			t.Fatal(err)
		}
		c.wait().exits(130, "switching back to a")
		set.endsIn(t, "a")
	})
}

func TestASwitchIsCheckedBeforeItRuns(t *testing.T) {
	t.Parallel()
	set := newSwitch(t, "")
	for want, subjects := range map[string][]string{
		"give it a switch= too":    {"a=host", "b=host," + set.to("b")},
		"no such file":             {"host,switch=[./absent.sh,on]"},
		"write its words as a":     {"host,switch=" + set.path + " on"},
		"settle is about a switch": {"host,settle=1s"},
		"want a program":           {"host,switch=[]"},
		"pairs=all cannot":         {"a=kubernetes,context=c,pairs=all," + set.to("a"), "b=host," + set.to("b")},
	} {
		args := []string{"run", "--allow", "disruptive"}
		for _, subject := range subjects {
			args = append(args, "--subject", subject)
		}
		tare(t, args...).exits(2, want)
	}
	// A suite names its program from its own folder.
	suite := filepath.Join(filepath.Dir(set.path), "suite.yaml")
	text := "subjects: [{kind: host, switch: [./set.sh, 200, on]}]\nworkloads: [tcp-rr]\n"
	if err := os.WriteFile(suite, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	tare(t, "run", suite, "--dry-run").exits(0).prints(fmt.Sprintf(`[%q "200" "on"]`, set.path))
	if states := set.states(); len(states) > 0 {
		t.Errorf("it was run, for %v", states)
	}
}
