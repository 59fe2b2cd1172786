package ask

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"time"

	"golang.org/x/sys/unix"

	"tare/internal/agent/probe/sock"
)

// A Codec is one connection's side of a protocol, with one request at a time.
type Codec interface {
	// Request returns the next request and forgets any part of a reply.
	Request() []byte
	// Feed takes the next bytes of the reply, and says when it is whole. An
	// error means that the peer does not speak the protocol, and fails the trial.
	Feed(p []byte) (r Reply, whole bool, err error)
}

// An EndedByClose is a Codec whose replies may last until the server closes.
type EndedByClose interface {
	// Closed says whether that has made the reply whole.
	Closed() (r Reply, whole bool)
}

// A Protocol says how to talk over TCP.
type Protocol struct {
	NewCodec func() Codec
	TLS      *tls.Config
	// Resend repeats a request whose connection closed after earlier replies and
	// before any of its own, where the protocol allows servers to close at any time.
	Resend bool
	// AnyServer bears with what servers other than tare's do: they may wait for
	// the client to close first, and speak on an idle connection before they close it.
	AnyServer bool
}

// RunTCP runs one trial over TCP, as Run does. Each connection first carries
// one priming request, which opens it all the way to the server.
func RunTCP(ctx context.Context, spec Spec, protocol Protocol, hold func() error) (Tally, error) {
	return Run(ctx, spec, func(l *Loop) Client {
		c := &tcpClient{
			Loop: l, Protocol: protocol, buffer: make([]byte, 128<<10),
			slots: make([]slot, spec.Connections), free: make([]*slot, spec.Connections),
		}
		for i := range c.slots {
			c.slots[i] = slot{number: i, Stream: Stream{FD: -1}, spent: Stream{FD: -1}, codec: protocol.NewCodec()}
			c.release(&c.slots[i])
		}
		return c
	}, spec.Connections, hold)
}

// A slot carries one request at a time, on one connection after another.
type slot struct {
	Stream
	number int
	codec  Codec
	state  slotState
	// due is when its request was due, or else when its last one ended.
	due     time.Duration
	size    int  // of its request
	replied bool // on this connection
	heard   bool // since its request
	// spent is its last connection, where that is left open for the server to close first.
	spent Stream
}

type slotState int

const (
	idle slotState = iota
	busy
	// closing waits for the server to close first and so take the TIME_WAIT
	// state, which leaves the client's ports free.
	closing
)

type tcpClient struct {
	*Loop
	Protocol
	buffer []byte
	slots  []slot
	// free is a ring of the idle slots, the longest idle first.
	free         []*slot
	first, count int
}

func (c *tcpClient) release(s *slot) {
	s.state = idle
	c.free[(c.first+c.count)%len(c.free)] = s
	c.count++
}

func (c *tcpClient) Send() (time.Duration, bool, error) {
	// A slot that fails at once comes back to the ring, and must wait a turn.
	for range c.count {
		s := c.free[c.first]
		due, ok := c.Next(s.due)
		if !ok {
			return 0, c.count == len(c.slots), nil
		}
		now := c.Now()
		if due > now {
			return due, false, nil
		}
		c.first, c.count = (c.first+1)%len(c.free), c.count-1
		c.Issue(due, now)
		s.due, s.state = due, busy
		if err := c.sendRequest(s); err != nil {
			return 0, false, err
		}
	}
	if c.count > 0 {
		return c.Now(), false, nil
	}
	return 0, false, nil
}

func (c *tcpClient) open(s *slot) (err error) {
	s.replied = false
	if s.FD, err = c.Dial(unix.SOCK_STREAM, sock.Changes, s.number); err == nil && c.TLS != nil {
		s.StartTLS(tls.Client, c.TLS)
	}
	return err
}

func (c *tcpClient) sendRequest(s *slot) error {
	if s.FD < 0 {
		if err := c.open(s); err != nil {
			return err
		}
	}
	request := s.codec.Request()
	s.size, s.heard = len(request), false
	s.Queue(request)
	return c.check(s, s.Flush())
}

func (c *tcpClient) Handle(event unix.EpollEvent) error {
	s := &c.slots[event.Fd]
	switch {
	case s.FD < 0:
		return nil
	case s.state == closing:
		c.awaitClose(s)
		return nil
	}
	if err := s.Flush(); err != nil {
		return c.check(s, err)
	}
	for {
		n, err := s.Read(c.buffer)
		if err != nil {
			return c.check(s, err)
		}
		if s.state == idle && c.AnyServer {
			s.Close()
			return nil
		}
		if s.state == idle {
			return fmt.Errorf("%s sent a reply to no request", c.To)
		}
		c.Received, s.heard = c.Received+int64(n), true
		reply, whole, err := s.codec.Feed(c.buffer[:n])
		if err != nil {
			return fmt.Errorf("read the reply from %s: %w", c.To, err)
		}
		if whole {
			c.answered(s, reply, sock.HungUp(event))
			return nil
		}
	}
}

func (c *tcpClient) answered(s *slot, reply Reply, hungUp bool) {
	now := c.Now()
	c.Complete(s.number, s.due, now, reply)
	c.Sent += int64(s.size)
	if !s.replied || c.Flows == 0 {
		c.Flows++
	}
	s.due, s.replied = now, true
	switch {
	case !reply.Last && !hungUp:
		c.release(s)
	case c.AnyServer:
		c.setAside(s)
		c.release(s)
	default:
		s.state = closing
		c.awaitClose(s)
	}
}

// setAside gives the server until the slot's next connection ends to close this one first, and holds no request up.
func (c *tcpClient) setAside(s *slot) {
	if s.spent.FD >= 0 {
		s.spent.discard(c.buffer)
	}
	c.poller.Forget(s.FD)
	s.spent, s.Stream = s.Stream, Stream{FD: -1}
}

func (c *tcpClient) awaitClose(s *slot) {
	var err error
	for err == nil {
		_, err = receive(s.FD, c.buffer)
	}
	if !errors.Is(err, ErrWait) {
		s.Close()
		c.release(s)
	}
}

// check counts a connection that broke, and fails the trial for one that cannot be made.
func (c *tcpClient) check(s *slot, err error) error {
	if err == nil || errors.Is(err, ErrWait) {
		return nil
	}
	if !isBroken(err) {
		return fmt.Errorf("talk to %s: %w", c.To, err)
	}
	if codec, ok := s.codec.(EndedByClose); ok && s.state == busy && errors.Is(err, io.EOF) {
		if reply, whole := codec.Closed(); whole {
			c.answered(s, reply, true)
			return nil
		}
	}
	s.Close()
	switch {
	case s.state == idle:
	case c.Resend && s.replied && !s.heard:
		if c.within(s.due) {
			c.Resent++
		}
		return c.sendRequest(s)
	default:
		now := c.Now()
		c.Complete(s.number, s.due, now, Reply{Code: Broken})
		s.due = now
		c.release(s)
	}
	return nil
}

func isBroken(err error) bool {
	return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, unix.ECONNRESET) ||
		errors.Is(err, unix.EPIPE)
}

func (c *tcpClient) Close() {
	for i := range c.slots {
		s := &c.slots[i]
		if s.FD >= 0 {
			s.Finish()
		}
		if s.spent.FD >= 0 {
			s.spent.discard(c.buffer)
		}
	}
}
