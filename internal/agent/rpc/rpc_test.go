package rpc

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"testing"
)

var (
	protocol = new(Protocol)
	double   = NewOp[int, int](protocol, "double")
	hold     = NewJob[string, int, string](protocol, "hold")
	handlers = []Handler{
		double.Handle(func(_ context.Context, n int) (int, error) {
			if n < 0 {
				return 0, fmt.Errorf("no negatives: %w", errors.ErrUnsupported)
			}
			return 2 * n, nil
		}),
		hold.Handle(func(ctx context.Context, text string, ready func(int)) (string, error) {
			ready(len(text))
			<-ctx.Done()
			return text, nil
		}),
	}
)

func connect(t *testing.T, handlers []Handler) (*Conn, net.Conn) {
	t.Helper()
	near, far := net.Pipe()
	go func() {
		_, _ = io.WriteString(far, "Welcome to this host\n")
		_ = Serve(t.Context(), far, far, Hello{Protocol: "p"}, handlers...)
	}()
	conn, err := Dial(t.Context(), near)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	return conn, far
}

func TestCallsAndJobsDirectAndForwarded(t *testing.T) {
	direct, _ := connect(t, handlers)
	var forwards []Handler
	for _, h := range handlers {
		forwards = append(forwards, h.Forward(func(context.Context, int) (*Conn, error) { return direct, nil }))
	}
	forwarded, _ := connect(t, forwards)
	for _, conn := range []*Conn{direct, forwarded} {
		length, job, err := hold.Start(t.Context(), conn, "abc")
		if length != 3 || err != nil {
			t.Fatal(length, err)
		}
		if n, err := double.Call(t.Context(), conn, 21); n != 42 {
			t.Error(n, err)
		}
		_, err = double.Call(t.Context(), conn, -1)
		if !errors.Is(err, errors.ErrUnsupported) || !strings.Contains(err.Error(), "no negatives") {
			t.Error(err)
		}
		if text, err := job.Stop(t.Context()); text != "abc" {
			t.Error(text, err)
		}
	}
}

func TestLostConnectionFailsEveryCall(t *testing.T) {
	conn, far := connect(t, handlers)
	_, job, _ := hold.Start(t.Context(), conn, "abc")
	_ = far.Close()
	_, waited := job.Wait(t.Context())
	_, called := double.Call(t.Context(), conn, 1)
	if !errors.Is(waited, ErrLost) || !errors.Is(called, ErrLost) || conn.Err() == nil {
		t.Error(waited, called)
	}
}

func TestOversizedCallFailsAlone(t *testing.T) {
	conn, _ := connect(t, handlers)
	if _, _, err := hold.Start(t.Context(), conn, strings.Repeat("x", MaxFrame)); err == nil || conn.Err() != nil {
		t.Error(err, conn.Err())
	}
}

func TestFingerprintFollowsTheTypes(t *testing.T) {
	var a, b, c Protocol
	NewOp[struct{ Size int }, None](&a, "op")
	NewOp[struct{ Size int }, None](&b, "op")
	NewOp[struct{ Length int }, None](&c, "op")
	if a.Fingerprint() != b.Fingerprint() || a.Fingerprint() == c.Fingerprint() {
		t.Error(a.Fingerprint(), b.Fingerprint(), c.Fingerprint())
	}
}

func FuzzServe(f *testing.F) {
	for _, seed := range []string{
		`{"kind":"call","id":1,"op":"hold","body":"x"}`, `{"kind":"call","op":"double","body":{}}`,
		`{"kind":"stop","id":9}`, "\x00\xff", "{}",
	} {
		f.Add([]byte(seed + "\n"))
	}
	f.Fuzz(func(t *testing.T, input []byte) {
		// Whatever comes, the server ends, and garbage is an error.
		err := Serve(t.Context(), bytes.NewReader(input), io.Discard, Hello{}, handlers...)
		if len(input) > 0 && !bytes.Contains(input, []byte("{")) && err == nil {
			t.Errorf("%q passed for a frame", input)
		}
	})
}
