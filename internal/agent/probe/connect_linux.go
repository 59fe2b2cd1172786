package probe

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"time"

	"golang.org/x/sys/unix"

	"tare/internal/agent/probe/sock"
)

// connections counts the TCP connections that are opened before the load.
func (s Spec) connections() int {
	switch s.Mode {
	case TCPStream:
		return s.Forward + s.Reverse
	case TCPRR:
		return 1
	default:
		return 0
	}
}

func (s Spec) datagrams() bool { return s.Mode == UDPStream || s.Mode == UDPRR }

// Serve is the server of one trial. It listens only until its client has come.
func Serve(ctx context.Context, req ServerRequest, ready func(port uint16)) (Tally, error) {
	var listener *net.TCPListener
	var udp *net.UDPConn
	port, err := req.Bind(func(at netip.AddrPort) (err error) {
		if listener, err = ListenTCP(ctx, at); err == nil && req.datagrams() {
			if udp, err = net.ListenUDP("udp", net.UDPAddrFromAddrPort(at)); err != nil {
				_ = listener.Close()
			}
		}
		return err
	})
	if err != nil {
		return Tally{}, err
	}
	s := &side{Spec: req.Spec, token: req.Token}
	defer s.close()
	ready(port)
	if err := s.acceptClient(ctx, listener, udp); err != nil {
		return Tally{}, fmt.Errorf("wait for the client: %w", err)
	}
	return s.run(ctx, s.awaitStart)
}

// acceptClient takes over the listener and the UDP socket, which may be nil.
func (s *side) acceptClient(ctx context.Context, listener *net.TCPListener, udp *net.UDPConn) error {
	ctx, cancel := context.WithTimeoutCause(ctx, 2*peerTimeout, errors.New("it did not connect in time"))
	defer cancel()
	defer listener.Close()
	if udp != nil {
		defer udp.Close()
	}
	peers := make(chan peerConn)
	go acceptPeers(ctx, listener, s.token, peers)
	conns := make([]*net.TCPConn, 1+s.connections())
	defer closeAll(conns[1:])
	for missing := len(conns); missing > 0; {
		select {
		case peer := <-peers:
			if peer.number >= len(conns) || conns[peer.number] != nil {
				_ = peer.conn.Close()
				continue
			}
			conns[peer.number] = peer.conn
			s.control = conns[0]
			missing--
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	switch {
	case udp != nil:
		return s.acceptDatagrams(ctx, udp)
	case s.Mode == TCPCRR:
		return s.addSocket(sock.Take(listener))
	}
	for _, conn := range conns[1:] {
		if err := s.addSocket(sock.Take(conn)); err != nil {
			return err
		}
	}
	return nil
}

func closeAll(conns []*net.TCPConn) {
	for _, conn := range conns {
		if conn != nil {
			_ = conn.Close()
		}
	}
}

// acceptDatagrams waits for the datagram with the token, and from then on hears
// only its sender.
func (s *side) acceptDatagrams(ctx context.Context, udp *net.UDPConn) error {
	defer context.AfterFunc(ctx, func() { _ = udp.SetDeadline(time.Now()) })()
	for hello := make([]byte, 1+len(s.token)); ; {
		n, from, err := udp.ReadFromUDPAddrPort(hello)
		if err != nil {
			return fmt.Errorf("no datagram came: %w", err)
		}
		if n != len(hello) || !s.token.IsPrefixOf(hello[1:]) {
			continue
		}
		if err := s.addSocket(sock.Take(udp)); err != nil {
			return err
		}
		if errno := s.data[0].Connect(sock.AddressOf(from)); errno != 0 {
			return errno
		}
		return nil
	}
}

// Run is the client of one trial. It calls hold once both sides are ready, and loads when hold returns.
func Run(ctx context.Context, req ClientRequest, hold func() error) (Tally, error) {
	s := &side{Spec: req.Spec, token: req.Token, dial: &req.Dial}
	defer s.close()
	if err := s.dialServer(ctx); err != nil {
		return Tally{}, fmt.Errorf("connect: %w", err)
	}
	return s.run(ctx, func() error {
		if err := hold(); err != nil {
			return err
		}
		return s.barrier(nil)
	})
}

func (s *side) dialServer(ctx context.Context) (err error) {
	if s.control, err = s.dial.connect(ctx, 0); err != nil {
		return err
	}
	for i := range s.connections() {
		conn, err := s.dial.connect(ctx, i+1)
		if err != nil {
			return err
		}
		if err := s.addSocket(sock.Take(conn)); err != nil {
			return err
		}
	}
	if !s.datagrams() {
		return nil
	}
	flow, err := new(net.Dialer).DialUDP(ctx, "udp", netip.AddrPortFrom(s.dial.From, 0), s.dial.To)
	if err != nil {
		return err
	}
	return s.addSocket(sock.Take(flow))
}

// addSocket sets a socket up for the load.
func (s *side) addSocket(fd sock.FD, err error) error {
	if err != nil {
		return err
	}
	s.data = append(s.data, fd)
	if s.datagrams() {
		return nil
	}
	if err := fd.SetCongestion([]byte(s.Congestion)); err != nil {
		return fmt.Errorf("set congestion control %q: %w (see net.ipv4.tcp_allowed_congestion_control)",
			s.Congestion, err)
	}
	// A stream leaves Nagle's algorithm on, as iperf3 and netperf do.
	noDelay := 1
	if s.Mode == TCPStream {
		noDelay = 0
	}
	return fd.Set(unix.IPPROTO_TCP, unix.TCP_NODELAY, noDelay)
}
