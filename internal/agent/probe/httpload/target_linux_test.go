package httpload

import (
	"bufio"
	"crypto/tls"
	"encoding/pem"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"tare/internal/agent/probe/ask"
)

func targetAt(listener net.Listener) Target {
	at := netip.MustParseAddrPort(listener.Addr().String())
	return Target{Host: at.Addr().String(), Port: at.Port(), Method: "GET"}
}

func runTarget(t *testing.T, r TargetRequest) (ask.Tally, error) {
	t.Helper()
	r.Spec = paced(netip.AddrPortFrom(netip.MustParseAddr(r.Target.Host), r.Target.Port))
	return RunTarget(t.Context(), r, func() error { return nil })
}

// rawServer calls answer for the nth request of each connection, which it closes once that returns false.
func rawServer(t *testing.T, answer func(conn net.Conn, n int) bool) Target {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	var serving sync.WaitGroup
	t.Cleanup(func() { listener.Close(); serving.Wait() })
	serving.Go(func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			serving.Go(func() {
				defer conn.Close()
				for n, requests := 0, bufio.NewReader(conn); ; n++ {
					if _, err := http.ReadRequest(requests); err != nil || !answer(conn, n) {
						return
					}
				}
			})
		}
	})
	return targetAt(listener)
}

func say(conn net.Conn, text string) bool {
	_, err := io.WriteString(conn, text)
	return err == nil
}

const emptyOK = okHead + "Content-Length: 0\r\n\r\n"

func TestServersThatCloseAsTheyPlease(t *testing.T) {
	closesOnSecond := func(c net.Conn, n int) bool { return n == 0 && say(c, emptyOK) }
	for name, c := range map[string]struct {
		answer               func(net.Conn, int) bool
		method               string
		isBroken, isRepeated bool
	}{
		"its close ends the reply": {answer: func(c net.Conn, _ int) bool { return !say(c, okHead+"\r\nbody") }},
		"it says close, and waits for the client to": {answer: func(c net.Conn, _ int) bool {
			return say(c, okHead+"Connection: close\r\nContent-Length: 0\r\n\r\n")
		}},
		"it closes after each reply, unannounced": {answer: func(c net.Conn, _ int) bool { return !say(c, emptyOK) }},
		"it closes as a request comes":            {answer: closesOnSecond, isRepeated: true},
		"it closes as a POST comes":               {answer: closesOnSecond, method: "POST", isBroken: true},
		"it closes within a reply": {isBroken: true, answer: func(c net.Conn, n int) bool {
			return n == 0 && say(c, emptyOK) || !say(c, chunkedHead+"2\r\nhi\r\n")
		}},
	} {
		t.Run(name, func(t *testing.T) {
			target := rawServer(t, c.answer)
			if c.method != "" {
				target.Method = c.method
			}
			got, err := runTarget(t, TargetRequest{Target: target, KeepAlive: true})
			if err != nil || got.Asked != 40 || got.Good+got.Codes[ask.Broken] != 40 || c.isBroken != (got.Good < 40) ||
				c.isRepeated && got.Resent != 40 || c.isBroken && got.Resent > 0 {
				t.Errorf("got %+v, %v", got, err)
			}
		})
	}
}

func TestWordOnAnIdleConnectionIsNoReply(t *testing.T) {
	var answered atomic.Int64
	idle, spoken := make(chan struct{}), make(chan struct{}, 3)
	target := rawServer(t, func(c net.Conn, _ int) bool {
		if answered.Add(1) > 3 {
			return say(c, emptyOK)
		}
		say(c, emptyOK)
		<-idle
		say(c, "HTTP/1.1 408 Timeout\r\n\r\n")
		spoken <- struct{}{}
		return false
	})
	spec := paced(netip.AddrPortFrom(netip.MustParseAddr(target.Host), target.Port))
	spec.Slice.Warmup = 100 * time.Millisecond
	got, err := RunTarget(t.Context(), TargetRequest{Spec: spec, Target: target, KeepAlive: true}, func() error {
		close(idle)
		for range cap(spoken) {
			<-spoken
		}
		return nil
	})
	if err != nil || got.Good != 40 {
		t.Errorf("got %+v, %v", got, err)
	}
}

