package probe

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"time"

	"tare/internal/agent/probe/sock"
)

// helloMark starts the datagram that opens a UDP flow. Those of the load
// start with a sequence number, whose first byte is zero.
const helloMark = 0xff

// A side is the client or the server of a network trial, once they are connected. Beside the
// sockets under load it has a connection on which the two synchronise.
type side struct {
	Spec
	token   Token
	dial    *Dial // nil at the server
	control *net.TCPConn
	data    []sock.FD
}

// barrier returns once both sides have called it. While it waits, it calls
// meanwhile now and then.
func (s *side) barrier(meanwhile func()) error {
	deadline, signal := time.Now().Add(peerTimeout), []byte{1}
	_ = s.control.SetDeadline(deadline)
	_, err := s.control.Write(signal)
	for err == nil {
		if meanwhile != nil {
			meanwhile()
			_ = s.control.SetReadDeadline(time.Now().Add(sock.Tick))
		}
		if _, err = s.control.Read(signal); err == nil {
			return nil
		}
		if errors.Is(err, os.ErrDeadlineExceeded) && time.Now().Before(deadline) {
			err = nil
		}
	}
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded):
		return fmt.Errorf("no message from the peer for %v: the path may be cut", peerTimeout)
	case errors.Is(err, io.EOF):
		return errPeerClosed
	}
	return err
}

var errPeerClosed = errors.New("the peer closed the connection")

// handshake returns once both sides are ready to load.
func (s *side) handshake() error {
	if s.dial == nil || !s.datagrams() {
		return s.barrier(nil)
	}
	hello := append([]byte{helloMark}, s.token[:]...)
	if err := s.barrier(func() { _, _ = s.data[0].Send(hello) }); err != nil {
		return fmt.Errorf("TCP reaches %s but UDP does not: %w", s.dial.To, err)
	}
	return nil
}

// awaitStart is the server's part of the barrier that starts the load. It has no
// timeout, because the client is held for as long as other loads take to get ready.
func (s *side) awaitStart() error {
	signal := []byte{1}
	_ = s.control.SetDeadline(time.Time{})
	_, err := s.control.Read(signal)
	if errors.Is(err, io.EOF) {
		return errPeerClosed
	}
	if err == nil {
		_, err = s.control.Write(signal)
	}
	return err
}

func (s *side) roundTrip() (least time.Duration) {
	if raw, err := s.control.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) {
			if info, err := sock.FD(fd).Info(); err == nil && info.Min_rtt != ^uint32(0) {
				least = time.Duration(info.Min_rtt) * time.Microsecond
			}
		})
	}
	return least
}

// A role is what one side does in a trial: its loops, and how their counts add
// up once they have returned.
type role struct {
	Runner
	tally func() (Tally, error)
}

var roles = map[Mode]func(*side) (role, error){
	TCPStream: (*side).tcpStream,
	UDPStream: (*side).udpStream,
	TCPRR:     (*side).tcpRR,
	UDPRR:     (*side).udpRR,
	TCPCRR:    (*side).tcpCRR,
}

// run gets ready, and loads from when start returns until both sides have closed their windows.
func (s *side) run(ctx context.Context, start func() error) (Tally, error) {
	defer context.AfterFunc(ctx, func() { _ = s.control.Close() })()
	newRole, ok := roles[s.Mode]
	if !ok || s.Size < 1 {
		return Tally{}, fmt.Errorf("no probe %q with messages of %d bytes", s.Mode, s.Size)
	}
	r, err := newRole(s)
	if err != nil {
		return Tally{}, err
	}
	if err := s.handshake(); err != nil {
		return Tally{}, err
	}
	roundTrip := s.roundTrip()
	r.AfterWindow = func() error { return s.barrier(nil) }
	r.Wake = func() {
		for _, fd := range s.data {
			fd.Wake()
		}
	}
	if err := start(); err != nil {
		return Tally{}, err
	}
	window, err := r.Run(ctx, s.Slice)
	if err != nil {
		return Tally{}, err
	}
	tally, err := r.tally()
	tally.Window, tally.RoundTrip = window, roundTrip
	return tally, err
}

func (s *side) close() {
	for _, fd := range s.data {
		fd.Abort()
	}
	if s.control != nil {
		_ = s.control.Close()
	}
}
