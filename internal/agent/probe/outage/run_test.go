package outage

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"tare/internal/agent/probe"
	"tare/internal/agent/probe/httpload"
)

func requestTo(address string, kept int) Request {
	calm := Calm{Span: 50 * ms, Patience: time.Minute}
	return Request{
		Target: httpload.Target{Host: httpload.Host, Port: 80, Method: http.MethodGet}, Kept: kept,
		To: netip.MustParseAddrPort(address), Pace: 200, Timeout: time.Minute, Before: calm, After: calm,
	}
}

// A client that sent a request again would count fewer.
func TestEachFailureIsCountedOnceAndByItsKind(t *testing.T) {
	t.Parallel()
	cut := func(last string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			conn, _, _ := http.NewResponseController(w).Hijack()
			_, _ = io.WriteString(conn, last)
			conn.Close()
		}
	}
	for _, c := range []struct {
		want Failure
		fail http.HandlerFunc
	}{
		{"status-503", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) }},
		{Reset, cut("")},
		{Reset, cut("HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nhalf")},
		{Malformed, cut("SSH-2.0-other\r\n")},
	} {
		for _, kept := range []int{0, 4} {
			const planted = 7
			var toFail atomic.Int64
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if toFail.Add(-1) >= 0 {
					c.fail(w, r)
				}
			}))
			got, err := Run(t.Context(), requestTo(server.Listener.Addr().String(), kept), func() error {
				// The requests of the time before the change must all have come.
				time.Sleep(200 * ms)
				for toFail.Store(planted); toFail.Load() > 0; {
					time.Sleep(ms)
				}
				return nil
			})
			server.Close()
			if err != nil || len(got.Failures) != 1 || got.Failures[c.want] != planted || !got.IsCalm {
				t.Errorf("%s with %d kept: %v, %v", c.want, kept, got.Failures, err)
			}
		}
	}
}

func TestAServerThatStaysAwayIsAResult(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	r := requestTo(server.Listener.Addr().String(), 2)
	r.After.Patience = 100 * ms
	got, err := Run(t.Context(), r, func() error { server.Close(); return nil })
	if err != nil || got.Failures[Refused] == 0 || got.IsCalm || !got.WasCalm || got.Gap.Length == 0 {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestNoChangeIsMadeWhereNothingWorkedBefore(t *testing.T) {
	t.Parallel()
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer silent.Close()
	r := requestTo(silent.Addr().String(), 0)
	r.Timeout, r.Before.Patience = 50*ms, 0
	_, err = Run(t.Context(), r, func() error { return errors.New("changed") })
	if err == nil || !strings.Contains(err.Error(), "before the change") || failureOf(err) != TimedOut {
		t.Errorf("got %v", err)
	}
}

func TestABackendThatDrainsBreaksNoKeptConnection(t *testing.T) {
	t.Parallel()
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	free.Close()
	r, token := requestTo(free.Addr().String(), 1), probe.NewToken()
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	ready, ended := make(chan error, 1), make(chan error, 1)
	go func() {
		listen := probe.Listen{
			Addr: r.To.Addr(), Ports: probe.PortRange{First: r.To.Port(), Last: r.To.Port()}, Token: token,
		}
		ended <- ServeBackend(ctx, BackendRequest{listen, "one", filepath.Join(t.TempDir(), "pid")},
			func() { close(ready) })
	}()
	select {
	case <-ready:
	case err := <-ended:
		t.Fatal(err)
	}
	stranger, _ := newClient(r)
	if got := stranger.ask(ctx); failureOf(got.err) != "status-401" {
		t.Errorf("with no token: %+v", got)
	}
	r.Target = BackendTarget(token)
	c, _ := newClient(r)
	first := c.ask(t.Context())
	stop()
	if last := c.ask(t.Context()); first != (reply{backend: "one"}) || last != first || c.open != 0 {
		t.Errorf("got %+v and then %+v, and %d connections stay", first, last, c.open)
	}
	if err := <-ended; err != nil {
		t.Error(err)
	}
}
