package e2e

import (
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"tare/internal/lists"
	"tare/internal/summary"
	"tare/internal/testenv"
	"tare/internal/testenv/testcluster"
	"tare/internal/testenv/testssh"
)

// explanation returns that of a subject and path against another place.
func (r report) explanation(place, against string) summary.Explanation {
	r.c.t.Helper()
	e, found := lists.Find(r.Explanations, func(e summary.Explanation) bool {
		return e.Place().String() == place && e.Against.String() == against
	})
	if !found {
		r.c.t.Fatalf("%s is not explained against %s: %s", place, against, r.c)
	}
	return e
}

// spendsMore fails the test unless a mechanism's whole interval is above zero, and returns its rank from 1.
func spendsMore(t *testing.T, e summary.Explanation, mechanism string) int {
	t.Helper()
	i := slices.IndexFunc(e.Parts, func(p summary.Part) bool { return p.Mechanism == mechanism && *p.Low > 0 })
	if i < 0 {
		t.Errorf("%v is not shown to spend more in %s: %+v", e.Scope, mechanism, e.Parts)
	}
	return i + 1
}

func namesFirst(t *testing.T, e summary.Explanation, mechanism string) {
	t.Helper()
	if spendsMore(t, e, mechanism) > 1 {
		t.Errorf("%v: %s comes before %s: %+v", e.Scope, e.Parts[0].Mechanism, mechanism, e.Parts)
	}
}

func (r report) hasCause(subject, code string, evidence ...string) {
	r.c.t.Helper()
	c, found := lists.Find(r.Causes, func(c summary.Cause) bool { return c.Subject == subject && c.Code == code })
	if !found || slices.ContainsFunc(evidence, func(text string) bool { return !strings.Contains(c.Message, text) }) {
		r.c.t.Errorf("%s lacks the cause %s with %q: %+v\n%s", subject, code, evidence, r.Causes, r.c)
	}
}

// Serial, because the kernel's threads work for other tests too, and are sampled.
func TestExplainNamesWhatWasPlantedInTheLab(t *testing.T) {
	testenv.WholeMachine(t)
	needLab(t)
	testenv.Root(t)
	stacks := t.TempDir()
	r := measure(t, "--explain", "--stacks", stacks, "--rounds", "8", "--workload", "tcp-crr", "--path", "service",
		"--subject", "routed", "--subject", "rules=routed,filter=1000", "--subject", "vxlan",
		"--subject", "chain=routed,balancer=chain,services=5000", "--subject", "go=routed,encrypt=wireguard-go")
	const base = "routed/service"
	namesFirst(t, r.explanation("rules/service", base), "filter-rules")
	namesFirst(t, r.explanation("chain/service", base), "balancer")
	namesFirst(t, r.explanation("go/service", base), "user")
	spendsMore(t, r.explanation("vxlan/service", base), "tunnel")

	tare(t, "report", r.c.runFile()).exits(0).prints("Where the CPU goes", "filter-rules")
	tare(t, "report", r.c.runFile(), "--format", "markdown").exits(0).prints("## Where the CPU goes")
	if !strings.Contains(r.c.page(), "by mechanism") {
		t.Error("the page has no waterfall")
	}
	for _, p := range r.c.saved().Profiles {
		for _, k := range p.Kernels {
			counts, err := k.Load.Stacks.Unfold()
			for stack := range counts {
				if err != nil || regexp.MustCompile(`[0-9a-f]{12}|tare`).MatchString(string(stack)) {
					t.Fatalf("a stack holds an address or a process: %s, %v", stack, err)
				}
			}
		}
	}

	top, err := exec.Command(testenv.Program(t, "go"), "tool", "pprof", "-top", "-cum", "-nodecount=60",
		"-diff_base", filepath.Join(stacks, "routed.service.tcp-crr.pb.gz"),
		filepath.Join(stacks, "rules.service.tcp-crr.pb.gz")).CombinedOutput()
	if err != nil || !strings.Contains(string(top), "nft_do_chain") {
		t.Errorf("pprof does not show the rules: %v\n%s", err, top)
	}
}

// Serial for the same reason.
func TestExplainNamesADisksEncryptionAndCompareExplainsTwoRuns(t *testing.T) {
	testenv.WholeMachine(t)
	needLab(t)
	testenv.Root(t)
	run := func(subjects ...string) report {
		return measure(t, append(subjects, "--explain", "--rounds", "8",
			"--workload", "disk,pattern=read,block=1MiB,size=16MiB,duration=100ms,warmup=20ms")...)
	}
	before := run("--subject", "node=host,disk=ext4", "--subject", "crypt=host,disk=fscrypt")
	namesFirst(t, before.explanation("crypt", "node"), "crypto")

	// Between two single runs, a change in the machine's own speed rightly leaves even this part unsettled.
	after := run("--subject", "node=host,disk=fscrypt")
	r := tare(t, "compare", before.c.runFile(), after.c.runFile(), "--format", "json").exits(0).summary()
	if len(r.Explanations) != 1 || r.Explanations[0].Parts[0].Mechanism != "crypto" {
		t.Errorf("got %+v: %s", r.Explanations, r.c)
	}
}

