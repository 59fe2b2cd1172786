package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"tare/internal/target"
	"tare/internal/testenv"
	"tare/internal/vocab"
)

// labSubjects maps subjects to the counters that must prove them, each written "path: part of its name".
type labSubjects map[string][]string

// unprivilegedLabs need no more than a user namespace.
var unprivilegedLabs = labSubjects{
	"host,link=1Gbit,cpu=none,congestion=reno": {"host: node-a eth0 shaped bytes"},
	"routed,filter=300,services=1000": {"pod: node-b filtered bytes", "same-node: node-a filtered bytes",
		"service: translated bytes"},
	"bridge,mtu=9000,offload=off":     {"pod: bridge0 rx bytes", "host: mean frame bytes"},
	"vxlan,subnet=cross,pod-mtu=1400": {"pod: vxlan0 rx bytes", "service: router node-a rx bytes"},
	"macvlan": {"pod: server pod eth0 rx bytes",
		"same-node: neighbour pod eth0 rx bytes", "service: side0 rx bytes"},
	"macvlan,subnet=cross": {"pod: router node-a rx bytes"},
	"vxlan,subnet=cross,delay=2ms,loss=0.01%,link=200Mbit,burst=1MB": {"pod: lost frames", "service: wire east"},
}

var rootLabs = labSubjects{
	"ebpf,services=1000":         {"pod: redirect_neigh", "same-node: redirect_peer", "service: translated at connect"},
	"ebpf,encrypt=wireguard-go":  {"pod: wg0 rx bytes", "pod: redirect_peer"},
	"vxlan,encrypt=wireguard-go": {"service: wg0 rx bytes", "service: vxlan0 rx bytes"},
	"macvlan,balancer=ebpf":      {"service: translated at connect"},
	"routed,shortcut=sockmap":    {"same-node: sockmap redirected bytes"},
	"host,encrypt=wireguard-go":  {"host: wg0 rx bytes"},
}

// inLab prepares a command for the test's own user or, where that is root, for a plain one.
func inLab(t *testing.T, plain bool, args ...string) *command {
	t.Helper()
	c := prepare(t, args...)
	if !plain || os.Geteuid() != 0 {
		return c
	}
	// The user may be able to enter neither the checkout nor the test's folders.
	dir, err := os.MkdirTemp("", "tare-plain-")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	const nobody = 65534
	if err := os.Chown(dir, nobody, nobody); err != nil {
		t.Fatal(err)
	}
	program := readFile(t, c.Path)
	c.Dir, c.Path = dir, filepath.Join(dir, "tare")
	writeProgram(t, c.Path, program)
	c.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	return c
}

// proveLabs measures the subjects on every path, by TCP and UDP and in both directions.
// Every trial must succeed, with proofs that hold.
func proveLabs(t *testing.T, plain bool, subjects labSubjects, files map[string]string) {
	t.Helper()
	workloads := []string{"tcp-stream,direction=both", "udp-rr", "tcp-crr"}
	args := []string{"run", "--rounds", "1", "--format", "json", "--path", "host", "--path", "pod",
		"--path", "service", "--path", "same-node"}
	for _, w := range workloads {
		args = append(args, "--workload", w+",duration=100ms")
	}
	names := map[string]string{}
	for subject := range subjects {
		names[subject] = fmt.Sprint("s", len(names))
		args = append(args, "--subject", names[subject]+"="+subject)
	}
	c := inLab(t, plain, args...)
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(c.Dir, name), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	everyTrialWorked(c.start().wait())
	run := c.saved()
	for subject, wanted := range subjects {
		var proven []string
		trials := 0
		for _, trial := range run.Trials {
			if trial.Subject != names[subject] {
				continue
			}
			trials++
			if !provesItsPath(trial) {
				t.Errorf("%s: %s on %s has the proofs %+v", subject, trial.Workload, trial.Path, trial.Proofs)
			}
			for _, proof := range trial.Proofs {
				proven = append(proven, string(trial.Path)+": "+proof.Counter)
			}
		}
		paths := 4
		if strings.HasPrefix(subject, "host") {
			paths = 1
		}
		if trials != paths*len(workloads) {
			t.Errorf("%s has %d trials, want one of each workload on %d paths: %s", subject, trials, paths, c)
		}
		for _, want := range wanted {
			path, counter, _ := strings.Cut(want, ": ")
			if !slices.ContainsFunc(proven,
				func(p string) bool { return strings.HasPrefix(p, path+": ") && strings.Contains(p, counter) }) {
				t.Errorf("%s lacks the proof %q among %q", subject, want, proven)
			}
		}
	}
}

// Serial, because a fully loaded machine can starve its short trials. Its two parts cannot starve each other.
func TestLabProvesEveryPath(t *testing.T) {
	needLab(t)
	t.Run("as a plain user", func(t *testing.T) {
		t.Parallel()
		proveLabs(t, true, unprivilegedLabs, nil)
		t.Run("with CNI plugins", proveCNIPlugins)
	})
	t.Run("as root", func(t *testing.T) {
		t.Parallel()
		testenv.Root(t)
		proveLabs(t, false, unprivilegedLabs, nil)
		proveLabs(t, false, rootLabs, nil)
	})
}

