package workload_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"tare/internal/agent"
	"tare/internal/agent/probe"
	"tare/internal/agent/rpc"
	"tare/internal/record"
	"tare/internal/target"
	"tare/internal/testenv"
	"tare/internal/workload"
	"tare/internal/workload/background"
)

func localPair(t *testing.T) workload.Site {
	t.Helper()
	return workload.Site{Group: target.Pair(localEndpoint(t, 1), localEndpoint(t, 0)), Token: probe.NewToken()}
}

func TestTheBackgroundAndTheRequestsShareTheCap(t *testing.T) {
	testenv.Speed(t)
	site := localPair(t)
	site.MaxLoad = testCap
	o, err := parse(t, "tcp-rr size=8KiB background=tcp-stream").start(t, site).Trial(t.Context(), slice)
	must(t, err)
	stream, requests := o.Values[record.BackgroundThroughput], 8*8192*o.Values[record.Rate]
	if !near(stream, float64(testCap)/2, 0.1) || requests > 1.1*float64(testCap)/2 {
		t.Errorf("under a cap of %v the background sent %.3g bit/s, and the requests %.3g", testCap, stream, requests)
	}
	if _, hasCPU := o.Values[record.CPUProcess]; hasCPU || !strings.Contains(fmt.Sprint(o.Doubts), background.Weak) {
		t.Errorf("got %v with the doubts %v", o.Values, o.Doubts)
	}
}

func TestABackgroundThatDiesFailsTheTrial(t *testing.T) {
	site := localPair(t)
	site.MaxLoad = testCap
	for _, e := range []*target.Endpoint{site.Group.Client(), site.Group.Server()} {
		_, err := background.Load("tcp-stream").Beside(site,
			func(ctx context.Context, _ workload.Site, _ probe.Slice) (workload.Outcome, error) {
				_, err := agent.Renew.Call(ctx, e.Conn, rpc.None{}) // This ends the stream's worker.
				return workload.Outcome{}, err
			})(t.Context(), slice)
		if !strings.Contains(fmt.Sprint(err), "background: it ended before the requests did") {
			t.Errorf("got %v", err)
		}
	}
}

func TestOnlyWhatABackgroundDeliversBesideTheRequestsCounts(t *testing.T) {
	const step = 10 * time.Millisecond
	d := probe.Drained{Timeline: probe.Timeline{Step: step, Work: []int64{900, 900, 10, 0, 0, 30, 7}}, Elapsed: 65e6}
	if rate, pause := d.Last(4 * step); rate != 1000 || pause != 2*step {
		t.Errorf("got %v bytes a second, and a pause of %v", rate, pause)
	}
	d.Elapsed = 55e6
	if rate, pause := d.Last(2 * step); rate != 0 || pause != 2*step {
		t.Errorf("a stream that had stalled gave %v bytes a second, and a pause of %v", rate, pause)
	}
}

// A client that is released late, and for longer than the slice, must hold the other back.
func TestClientsThatAreReleasedApartShareOneWindow(t *testing.T) {
	site := localPair(t)
	const late = 500 * time.Millisecond
	for _, spec := range []probe.Spec{
		{Mode: probe.TCPStream, Forward: 1}, {Mode: probe.TCPStream, Reverse: 1},
		{Mode: probe.UDPStream, Forward: 1}, {Mode: probe.TCPRR, Forward: 1},
	} {
		spec.Slice, spec.Size, spec.Pace, spec.InGroup = probe.Slice{Duration: late / 10}, 100, 1000, true
		ports, server, err := agent.ServeGroup.Start(t.Context(), site.Group.Server().Conn,
			probe.GroupRequest{ServerRequest: probe.ServerRequest{Listen: site.Listen(), Spec: spec}, Clients: 2})
		must(t, err)
		var clients [2]*rpc.Running[probe.Tally]
		for i, port := range ports {
			clients[i], err = agent.RunNetwork.Prepare(t.Context(), site.Group.Client().Worker(i),
				probe.ClientRequest{Dial: site.Dial(site.Group.Client(), port), Spec: spec})
			must(t, err)
		}
		clients[0].Release()
		select {
		case <-clients[0].Done():
			t.Errorf("%s: one client had its window before the other was released", spec.Mode)
		case <-time.After(late):
		}
		clients[1].Release()
		for _, client := range clients {
			_, err := client.Wait(t.Context())
			must(t, err)
		}
		_, err = server.Wait(t.Context())
		must(t, err)
	}
}