func TestExplainGoesOnWithCountersWhereTheKernelRefuses(t *testing.T) {
	t.Parallel()
	needLab(t)
	if strings.TrimSpace(readFile(t, "/proc/sys/kernel/perf_event_paranoid")) <= "0" {
		testenv.Lack(t, "perf-paranoid", "this kernel lets anyone sample")
	}
	inLab(t, true, "doctor").start().wait().exits(0).
		prints("no      profile for --explain: kernel.perf_event_paranoid=")
	r := inLab(t, true, "run", "--explain", "--rounds", "8", "--workload", "tcp-rr", "--format", "json",
		"--subject", "host", "--subject", "far=host,delay=5ms").start().wait().
		exits(0, "host: no profile", "kernel.perf_event_paranoid=").summary()
	if len(r.Explanations) > 0 || len(r.Skipped) != 2 || !r.Skipped[0].Profile {
		t.Errorf("got %+v and %+v", r.Explanations, r.Skipped)
	}
	r.hasCause("far", "distance", "least round trip is 5.")
}

// Serial, because a cause needs a change of speed that is established.
func TestCountersNameWhatWasPlantedInTheLab(t *testing.T) {
	testenv.WholeMachine(t)
	needLab(t)
	r := measure(t, "--rounds", "8", "--workload", "tcp-stream", "--path", "pod", "--subject", "routed",
		"--subject", "off=routed,offload=off", "--subject", "small=routed,offload=off,mtu=576")
	r.hasCause("off", "no-offload", "ethtool -k")
	r.hasCause("small", "small-mtu", "room for 524 bytes of data, and routed/pod's for 1448")
	if codes := lists.Map(r.Causes, func(c summary.Cause) string { return c.Subject + " " + c.Code }); len(codes) != 3 {
		t.Errorf("want only those and small's lack of offloads: %q", codes)
	}
}

// Serial, because the whole machine is sampled.
func TestExplainOverSSH(t *testing.T) {
	testenv.WholeMachine(t)
	hosts := testssh.Start(t)
	hosts.Two.Run(t, "sysctl", "net.ipv4.tcp_wmem=4096 16384 16384")
	hosts.Two.Run(t, "nft", "add table t; add chain t c { type filter hook output priority 0; }; "+
		"add rule t c tcp dport != 27100-27131 accept")
	for range 5 { // A cause needs a loss that is established, and on a quick machine the small buffer alone is none.
		hosts.Two.Run(t, "nft", strings.Repeat("add rule t c ip daddr 192.0.2.9 drop; ", 1000))
	}
	r := measure(t, "--explain", "--yes", "--agent", testenv.Agent(t), "--rounds", "8",
		"--workload", "tcp-stream,duration=100ms,warmup=20ms",
		"--workload", "tcp-rr,duration=100ms,warmup=20ms", // The stream can fill two cores, and then gets no profile.
		"--subject", "plain=ssh,client=root-one,server=root-two,config="+hosts.Config,
		"--subject", "small=ssh,client=root-two,server=root-one,config="+hosts.Config)
	r.hasCause("small", "tcp-window", "net.ipv4.tcp_wmem ends at 16.4 kB")
	spendsMore(t, r.explanation("small/host", "plain/host"), "filter-rules")
}

// Serial, because the whole machine is sampled.
func TestExplainOnACluster(t *testing.T) {
	testenv.WholeMachine(t)
	c := testcluster.First(t)
	limit := writeFile(t, "limit.yaml", "spec: {containers: [{name: tare, resources: {limits: {cpu: 150m}}}]}")
	const load = "tcp-rr,duration=180ms,warmup=20ms"
	run := kubeRun(t, c, "", "--subject", "held=kubernetes,context="+c.Context+",pod-template="+limit, "--path", "pod",
		inDefaultNamespace, "--explain", "--allow", "privileged", "--workload", load, "--rounds", "10").start().wait().
		exits(0, "root, samples the node's kernel").leavesNothing(c)
	r := run.summary()
	r.hasCause("held", "cpu-limit")
	if e := r.explanation("held/pod", "k/pod"); e.Waiting == nil || e.Base < 1e-6 {
		t.Errorf("a throttled load mostly waits: %s", run)
	}
	kubeRun(t, c, "", "--explain", "--dry-run", "--format", "text").start().wait().exits(0).
		prints("Skipped: the profile of k", "--allow privileged")
}