func TestLabTellsAPlainUserWhatNeedsRoot(t *testing.T) {
	t.Parallel()
	needLab(t)
	inLab(t, true, "run", "--subject", "host", "--subject", "ebpf").start().wait().exits(1, "eBPF needs root", "sudo")
}

func TestLabRefusesSenselessSubjectsAtOnce(t *testing.T) {
	t.Parallel()
	c := tare(t, "run", "--subject", "macvlan,encrypt=wireguard", "--subject", "ebpf,balancer=ipvs")
	if c.exits(2, "past the node's IP stack", "never meet netfilter").runFile() != "" {
		t.Error("a run file was made")
	}
}

// Serial, because it asserts a change of speed.
func TestLabChargesNewConnectionsForEachRule(t *testing.T) {
	needLab(t)
	r := measure(t, "--subject", "few=routed", "--subject", "many=routed,filter=10000", "--workload", "tcp-crr",
		"--rounds", "4")
	if change := r.result("many", "tcp-crr", "latency-p50").Change; change.Value < 0.5 {
		t.Errorf("10,000 rules changed the median by %+v: %s", change, r.c)
	}
}

func cniExamples(t *testing.T) map[string]string {
	t.Helper()
	needLab(t)
	testenv.Program(t, "/usr/lib/cni/bridge")
	paths, _ := filepath.Glob(filepath.Join(testenv.ModuleRoot(t), "examples", "cni", "*"))
	files := map[string]string{}
	for _, path := range paths {
		files[filepath.Base(path)] = readFile(t, path)
	}
	return files
}

func proveCNIPlugins(t *testing.T) {
	proveLabs(t, true, labSubjects{
		"cni,config=bridge.conflist":           {"pod: server pod eth0 rx bytes", "service: translated bytes"},
		"cni,config=ptp.conf,bin=/usr/lib/cni": {"same-node: neighbour pod eth0 rx bytes"},
		"cni,config=macvlan.conf,link=1Gbit":   {"pod: shaped bytes", "service: side0 rx bytes"},
	}, cniExamples(t))
}

// Serial, because it asserts a rate.
func TestLabFindsTheBandwidthPluginsLimit(t *testing.T) {
	config := writeFile(t, "bandwidth.conflist", cniExamples(t)["bandwidth.conflist"])
	r := measure(t, "--subject", "cni,config="+config, "--path", "pod", "--workload", "tcp-stream,duration=300ms",
		"--rounds", "3")
	if got := r.result("cni/pod", "tcp-stream", "throughput").Value; got < 150e6 || got > 205e6 {
		t.Errorf("got %.0f bit/s through a limit of 200 Mbit/s", got)
	}
}

// Serial, because it asserts a time.
func TestAttachFindsASlowPlugin(t *testing.T) {
	config := cniExamples(t)["ptp.conf"]
	slow := writeFile(t, "ptp",
		"#!/bin/sh\n[ $CNI_COMMAND = ADD ] && sleep 0.5\nCNI_PATH=/usr/lib/cni exec /usr/lib/cni/ptp\n")
	if err := os.Chmod(slow, 0o755); err != nil {
		t.Fatal(err)
	}
	subject := "cni,config=" + writeFile(t, "ptp.conf", config)
	r := measure(t, "--subject", "quick="+subject, "--subject", "slow="+subject+",bin="+filepath.Dir(slow),
		"--workload", "attach", "--rounds", "3")
	extra := func(metric string) float64 {
		return r.result("slow", "attach", metric).Value - r.result("quick", "attach", metric).Value
	}
	if extra("add") < 0.3 || extra("first-packet") < 0.3 || extra("del") > 0.3 {
		t.Errorf("want half a second more for add and the first packet alone: %s", r.c)
	}
}

func TestLabReportsAPluginsOwnMessage(t *testing.T) {
	t.Parallel()
	config := strings.Replace(cniExamples(t)["macvlan.conf"], "${UPLINK}", "nonesuch0", 1)
	tare(t, "run", "--subject", "cni,config="+writeFile(t, "a.conf", config)).
		exits(1, `plugin type="macvlan"`, "Link not found")
	tare(t, "run", "--subject", "cni,config="+writeFile(t, "b.conf", "{\n${NOD}")).exits(2, "b.conf:2", "NODE")
}

func TestDoctorTriesEachLabFeature(t *testing.T) {
	t.Parallel()
	needLab(t)
	c := inLab(t, true, "doctor", "--format", "json").start().wait().exits(0)
	var sections []struct{ Findings []target.Finding }
	if err := json.Unmarshal([]byte(c.stdout.String()), &sections); err != nil || len(sections) == 0 {
		t.Fatalf("%v: %s", err, c)
	}
	byName := map[string]target.Finding{}
	for _, f := range sections[0].Findings {
		byName[f.Name] = f
		if f.Status == vocab.No && f.Remedy == "" {
			t.Errorf("no remedy in %+v", f)
		}
	}
	if byName["vxlan"].Status != vocab.Yes || byName["user namespaces"].Status != vocab.Yes ||
		!strings.Contains(byName["ebpf"].Remedy, "sudo") {
		t.Errorf("want vxlan and user namespaces, and sudo for eBPF: %s", c)
	}
	for _, program := range []string{"iperf3", "fio", "haproxy", "dnsmasq"} {
		if byName[program].Status == "" {
			t.Errorf("no word of %s: %s", program, c)
		}
	}
}
