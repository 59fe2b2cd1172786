package probe

import (
	"context"
	"io"
	"math"
	"net"
	"net/netip"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"tare/internal/testenv"
)

// loopback is an address of this process's own, so that no other test competes for its ports.
var loopback = netip.AddrFrom4([4]byte{127, byte(1 + os.Getpid()>>16), byte(os.Getpid() >> 8), byte(os.Getpid())})

var (
	ports      = PortRange{First: 27200, Last: 27263}
	shortSlice = Slice{Warmup: 20 * time.Millisecond, Duration: 300 * time.Millisecond}
)

// atOnce does not hold a client.
func atOnce() error { return nil }

type served struct {
	Tally
	err error
}

func serve(ctx context.Context, t *testing.T, token Token, spec Spec) (netip.AddrPort, <-chan served) {
	t.Helper()
	ready, done := make(chan uint16, 1), make(chan served, 1)
	go func() {
		request := ServerRequest{Listen{loopback, ports, token}, spec}
		tally, err := Serve(ctx, request, func(port uint16) { ready <- port })
		done <- served{tally, err}
	}()
	select {
	case port := <-ready:
		return netip.AddrPortFrom(loopback, port), done
	case s := <-done:
		t.Fatal(s.err)
		return netip.AddrPort{}, nil
	}
}

// trial runs both sides. via, if set, gives the address that the client dials.
func trial(t *testing.T, spec Spec, via func(netip.AddrPort) netip.AddrPort) (client, server Tally) {
	t.Helper()
	if spec.Forward+spec.Reverse == 0 {
		spec.Forward = 1
	}
	token := NewToken()
	at, done := serve(t.Context(), t, token, spec)
	if via != nil {
		at = via(at)
	}
	client, err := Run(t.Context(), ClientRequest{Dial{loopback, at, token}, spec}, atOnce)
	if err != nil {
		t.Fatal("client:", err)
	}
	s := <-done
	if s.err != nil {
		t.Fatal("server:", s.err)
	}
	return client, s.Tally
}

func TestStreamsCountAtTheirReceiver(t *testing.T) {
	for _, ways := range [][2]int{{1, 0}, {0, 2}, {2, 2}} {
		spec := Spec{Mode: TCPStream, Slice: shortSlice, Size: 8192, Forward: ways[0], Reverse: ways[1]}
		client, server := trial(t, spec, nil)
		if (server.Bytes > 0) != (ways[0] > 0) || (client.Bytes > 0) != (ways[1] > 0) {
			t.Errorf("streams %v: the server got %d bytes and the client %d", ways, server.Bytes, client.Bytes)
		}
		if client.Sending == nil || server.Elapsed < shortSlice.Duration || server.CPU <= 0 {
			t.Errorf("streams %v: incomplete tallies %+v, %+v", ways, client, server)
		}
	}
}

func TestStreamWithCreditsKeepsFlowing(t *testing.T) {
	_, server := trial(t, Spec{Mode: TCPStream, Slice: shortSlice, Size: 3000, Forward: 1, InFlight: 1 << 16}, nil)
	if server.AllBytes < 2<<16 {
		t.Errorf("only %d bytes arrived, so no credit came back", server.AllBytes)
	}
}

func TestPacedLoadArrivesAtItsRate(t *testing.T) {
	testenv.Speed(t)
	slice := Slice{Warmup: 200 * time.Millisecond, Duration: time.Second}
	for _, spec := range []Spec{
		{Mode: TCPStream, Slice: slice, Size: 1000, Forward: 1, Pace: 200_000},
		{Mode: UDPStream, Slice: slice, Size: 1000, Pace: 200},
	} {
		_, server := trial(t, spec, nil)
		if got := server.Flows[0].Rate; math.Abs(got/200_000-1) > 0.25 {
			t.Errorf("%s: %.0f B/s, want 200000", spec.Mode, got)
		}
	}
}

