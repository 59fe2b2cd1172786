package outage

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
	"unique"
)

// A client makes single requests. It is not net/http's, which sends a request again where a kept connection breaks.
type client struct {
	Request
	message        []byte
	tls            *tls.Config
	sent, received atomic.Int64

	mu sync.Mutex
	// idle has the connection that has waited longest first, and open counts the busy ones too.
	idle []*connection
	open int
}

// A reply is how a request ended.
type reply struct {
	backend string
	err     error
}

type connection struct {
	net.Conn
	reader *bufio.Reader
	// readable is closed when something has come, or the connection has ended.
	readable chan struct{}
	readErr  error
	// detach spares it from being closed at the end of the load.
	detach func() bool
}

func newClient(r Request) (c *client, err error) {
	c = &client{Request: r}
	if c.message, err = r.Target.Message(r.Kept > 0); err != nil {
		return nil, err
	}
	c.tls, err = r.Target.TLS()
	return c, err
}

func (c *client) ask(ctx context.Context) reply {
	deadline := time.Now().Add(c.Timeout)
	conn := c.take()
	if conn == nil {
		var err error
		if conn, err = c.connect(ctx, deadline); err != nil {
			c.put(nil, false)
			return reply{err: err}
		}
	}
	response, err := c.exchange(conn, deadline)
	c.put(conn, err == nil && !response.Close)
	switch {
	case err != nil:
		return reply{err: err}
	case !c.Target.Accepts(response.StatusCode):
		return reply{err: statusError(response.StatusCode)}
	}
	return reply{backend: unique.Make(response.Header.Get(backendHeader)).Value()}
}

// take returns a kept connection, or nil where the caller is to open one.
// As any client does, it passes over those that the server has closed meanwhile.
func (c *client) take() *connection {
	c.mu.Lock()
	defer c.mu.Unlock()
	for c.open >= c.Kept && len(c.idle) > 0 {
		conn := c.idle[0]
		c.idle = c.idle[1:]
		select {
		case <-conn.readable:
			c.open--
			go conn.close()
		default:
			return conn
		}
	}
	c.open++
	return nil
}

// put takes back what take has given or counted.
func (c *client) put(conn *connection, isSound bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if isSound && len(c.idle) < c.Kept {
		_ = conn.SetDeadline(time.Time{}) // It fails only where the connection has ended, which watch sees.
		conn.watch()
		c.idle = append(c.idle, conn)
		return
	}
	if c.open--; conn != nil {
		go conn.close()
	}
}

func (c *client) connect(ctx context.Context, deadline time.Time) (*connection, error) {
	dialer := net.Dialer{Deadline: deadline, KeepAlive: -1, Control: c.tune}
	tcp, err := dialer.DialTCP(ctx, "tcp", netip.AddrPortFrom(c.From, 0), c.To)
	if err != nil {
		return nil, err
	}
	conn := &connection{Conn: counted{tcp, c}, detach: context.AfterFunc(ctx, func() { _ = tcp.Close() })}
	if c.tls != nil {
		secure := tls.Client(conn.Conn, c.tls)
		if err := errors.Join(tcp.SetDeadline(deadline), secure.HandshakeContext(ctx)); err != nil {
			conn.close()
			return nil, err
		}
		conn.Conn = secure
	}
	conn.reader = bufio.NewReader(conn.Conn)
	conn.watch()
	return conn, nil
}

func (conn *connection) watch() {
	readable := make(chan struct{})
	conn.readable = readable
	go func() {
		defer close(readable)
		_, conn.readErr = conn.reader.Peek(1)
	}()
}

func (conn *connection) close() {
	conn.detach()
	_ = conn.Close() // Nothing more is wanted of it.
}

// exchange sends the request, and reads the whole of its final reply.
func (c *client) exchange(conn *connection, deadline time.Time) (*http.Response, error) {
	if err := conn.SetDeadline(deadline); err != nil {
		return nil, err
	}
	if _, err := conn.Write(c.message); err != nil {
		return nil, err
	}
	if <-conn.readable; conn.readErr != nil {
		return nil, conn.readErr
	}
	c.sent.Add(int64(len(c.message)))
	for {
		response, err := http.ReadResponse(conn.reader, &http.Request{Method: c.Target.Method})
		if err == nil {
			_, err = io.Copy(io.Discard, response.Body)
		}
		switch {
		case err != nil && failureOf(err) == Malformed:
			return nil, errors.New("the reply is not HTTP/1") // Its own text could repeat a secret of the request.
		case err != nil || response.StatusCode >= http.StatusOK:
			return response, err
		}
	}
}

// counted adds the bytes that a connection reads to its client's.
type counted struct {
	net.Conn
	client *client
}

func (c counted) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	c.client.received.Add(int64(n))
	return n, err
}

type statusError int

func (s statusError) Error() string { return fmt.Sprintf("the reply has the status %d", int(s)) }

func failureOf(err error) Failure {
	if status, ok := errors.AsType[statusError](err); ok {
		return Failure(fmt.Sprintf("status-%d", int(status)))
	}
	network, isNetwork := errors.AsType[*net.OpError](err)
	switch {
	case isNetwork && network.Timeout():
		return TimedOut
	case errors.Is(err, syscall.ECONNREFUSED):
		return Refused
	case errors.Is(err, syscall.ECONNRESET), errors.Is(err, syscall.EPIPE), errors.Is(err, syscall.ECONNABORTED),
		errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, net.ErrClosed):
		return Reset
	case errors.As(err, new(syscall.Errno)):
		return Unreachable
	}
	return Malformed
}

// isOwnFault reports whether a request failed for the client's lack, which says nothing of the subject.
func isOwnFault(err error) bool {
	call, ok := errors.AsType[*os.SyscallError](err)
	return ok && (errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE) ||
		errors.Is(err, syscall.EADDRINUSE) || call.Syscall == "connect" && errors.Is(err, syscall.EADDRNOTAVAIL))
}
