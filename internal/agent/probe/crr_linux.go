package probe

import (
	"errors"
	"fmt"
	"net/netip"

	"golang.org/x/sys/unix"

	"tare/internal/agent/probe/sock"
)

// tcpCRR opens a connection for each exchange. The server closes first and so
// holds the TIME_WAIT state, which leaves the client's ports free. All
// connections go to one port, so they never fill more conntrack entries than
// the client has ports.
func (e *end) tcpCRR() (role, error) {
	message := payload(max(e.Size, MinMessage))
	if e.dial == nil {
		// A connection that sends nothing is never handed to the loop.
		err := e.data[0].Set(unix.IPPROTO_TCP, unix.TCP_DEFER_ACCEPT, 30)
		return solo(func(g *Gate, t *Tally) error { return e.answerCalls(g, message, t) }), err
	}
	copy(message, e.token[:])
	c := caller{
		addr: e.dial.From, from: sock.AddressOf(netip.AddrPortFrom(e.dial.From, 0)), to: sock.AddressOf(e.dial.To),
		congestion: []byte(e.Congestion), message: message,
	}
	return e.asker(c.call), nil
}

type caller struct {
	addr       netip.Addr
	from, to   *sock.Address
	congestion []byte
	message    []byte
}

func (c *caller) call(g *Gate, _ *Tally) error {
	fd, err := sock.Open(c.addr, unix.SOCK_STREAM)
	if err != nil {
		return fmt.Errorf("open socket: %w", err)
	}
	defer fd.Close()
	if err := c.connect(g, fd); err != nil {
		return err
	}
	if err := roundTrip(g, fd, c.message); err != nil {
		return err
	}
	var extra [1]byte
	switch _, err := receiveSome(g, fd, extra[:]); {
	case errors.Is(err, errHungUp):
		return nil
	case err == nil:
		return errors.New("the reply is longer than the request")
	default:
		return err
	}
}

func (c *caller) connect(g *Gate, fd sock.FD) error {
	_ = fd.Set(unix.IPPROTO_IP, unix.IP_BIND_ADDRESS_NO_PORT, 1) // As in delayPort.
	if err := fd.SetCongestion(c.congestion); err != nil {
		return fmt.Errorf("set congestion control %q: %w", c.congestion, err)
	}
	errno := fd.Bind(c.from)
	if errno == 0 {
		for errno = fd.Connect(c.to); sock.Again(errno); errno = fd.Connect(c.to) {
			if g.Stopped() {
				return errStopped
			}
		}
	}
	if errno != 0 {
		return fmt.Errorf("connect: %w", errno)
	}
	return nil
}

func (e *end) answerCalls(g *Gate, message []byte, t *Tally) error {
	for !g.Stopped() {
		fd, errno := e.data[0].Accept()
		if sock.Again(errno) || errno == unix.ECONNABORTED {
			continue
		}
		if errno != 0 {
			return fmt.Errorf("accept: %w", errno)
		}
		// The token comes in the first segment. A call that fails later is the
		// client's to report.
		n, _ := fd.Receive(message, unix.MSG_DONTWAIT)
		if e.token.Shows(message[:n]) && receiveAll(g, fd, message[n:]) == nil {
			t.arrived(g.Measuring(), len(message), 1)
			_ = sendAll(g, fd, message)
		}
		fd.Close()
	}
	return nil
}