func TestPaceBoundsRequestsAndIsNoPartOfTheirLatency(t *testing.T) {
	testenv.Speed(t)
	const pace, interval = 5, time.Second / 5
	for _, mode := range []Mode{TCPRR, UDPRR, TCPCRR} {
		t.Run(string(mode), func(t *testing.T) {
			t.Parallel()
			client, _ := trial(t, Spec{Mode: mode, Slice: Slice{Duration: 2 * time.Second}, Size: 100, Pace: pace}, nil)
			if most := int64(client.Elapsed/interval) + 2; client.Messages == 0 || client.Messages > most {
				t.Errorf("%d requests in %v, want 1 to %d", client.Messages, client.Elapsed, most)
			}
			// Latencies that held the waits would add up to the whole window.
			if total := client.Latency.Mean * time.Duration(client.Latency.Count); total > client.Elapsed*3/4 {
				t.Errorf("the latencies add up to %v of %v", total, client.Elapsed)
			}
		})
	}
}

func TestPacedRequestsDoNotMakeUpForAStall(t *testing.T) {
	t.Parallel()
	spec := Spec{Mode: TCPRR, Slice: longSlice, Size: 100, Pace: 200}
	client, _ := trial(t, spec, func(at netip.AddrPort) netip.AddrPort { return pausingRelay(t, at, time.Second) })
	// A step may also hold the reply to a request of the step before, and one request at each edge.
	if most := int64(20 + 3); slices.Max(client.Timeline.Work) > most {
		t.Errorf("a step holds more than %d requests: %v", most, client.Timeline)
	}
}

func TestRequestProbesTimeEveryRequest(t *testing.T) {
	for _, mode := range []Mode{TCPRR, UDPRR, TCPCRR} {
		client, server := trial(t, Spec{Mode: mode, Slice: shortSlice, Size: 100}, nil)
		l := client.Latency
		if l.Count == 0 || float64(l.Count) < client.Requests.Answered ||
			l.P50 > l.P99 || l.P99 > l.P999 || l.Histogram == "" {
			t.Errorf("%s: %d requests with latencies %+v", mode, client.Messages, l)
		}
		if server.AllMessages < client.AllMessages {
			t.Errorf("%s: %d replies to %d requests", mode, client.AllMessages, server.AllMessages)
		}
	}
}

func TestLoopsAllocateNothing(t *testing.T) {
	for mode := range roles {
		// The quietest stretch of a trial lies between its set-up and its tally.
		done, least := make(chan struct{}), make(chan uint64)
		go func() {
			var counts []uint64
			for last, stats := uint64(0), new(runtime.MemStats); ; last = stats.Mallocs {
				runtime.ReadMemStats(stats)
				counts = append(counts, stats.Mallocs-last)
				select {
				case <-done:
					least <- slices.Min(counts)
					return
				case <-time.After(100 * time.Millisecond):
				}
			}
		}()
		trial(t, Spec{Mode: mode, Slice: Slice{Duration: 700 * time.Millisecond}, Size: 100, Forward: 1}, nil)
		close(done)
		if n := <-least; n > 20 {
			t.Errorf("%s: %d allocations in 100 ms of load", mode, n)
		}
	}
}

func TestPeersWithoutTheTokenChangeNothing(t *testing.T) {
	for _, mode := range []Mode{TCPRR, UDPRR, TCPCRR} {
		client, _ := trial(t, Spec{Mode: mode, Slice: shortSlice, Size: 100}, func(at netip.AddrPort) netip.AddrPort {
			visits := [][2]string{{"tcp", ""}, {"tcp", strings.Repeat("x", 99)}, {"udp", strings.Repeat("x", 17)}}
			for _, visit := range visits {
				conn, err := new(net.Dialer).DialContext(t.Context(), visit[0], at.String())
				if err != nil {
					t.Fatal(err)
				}
				t.Cleanup(func() { _ = conn.Close() })
				_, _ = conn.Write([]byte(visit[1]))
			}
			return at
		})
		if client.Messages == 0 {
			t.Errorf("%s: no request was answered", mode)
		}
	}
}

