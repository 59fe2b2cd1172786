package e2e

import (
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"tare/internal/record"
	"tare/internal/testenv/testcluster"
	"tare/internal/vocab"
)

func TestKubernetesReplacesADeletedPodAndCleansUpOnInterrupt(t *testing.T) {
	t.Parallel()
	c := testcluster.First(t)
	run := endlessRun(t, c, "--path", "pod", "--path", "service")
	id := run.saved().ID
	c.Kubectl(t, "delete", "pod", "-A", "-l", "tare/role=server,tare/run="+id, "--wait=false")
	run.awaitRecovery("replacing pod tare-"+id+"-0-server: it was deleted", vocab.Pod, vocab.Service)
	run.ctrlC().exits(130).leavesNothing(c)
	if slices.ContainsFunc(run.saved().Trials,
		func(t record.Trial) bool { return t.Error != "" && len(t.Values) > 0 }) {
		t.Errorf("a failed trial has a number: %s", run)
	}
	tare(t, "report", run.runFile()).exits(0).prints("pod-replaced", "it was deleted")
}

func TestKubernetesOutlastsACutConnectionToTheAPI(t *testing.T) {
	t.Parallel()
	direct := testcluster.First(t)
	c, forwarder := throughRelay(t, direct)
	run := endlessRun(t, c, "--path", "pod", "--namespace", direct.Namespace(t))
	before := objectsOfRun(t, direct, run.saved().ID)
	forwarder.setCut(true)
	const lost = "agent; bringing it back"
	await(t, func() bool { return strings.Contains(run.stderr.String(), lost) }, "the loss to be noticed")
	time.Sleep(2 * time.Second) // The outage spans several attempts to reconnect.
	forwarder.setCut(false)
	run.awaitRecovery(lost, vocab.Pod)
	if after := objectsOfRun(t, direct, run.saved().ID); after != before {
		t.Errorf("the pods were still good, and changed from\n%s\nto\n%s", before, after)
	}
	run.ctrlC().exits(130).leavesNothing(direct)
}

func TestKubernetesCleanRemovesAKilledRunAndSparesALiveOne(t *testing.T) {
	t.Parallel()
	c := testcluster.First(t)
	namespace := c.Namespace(t)
	flags := []string{"--path", "service", "--namespace", namespace}
	doomed, alive := endlessRun(t, c, flags...), endlessRun(t, c, flags...)
	dead, living := doomed.saved().ID, alive.saved().ID
	agentRuns := func() bool {
		return strings.Contains(c.Kubectl(t, "-n", namespace, "exec", "tare-"+dead+"-0-client", "--", "ps"), " agent")
	}
	if !agentRuns() {
		t.Fatal("no agent shows in the pod")
	}
	if err := doomed.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	doomed.wait()
	await(t, func() bool { return !agentRuns() }, "the load to stop by itself")

	before := objectsOfRun(t, c, living)
	tare(t, "clean", "--kubeconfig", c.Kubeconfig, "--context", c.Context, "--namespace", namespace).exits(0).
		prints("removed what run "+dead+" left", "spared run "+living)
	doomed.leavesNothing(c)
	if after := objectsOfRun(t, c, living); after != before {
		t.Errorf("the live run had\n%s\nand has\n%s", before, after)
	}
	alive.awaitTrials(len(alive.saved().Trials) + 2).ctrlC().exits(130).leavesNothing(c)
}

// These would disturb a shared cluster, so they take turns on a private one. The last one leaves it unfit for use.
func TestOnAPrivateCluster(t *testing.T) {
	t.Parallel()
	c := testcluster.Start(t, testcluster.Options{Nodes: 5})
	for _, test := range []struct {
		name string
		run  func(*testing.T, testcluster.Cluster)
	}{
		{"pairs take turns", testPairsTakeTurns},
		{"the slow node is named", testTheSlowNodeIsNamed},
		{"clients and a background", testContentionOnShapedNodes},
		{"clean finds a run's own namespace", testCleanFindsANamespace},
		{"a locked-down pool", testALockedDownPool},
		{"an autoscaler", testAnAutoscaler},
		{"burst", testBurst},
		{"burst interrupted", testInterruptedBurst},
		{"burst too large", testTooLargeBurst},
		{"image pulls", testImagePulls},
		{"schedule", testSchedule},
		{"schedule refused", testScheduleRefusals},
		{"faults of the cluster", testFaultsOfTheCluster},
	} {
		t.Run(test.name, func(t *testing.T) { test.run(t, c) })
	}
}

func testPairsTakeTurns(t *testing.T, c testcluster.Cluster) {
	clients := []string{"node1", "node3"}
	for _, node := range clients {
		c.OnNode(t, node, "iptables", "-t", "mangle", "-I", "FORWARD", "-p", "tcp", "--syn", "--dport", "27100:27131")
	}
	run := kubeRun(t, c, "pairs=2", "--workload", quickRR, "--path", "pod", "--rounds", "8", "--namespace", "default").
		start().wait().exits(0)
	if nodes := run.saved().Environments[0].Nodes; len(nodes) != 4 {
		t.Errorf("got the nodes %+v", nodes)
	}
	for _, node := range clients {
		counter := c.OnNode(t, node, "iptables", "-t", "mangle", "-nvxL", "FORWARD", "1")
		if opened, _ := strconv.Atoi(strings.Fields(counter)[0]); opened < 8 {
			t.Errorf("%s opened too few connections for its four trials: %s", node, counter)
		}
	}
}

func testCleanFindsANamespace(t *testing.T, c testcluster.Cluster) {
	run := endlessRun(t, c, "--path", "pod")
	if err := run.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	tare(t, "clean", "--kubeconfig", c.Kubeconfig, "--context", c.Context).exits(0).
		prints("namespace tare-" + run.wait().saved().ID)
	run.leavesNothing(c)
}

func testFaultsOfTheCluster(t *testing.T, c testcluster.Cluster) {
	run := endlessRun(t, c, "--path", "pod")
	id := run.saved().ID
	c.StopAPI(t)
	c.StartAPI(t)
	run.awaitRecovery("agent; bringing it back", vocab.Pod)

	c.Kubectl(t, "drain", "node2", "--force", "--delete-emptydir-data", "--pod-selector=tare/run="+id)
	run.awaitRecovery("the server moves to node3", vocab.Pod)

	// The kubelet keeps restoring the condition, so it is patched until the run stops.
	await(t, func() bool {
		c.Kubectl(t, "patch", "node", "node3", "--subresource=status",
			"-p", `{"status": {"conditions": [{"type": "MemoryPressure", "status": "True"}]}}`)
		return run.saved().End != nil
	}, "the run to stop")
	run.wait().exits(1, "node node3 reports MemoryPressure").leavesNothing(c)
	if x := run.summary().result("k/pod", "tcp-rr", "rate"); len(x.Samples) < 6 {
		t.Errorf("the finished trials are not kept: %+v", x)
	}
	tare(t, "report", run.runFile()).exits(0).prints("node-changed", "moved from node2 to node3")
}
