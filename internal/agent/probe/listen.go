package probe

import (
	"context"
	"crypto/subtle"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"syscall"
	"time"
)

// peerTimeout bounds each step in which the two sides wait for each other.
const peerTimeout = 10 * time.Second

// IsPrefixOf reports whether p starts with the token.
func (t Token) IsPrefixOf(p []byte) bool {
	return len(p) >= len(t) && subtle.ConstantTimeCompare(p[:len(t)], t[:]) == 1
}

// Bind calls try with each address and port of the range until one is free,
// and returns that port.
func (l Listen) Bind(try func(netip.AddrPort) error) (uint16, error) {
	for port := int(l.Ports.First); port <= int(l.Ports.Last); port++ {
		switch err := try(netip.AddrPortFrom(l.Addr, uint16(port))); {
		case err == nil:
			return uint16(port), nil
		case !errors.Is(err, syscall.EADDRINUSE):
			return 0, err
		}
	}
	return 0, fmt.Errorf("ports %d to %d of %s are all in use", l.Ports.First, l.Ports.Last, l.Addr)
}

// ListenTCP listens with plain TCP. Go's default is Multipath TCP, which takes
// other code in the kernel.
func ListenTCP(ctx context.Context, at netip.AddrPort) (*net.TCPListener, error) {
	config := net.ListenConfig{KeepAlive: -1}
	config.SetMultipathTCP(false)
	listener, err := config.Listen(ctx, "tcp", at.String())
	if err != nil {
		return nil, err
	}
	return listener.(*net.TCPListener), nil
}

// A peerConn is a connection that showed the token, and the number it gave itself.
type peerConn struct {
	conn   *net.TCPConn
	number int
}

// acceptPeers passes on the connections that show the token, until ctx ends or the
// listener fails. Connections that are idle or lack the token delay no others.
func acceptPeers(ctx context.Context, listener *net.TCPListener, token Token, peers chan<- peerConn) {
	for {
		conn, err := listener.AcceptTCP()
		if err != nil {
			return
		}
		go func() {
			var hello [len(token) + 2]byte
			_ = conn.SetDeadline(time.Now().Add(peerTimeout))
			keep := context.AfterFunc(ctx, func() { _ = conn.Close() })
			_, err := io.ReadFull(conn, hello[:])
			if keep() && err == nil && token.IsPrefixOf(hello[:]) {
				select {
				case peers <- peerConn{conn, int(hello[len(token)])<<8 | int(hello[len(token)+1])}:
					return
				case <-ctx.Done():
				}
			}
			_ = conn.Close()
		}()
	}
}

// A socketSetup prepares a socket before it is bound, as net.Dialer's Control does.
type socketSetup = func(network, address string, raw syscall.RawConn) error

// connect opens a connection and shows the token on it. setup may be nil.
func (d Dial) connect(ctx context.Context, number int, setup socketSetup) (*net.TCPConn, error) {
	dialer := net.Dialer{Timeout: peerTimeout, KeepAlive: -1, Control: setup}
	conn, err := dialer.DialTCP(ctx, "tcp", netip.AddrPortFrom(d.From, 0), d.To)
	if err != nil {
		return nil, err
	}
	if _, err := conn.Write(append(d.Token[:], byte(number>>8), byte(number))); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return conn, nil
}

// Answer lets peers try whether they can connect, until ctx ends.
func Answer(ctx context.Context, l Listen, ready func(port uint16)) error {
	var listener *net.TCPListener
	port, err := l.Bind(func(at netip.AddrPort) (err error) {
		listener, err = ListenTCP(ctx, at)
		return err
	})
	if err != nil {
		return err
	}
	defer listener.Close()
	ready(port)
	peers := make(chan peerConn)
	go acceptPeers(ctx, listener, l.Token, peers)
	for {
		select {
		case peer := <-peers:
			go echo(peer.conn)
		case <-ctx.Done():
			return nil
		}
	}
}

// echo sends a byte, and then returns what it gets. The peer sees any failure.
func echo(conn *net.TCPConn) {
	defer conn.Close()
	for b := []byte{1}; ; {
		if _, err := conn.Write(b); err != nil {
			return
		}
		if _, err := conn.Read(b); err != nil {
			return
		}
	}
}

// An Attempt is one try to reach a peer that runs Answer.
type Attempt struct {
	Dial
	Timeout time.Duration
}

// Reach makes one connection and one exchange, and returns how long they took.
//
// If it comes before a Service's rules, conntrack remembers its addresses and ports for two minutes as not to be
// translated, and a load's connection from the same port would fail. So bind chooses its port: Linux gives bind
// the ports of one parity, and connect, which chooses for the loads, those of the other.
func Reach(ctx context.Context, a Attempt) (time.Duration, error) {
	start := time.Now()
	conn, err := a.open(ctx, nil)
	if err != nil {
		return 0, err
	}
	return time.Since(start), conn.Close()
}

// open returns a connection that has had its first answer, and that lasts until the timeout.
func (a Attempt) open(ctx context.Context, setup socketSetup) (*net.TCPConn, error) {
	deadline := time.Now().Add(a.Timeout)
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	conn, err := a.connect(ctx, 0, setup)
	if err != nil {
		return nil, err
	}
	_ = conn.SetDeadline(deadline)
	if _, err := io.ReadFull(conn, make([]byte, 1)); err != nil {
		return nil, errors.Join(fmt.Errorf("connected to %s but got no answer: %w", a.To, err), conn.Close())
	}
	return conn, nil
}

// RoundTrip returns the least of a few. It asks the peer itself, since TCP's own figure ends at any proxy on the way.
func RoundTrip(ctx context.Context, a Attempt) (time.Duration, error) {
	const fewest, most, enough = 2, 20, 100 * time.Millisecond
	conn, err := a.open(ctx, delayPort)
	if err != nil {
		return 0, err
	}
	defer conn.Close()
	least, began, b := a.Timeout, time.Now(), []byte{1}
	for i := 0; i < fewest || i < most && time.Since(began) < enough; i++ {
		sent := time.Now()
		if _, err = conn.Write(b); err == nil {
			_, err = conn.Read(b)
		}
		if err != nil {
			return 0, err
		}
		least = min(least, time.Since(sent))
	}
	return least, nil
}
