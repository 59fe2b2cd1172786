package probe

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"tare/internal/agent/probe/sock"
)

// helloMark starts the datagram that opens a UDP flow. Those of the load
// start with a sequence number, whose first byte is zero.
const helloMark = 0xff

// An end is one side of a network trial, once the two have met. Beside the
// sockets under load it has a connection on which the ends keep in step.
type end struct {
	Spec
	token   Token
	dial    *Dial // nil at the server
	control *net.TCPConn
	data    []sock.FD
}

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
	var mailbox *net.UDPConn
	port, err := req.Bind(func(at netip.AddrPort) (err error) {
		if listener, err = ListenTCP(ctx, at); err == nil && req.datagrams() {
			if mailbox, err = net.ListenUDP("udp", net.UDPAddrFromAddrPort(at)); err != nil {
				_ = listener.Close()
			}
		}
		return err
	})
	if err != nil {
		return Tally{}, err
	}
	e := &end{Spec: req.Spec, token: req.Token}
	defer e.close()
	ready(port)
	if err := e.receiveClient(ctx, listener, mailbox); err != nil {
		return Tally{}, fmt.Errorf("wait for the client: %w", err)
	}
	return e.run(ctx, e.awaitStart)
}

// receiveClient takes over the listener and the mailbox, which may be nil.
func (e *end) receiveClient(ctx context.Context, listener *net.TCPListener, mailbox *net.UDPConn) error {
	ctx, cancel := context.WithTimeoutCause(ctx, 2*patience, errors.New("it never came"))
	defer cancel()
	defer listener.Close()
	if mailbox != nil {
		defer mailbox.Close()
	}
	guests := make(chan guest)
	go admit(ctx, listener, e.token, guests)
	conns := make([]*net.TCPConn, 1+e.connections())
	defer closeAll(conns[1:])
	for missing := len(conns); missing > 0; {
		select {
		case g := <-guests:
			if g.number >= len(conns) || conns[g.number] != nil {
				_ = g.conn.Close()
				continue
			}
			conns[g.number] = g.conn
			e.control = conns[0]
			missing--
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	switch {
	case mailbox != nil:
		return e.receiveFlow(ctx, mailbox)
	case e.Mode == TCPCRR:
		return e.keep(sock.Take(listener))
	}
	for _, conn := range conns[1:] {
		if err := e.keep(sock.Take(conn)); err != nil {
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

// receiveFlow waits for the datagram with the token, and from then on hears
// only its sender.
func (e *end) receiveFlow(ctx context.Context, mailbox *net.UDPConn) error {
	defer context.AfterFunc(ctx, func() { _ = mailbox.SetDeadline(time.Now()) })()
	for hello := make([]byte, 1+len(e.token)); ; {
		n, from, err := mailbox.ReadFromUDPAddrPort(hello)
		if err != nil {
			return fmt.Errorf("no datagram came: %w", err)
		}
		if n != len(hello) || !e.token.Shows(hello[1:]) {
			continue
		}
		if err := e.keep(sock.Take(mailbox)); err != nil {
			return err
		}
		if errno := e.data[0].Connect(sock.AddressOf(from)); errno != 0 {
			return errno
		}
		return nil
	}
}

// Run is the client of one trial. It calls hold once both sides are ready, and loads when hold returns.
func Run(ctx context.Context, req ClientRequest, hold func() error) (Tally, error) {
	e := &end{Spec: req.Spec, token: req.Token, dial: &req.Dial}
	defer e.close()
	if err := e.visitServer(ctx); err != nil {
		return Tally{}, fmt.Errorf("connect: %w", err)
	}
	return e.run(ctx, func() error {
		if err := hold(); err != nil {
			return err
		}
		return e.step(nil)
	})
}

func (e *end) visitServer(ctx context.Context) (err error) {
	if e.control, err = e.dial.connect(ctx, 0); err != nil {
		return err
	}
	for i := range e.connections() {
		conn, err := e.dial.connect(ctx, i+1)
		if err != nil {
			return err
		}
		if err := e.keep(sock.Take(conn)); err != nil {
			return err
		}
	}
	if !e.datagrams() {
		return nil
	}
	flow, err := new(net.Dialer).DialUDP(ctx, "udp", netip.AddrPortFrom(e.dial.From, 0), e.dial.To)
	if err != nil {
		return err
	}
	return e.keep(sock.Take(flow))
}

// keep sets a socket up for the load.
func (e *end) keep(fd sock.FD, err error) error {
	if err != nil {
		return err
	}
	e.data = append(e.data, fd)
	if e.datagrams() {
		return nil
	}
	if err := fd.SetCongestion([]byte(e.Congestion)); err != nil {
		return fmt.Errorf("set congestion control %q: %w (see net.ipv4.tcp_allowed_congestion_control)", e.Congestion, err)
	}
	// A stream leaves Nagle's algorithm on, as iperf3 and netperf do.
	noDelay := 1
	if e.Mode == TCPStream {
		noDelay = 0
	}
	return fd.Set(unix.IPPROTO_TCP, unix.TCP_NODELAY, noDelay)
}

// step returns once both ends have called it. While it waits, it calls
// meanwhile now and then.
func (e *end) step(meanwhile func()) error {
	end, signal := time.Now().Add(patience), []byte{1}
	_ = e.control.SetDeadline(end)
	_, err := e.control.Write(signal)
	for err == nil {
		if meanwhile != nil {
			meanwhile()
			_ = e.control.SetReadDeadline(time.Now().Add(sock.Tick))
		}
		if _, err = e.control.Read(signal); err == nil {
			return nil
		}
		if errors.Is(err, os.ErrDeadlineExceeded) && time.Now().Before(end) {
			err = nil
		}
	}
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded):
		return fmt.Errorf("no word from the other end for %v: the path may be cut", patience)
	case errors.Is(err, io.EOF):
		return errHungUp
	}
	return err
}

var errHungUp = errors.New("the other end hung up")

// begin holds both ends until they are ready to load.
func (e *end) begin() error {
	if e.dial == nil || !e.datagrams() {
		return e.step(nil)
	}
	hello := append([]byte{helloMark}, e.token[:]...)
	if err := e.step(func() { _, _ = e.data[0].Send(hello) }); err != nil {
		return fmt.Errorf("TCP reaches %s but UDP does not: %w", e.dial.To, err)
	}
	return nil
}

// awaitStart is the server's side of the step that starts the load. It has no
// timeout, because the client is held for as long as other loads take to get ready.
func (e *end) awaitStart() error {
	signal := []byte{1}
	_ = e.control.SetDeadline(time.Time{})
	_, err := e.control.Read(signal)
	if errors.Is(err, io.EOF) {
		return errHungUp
	}
	if err == nil {
		_, err = e.control.Write(signal)
	}
	return err
}

func (e *end) roundTrip() (least time.Duration) {
	if raw, err := e.control.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) {
			if info, err := sock.FD(fd).Info(); err == nil && info.Min_rtt != ^uint32(0) {
				least = time.Duration(info.Min_rtt) * time.Microsecond
			}
		})
	}
	return least
}

