package e2e

import (
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"tare/internal/record"
	"tare/internal/target/lab"
	"tare/internal/testenv"
	"tare/internal/testenv/testssh"
)

// The tests of this file plant a truth on the lab's wire. Those that are serial assert a rate or a time.

func measureOnWire(t *testing.T, args string) report {
	t.Helper()
	return everyTrialWorked(startRun(t, args).wait())
}

// message returns that of a subject's warning, or nothing.
func (r report) message(code, subject, label string) string {
	for _, w := range r.Warnings {
		if w.Code == code && w.Subject == subject && (label == "" || w.Label == label) {
			return w.Message
		}
	}
	return ""
}

// The slices hold from less than one request to about twenty. In one round alone, a stall of 20 ms is 8%.
func TestRequestsReadTheDelay(t *testing.T) {
	needTools(t, "dnsmasq")
	const slice = ",duration=250ms,warmup=50ms"
	loads := map[string]struct{ inFlight, roundTrips float64 }{
		"tcp-rr": {1, 1}, "udp-rr,streams=3": {3, 1}, "tcp-crr,streams=2": {2, 2},
		"http,connections=4,threads=2": {4, 1}, "dns,offered=max,connections=2,threads=2": {2, 1},
	}
	args := "--rounds 2 --subject 23=routed,delay=23ms --subject 170=vxlan,delay=170ms"
	for load := range loads {
		args += " --workload " + load + slice
	}
	r := measureOnWire(t, args)
	for load, want := range loads {
		kind, _, _ := strings.Cut(load, ",")
		for subject, delay := range map[string]float64{"23": 0.023, "170": 0.170} {
			r.reads(subject, kind, "latency-mean", want.roundTrips*delay, 0.08)
			r.reads(subject, kind, "rate", want.inFlight/(want.roundTrips*delay), 0.08)
		}
	}
}

func TestStreamsReadTheLinkAndTheLoss(t *testing.T) {
	const payload = 1448.0 / 1514
	for _, c := range []struct{ megabits, milliseconds float64 }{{20, 30}, {200, 4}} {
		r := measureOnWire(t, fmt.Sprintf("--subject host,link=%vMbit,delay=%vms", c.megabits, c.milliseconds)+
			" --rounds 1 --workload tcp-stream,direction=[forward,reverse],duration=500ms")
		r.reads("host", "tcp-stream,direction=forward,duration=500ms", "throughput", payload*c.megabits*1e6, 0.1)
		r.reads("host", "tcp-stream,direction=reverse,duration=500ms", "throughput", payload*c.megabits*1e6, 0.1)
	}
	r := measureOnWire(t, "--rounds 1 --subject 0=host,delay=60ms --subject 2=host,loss=2% "+
		"--subject 10=host,loss=10%,delay=9ms "+
		"--workload udp-stream,offered=20000/s,streams=2,size=200B,duration=700ms,warmup=100ms")
	for subject, loss := range map[string]float64{"0": 0, "2": 0.02, "10": 0.1} {
		// Chance stays within five standard deviations.
		got, leeway := r.result(subject, "udp-stream", "loss").Value, 5*math.Sqrt(loss/14000)
		if math.Abs(got-loss) > leeway {
			t.Errorf("a loss of %v read %v: %s", loss, got, r.c)
		}
		r.reads(subject, "udp-stream", "packet-rate", 20000*(1-loss), 0.05)
	}
	r = measureOnWire(t, "--rounds 1 --subject host,delay=60ms --workload udp-stream,offered=7/s,duration=500ms")
	r.reads("host", "udp-stream", "packet-rate", 7, 0.03)
}

