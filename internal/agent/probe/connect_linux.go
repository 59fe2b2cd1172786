package probe

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"tare/internal/agent/probe/sock"
)

// connections counts the TCP connections that are opened before the load.
func (s Spec) connections() int {
	switch s.Mode {
	case TCPStream, TCPRR:
		return s.Forward + s.Reverse
	default:
		return 0
	}
}

func (s Spec) datagrams() bool { return s.Mode == UDPStream || s.Mode == UDPRR }

// Serve is the server of one trial. It listens only until its client has come.
func Serve(ctx context.Context, req ServerRequest, ready func(port uint16)) (Tally, error) {
	s, err := accept(ctx, req, ready)
	if err != nil {
		return Tally{}, err
	}
	defer s.close()
	return s.run(ctx, nil)
}

// accept returns the server's side once its client has connected. The caller closes it.
func accept(ctx context.Context, req ServerRequest, ready func(port uint16)) (*side, error) {
	var listener *net.TCPListener
	var udp *net.UDPConn
	port, err := req.Bind(func(at netip.AddrPort) (err error) {
		if listener, err = ListenTCP(ctx, at); err != nil {
			return err
		}
		if req.datagrams() {
			udp, err = net.ListenUDP("udp", net.UDPAddrFromAddrPort(at))
		} else {
			err = withSocket(listener, req.setBuffers)
		}
		if err != nil {
			_ = listener.Close()
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	s := &side{Spec: req.Spec, token: req.Token}
	ready(port)
	if err := s.acceptClient(ctx, listener, udp); err != nil {
		s.close()
		return nil, fmt.Errorf("wait for the client: %w", err)
	}
	return s, nil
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

func withSocket(conn syscall.Conn, use func(sock.FD) error) error {
	raw, err := conn.SyscallConn()
	if err != nil {
		return err
	}
	return sock.With(raw, use)
}

// acceptDatagrams waits for each flow's datagram with the token, and gives the flow a
// socket that hears only its sender. The last gets the one that has listened.
func (s *side) acceptDatagrams(ctx context.Context, udp *net.UDPConn) error {
	defer context.AfterFunc(ctx, func() { _ = udp.SetDeadline(time.Now()) })()
	if err := withSocket(udp, sharePort); err != nil {
		return err
	}
	seen := map[byte]bool{}
	for hello := make([]byte, 2+len(s.token)); len(seen) < s.Forward; {
		n, from, err := udp.ReadFromUDPAddrPort(hello)
		if err != nil {
			return fmt.Errorf("no datagram came: %w", err)
		}
		if n != len(hello) || !s.token.IsPrefixOf(hello[2:]) || seen[hello[1]] {
			continue
		}
		if seen[hello[1]] = true; len(seen) == s.Forward {
			err = s.addSocket(sock.Take(udp))
		} else {
			err = s.addSocket(openBeside(udp))
		}
		if err != nil {
			return err
		}
		if errno := s.data[len(s.data)-1].Connect(sock.AddressOf(from)); errno != 0 {
			return errno
		}
	}
	return nil
}

func sharePort(fd sock.FD) error { return fd.Set(unix.SOL_SOCKET, unix.SO_REUSEADDR, 1) }

// openBeside makes another socket on the same port.
func openBeside(udp *net.UDPConn) (sock.FD, error) {
	at := udp.LocalAddr().(*net.UDPAddr).AddrPort()
	at = netip.AddrPortFrom(at.Addr().Unmap(), at.Port())
	fd, err := sock.Open(at.Addr(), unix.SOCK_DGRAM)
	if err != nil {
		return fd, err
	}
	err = sharePort(fd)
	if errno := fd.Bind(sock.AddressOf(at)); errno != 0 {
		err = errno
	}
	if err != nil {
		fd.Close()
	}
	return fd, err
}

// Run is the client of one trial. It calls hold once both sides are ready, and loads when hold returns.
func Run(ctx context.Context, req ClientRequest, hold func() error) (Tally, error) {
	s := &side{Spec: req.Spec, token: req.Token, dial: &req.Dial}
	defer s.close()
	if err := s.dialServer(ctx); err != nil {
		return Tally{}, fmt.Errorf("connect: %w", err)
	}
	return s.run(ctx, hold)
}

// dialServer opens all its connections side by side, which takes one round trip however many they are.
func (s *side) dialServer(ctx context.Context) error {
	conns := make([]*net.TCPConn, 1+s.connections())
	defer closeAll(conns[1:])
	dialling, dialCtx := errgroup.WithContext(ctx)
	for number := range conns {
		dialling.Go(func() (err error) {
			conns[number], err = s.dial.connect(dialCtx, number, func(network, to string, raw syscall.RawConn) error {
				if err := delayPort(network, to, raw); err != nil {
					return err
				}
				return sock.With(raw, s.setBuffers)
			})
			return err
		})
	}
	err := dialling.Wait()
	s.control = conns[0]
	for i := 1; i < len(conns) && err == nil; i++ {
		err = s.addSocket(sock.Take(conns[i]))
	}
	for err == nil && s.datagrams() && len(s.data) < s.Forward {
		var flow *net.UDPConn
		if flow, err = new(net.Dialer).DialUDP(ctx, "udp", netip.AddrPortFrom(s.dial.From, 0), s.dial.To); err == nil {
			err = s.addSocket(sock.Take(flow))
		}
	}
	return err
}

// setBuffers must come before a TCP socket connects, which fixes the scale of its window.
func (s Spec) setBuffers(fd sock.FD) error {
	if s.Buffer == 0 {
		return nil
	}
	return cmp.Or(fd.Resize(sock.SendBuffer, s.Buffer), fd.Resize(sock.ReceiveBuffer, s.Buffer))
}

// datagramBuffer lets the receivers of a UDP stream wait for a CPU for some milliseconds at any rate.
const datagramBuffer = 4 << 20

// addSocket sets a socket up for the load.
func (s *side) addSocket(fd sock.FD, err error) error {
	if err != nil {
		return err
	}
	s.data = append(s.data, fd)
	// Waking in the middle of each round trip would cost as much as the request.
	if err := fd.SetTimeout(max(sock.Tick, 2*s.RoundTrip)); err != nil {
		return err
	}
	if s.Mode == UDPStream && s.dial == nil {
		// What a smaller buffer drops is counted apart. A kernel that cannot count it makes it pass for loss.
		_, _ = fd.Resize(sock.ReceiveBuffer, datagramBuffer), fd.CountDrops()
	}
	if s.datagrams() {
		return s.setBuffers(fd)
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
