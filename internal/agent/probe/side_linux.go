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

// helloMark starts the datagram that opens a UDP flow. None of the load starts so.
const helloMark = 0xff

// A side is the client or the server of a network trial, once they are connected. Beside the
// sockets under load it has a connection on which the two synchronise, a byte at a time.
//
// A byte that the path loses comes late. So a side's loops do not wait for one that
// they can do without, and both sides go on loading until both have closed their windows.
type side struct {
	Spec
	token   Token
	dial    *Dial // nil at the server
	control *net.TCPConn
	data    []sock.FD
	group   *group // only at a server that has several clients
}

var errPeerClosed = errors.New("the peer closed the connection")

func (s *side) signal() error {
	_ = s.control.SetWriteDeadline(time.Now().Add(peerTimeout))
	_, err := s.control.Write([]byte{1})
	return err
}

// noTimeout is for the start, since the client is held for as long as other loads take to get ready.
const noTimeout = 24 * time.Hour

// await waits for the peer's signal.
func (s *side) await(timeout time.Duration) error {
	_ = s.control.SetReadDeadline(time.Now().Add(timeout))
	switch _, err := s.control.Read(make([]byte, 1)); {
	case errors.Is(err, os.ErrDeadlineExceeded):
		return silenceError(timeout)
	case errors.Is(err, io.EOF):
		return errPeerClosed
	default:
		return err
	}
}

// A silenceError is a wait for the peer that timed out.
type silenceError time.Duration

func (e silenceError) Error() string {
	return fmt.Sprintf("no message from the peer for %v: the path may be cut", time.Duration(e).Round(time.Second))
}

// handshake returns once both sides are ready to load.
func (s *side) handshake() error {
	if err := s.signal(); err != nil {
		return err
	}
	if s.dial == nil || !s.datagrams() {
		return s.await(peerTimeout)
	}
	for deadline := time.Now().Add(peerTimeout); time.Now().Before(deadline); {
		for flow, fd := range s.data {
			_, _ = fd.Send(append([]byte{helloMark, byte(flow)}, s.token[:]...))
		}
		if err := s.await(sock.Tick); !errors.Is(err, silenceError(sock.Tick)) {
			return err
		}
	}
	return fmt.Errorf("TCP reaches %s but UDP does not: %w", s.dial.To, silenceError(peerTimeout))
}

// A role is what one side does in a trial: a loop for each flow, and what they count.
type role struct {
	Runner
	flows []*Tally
	// finished waits for the flows that must see an event after the window to know its rate.
	finished *Latch
	// complete, if set, adds to the sum of the flows once their loops have returned.
	complete func(*Tally) error
}

// newRole returns the role of a side that runs a loop for each of so many flows.
func (s *side) newRole(flows int, loop func(clock *Clock, flow int, t *Tally) error) *role {
	r := &role{Runner: Runner{CountThreads: true}, finished: NewLatch(0)}
	for flow := range flows {
		t := &Tally{Timeline: NewTimeline(s.Slice)}
		r.flows = append(r.flows, t)
		r.Loops = append(r.Loops, func(clock *Clock) error { return loop(clock, flow, t) })
	}
	return r
}

// messages returns a message for each flow from the client.
func (s *side) messages(size int) [][]byte {
	all := make([][]byte, s.Forward)
	for flow := range all {
		all[flow] = payload(size)
	}
	return all
}

var roles = map[Mode]func(*side) (*role, error){
	TCPStream: (*side).tcpStream,
	UDPStream: (*side).udpStream,
	TCPRR:     (*side).tcpRR,
	UDPRR:     (*side).udpRR,
	TCPCRR:    (*side).tcpCRR,
}

// run gets ready, and loads until both sides have closed their windows. hold is the client's.
func (s *side) run(ctx context.Context, hold func() error) (Tally, error) {
	defer context.AfterFunc(ctx, func() { _ = s.control.Close() })()
	newRole, ok := roles[s.Mode]
	if !ok || s.Size < 1 || s.Forward+s.Reverse < 1 {
		return Tally{}, fmt.Errorf("no probe %q with %d flows of %d bytes", s.Mode, s.Forward+s.Reverse, s.Size)
	}
	r, err := newRole(s)
	if err != nil {
		return Tally{}, err
	}
	release := r.reserve()
	defer release()
	switch err = s.handshake(); {
	case err != nil:
	case s.dial != nil:
		err = s.startClient(r, hold)
	case s.group != nil:
		err = s.startInGroup(ctx, r)
	default:
		err = s.startServer(r)
	}
	if err != nil {
		return Tally{}, err
	}
	r.Wake = func() {
		for _, fd := range s.data {
			fd.Wake()
		}
	}
	window, err := r.Run(ctx, s.Slice)
	if err != nil {
		return Tally{}, err
	}
	sum := Tally{Window: window, Timeline: NewTimeline(s.Slice)}
	for _, t := range r.flows {
		sum.Merge(*t)
	}
	if r.complete != nil {
		err = r.complete(&sum)
	}
	return sum, err
}

// startClient gives the signal to start, and arranges the end. A receiver's slice begins with
// the sender's signal, which travels with the first data, so its window follows the data on any path.
func (s *side) startClient(r *role, hold func() error) error {
	if s.Reverse > 0 && !s.InGroup {
		r.Begin = func() error { return s.await(peerTimeout) }
	}
	if !s.Mode.IsStream() {
		r.BeforeClose = func(ctx context.Context) error {
			r.finished.Wait(ctx, s.patience())
			return nil
		}
	}
	r.AfterWindow = func(ctx context.Context) error {
		if s.Mode.IsStream() {
			r.finished.Wait(ctx, s.patience())
		}
		if err := s.signal(); err != nil {
			return err
		}
		return s.await(peerTimeout + s.patience())
	}
	if err := hold(); err != nil {
		return err
	}
	if err := s.signal(); err != nil || !s.InGroup {
		return err
	}
	return s.await(2 * peerTimeout) // The server waits for the other clients.
}

// startServer is the server's part of what startClient does. Its window of requests lasts as long as the client's.
func (s *side) startServer(r *role) error {
	awaitEnd := func(context.Context) error { return s.await(peerTimeout + s.patience()) }
	if !s.Mode.IsStream() {
		r.BeforeClose = awaitEnd
	}
	r.AfterWindow = func(ctx context.Context) error {
		r.finished.Wait(ctx, s.patience())
		if err := s.signal(); err != nil || !s.Mode.IsStream() {
			return err
		}
		// A stream's server signals first, as datagrams that overflow the path keep the client's
		// signal out until they stop. That signal is ahead of the last of them, which may be long in a queue.
		err := awaitEnd(ctx)
		if err == nil {
			r.finished.Wait(ctx, s.patience())
		}
		return err
	}
	if s.Reverse == 0 {
		r.Begin = func() error { return s.await(noTimeout) }
		return nil
	}
	if err := s.await(noTimeout); err != nil {
		return err
	}
	return s.signal()
}

func (s *side) close() {
	for _, fd := range s.data {
		fd.Abort()
	}
	if s.control != nil {
		_ = s.control.Close()
	}
}
