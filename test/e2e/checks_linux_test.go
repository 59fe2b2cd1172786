package e2e

import (
	"bytes"
	"regexp"
	"slices"
	"testing"

	"tare/internal/testenv"
	"tare/internal/testenv/testssh"
)

// checkLabs runs both checks on subjects written NAME=KIND,OPTIONS.
func checkLabs(t *testing.T, plain bool, subjects ...string) report {
	t.Helper()
	args := []string{"run", "--format", "json", "--check", "mtu", "--check", "encryption", "--workload", "udp-rr",
		"--rounds", "1"}
	for _, s := range subjects {
		args = append(args, "--subject", s)
	}
	return inLab(t, plain, args...).start().wait().exits(0).summary()
}

func TestChecksFindWhatTheLabInjectsAsAPlainUser(t *testing.T) {
	t.Parallel()
	needLab(t)
	r := checkLabs(t, true, "host", "vxlan", "macvlan=macvlan,mtu=9000,subnet=cross",
		"hole=vxlan,pod-mtu=1451,offload=off", "low=routed,mtu=9000,pod-mtu=1500")
	r.answers("host", "mtu", "yes", "path 1500, host 1500, node 1500")
	r.answers("vxlan", "mtu", "yes", "for VXLAN", "path 1450, pod 1450, node 1500")
	r.answers("macvlan", "mtu", "yes", "path 9000, pod 9000, node 9000")
	r.answers("hole", "mtu", "no", "black hole", "path 1450, pod 1451, node 1500")
	r.answers("low", "mtu", "no", "needlessly low", "path 1500, pod 1500, node 9000")
	for _, s := range r.Subjects {
		r.answers(s.Name, "encryption", "no", "readable")
	}
}

func TestChecksSeeThroughEBPFAndWireGuard(t *testing.T) {
	t.Parallel()
	needLab(t)
	testenv.Root(t)
	r := checkLabs(t, false, "ebpf", "encrypted=vxlan,encrypt=wireguard-go",
		"hole=routed,encrypt=wireguard-go,pod-mtu=1500,offload=off")
	r.answers("ebpf", "mtu", "yes")
	r.answers("ebpf", "encryption", "no")
	r.answers("encrypted", "mtu", "yes", "path 1370, pod 1370, node 1500")
	r.answers("encrypted", "encryption", "yes")
	r.answers("hole", "mtu", "no", "over 1420 bytes vanish")
	r.answers("hole", "encryption", "yes")
}

func TestTrialsEndInABlackHole(t *testing.T) {
	t.Parallel()
	needLab(t)
	c := tare(t, "run", "--format", "json", "--check", "mtu", "--rounds", "1", "--subject", "routed",
		"--subject", "hole=routed,pod-mtu=9000,offload=off", "--workload", "tcp-stream")
	r := c.summary()
	r.answers("hole", "mtu", "no", "black hole")
	r.result("routed", "tcp-stream", "throughput")
	if x := r.result("hole", "tcp-stream", "throughput"); x.Value != 0 || x.Change.Value != -1 ||
		!r.warns("stalls", "hole") {
		t.Errorf("the stream through the black hole did not stall: %s", c)
	}
	c.exits(1, "hole/pod tcp-stream throughput: nothing was completed in any trial")
}

func TestChecksOverSSH(t *testing.T) {
	t.Parallel()
	hosts := testssh.Start(t)
	args := []string{
		"--yes", "--agent", testenv.Agent(t), "--workload", "tcp-rr,duration=600ms", "--rounds", "2",
		"--check", "mtu", "--check", "encryption",
		"--subject", "user=ssh,client=one,server=two,config=" + hosts.Config,
	}
	tare(t, append([]string{"run"}, args...)...).exits(2, "--allow privileged")
	args = append(args, "--allow", "privileged")
	r := measure(t, append(args, "--subject", "root=ssh,client=root-one,server=root-two,config="+hosts.Config)...)
	r.answers("user", "mtu", "yes", "path 1500, host 1500, node 1500")
	r.answers("user", "encryption", "unknown", "as root")
	r.answers("root", "mtu", "yes")
	r.answers("root", "encryption", "no")

	hosts.Two.Run(t, "ip", "route", "add", hosts.One.Addr, "dev", "eth0", "mtu", "1400")
	measure(t, args...).answers("user", "mtu", "no", "path 1400, host 1500 (client) and 1400 (server)")
}

// Serial, because it bounds the busy time of the whole machine.
func TestLabReportsOnlyTheCoresThatALoadAdds(t *testing.T) {
	testenv.WholeMachine(t)
	needLab(t)
	r := measure(t, "--subject", "routed", "--workload", "tcp-stream,duration=200ms", "--rounds", "8")
	quiet := r.withIdleBusy("0")
	if len(quiet.Resources) != 2 {
		t.Errorf("want a row each for the host and pod paths: %s", quiet.c)
	}
	for _, row := range slices.Concat(r.Resources, quiet.Resources) {
		if !row.Added || row.Node != "" || row.Workload != "tcp-stream" || row.Memory != 0 || *row.Cores <= 0 ||
			*row.Cores > 1.05*float64(row.Capacity) {
			t.Errorf("got %+v", row)
		}
	}
	if full := r.withIdleBusy("1000"); len(full.Resources) != 0 {
		t.Errorf("a load adds nothing to a full machine: %s", full.c)
	}
}

// withIdleBusy reports the run's real trials again, with so many busy seconds
// planted in each idle slice. What the slices really held depends on the host's other work.
func (r report) withIdleBusy(seconds string) report {
	t := r.c.t
	t.Helper()
	saved := []byte(readFile(t, r.c.runFile()))
	var planted []byte
	for line := range bytes.Lines(saved) {
		if bytes.HasPrefix(line, []byte(`{"idle":`)) {
			line = regexp.MustCompile(`"busy":[^,}]+`).ReplaceAll(line, []byte(`"busy":`+seconds))
		}
		planted = append(planted, line...)
	}
	return tare(t, "report", "--format", "json", writeFile(t, "planted.jsonl", string(planted))).exits(0).summary()
}
