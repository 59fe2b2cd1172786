package rpc

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"
)

// ErrLost is in the error of every call whose connection ended first.
var ErrLost = errors.New("connection lost")

// maxPreamble is how many lines may come before the hello. A login shell can
// print some.
const maxPreamble = 200

// A Conn is the calling side of a connection.
type Conn struct {
	*connection
	worker int
}

// Worker returns the same connection, with its calls addressed to the worker of
// that number. A Conn from Dial addresses worker 0. The number matters only to
// operations that the server forwards.
func (c *Conn) Worker(number int) *Conn { return &Conn{c.connection, number} }

type connection struct {
	// Hello is how the server introduced itself.
	Hello Hello

	stream io.ReadWriteCloser
	out    sender
	silent atomic.Int32 // heartbeats since the last frame
	done   chan struct{}
	closed func() error

	mu    sync.Mutex
	calls map[uint64]*call
	next  uint64
	err   error
}

// Dial waits for a server's hello on stream, which the Conn then owns. Closing
// the stream must unblock its reads and writes.
func Dial(ctx context.Context, stream io.ReadWriteCloser) (*Conn, error) {
	c := &connection{stream: stream, out: sender{w: stream}, calls: map[uint64]*call{}, done: make(chan struct{})}
	c.closed = sync.OnceValue(stream.Close)
	helloRead := make(chan error, 1)
	go func() {
		lines := newScanner(stream)
		err := c.readHello(lines)
		helloRead <- err
		for err == nil {
			var f frame
			if f, err = receive(lines); err == nil {
				c.handleFrame(f)
			}
		}
		c.fail(err)
	}()
	select {
	case err := <-helloRead:
		if err != nil {
			return nil, errors.Join(err, c.closed())
		}
	case <-ctx.Done():
		return nil, errors.Join(fmt.Errorf("wait for a greeting: %w", context.Cause(ctx)), c.closed())
	}
	go c.sendHeartbeats()
	return &Conn{connection: c}, nil
}

func (c *connection) readHello(lines *bufio.Scanner) error {
	last := ""
	for n := 0; n < maxPreamble && lines.Scan(); n++ {
		if json.Unmarshal(lines.Bytes(), &c.Hello) == nil && c.Hello.Protocol != "" {
			return nil
		}
		last = fmt.Sprintf("; its last line was %.200q", lines.Bytes())
	}
	if err := lines.Err(); err != nil {
		return fmt.Errorf("no greeting: %w%s", err, last)
	}
	return errors.New("it gave no greeting" + last)
}

func (c *connection) sendHeartbeats() {
	ticker := time.NewTicker(heartbeat)
	defer ticker.Stop()
	for {
		select {
		case <-c.done:
			return
		case <-ticker.C:
		}
		if c.silent.Add(1) > silentBeats {
			c.fail(fmt.Errorf("no answer for %v", silentBeats*heartbeat))
			return
		}
		go c.send(frame{Kind: kindPing})
	}
}

// send sends a frame. It can block until the connection fails, so callers run
// it on a goroutine of its own.
func (c *connection) send(f frame) {
	switch err := c.out.send(f); {
	case errors.Is(err, errTooLarge):
		c.handleFrame(frame{Kind: kindDone, ID: f.ID, Error: err.Error()})
	case err != nil:
		// The reading side sees the same end, and knows more of its cause.
		time.AfterFunc(time.Second, func() { c.fail(err) })
	}
}

func (c *connection) handleFrame(f frame) {
	c.silent.Store(0)
	c.mu.Lock()
	defer c.mu.Unlock()
	call := c.calls[f.ID]
	switch {
	case call == nil:
	case f.Kind == kindReady && len(call.ready) == 0:
		call.ready <- f.Body
	case f.Kind == kindDone:
		delete(c.calls, f.ID)
		call.body = f.Body
		if f.Error != "" {
			call.err = &remoteError{f.Error, f.Unsupported}
		}
		close(call.done)
	}
}

// fail ends the connection and every call on it.
func (c *connection) fail(cause error) {
	c.mu.Lock()
	if c.err == nil {
		c.err = ErrLost
		if !errors.Is(cause, io.EOF) {
			//nolint:errorlint // The cause must not pass for ErrUnsupported.
			c.err = fmt.Errorf("%w: %v", ErrLost, cause)
		}
		for id, call := range c.calls {
			call.err = c.err
			close(call.done)
			delete(c.calls, id)
		}
		close(c.done)
	}
	c.mu.Unlock()
	_ = c.closed() // Close reports it.
}

// Done is closed when the connection has ended.
func (c *connection) Done() <-chan struct{} { return c.done }

// Err is nil while the connection lives, and then says how it ended.
func (c *connection) Err() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.err
}

// Close ends the connection, and with it the server. It is safe to call twice.
func (c *connection) Close() error {
	c.fail(errors.New("closed"))
	return c.closed()
}

// A call is one operation in flight.
type call struct {
	conn  *connection
	id    uint64
	sent  chan struct{}
	ready chan json.RawMessage
	done  chan struct{} // body and err are set before it closes
	body  json.RawMessage
	err   error
}

func (c *Conn) begin(op string, body json.RawMessage) (*call, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.err != nil {
		return nil, c.err
	}
	c.next++
	call := &call{
		conn: c.connection, id: c.next,
		sent: make(chan struct{}), ready: make(chan json.RawMessage, 1), done: make(chan struct{}),
	}
	c.calls[call.id] = call
	go func() {
		c.send(frame{Kind: kindCall, ID: call.id, Op: op, Worker: c.worker, Body: body})
		close(call.sent)
	}()
	return call, nil
}

// stop cancels the handler's context.
func (c *call) stop() { go c.follow(kindStop) }

// release lets the handler of a held operation go on.
func (c *call) release() { go c.follow(kindRelease) }

// follow sends a frame about the call, after the call itself.
func (c *call) follow(kind frameKind) {
	<-c.sent
	c.conn.send(frame{Kind: kind, ID: c.id})
}
