package httpload

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"syscall"
	"time"
)

// An Attempt is one request to a Target, before any load.
type Attempt struct {
	Target
	KeepAlive bool
	// Timeout bounds each of the look-up, the connection and the exchange.
	Timeout time.Duration
	// MostBytes is how much of the reply to read at most; 0 is all.
	MostBytes int64
}

// An Answer is what came of an Attempt.
type Answer struct {
	// From and To are the ends of its connection. Others counts the host's further addresses of that family.
	From   netip.Addr
	To     netip.AddrPort
	Others int
	// Reply has no status where the server closed before it was whole, or it was TooLong.
	Reply
	TooLong  bool
	Location string
	// Handshake and Exchange are the bytes of TLS's handshake, and of the request and its reply.
	Handshake, Exchange Bytes
}

// Bytes counts what a client has sent and received.
type Bytes struct{ Sent, Received int64 }

// Try makes an attempt. Its errors say what the user can do about them.
func Try(ctx context.Context, a Attempt) (answer Answer, err error) {
	message, err := a.Message(a.KeepAlive)
	if err != nil {
		return answer, err
	}
	config, err := a.TLS()
	if err != nil {
		return answer, err
	}
	tcp, err := a.connect(ctx, &answer)
	if err != nil {
		return answer, err
	}
	defer tcp.Close()
	defer context.AfterFunc(ctx, func() { _ = tcp.Close() })()
	_ = tcp.SetDeadline(time.Now().Add(a.Timeout)) // It fails only once the connection is closed.
	counted := &countingConn{Conn: tcp, bytes: &answer.Handshake}
	var conn net.Conn = counted
	if config != nil {
		secure := tls.Client(conn, config)
		if err := secure.HandshakeContext(ctx); err != nil {
			return answer, fmt.Errorf("TLS handshake with %s: %w", answer.To, explainHandshake(err, config.ServerName))
		}
		conn = secure
	}
	counted.bytes = &answer.Exchange
	// A server may refuse a request before it has read all of it, and its reply says more than a failed write.
	_, _ = conn.Write(message)
	err = a.read(conn, &answer)
	return answer, err
}

// connect tries the host's addresses in turn.
func (a Attempt) connect(ctx context.Context, answer *Answer) (conn net.Conn, err error) {
	bounded, cancel := context.WithTimeout(ctx, a.Timeout)
	defer cancel()
	addrs, err := a.Resolve(bounded)
	if err != nil {
		return nil, fmt.Errorf("%w; the name is looked up where the client runs, "+
			"and a pod knows another namespace's Service as NAME.NAMESPACE", err)
	}
	dialer := net.Dialer{Timeout: a.Timeout / time.Duration(min(len(addrs), 4))}
	var first error
	for _, to := range addrs {
		if conn, err = dialer.DialContext(ctx, "tcp", to.String()); err != nil {
			if first == nil {
				first = explainDial(err)
			}
			continue
		}
		answer.From, answer.To = conn.LocalAddr().(*net.TCPAddr).AddrPort().Addr().Unmap(), to
		for _, other := range addrs {
			if other != to && other.Addr().Is4() == to.Addr().Is4() {
				answer.Others++
			}
		}
		return conn, nil
	}
	return nil, first
}

func explainDial(err error) error {
	if errors.Is(err, syscall.ECONNREFUSED) {
		return fmt.Errorf("%w; nothing listens on that port, or the Service has no ready endpoint", err)
	}
	return fmt.Errorf("%w; check the port, and the routes, firewall or NetworkPolicy between the client and there", err)
}

func explainHandshake(err error, name string) error {
	if _, ok := errors.AsType[x509.UnknownAuthorityError](err); ok {
		return errors.New("no trusted CA has signed the server's certificate; give that CA's file as ca=")
	}
	// Go's own message lists the certificate's names, which --redact would not know.
	if _, ok := errors.AsType[x509.HostnameError](err); ok {
		return fmt.Errorf("the server's certificate is not for %s; give its name in a Host header, or as sni=", name)
	}
	if _, ok := errors.AsType[tls.RecordHeaderError](err); ok {
		return errors.New("that port does not speak TLS; try http://")
	}
	return err
}

func (a Attempt) read(conn net.Conn, answer *Answer) error {
	reader, buffer := ReplyReader{HeadOnly: a.Method == "HEAD"}, make([]byte, 16<<10)
	for {
		n, readErr := conn.Read(buffer)
		reply, whole, err := reader.Feed(buffer[:n])
		if !whole && errors.Is(readErr, io.EOF) {
			reply, whole = reader.Closed()
		}
		switch {
		case err != nil:
			return fmt.Errorf("read the reply from %s: %w; check the port, and http:// against https://",
				answer.To, err)
		case whole:
			answer.Reply, answer.Location = reply, reader.Location()
			return nil
		case a.MostBytes > 0 && answer.Exchange.Received > a.MostBytes:
			answer.TooLong = true
			return nil
		case errors.Is(readErr, os.ErrDeadlineExceeded):
			return fmt.Errorf("%s took the connection, and sent no whole reply within %v (%d bytes came)",
				answer.To, a.Timeout, answer.Exchange.Received)
		case errors.Is(readErr, io.EOF), errors.Is(readErr, io.ErrUnexpectedEOF),
			errors.Is(readErr, syscall.ECONNRESET):
			return nil
		case readErr != nil:
			return fmt.Errorf("read the reply from %s: %w", answer.To, readErr)
		}
	}
}

type countingConn struct {
	net.Conn
	bytes *Bytes
}

func (c *countingConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	c.bytes.Received += int64(n)
	return n, err
}

func (c *countingConn) Write(p []byte) (int, error) {
	n, err := c.Conn.Write(p)
	c.bytes.Sent += int64(n)
	return n, err
}
