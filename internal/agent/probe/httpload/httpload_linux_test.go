package httpload

import (
	"bufio"
	"bytes"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"tare/internal/agent/probe"
	"tare/internal/agent/probe/ask"
)

// loopback is an address of this process's own, so that no other test competes for its ports.
var loopback = netip.AddrFrom4([4]byte{127, byte(1 + os.Getpid()>>16), byte(os.Getpid() >> 8), byte(os.Getpid())})

// paced has exactly 40 requests in its window.
func paced(to netip.AddrPort) ask.Spec {
	return ask.Spec{
		From: loopback, To: to, Connections: 3, Pace: 200, Slice: probe.Slice{Duration: 199 * time.Millisecond},
	}
}

func run(t *testing.T, r ClientRequest) (ask.Tally, error) {
	t.Helper()
	return Run(t.Context(), r, func() error { return nil })
}

func serve(t *testing.T, r ServerRequest) netip.AddrPort {
	t.Helper()
	r.Addr, r.Ports = loopback, probe.PortRange{First: 27300, Last: 27399}
	ctx, cancel := context.WithCancel(t.Context())
	ports, ended := make(chan uint16, 1), make(chan error, 1)
	go func() { ended <- Serve(ctx, r, func(port uint16) { ports <- port }) }()
	select {
	case port := <-ports:
		t.Cleanup(func() {
			cancel()
			if err := <-ended; err != nil {
				t.Error(err)
			}
		})
		return netip.AddrPortFrom(loopback, port)
	case err := <-ended:
		cancel()
		t.Fatal(err)
		return netip.AddrPort{}
	}
}

func newIdentity(t *testing.T) Identity {
	t.Helper()
	identity, err := NewIdentity()
	if err != nil {
		t.Fatal(err)
	}
	return identity
}

func TestEveryRequestIsAnswered(t *testing.T) {
	for _, identity := range []Identity{{}, newIdentity(t)} {
		for _, size := range []int64{0, 1000, 3 << 20} {
			for _, keepAlive := range []bool{true, false} {
				name := fmt.Sprint("tls=", identity.Key != "", ",size=", size, ",keep-alive=", keepAlive)
				t.Run(name, func(t *testing.T) {
					at := serve(t, ServerRequest{Size: size, Identity: identity})
					got, err := run(t, ClientRequest{
						Spec: paced(at), Size: size, KeepAlive: keepAlive, Certificate: identity.Certificate,
					})
					if err != nil || got.Asked != 40 || got.Good != 40 || got.Received < 40*size ||
						keepAlive && got.Flows > 3 || !keepAlive && got.Flows != got.AllGood {
						t.Errorf("got %+v, %v", got, err)
					}
				})
			}
		}
	}
}

func TestClientCountsWhatAnotherServerGetsWrong(t *testing.T) {
	var calls atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		switch calls.Add(1) % 4 {
		case 0:
			_, _ = io.WriteString(w, "right")
		case 1:
			http.Error(w, "busy", http.StatusServiceUnavailable)
		case 2:
			_, _ = io.WriteString(w, "too long")
		default:
			panic(http.ErrAbortHandler)
		}
	}))
	defer server.Close()
	got, err := run(t, ClientRequest{
		Spec: paced(netip.MustParseAddrPort(server.Listener.Addr().String())), Size: 5, KeepAlive: true,
	})
	if err != nil || got.Good != 10 || got.Latency.Count != 10 || got.Codes[503] != 10 || got.Codes[ask.Wrong] != 10 ||
		got.Codes[ask.Broken] != 10 {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestServerThatPausesLeavesAHoleInTheTimeline(t *testing.T) {
	const pause = 800 * time.Millisecond
	var calls atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		if calls.Add(1) == 5 {
			time.Sleep(pause)
		}
	}))
	defer server.Close()
	spec := paced(netip.MustParseAddrPort(server.Listener.Addr().String()))
	spec.Connections, spec.Slice = 1, probe.Slice{Warmup: time.Second, Duration: 2200 * time.Millisecond}
	got, err := run(t, ClientRequest{Spec: spec, KeepAlive: true})
	if err != nil {
		t.Fatal(err)
	}
	// The priming request is not counted, so three replies come before the pause.
	var replies int64
	var hole time.Duration
	for _, work := range got.Timeline.Work {
		replies += work
		if work == 0 && replies == 3 {
			hole += got.Timeline.Step
		}
	}
	if hole < pause-got.Timeline.Step || replies <= 3 || replies > got.AllGood {
		t.Errorf("a pause of %v among %d replies gives %v", pause, got.AllGood, got.Timeline)
	}
}

