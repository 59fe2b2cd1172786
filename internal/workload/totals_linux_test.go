package workload_test

import (
	"math"
	"net/netip"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	hdr "github.com/HdrHistogram/hdrhistogram-go"

	"tare/internal/agent"
	"tare/internal/agent/probe"
	"tare/internal/agent/rpc"
	"tare/internal/record"
	"tare/internal/target"
	"tare/internal/testenv"
	"tare/internal/unit"
	"tare/internal/workload"
)

// The slice has 32 steps of 40 ms.
var slice = probe.Slice{Warmup: 280 * time.Millisecond, Duration: time.Second}

func near(got, want, tolerance float64) bool { return math.Abs(got-want) <= tolerance*want }

// checkParts checks that the timeline and the flows add up to the totals.
func checkParts(t *testing.T, l load, o workload.Outcome, flows, reversed int) {
	t.Helper()
	if o.Timeline == nil || o.Timeline.Step != unit.SecondsOf(40*time.Millisecond) || len(o.Timeline.Work) != 32 {
		t.Fatalf("the timeline is %+v, want 32 steps of 40 ms", o.Timeline)
	}
	var work float64
	for _, n := range o.Timeline.Work {
		work += float64(n)
	}
	// Work also holds what arrived while the load stopped, which takes longer on a busy machine.
	if work > o.Work || work < 0.7*o.Work || work == 0 {
		t.Errorf("the timeline holds %v, and the trial did %v", work, o.Work)
	}
	var sum float64
	for _, flow := range o.Flows {
		sum += flow.Value
		if flow.Reverse {
			reversed--
		}
	}
	total := o.Values[l.Metrics[0].Name]
	if len(o.Flows) != flows || reversed != 0 || flows > 0 && !near(sum, total, 1e-9) {
		t.Errorf("the flows are %+v, want %d that add up to %v", o.Flows, flows, total)
	}
}

func TestTimelineAndFlowsAddUpInTheLab(t *testing.T) {
	testenv.Speed(t)
	site := labSite(t)
	for text, want := range map[string]struct{ flows, reversed int }{
		"tcp-stream": {}, "tcp-stream streams=3 direction=reverse": {3, 3},
		"tcp-stream streams=2 direction=both": {4, 2},
		"udp-stream":                          {}, "tcp-rr": {}, "udp-rr": {}, "tcp-crr": {}, "http": {}, "dns": {},
	} {
		t.Run(text, func(t *testing.T) {
			l := parse(t, text)
			o, err := l.start(t, site).Trial(t.Context(), slice)
			must(t, err)
			checkParts(t, l, o, want.flows, want.reversed)
		})
	}
}

// localEndpoint starts an agent on a loopback address that no other test process uses.
func localEndpoint(t *testing.T, number byte) *target.Endpoint {
	t.Helper()
	cmd := exec.Command(os.Args[0], agent.Command) //nolint:noctx // Closing its input ends it.
	cmd.Env = append(os.Environ(), "TMPDIR="+t.TempDir())
	stream, err := rpc.Spawn(cmd)
	must(t, err)
	client, err := agent.Connect(t.Context(), stream)
	must(t, err)
	t.Cleanup(func() { _ = client.Close() })
	addr := netip.AddrFrom4([4]byte{127, 128 + number, byte(os.Getpid() >> 8), byte(os.Getpid())})
	return &target.Endpoint{Client: client, Addr: addr, Node: addr.String(), Ports: target.DefaultPorts}
}

// localSite has three clients, of which two share an agent.
func localSite(t *testing.T) workload.Site {
	t.Helper()
	group := target.Pair(localEndpoint(t, 1), localEndpoint(t, 0))
	group.Clients = append(group.Clients, localEndpoint(t, 2), group.Client())
	return workload.Site{Group: group, Token: probe.NewToken()}
}

func TestResultsOfSeveralClientsAreSummed(t *testing.T) {
	testenv.Speed(t)
	site := localSite(t)
	for text, want := range map[string]struct{ flows, reversed int }{
		"tcp-stream streams=2 direction=both": {12, 6}, "udp-stream offered=600/s": {3, 0}, "tcp-rr": {3, 0},
	} {
		t.Run(text, func(t *testing.T) {
			l := parse(t, text)
			o, err := l.start(t, site).Trial(t.Context(), slice)
			must(t, err)
			checkParts(t, l, o, want.flows, want.reversed)
			if o.Traffic.Connections != int64(want.flows) {
				t.Errorf("it made %d connections, want %d", o.Traffic.Connections, want.flows)
			}
			if rate, paced := o.Values[record.PacketRate]; paced && !near(rate, 600, 0.25) {
				t.Errorf("the clients together sent %v datagrams a second, want the 600 that were offered", rate)
			}
			if l.Concurrency == 0 {
				return
			}
			histogram, err := hdr.Decode([]byte(o.Latency))
			must(t, err)
			// By Little's law, rate times latency is the number of requests in flight.
			inFlight := o.Values[record.Rate] * o.Values[record.LatencyMean]
			if histogram.TotalCount() != o.Counts["requests"] || !near(inFlight, 3, 0.25) {
				t.Errorf("%d of %d requests have a latency, and %v were in flight",
					histogram.TotalCount(), o.Counts["requests"], inFlight)
			}
		})
	}
}

func TestSeveralClientsShareTheCap(t *testing.T) {
	testenv.Speed(t)
	site := localSite(t)
	site.MaxLoad = testCap
	o, err := parse(t, "tcp-stream size=4KiB").start(t, site).Trial(t.Context(), slice)
	must(t, err)
	if got := o.Values[record.Throughput]; !near(got, float64(testCap), 0.25) {
		t.Errorf("the clients together sent %.3g bit/s under a cap of %v", got, testCap)
	}
}

func TestOneLostClientFailsTheTrial(t *testing.T) {
	site := localSite(t)
	lost := site.Group.Clients[1]
	must(t, lost.Close())
	_, err := parse(t, "tcp-rr").start(t, site).Trial(t.Context(), slice)
	if err == nil || !strings.HasPrefix(err.Error(), "client 2 on "+lost.Node) {
		t.Errorf("got %v, want an error that names the client", err)
	}
}
