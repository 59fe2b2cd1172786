package e2e

import (
	"slices"
	"testing"

	"tare/internal/testenv/testcluster"
)

// payloadShare is the part of a full Ethernet frame that is TCP's payload.
const payloadShare = 1448.0 / 1514

// sharesAre fails the test unless the streams of a subject's clients, which have links of
// these rates, give the total and the fairness that follow, and the slowest client is named.
func (r report) sharesAre(subject string, slowest int, node string, links ...float64) {
	r.c.t.Helper()
	var sum, squares float64
	for _, link := range links {
		sum, squares = sum+link, squares+link*link
	}
	label := r.FanIns[0].Label
	r.reads(subject, label, "throughput", sum*payloadShare, 0.1)
	r.reads(subject, label, "slowest-client", slices.Min(links)*payloadShare, 0.1)
	r.reads(subject, label, "fairness", sum*sum/(float64(len(links))*squares), 0.05)
	if got := r.FanIns[0].Laggard; got == nil || got.Client != slowest || got.Node != node {
		r.c.t.Errorf("the slowest client is %+v, want %d on %s", got, slowest, node)
	}
}

// The links are so slow that a busy machine fills them, so this asserts no speed of the machine's own.
func testContentionOnShapedNodes(t *testing.T, c testcluster.Cluster) {
	rates := map[string]string{"node1": "10mbit", "node3": "10mbit", "node4": "4mbit", "node5": "10mbit"}
	for node, rate := range rates {
		c.OnNode(t, node, "tc", "qdisc", "replace", "dev", "eth0", "root", "tbf", "rate", rate, "burst", "16k",
			"limit", "512k") // It drops nothing, so no stream spends a short slice on its losses.
		t.Cleanup(func() { c.OnNode(t, node, "tc", "qdisc", "delete", "dev", "eth0", "root") })
	}
	const slice = ",duration=500ms,warmup=200ms"
	r := everyTrialWorked(kubeRun(t, c, "", "--path", "host", "--rounds", "4",
		"--workload", "tcp-stream,clients=4"+slice, "--workload", "tcp-rr,background=tcp-stream"+slice).
		start().wait().leavesNothing(c))
	r.sharesAre("k", 3, "node4", 10e6, 10e6, 4e6, 10e6)
	r.reads("k", "tcp-rr,background=tcp-stream"+slice, "background-throughput", 10e6*payloadShare, 0.2)
	// Whatever the congestion control, a request waits behind a frame or more, and behind no more than the queue.
	if b := r.Backgrounds[0]; b.Loaded < 0.001 || b.Loaded > 0.5 || b.Loaded < 2*b.Idle || len(r.Nodes) > 0 {
		t.Errorf("got %+v and %+v", b, r.Nodes)
	}
}

func TestClientsAndABackgroundTakeEveryPathOfACluster(t *testing.T) {
	t.Parallel()
	c := testcluster.First(t)
	const slice = ",duration=300ms,warmup=50ms"
	r := everyTrialWorked(kubeRun(t, c, "max-load=20Mbit", "--path", "service,same-node", "--rounds", "1",
		"--workload", "tcp-stream,clients=2,size=4KiB"+slice, "--workload", "udp-rr,background=tcp-stream"+slice).
		start().wait().leavesNothing(c))
	if len(r.FanIns) != 3 || len(r.Backgrounds) != 3 {
		t.Fatalf("got %+v and %+v", r.FanIns, r.Backgrounds)
	}
	for i, f := range r.FanIns {
		if b := r.Backgrounds[i]; f.Total > 25e6 || b.Throughput > 12.5e6 {
			t.Errorf("under a cap of 20 Mbit/s: %+v and %+v", f, b)
		}
	}
}