func TestClientRefusesAnotherCertificate(t *testing.T) {
	at := serve(t, ServerRequest{Identity: newIdentity(t)})
	_, err := run(t, ClientRequest{Spec: paced(at), Certificate: newIdentity(t).Certificate})
	if err == nil || !strings.Contains(err.Error(), "certificate") {
		t.Errorf("got %v", err)
	}
}

func TestServerAnswersOnlyTheToken(t *testing.T) {
	token, identity := probe.NewToken(), newIdentity(t)
	at := serve(t, ServerRequest{Listen: probe.Listen{Token: token}, Size: 7, Identity: identity})
	config, _ := ClientRequest{Certificate: identity.Certificate}.TLS()
	idle, err := new(net.Dialer).DialContext(t.Context(), "tcp", at.String())
	if err != nil {
		t.Fatal(err)
	}
	defer idle.Close()
	for file, answered := range map[string]bool{
		FileName(token): true, FileName(probe.NewToken()): false, FileName(token) + "0": false, "": false,
	} {
		conn, err := (&tls.Dialer{Config: config}).DialContext(t.Context(), "tcp", at.String())
		if err != nil {
			t.Fatal(err)
		}
		_ = conn.SetDeadline(time.Now().Add(time.Minute))
		fmt.Fprintf(conn, "GET /%s HTTP/1.1\r\nconnection: Close\r\n\r\n", file)
		reply, _ := io.ReadAll(conn)
		_ = conn.Close()
		response, err := http.ReadResponse(bufio.NewReader(bytes.NewReader(reply)), nil)
		if answered && (err != nil || response.ContentLength != 7 || !response.Close) || !answered && len(reply) > 0 {
			t.Errorf("/%s got %q", file, reply)
		}
	}
}

func TestReadingAReplyAllocatesNothing(t *testing.T) {
	d, reply := &codec{size: 2}, []byte("HTTP/1.1 200 OK\r\nContent-Length: 2\r\nConnection: keep-alive\r\n\r\nhi")
	if n := testing.AllocsPerRun(100, func() {
		d.Request()
		if r, whole, err := d.Feed(reply); !r.Good || !whole || err != nil {
			t.Fatal(r, whole, err)
		}
	}); n > 0 {
		t.Errorf("%v allocations", n)
	}
}

// A good reply is good however it is cut up, and no sooner than with its last byte.
func FuzzReply(f *testing.F) {
	for _, seed := range []string{
		"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nhi",
		"HTTP/1.0 503 Busy\r\ncontent-length:0\r\nconnection: close\r\n\r\n",
		"HTTP/1.1 200 OK\r\nContent-Length: 2\r\nContent-Length: 3\r\n\r\nhi",
		"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n",
		"HTTP/1.1 2000\r\n\r\n", "\r\n\r\n",
	} {
		f.Add([]byte(seed), uint8(0))
	}
	f.Fuzz(func(t *testing.T, message []byte, step uint8) {
		want, wantWhole, wantErr := (&codec{size: 2}).Feed(message)
		if wantWhole && want.Good &&
			(string(message[9:12]) != "200" || len(message) != bytes.Index(message, headEnd)+len(headEnd)+2) {
			t.Fatal("it was taken for good")
		}
		d, fed := &codec{size: 2}, 0
		for piece := range slices.Chunk(message, int(step)+1) {
			got, whole, err := d.Feed(piece)
			fed += len(piece)
			if wantErr != nil && (whole || err != nil) {
				return
			}
			if err != nil || whole != (wantWhole && fed == len(message)) || whole && got != want {
				t.Fatalf("after %d bytes: %+v, %v, %v; at once: %+v, %v", fed, got, whole, err, want, wantWhole)
			}
		}
	})
}
