package outage

import (
	"context"
	"crypto/subtle"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/netip"
	"os"
	"sync/atomic"
	"time"

	"tare/internal/agent/probe"
	"tare/internal/agent/probe/httpload"
)

const (
	// backendHeader is the one in which a backend names itself.
	backendHeader = "Tare-Backend"
	// DrainTime is the longest that a backend waits for its connections to end.
	DrainTime = 3 * time.Second
)

// A BackendRequest starts one of a Service's backends, which listens on every port of the range.
type BackendRequest struct {
	probe.Listen
	Name string
	// PIDFile is written once it listens, for the container's probe and for whoever passes signals on.
	PIDFile string
}

// BackendTarget returns the request that a backend answers.
func BackendTarget(token probe.Token) httpload.Target {
	return httpload.Target{Host: httpload.Host, Port: 80, Method: http.MethodGet, Path: "/" + httpload.FileName(token)}
}

// ServeBackend answers until ctx ends, and then drains: it takes no new connections, and has each that it
// holds closed after its next reply. To close an idle one at once would race with the client's next request.
func ServeBackend(ctx context.Context, r BackendRequest, ready func()) error {
	var open atomic.Int64
	want := []byte(BackendTarget(r.Token).Path)
	server := &http.Server{
		ReadHeaderTimeout: 10 * time.Second,
		ErrorLog:          log.New(io.Discard, "", 0),
		ConnState: func(_ net.Conn, state http.ConnState) {
			switch state {
			case http.StateNew:
				open.Add(1)
			case http.StateClosed:
				open.Add(-1)
			}
		},
		Handler: http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
			if subtle.ConstantTimeCompare([]byte(request.URL.Path), want) != 1 {
				w.WriteHeader(http.StatusUnauthorized)
				return
			}
			if w.Header().Set(backendHeader, r.Name); ctx.Err() != nil {
				w.Header().Set("Connection", "close")
			}
		}),
	}
	defer server.Close()
	ended := make(chan error, r.Ports.Count())
	for port := int(r.Ports.First); port <= int(r.Ports.Last); port++ {
		listener, err := probe.ListenTCP(ctx, netip.AddrPortFrom(r.Addr, uint16(port)))
		if err != nil {
			return fmt.Errorf("start backend: %w", err)
		}
		context.AfterFunc(ctx, func() { _ = listener.Close() })
		go func() { ended <- server.Serve(listener) }()
	}
	if err := os.WriteFile(r.PIDFile, fmt.Appendln(nil, os.Getpid()), 0o600); err != nil {
		return fmt.Errorf("start backend: %w", err)
	}
	ready()
	for range r.Ports.Count() {
		if err := <-ended; ctx.Err() == nil {
			return fmt.Errorf("backend: %w", err)
		}
	}
	for began := time.Now(); open.Load() > 0 && time.Since(began) < DrainTime; {
		time.Sleep(10 * time.Millisecond)
	}
	return nil
}