// Streams that start together overfill the queue, and still mend those losses as a short slice's window opens.
// Counted only once it can be read, their data gives 3 to 5% more than the link carries.
// The clients also show whether their server is at speed from the start.
func TestDataBehindALossCountsWhenItArrives(t *testing.T) {
	const carried = 100e6 * 1448 / 1514
	r := measureOnWire(t, "--rounds 6 --subject routed,link=100Mbit --path pod --workload tcp-stream,streams=4 "+
		"--workload tcp-stream,clients=16,duration=200ms,warmup=40ms")
	for _, label := range []string{"tcp-stream,streams=4", "tcp-stream,clients=16,duration=200ms,warmup=40ms"} {
		// A stall of the host can only lower it.
		if got := r.result("routed/pod", label, "throughput").Value / carried; got > 1.02 || got < 0.9 {
			t.Errorf("%s reads %.3f of the link: %s", label, got, r.c)
		}
	}
}

// A lost SYN or reply to it costs a second, which is ten times the slice.
func TestALostSYNShowsInTheLatency(t *testing.T) {
	t.Parallel()
	r := measureOnWire(t, "--rounds 2 --subject host,loss=2% --workload tcp-crr,streams=48")
	mean, rate := r.result("host", "tcp-crr", "latency-mean").Value, r.result("host", "tcp-crr", "rate").Value
	if mean < 0.03 || mean > 0.15 || !r.warns("stalls", "host") {
		t.Errorf("want a mean latency of about 0.06 s, and stalls: %s", r.c)
	}
	// The latencies fill the streams' time, but for that of a request that was lost so often that it never finished.
	least := 0.99
	if r.warns("unfinished-requests", "host") {
		least = 0.8
	}
	if filled := mean * rate / 48; filled < least || filled > 1.01 {
		t.Errorf("the latencies fill %.3f of the streams' time: %s", filled, r.c)
	}
}

// A request is lost if it or its reply is. Each lost query holds its connection up for longer than the slice.
func TestRequestsReadTheLoss(t *testing.T) {
	t.Parallel()
	needTools(t, "dnsmasq")
	r := measureOnWire(t, "--rounds 2 --subject host,loss=5%,delay=2ms --workload dns,offered=max,connections=64 "+
		"--workload udp-rr,streams=32,duration=500ms --workload http,connections=64")
	r.reads("host", "dns", "loss", 1-0.95*0.95, 0.4)
	r.reads("host", "udp-rr", "loss", 1-0.95*0.95, 0.4)
	// TCP sends again what is lost, which takes 200 ms or more where nothing follows it.
	if r.result("host", "http", "errors").Value > 0 || r.result("host", "http", "latency-mean").Value < 0.004 {
		t.Errorf("want HTTP slower and without errors: %s", r.c)
	}
}

func TestASmallBufferIsNamedAsTheLimit(t *testing.T) {
	r := measureOnWire(t, "--rounds 1 --subject host,delay=20ms,link=150Mbit "+
		"--workload tcp-stream,buffer=64KiB --workload tcp-stream")
	small := r.result("host", "tcp-stream,buffer=64KiB", "throughput").Value
	if small > 8*128<<10/0.02 || r.message("window-limited", "host", "tcp-stream,buffer=64KiB") == "" ||
		r.message("window-limited", "host", "tcp-stream") != "" {
		t.Errorf("want only the small buffer named as the limit: %s", r.c)
	}
	if saved := readFile(t, r.c.runFile()); !strings.Contains(saved, "net.ipv4.tcp_wmem") ||
		!strings.Contains(saved, "tbf(150Mbit)") {
		t.Errorf("the run file lacks the sysctls or the qdisc: %s", saved)
	}
}

func TestTheClientsOwnQueueIsNamed(t *testing.T) {
	const few, enough = "http,connections=8,offered=500/s", "http,connections=32,offered=500/s"
	r := measureOnWire(t, "--rounds 1 --subject host,delay=20ms --workload "+few+" --workload "+enough)
	r.reads("host", enough, "latency-p50", 0.02, 0.1)
	r.reads("host", few, "rate", 8/0.02, 0.1)
	if !strings.Contains(r.message("generator-bound", "host", few), "try connections=") ||
		r.message("generator-bound", "host", enough) != "" {
		t.Errorf("want only the few connections named as the limit: %s", r.c)
	}
}

