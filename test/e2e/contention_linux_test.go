package e2e

import (
	"slices"
	"strings"
	"testing"

	"tare/internal/lists"
	"tare/internal/summary"
	"tare/internal/testenv"
	"tare/internal/testenv/testssh"
	"tare/internal/vocab"
)

// Serial, because it asserts a time. The queue outlasts the time after which udp-rr would give a request up.
func TestRequestsWaitInTheQueueThatABackgroundFills(t *testing.T) {
	needTools(t, "dnsmasq")
	const (
		link  = 16e6
		queue = (0.005*link + 8*128*1024) / link // in seconds: the shaper's bucket, and 128 KiB
	)
	const load = ",background=tcp-stream,duration=500ms,warmup=50ms"
	r := measureOnWire(t, "--rounds 1 --subject routed,link=16Mbit --path service --workload tcp-rr"+load+
		" --workload udp-rr"+load+" --workload http,offered=100/s"+load+" --workload dns,offered=100/s"+load)
	// On the host path TCP limits what it queues on its own device.
	behindPods := lists.Filter(r.Backgrounds, func(b summary.Background) bool { return b.Path == vocab.Service })
	if len(behindPods) != 4 {
		t.Fatalf("got %+v", r.Backgrounds)
	}
	for _, b := range behindPods {
		// Cubic keeps the queue between 70% and all of its size.
		if b.Loaded < 0.6*queue || b.Loaded > 1.1*queue || b.Idle > queue/10 {
			t.Errorf("a queue of %.3f s gave %+v", queue, b)
		}
		if b.Throughput < 0.8*link || b.Throughput > 1.15*link {
			t.Errorf("a link of %v bit/s gave %+v", link, b)
		}
	}
	if loss := r.result("routed/service", "udp-rr"+load, "loss"); loss.Value > 0.3 {
		t.Errorf("requests that were only slow passed for lost: %+v", loss)
	}
	if r.warns("latency-rate-mismatch", "routed") {
		t.Errorf("got %v", r.Warnings)
	}
	tare(t, "report", r.c.runFile()).exits(0).prints("when idle:", "times as long", "background carried")
}

// Serial, because it asserts a rate.
func TestClientsTogetherGetTheLinksRate(t *testing.T) {
	r := measureOnWire(t, "--rounds 1 --subject vxlan,link=100Mbit --subject host,link=100Mbit "+
		"--workload tcp-stream,clients=[1,4],duration=700ms,warmup=300ms --workload tcp-stream,clients=16")
	for _, clients := range []string{"1,duration=700ms,warmup=300ms", "4,duration=700ms,warmup=300ms", "16"} {
		label := "tcp-stream,clients=" + clients
		r.reads("host", label, "throughput", 100e6*1448/1514, 0.06)
		r.reads("vxlan", label, "throughput", 100e6*1398/1514, 0.06)
	}
}

// Each client is a pod of its own, so the counters that prove the path must have seen them all.
func TestEveryDatapathCarriesSeveralClientsAndABackground(t *testing.T) {
	t.Parallel()
	testenv.Root(t)
	const slice = ",duration=50ms,warmup=10ms"
	r := measureOnWire(t, "--rounds 1 --subject routed --subject bridge --subject macvlan --subject ebpf "+
		"--path pod,service,same-node --workload tcp-stream,clients=3,direction=both"+slice+
		" --workload udp-rr,clients=2"+slice+" --workload tcp-crr,clients=2,paths=service"+slice+
		" --workload tcp-crr,background=tcp-stream,paths=service,duration=300ms")
	for _, trial := range r.c.saved().Trials {
		if strings.Contains(trial.Workload, "clients") && len(trial.Clients) < 2 || !provesItsPath(trial) {
			t.Errorf("got %+v", trial)
		}
	}
}

// The links are so slow that a busy machine fills them, so this asserts no speed of the machine's own.
func TestSSHFindsTheClientThatIsHeldBack(t *testing.T) {
	t.Parallel()
	hosts := testssh.Start(t)
	for host, rate := range map[*testssh.Host]string{hosts.One: "20mbit", hosts.AddThird(t): "5mbit"} {
		host.Run(t, "tc", "qdisc", "add", "dev", "eth0", "root", "tbf", "rate", rate, "burst", "16k",
			"limit", "1m") // It drops nothing, so no stream spends a short slice on its losses.
	}
	subject := "metal=ssh,client=one,more-clients=[three],server=two,config=" + hosts.Config
	args := []string{"--agent", testenv.Agent(t), "--subject", subject}
	tare(t, slices.Concat([]string{"run", "--workload", "tcp-rr,clients=3"}, args)...).
		exits(2, "client three", "from 192.0.2.1, 192.0.2.3 to", "they share hosts")

	r := measure(t, append(args, "--yes", "--rounds", "6", "--workload",
		"tcp-stream,clients=2,duration=500ms,warmup=200ms")...)
	r.sharesAre("metal", 2, "three", 20e6, 5e6)
	redacted := tare(t, "report", "--redact", r.c.runFile()).exits(0).prints("slowest-client", "host-2.")
	if strings.Contains(redacted.stdout.String(), "three") {
		t.Errorf("a host's name is shown: %s", redacted)
	}

	hosts.One.Run(t, "tc", "qdisc", "change", "dev", "eth0", "root", "tbf", "rate", "20mbit", "burst", "16k",
		"latency", "50ms")
	r = measure(t, append(args, "--yes", "--rounds", "1", "--workload", "tcp-rr,background=tcp-stream")...)
	r.reads("metal", "tcp-rr,background=tcp-stream", "background-throughput", 20e6*payloadShare, 0.2)
	hosts.AwaitClean(t)
}
