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
func (s *side) tcpCRR() (*role, error) {
	messages := s.messages(max(s.Size, MinMessage))
	if s.dial == nil {
		// A connection that sends nothing is never handed to a loop.
		err := s.data[0].Set(unix.IPPROTO_TCP, unix.TCP_DEFER_ACCEPT, 30)
		return s.newRole(s.Forward, func(clock *Clock, flow int, t *Tally) error {
			return s.serveConnections(clock, messages[flow], t)
		}), err
	}
	return s.requestClient(func(flow int) exchange {
		copy(messages[flow], s.token[:])
		return (&crrClient{
			addr: s.dial.From, from: sock.AddressOf(netip.AddrPortFrom(s.dial.From, 0)), to: sock.AddressOf(s.dial.To),
			congestion: []byte(s.Congestion), message: messages[flow],
		}).exchange
	}), nil
}

type crrClient struct {
	addr       netip.Addr
	from, to   *sock.Address
	congestion []byte
	message    []byte
}

func (c *crrClient) exchange(clock *Clock, _ *Tally, _ bool) error {
	fd, err := sock.Open(c.addr, unix.SOCK_STREAM)
	if err != nil {
		return fmt.Errorf("open socket: %w", err)
	}
	defer fd.Close()
	if err := c.connect(clock, fd); err != nil {
		return err
	}
	if err := roundTrip(clock, fd, c.message); err != nil {
		return err
	}
	var extra [1]byte
	switch _, err := receiveSome(clock, fd, extra[:]); {
	case errors.Is(err, errPeerClosed):
		return nil
	case err == nil:
		return errors.New("the reply is longer than the request")
	default:
		return err
	}
}

func (c *crrClient) connect(clock *Clock, fd sock.FD) error {
	_ = fd.Set(unix.IPPROTO_IP, unix.IP_BIND_ADDRESS_NO_PORT, 1) // As in delayPort.
	if err := fd.SetCongestion(c.congestion); err != nil {
		return fmt.Errorf("set congestion control %q: %w", c.congestion, err)
	}
	errno := fd.Bind(c.from)
	if errno == 0 {
		for errno = fd.Connect(c.to); sock.Again(errno); errno = fd.Connect(c.to) {
			if clock.Stopped() {
				return errStopped
			}
		}
	}
	if errno != 0 {
		return fmt.Errorf("connect: %w", errno)
	}
	return nil
}

func (s *side) serveConnections(clock *Clock, message []byte, t *Tally) error {
	for !clock.Stopped() {
		fd, errno := s.data[0].Accept()
		if sock.Again(errno) || errno == unix.ECONNABORTED {
			continue
		}
		if errno != 0 {
			return fmt.Errorf("accept: %w", errno)
		}
		// The token comes in the first segment, which has come already unless it was lost.
		// An exchange that fails later is the client's to report.
		n, errno := fd.Receive(message, 0)
		for waited := sock.Tick; sock.Again(errno) && !clock.Stopped() && waited < s.patience(); waited += sock.Tick {
			n, errno = fd.Receive(message, 0)
		}
		if s.token.IsPrefixOf(message[:n]) && receiveAll(clock, fd, message[n:]) == nil {
			t.arrived(clock.Measuring(), len(message), 1)
			_ = sendAll(clock, fd, message)
		}
		fd.Close()
	}
	return nil
}