func TestTheRelaySaysWhenItIsTheLimit(t *testing.T) {
	t.Parallel()
	c := startRun(t, "--rounds 1 --subject host,delay=2ms --workload tcp-rr,duration=2s")
	await(t, func() bool { return len(c.saved().Environments) > 0 }, "the lab")
	time.Sleep(700 * time.Millisecond)
	inits := withLastArgument(labProcesses(t, c), lab.Command)
	// The relay runs in the init process, and netem needs none.
	for _, signal := range []syscall.Signal{syscall.SIGSTOP, syscall.SIGCONT} {
		_ = syscall.Kill(inits[0].PID, signal)
		time.Sleep(600 * time.Millisecond)
	}
	r := everyTrialWorked(c.wait())
	relayed := c.saved().Environments[0].Network.Card.Driver == record.RelayDriver
	if r.warns("relay-bound", "host") != relayed || relayed && !r.warns("cpu-withheld", "host") {
		t.Errorf("with a relay: %v; got %s", relayed, c)
	}
}

func TestBurstCreditIsOutlastedAndNamed(t *testing.T) {
	const sustained = 40e6 * 1448 / 1514
	hosts := testssh.Start(t)
	for _, qdisc := range []string{
		"root handle 1: tbf rate 200mbit burst 256kb latency 25ms", "parent 1:1 tbf rate 40mbit burst 8mb limit 1mb",
	} {
		hosts.One.Run(t, append([]string{"tc"}, strings.Fields("qdisc add dev eth0 "+qdisc)...)...)
	}
	for _, subject := range []string{
		"ssh,client=one,server=two,config=" + hosts.Config, "host,link=40Mbit,burst=200MB",
	} {
		r := measure(t, "--yes", "--agent", testenv.Agent(t), "--rounds", "3", "--subject", "s="+subject,
			"--workload", "tcp-stream,duration=300ms")
		r.reads("s", "tcp-stream", "throughput", sustained, 0.08)
		if message := r.message("burst-credit", "s", ""); !strings.Contains(message, "the sustained rate") {
			t.Errorf("%s: want both levels named: %s", subject, r.c)
		}
	}
}

func TestProbesGetNoPreemptionSignals(t *testing.T) {
	t.Parallel()
	c := longLabRun(t, false, "host")
	await(t, func() bool {
		for _, worker := range withLastArgument(labProcesses(t, c), "--worker") {
			if strings.Contains(procFile(worker, "environ"), "asyncpreemptoff=1") {
				return true
			}
		}
		return false
	}, "a worker with the signals off")
}

func TestKeysAndDataGoWhenTheLabIsKilled(t *testing.T) {
	t.Parallel()
	needTools(t, "sshd", "scp")
	for _, tareToo := range []bool{false, true} {
		dir := t.TempDir()
		inDir := func(args string) *command {
			c := prepare(t, strings.Fields(args)...)
			c.Env = append(c.Env, "TMPDIR="+dir)
			return c.start()
		}
		c := inDir("run --subject host --workload scp,size=1MiB --rounds 1000").awaitTrials(1)
		before, _ := os.ReadDir(dir)
		processes := labProcesses(t, c)
		if tareToo {
			_ = c.Process.Signal(syscall.SIGSTOP)
		}
		_ = syscall.Kill(withLastArgument(slices.Clone(processes), lab.Command)[0].PID, syscall.SIGKILL)
		if tareToo {
			_ = c.Process.Kill()
			awaitLabGone(t, processes)
			inDir("clean").wait().exits(0).prints("removed " + dir)
		} else {
			_ = c.awaitTrials(len(c.saved().Trials) + 2).Process.Signal(syscall.SIGINT)
		}
		c.wait()
		if left, _ := os.ReadDir(dir); len(before) == 0 || len(left) > 0 {
			t.Errorf("of %v, %v stayed: %s", before, left, c)
		}
	}
}

func TestTwoRunsOnOneCPUSaySo(t *testing.T) {
	t.Parallel()
	longLabRun(t, false, "host").awaitTrials(1)
	if r := measureOnWire(t, "--rounds 1 --subject host --workload syscall"); !r.warns("cpu-shared", "host") {
		t.Error(r.c)
	}
}