func TestWrongTokenIsTurnedAway(t *testing.T) {
	spec := Spec{Mode: TCPRR, Slice: shortSlice, Size: 100, Forward: 1}
	at, _ := serve(t.Context(), t, NewToken(), spec)
	if _, err := Run(t.Context(), ClientRequest{Dial{loopback, at, NewToken()}, spec}, atOnce); err == nil {
		t.Error("a client with another token was served")
	}
}

func TestServerThatEndsEarlyFailsTheTrial(t *testing.T) {
	spec := Spec{Mode: TCPStream, Slice: Slice{Duration: time.Minute}, Size: 1000, Forward: 1, Pace: 1e6}
	ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
	defer cancel()
	token := NewToken()
	at, _ := serve(ctx, t, token, spec)
	if tally, err := Run(t.Context(), ClientRequest{Dial{loopback, at, token}, spec}, atOnce); err == nil {
		t.Errorf("got %+v from a server that had gone", tally)
	}
}

// underLoad is more bytes than any connection but one under load carries to the server.
const underLoad = 2000

// pausingRelay forwards TCP, and pauses each connection that is under load.
func pausingRelay(t *testing.T, server netip.AddrPort, pause time.Duration) netip.AddrPort {
	t.Helper()
	return relay(t, server, underLoad, func(out, in net.Conn) {
		time.Sleep(pause)
		_, _ = io.Copy(out, in)
	})
}

// relay forwards TCP. Once a connection has carried so many bytes to the server, the rest of that
// direction is left to forward.
func relay(t *testing.T, server netip.AddrPort, bytes int64, forward func(out, in net.Conn)) netip.AddrPort {
	t.Helper()
	listener, err := ListenTCP(t.Context(), netip.AddrPortFrom(loopback, 0))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	carry := func(in net.Conn) {
		defer in.Close()
		out, err := net.DialTCP("tcp", nil, net.TCPAddrFromAddrPort(server))
		if err != nil {
			return
		}
		defer out.Close()
		go func() {
			if _, err := io.CopyN(out, in, bytes); err == nil {
				forward(out, in)
			}
		}()
		_, _ = io.Copy(in, out)
	}
	go func() {
		for {
			in, err := listener.Accept()
			if err != nil {
				return
			}
			go carry(in)
		}
	}()
	return listener.Addr().(*net.TCPAddr).AddrPort()
}

// lossyRelay forwards TCP whole, and drops some datagrams, by their number, on their way to the server.
func lossyRelay(t *testing.T, server netip.AddrPort, drops func(int) bool) netip.AddrPort {
	t.Helper()
	return relayDatagrams(t, pausingRelay(t, server, 0), server, drops)
}

func relayDatagrams(t *testing.T, at, server netip.AddrPort, drops func(int) bool) netip.AddrPort {
	t.Helper()
	udp, err := net.ListenUDP("udp", net.UDPAddrFromAddrPort(at))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = udp.Close() })
	go func() {
		for i, p := 1, make([]byte, 2000); ; i++ {
			n, _, err := udp.ReadFromUDPAddrPort(p)
			if err != nil {
				return
			}
			if !drops(i) {
				_, _ = udp.WriteToUDPAddrPort(p[:n], server)
			}
		}
	}()
	return at
}

