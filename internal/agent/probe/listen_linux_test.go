package probe

import (
	"net"
	"net/netip"
	"testing"
	"time"
)

// Conntrack remembers an attempt that came before a Service's rules, and a load must never meet that entry.
func TestReachTakesNoPortThatALoadWouldGet(t *testing.T) {
	t.Parallel()
	listener, err := ListenTCP(t.Context(), netip.AddrPortFrom(loopback, 0))
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	dial := Dial{From: loopback, To: listener.Addr().(*net.TCPAddr).AddrPort(), Token: NewToken()}
	portOf := func(connect func()) int {
		go connect()
		conn, err := listener.AcceptTCP()
		if err != nil {
			t.Fatal(err)
		}
		defer conn.Close()
		return conn.RemoteAddr().(*net.TCPAddr).Port
	}
	for range 20 {
		attempt := portOf(func() { _, _ = Reach(t.Context(), Attempt{Dial: dial, Timeout: time.Minute}) })
		load := portOf(func() {
			if conn, err := dial.connect(t.Context(), 0, delayPort); err == nil {
				conn.Close()
			}
		})
		if attempt%2 == load%2 {
			t.Fatalf("the ports %d of an attempt and %d of a load are from the same half", attempt, load)
		}
	}
}