func secureServer(t *testing.T, version uint16, handler http.HandlerFunc) Target {
	t.Helper()
	server := httptest.NewUnstartedServer(handler)
	server.TLS, server.Config.ErrorLog = &tls.Config{MinVersion: version, MaxVersion: version},
		log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	target := targetAt(server.Listener)
	target.Secure = true
	target.CA = string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	return target
}

func TestRequestArrivesAsGivenOverTLS(t *testing.T) {
	for _, version := range []uint16{tls.VersionTLS12, tls.VersionTLS13} {
		target := secureServer(t, version, func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			if r.Method != "PUT" || r.RequestURI != "/a?b=c" || r.Host != "example.com:8443" || len(body) != 300_000 ||
				r.TLS.ServerName != "example.com" || r.Header.Get("X-Team") != "blue" {
				w.WriteHeader(http.StatusBadRequest)
			}
			w.Header().Set("Trailer", "Sum")
			_, _ = w.Write(body)
			w.Header().Set("Sum", "1")
		})
		target.Method, target.Path, target.Body = "PUT", "/a?b=c", make([]byte, 300_000)
		target.Headers = []Header{{"host", "example.com:8443"}, {"X-Team", "blue"}, {"Expect", "100-continue"}}
		for _, keepAlive := range []bool{true, false} {
			got, err := runTarget(t, TargetRequest{Target: target, KeepAlive: keepAlive})
			if err != nil || got.Good != 40 || got.Received < 40*300_000 || keepAlive == (got.Flows > 3) {
				t.Errorf("%s, keep-alive %v: %+v, %v", tls.VersionName(version), keepAlive, got, err)
			}
		}
	}
}

func TestRepliesBeyondTheirAllowanceEndTheTrial(t *testing.T) {
	target := rawServer(t, func(c net.Conn, _ int) bool {
		return say(c, okHead+"Content-Length: 50000\r\n\r\n"+strings.Repeat("x", 50_000))
	})
	for allowed, wantsError := range map[int64]bool{51_000: false, 25_000: true} {
		_, err := runTarget(t, TargetRequest{Target: target, KeepAlive: true, ReplyBytes: allowed})
		if (err != nil) != wantsError || wantsError && !strings.Contains(err.Error(), "max-load") {
			t.Errorf("with %d bytes for each: %v", allowed, err)
		}
	}
}

func TestTrySaysWhatIsWrong(t *testing.T) {
	secure := secureServer(t, tls.VersionTLS13, func(http.ResponseWriter, *http.Request) {})
	untrusted, misnamed := secure, secure
	untrusted.CA, misnamed.ServerName = "", "other.test"
	plain := httptest.NewServer(http.NotFoundHandler())
	defer plain.Close()
	notSecure := targetAt(plain.Listener)
	notSecure.Secure = true
	injected := targetAt(plain.Listener)
	injected.Headers = []Header{{"Host", "a\r\nX: y"}}
	for want, target := range map[string]Target{
		"ca=": untrusted, "not for other.test": misnamed, "try http://": notSecure, "line break": injected,
		"not HTTP/1": rawServer(t, func(c net.Conn, _ int) bool { return say(c, "SSH-2.0") }),
	} {
		if _, err := Try(t.Context(), Attempt{Target: target, Timeout: time.Minute}); err == nil ||
			!strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	silent := rawServer(t, func(net.Conn, int) bool { return true })
	if _, err := Try(t.Context(), Attempt{Target: silent, Timeout: time.Second}); err == nil ||
		!strings.Contains(err.Error(), "no whole reply within 1s") {
		t.Errorf("a silent server gives %v", err)
	}
	got, err := Try(t.Context(), Attempt{Target: secure, KeepAlive: true, Timeout: time.Minute})
	if err != nil || got.Reply != (Reply{Status: 200}) || got.Handshake.Received < 500 || got.Exchange.Sent < 40 {
		t.Errorf("got %+v, %v", got, err)
	}
}
