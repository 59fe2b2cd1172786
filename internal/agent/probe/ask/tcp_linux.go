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

// A Dialogue is one connection's side of a protocol, with one request at a time.
type Dialogue interface {
	// Request returns the next request and forgets any part of a reply.
	Request() []byte
	// Feed takes the next bytes of the reply, and says when it is whole. An
	// error means that the peer does not speak the protocol, and fails the trial.
	Feed(p []byte) (r Reply, whole bool, err error)
}

// A Protocol says how to talk over TCP.
type Protocol struct {
	NewDialogue func() Dialogue
	TLS         *tls.Config
	// Resend repeats a request whose connection closed after earlier replies,
	// where the protocol allows servers to close at any time.
	Resend bool
}

// RunTCP runs one trial over TCP, as Run does. Each connection first carries
// one priming request, which opens it all the way to the server.
func RunTCP(ctx context.Context, spec Spec, protocol Protocol, hold func() error) (Tally, error) {
	return Run(ctx, spec, func(l *Loop) Client {
		c := &tcpClient{Loop: l, Protocol: protocol, buffer: make([]byte, 128<<10), lanes: make([]lane, spec.Connections)}
		c.free = make([]*lane, spec.Connections)
		for i := range c.lanes {
			c.lanes[i] = lane{number: i, Stream: Stream{FD: -1}, dialogue: protocol.NewDialogue()}
			c.release(&c.lanes[i])
		}
		return c
	}, spec.Connections, hold)
}

// A lane carries one request at a time, on one connection after another.
type lane struct {
	Stream
	number   int
	dialogue Dialogue
	state    laneState
	// due is when its request was due, or else when its last one ended.
	due     time.Duration
	size    int  // of its request
	replied bool // on this connection
}

type laneState int

const (
	idle laneState = iota
	asking
	// closing waits for the server to close first and so take the TIME_WAIT
	// state, which leaves the client's ports free.
	closing
)

type tcpClient struct {
	*Loop
	Protocol
	buffer []byte
	lanes  []lane
	// free is a ring of the idle lanes, the longest idle first.
	free         []*lane
	first, count int
}

func (c *tcpClient) release(l *lane) {
	l.state = idle
	c.free[(c.first+c.count)%len(c.free)] = l
	c.count++
}

func (c *tcpClient) Send() (time.Duration, bool, error) {
	// A lane that fails at once comes back to the ring, and must wait a turn.
	for range c.count {
		l := c.free[c.first]
		due, ok := c.Next(l.due)
		if !ok {
			return 0, c.count == len(c.lanes), nil
		}
		now := c.Now()
		if due > now {
			return due, false, nil
		}
		c.first, c.count = (c.first+1)%len(c.free), c.count-1
		c.Issue(due, now)
		l.due, l.state = due, asking
		if err := c.ask(l); err != nil {
			return 0, false, err
		}
	}
	if c.count > 0 {
		return c.Now(), false, nil
	}
	return 0, false, nil
}

func (c *tcpClient) open(l *lane) (err error) {
	l.replied = false
	if l.FD, err = c.Dial(unix.SOCK_STREAM, sock.Changes, l.number); err == nil && c.TLS != nil {
		l.Secure(tls.Client, c.TLS)
	}
	return err
}

func (c *tcpClient) ask(l *lane) error {
	if l.FD < 0 {
		if err := c.open(l); err != nil {
			return err
		}
	}
	request := l.dialogue.Request()
	l.size = len(request)
	l.Queue(request)
	return c.check(l, l.Flush())
}

func (c *tcpClient) Handle(event unix.EpollEvent) error {
	l := &c.lanes[event.Fd]
	switch {
	case l.FD < 0:
		return nil
	case l.state == closing:
		c.awaitClose(l)
		return nil
	}
	if err := l.Flush(); err != nil {
		return c.check(l, err)
	}
	for {
		n, err := l.Read(c.buffer)
		if err != nil {
			return c.check(l, err)
		}
		if l.state == idle {
			return fmt.Errorf("%s sent a reply to no request", c.To)
		}
		c.Received += int64(n)
		reply, whole, err := l.dialogue.Feed(c.buffer[:n])
		if err != nil {
			return fmt.Errorf("read the reply from %s: %w", c.To, err)
		}
		if whole {
			c.answered(l, reply, sock.HungUp(event))
			return nil
		}
	}
}

func (c *tcpClient) answered(l *lane, reply Reply, hungUp bool) {
	now := c.Now()
	c.Settle(l.due, now, reply)
	c.Sent += int64(l.size)
	if !l.replied || c.Flows == 0 {
		c.Flows++
	}
	l.due, l.replied = now, true
	if reply.Last || hungUp {
		l.state = closing
		c.awaitClose(l)
		return
	}
	c.release(l)
}

func (c *tcpClient) awaitClose(l *lane) {
	var err error
	for err == nil {
		_, err = receive(l.FD, c.buffer)
	}
	if !errors.Is(err, ErrWait) {
		l.Close()
		c.release(l)
	}
}

// check counts a connection that broke, and fails the trial for one that cannot be made.
func (c *tcpClient) check(l *lane, err error) error {
	if err == nil || errors.Is(err, ErrWait) {
		return nil
	}
	if !broke(err) {
		return fmt.Errorf("talk to %s: %w", c.To, err)
	}
	l.Close()
	switch {
	case l.state == idle:
	case c.Resend && l.replied:
		return c.ask(l)
	default:
		now := c.Now()
		c.Settle(l.due, now, Reply{Code: Broken})
		l.due = now
		c.release(l)
	}
	return nil
}

func broke(err error) bool {
	return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, unix.ECONNRESET) || errors.Is(err, unix.EPIPE)
}

func (c *tcpClient) Close() {
	for i := range c.lanes {
		if l := &c.lanes[i]; l.FD >= 0 {
			l.Finish()
		}
	}
}
