package e2e

import (
	"testing"

	"tare/internal/lists"
	"tare/internal/summary"
	"tare/internal/testenv/testcluster"
	"tare/internal/vocab"
)

// The links are so slow that a busy machine fills them, so this asserts no speed of the machine's own.
func testTheSlowNodeIsNamed(t *testing.T, c testcluster.Cluster) {
	const usual = "20mbit"
	rates := map[string]string{"node1": usual, "node2": usual, "node3": usual, "node4": "14mbit", "node5": usual}
	for node, rate := range rates {
		c.OnNode(t, node, "tc", "qdisc", "replace", "dev", "eth0", "root", "tbf", "rate", rate, "burst", "32k",
			"latency", "50ms")
		t.Cleanup(func() { c.OnNode(t, node, "tc", "qdisc", "delete", "dev", "eth0", "root") })
	}
	run := kubeRun(t, c, "pairs=all", "--workload", "tcp-stream,duration=300ms,warmup=100ms", "--path", "host",
		"--rounds", "3").start().wait().exits(0).leavesNothing(c)
	nodes := run.summary().Nodes
	slow := lists.Filter(nodes, func(n summary.Node) bool { return n.Slow })
	if len(nodes) != 10 || len(slow) != 1 || slow[0].Node != "node4" || slow[0].Role != vocab.Client {
		t.Fatalf("got %+v\n%s", nodes, run)
	}
	if change := slow[0].Change.Value; change < -0.37 || change > -0.23 {
		t.Errorf("a node that is 30%% slower reads %+.0f%%", 100*change)
	}
	tare(t, "report", run.runFile()).exits(0).prints("node4 sends", "than the other 4", "slow-node")
}