func TestUDPStreamFindsInjectedLoss(t *testing.T) {
	t.Parallel()
	spec := Spec{Mode: UDPStream, Slice: Slice{Duration: time.Second}, Size: 64, Pace: 300}
	for want, drops := range map[float64]func(int) bool{
		0.2: func(i int) bool { return i%5 == 0 },
		0.5: func(i int) bool { return i > 150 }, // No later datagram shows this gap.
	} {
		client, server := trial(t, spec, func(at netip.AddrPort) netip.AddrPort { return lossyRelay(t, at, drops) })
		// A sender that is kept from its CPU at the end sends fewer within the window.
		if want == 0.5 {
			want = 1 - 150/float64(client.Sent)
		}
		if loss := 1 - float64(server.Messages)/float64(client.Sent); math.Abs(loss-want) > 0.02 || client.Sent < 200 {
			t.Errorf("%d of %d datagrams arrived, want a loss of %v", server.Messages, client.Sent, want)
		}
	}
}

// A full queue lets none of the client's signals through for as long as its datagrams keep coming.
func TestUDPStreamEndsOnAPathThatItFloods(t *testing.T) {
	t.Parallel()
	var datagrams atomic.Int64
	starve := func(out, in net.Conn) {
		for p := make([]byte, 256); ; {
			n, err := in.Read(p)
			for seen := int64(0); datagrams.Load() > max(seen, 100); time.Sleep(100 * time.Millisecond) {
				seen = datagrams.Load()
			}
			if _, _ = out.Write(p[:n]); err != nil {
				return
			}
		}
	}
	spec := Spec{Mode: UDPStream, Slice: Slice{Duration: time.Second}, Size: 64, Pace: 300}
	client, server := trial(t, spec, func(at netip.AddrPort) netip.AddrPort {
		return relayDatagrams(t, relay(t, at, 0, starve), at, func(int) bool { return datagrams.Add(1) < 0 })
	})
	if server.Messages != client.Sent || client.Sent < 200 {
		t.Errorf("%d of %d datagrams arrived", server.Messages, client.Sent)
	}
}

// Loopback drops nothing, so whatever is missing has overflowed the receiving socket.
func TestUDPStreamCountsItsOwnDropsApart(t *testing.T) {
	spec := Spec{Mode: UDPStream, Slice: shortSlice, Size: 1200, Forward: 8, Buffer: 4096}
	client, server := trial(t, spec, nil)
	if server.Overflowed == 0 || server.Messages+server.Overflowed != client.Sent {
		t.Errorf("of %d datagrams, %d arrived and %d overflowed", client.Sent, server.Messages, server.Overflowed)
	}
}

func TestEveryProbeRunsSeveralFlows(t *testing.T) {
	for mode := range roles {
		spec := Spec{Mode: mode, Slice: Slice{Duration: 200 * time.Millisecond}, Size: 100, Forward: 3, Pace: 1000}
		client, server := trial(t, spec, nil)
		flows := slices.Concat(client.Flows, server.Flows)
		if len(flows) != 3 || slices.ContainsFunc(flows, func(f Flow) bool { return f.Rate <= 0 }) {
			t.Errorf("%s has the flows %v", mode, flows)
		}
	}
}

func TestTheLastRequestMayFinish(t *testing.T) {
	t.Parallel()
	spec := Spec{Mode: TCPRR, Slice: Slice{Duration: 500 * time.Millisecond}, Size: 1000}
	client, _ := trial(t, spec, func(at netip.AddrPort) netip.AddrPort { return pausingRelay(t, at, time.Second) })
	if l := client.Requests; l.Time < time.Second || l.Waited != l.Time || client.Latency.P999 < time.Second*99/100 {
		t.Errorf("a pause of 1s is missing from %+v and %+v", l, client.Latency)
	}
}

func TestARequestThatNeverEndsIsNoFailure(t *testing.T) {
	t.Parallel()
	client, _ := trial(t, Spec{Mode: TCPRR, Slice: shortSlice, Size: 3000}, func(at netip.AddrPort) netip.AddrPort {
		return relay(t, at, underLoad, func(_, _ net.Conn) {})
	})
	if client.Unfinished != 1 || client.Requests.Rate(1) != 0 || client.Latency.Count != 0 {
		t.Errorf("got %+v", client)
	}
}
