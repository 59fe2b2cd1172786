package e2e

import (
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"tare/internal/record"
	"tare/internal/summary"
	"tare/internal/testenv/testcluster"
	"tare/internal/vocab"
)

// countRules prints how many idle Services of a namespace a node's proxy looks through, in either mode.
const countRules = `{ iptables-save -t nat | grep '^-A KUBE-SERVICES'
	nft list map ip kube-proxy service-ips; } 2>/dev/null |
	grep -o "$0/tare-[a-z0-9]*-[0-9]*-idle-[0-9]*" | sort -u | wc -l`

func TestIdleServicesAreInTheNodesRulesForTheirOwnTrialsAlone(t *testing.T) {
	t.Parallel()
	for _, c := range []testcluster.Cluster{testcluster.First(t), testcluster.Second(t)} {
		t.Run(c.Context, func(t *testing.T) {
			t.Parallel()
			namespace, seen := c.Namespace(t), filepath.Join(t.TempDir(), "seen")
			// In each trial it notes how many trials are saved, and what each node has.
			script := "#!/bin/sh\necho $(cat ./*.jsonl | grep -c '^{\"trial\"')"
			for _, node := range []string{"node1", "node2"} {
				enter := c.NodeCommand(t, node, "sh",
					writeFile(t, "count", strings.Replace(countRules, "$0", namespace, 1)))
				state, _ := strings.CutPrefix(enter.Env[len(enter.Env)-1], "STATE_ROOT=")
				script += fmt.Sprintf(" $(STATE_ROOT=%s %s)", state, strings.Join(enter.Args, " "))
			}
			look := filepath.Join(t.TempDir(), "look")
			writeProgram(t, look, script+" >>"+seen+"\n")
			run := kubeRun(t, c, "services=[0,10,30]", "--namespace", namespace, "--allow", "cluster-wide,disruptive",
				"--path", "service", "--rounds", "1", "--workload", "http,duration=100ms,during=["+look+"]").
				start().wait().exits(0).leavesNothing(c)

			trials, checked := run.saved().Trials, map[string]bool{}
			for line := range strings.Lines(readFile(t, seen)) {
				fields := strings.Fields(line)
				before, _ := strconv.Atoi(fields[0])
				subject := trials[before].Subject
				want := strings.TrimPrefix(subject, "k,services=")
				if checked[subject] = true; !slices.Equal(fields[1:], []string{want, want}) {
					t.Errorf("in a trial of %s the nodes had %v idle Services", subject, fields[1:])
				}
			}
			if len(checked) != 3 {
				t.Errorf("looked in the trials of %v only", checked)
			}
			report := run.summary()
			if crowds := report.Crowds; len(crowds) == 0 || crowds[0].To != 30 || crowds[0].InEffect <= crowds[0].Lag {
				t.Errorf("got the times %+v", crowds)
			}
			if len(report.Curves) == 0 || !strings.Contains(run.page(), " by services") {
				t.Errorf("no curve is drawn: %s", run)
			}
		})
	}
}

func TestIdleServicesAreRefusedWhereTheyCannotBe(t *testing.T) {
	t.Parallel()
	c := testcluster.First(t).Own(t)
	namespace := c.Namespace(t)
	c.Kubectl(t, "-n", namespace, "create", "quota", "few", "--hard=services=20")
	plan := func(c testcluster.Cluster, options string, args ...string) *command {
		return kubeRun(t, c, options, append(args, "--workload", quickRR, "--dry-run")...).start().wait()
	}
	allowed := []string{"--allow", "cluster-wide", "--namespace", namespace}
	plan(c, "services=10").exits(2, "needs --allow cluster-wide")
	plan(c, "services=65000", allowed...).exits(1, "10.96.0.0/16 has 65534 addresses", "leaves 6553 free")
	plan(c, "services=20", allowed...).exits(1, "needs 23 Services", "ResourceQuota few allows 20")
	plan(c, "services=17", allowed...).exits(0)
	plan(withLeastRights(t, c, namespace), "services=10", allowed...).exits(1, "you may not create endpointslices")
}

func TestIdleServicesGoAfterCtrlCAndAfterAKill(t *testing.T) {
	t.Parallel()
	c := testcluster.First(t)
	namespace := c.Namespace(t)
	begin := func() *command {
		return kubeRun(t, c, "services=25", "--namespace", namespace, "--allow", "cluster-wide",
			"--path", "service", "--workload", quickRR, "--rounds", "2000").start()
	}
	interrupted, killed := begin(), begin()
	if err := killed.awaitTrials(1).Process.Kill(); err != nil {
		t.Fatal(err)
	}
	interrupted.awaitTrials(1).ctrlC().exits(130).leavesNothing(c)
	idle := func() string {
		return c.Kubectl(t, "-n", namespace, "get", "services,endpointslices", "-o", "name", "-l", "tare/role=idle")
	}
	if killed.wait(); len(strings.Fields(idle())) != 2*25 {
		t.Fatalf("want only the killed run's 25 with their slices, got\n%s", idle())
	}
	tare(t, "clean", "--kubeconfig", c.Kubeconfig, "--context", c.Context, "--namespace", namespace).exits(0)
	if killed.leavesNothing(c); idle() != "" {
		t.Errorf("left:\n%s", idle())
	}
}

func TestTheNodePortPathGoesThroughTheClientsNode(t *testing.T) {
	t.Parallel()
	c := testcluster.First(t).Own(t)
	run := kubeRun(t, c, "ports=9300-9307", "--path", "pod,nodeport", "--rounds", "1", "--workload", quickRR,
		"--workload", "udp-rr,duration=100ms", "--workload", "http,duration=100ms").start().wait()
	overheads := everyTrialWorked(run.leavesNothing(c)).Overheads
	if !slices.ContainsFunc(overheads, func(r summary.Result) bool {
		return r.Path == vocab.NodePort && r.Comparison().Against.Path == vocab.Pod
	}) {
		t.Errorf("nodeport is not compared with pod: %s", run)
	}
	// The node remembers closed connections: dialled at its own address, and answered to that address too.
	client := run.saved().Environments[0].Nodes[0]
	flows := c.OnNode(t, client.Name, "conntrack", "-L", "-p", "tcp", "--orig-dst", client.Address,
		"--reply-dst", client.Address, "--reply-port-src", "9302")
	if !strings.Contains(flows, " dport=3") {
		t.Errorf("%s forwarded and masqueraded no connection to a node port:\n%s", client.Name, flows)
	}
}

func TestTheLabHasNodePortsWhereItCanProveThem(t *testing.T) {
	t.Parallel()
	needLab(t)
	run := tare(t, "run", "--format", "json", "--subject", "routed,balancer=[chain,nftables],services=50",
		"--subject", "vxlan", "--subject", "macvlan", "--path", "pod,nodeport", "--rounds", "1",
		"--workload", "tcp-crr", "--workload", "udp-rr")
	if skipped := everyTrialWorked(run).Skipped; len(skipped) != 2 ||
		!strings.Contains(skipped[0].Reason, "netfilter") {
		t.Errorf("got the skips %+v, want macvlan's with their reason", skipped)
	}
	proven := 0
	for _, trial := range run.saved().Trials {
		if slices.ContainsFunc(trial.Proofs, func(p record.Proof) bool {
			return strings.Contains(p.Counter, "masqueraded") && p.Saw > 0
		}) {
			proven++
		}
	}
	if proven != 3*2 {
		t.Errorf("%d trials were seen to be masqueraded, want 6", proven)
	}
}