// A role is what one end does in a trial: its loops, and how their counts add
// up once they have returned.
type role struct {
	Load
	tally func() (Tally, error)
}

var roles = map[Mode]func(*end) (role, error){
	TCPStream: (*end).tcpStream,
	UDPStream: (*end).udpStream,
	TCPRR:     (*end).tcpRR,
	UDPRR:     (*end).udpRR,
	TCPCRR:    (*end).tcpCRR,
}

// run gets ready, and loads from when start returns until both sides have closed their windows.
func (e *end) run(ctx context.Context, start func() error) (Tally, error) {
	defer context.AfterFunc(ctx, func() { _ = e.control.Close() })()
	cast, ok := roles[e.Mode]
	if !ok || e.Size < 1 {
		return Tally{}, fmt.Errorf("no probe %q with messages of %d bytes", e.Mode, e.Size)
	}
	r, err := cast(e)
	if err != nil {
		return Tally{}, err
	}
	if err := e.begin(); err != nil {
		return Tally{}, err
	}
	roundTrip := e.roundTrip()
	r.Linger = func() error { return e.step(nil) }
	r.Wake = func() {
		for _, fd := range e.data {
			fd.Wake()
		}
	}
	if err := start(); err != nil {
		return Tally{}, err
	}
	window, err := r.Run(ctx, e.Slice)
	if err != nil {
		return Tally{}, err
	}
	tally, err := r.tally()
	tally.Window, tally.RoundTrip = window, roundTrip
	return tally, err
}

func (e *end) close() {
	for _, fd := range e.data {
		fd.Abort()
	}
	if e.control != nil {
		_ = e.control.Close()
	}
}
