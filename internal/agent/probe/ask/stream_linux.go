package ask

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"iter"
	"net"
	"time"

	"golang.org/x/sys/unix"

	"tare/internal/agent/probe/sock"
)

// ErrWait means that a stream can go on only after its next event. It is a
// temporary net.Error, after which crypto/tls can read on.
var ErrWait error = unix.EAGAIN

// encryptChunk is how much is encrypted ahead of the socket.
const encryptChunk = 64 << 10

// A Stream is a non-blocking TCP connection, with or without TLS.
type Stream struct {
	FD       sock.FD
	unsent   []byte
	tlsState *tlsState
}

// StartTLS puts TLS on a new stream. wrap is tls.Client or tls.Server.
func (s *Stream) StartTLS(wrap func(net.Conn, *tls.Config) *tls.Conn, config *tls.Config) {
	t := &tlsState{fd: s.FD}
	t.tls = wrap(t, config)
	t.resume, t.abandon = iter.Pull(func(yield func(struct{}) bool) {
		t.yield = yield
		t.failure = t.tls.Handshake()
		t.yield = nil
	})
	s.tlsState = t
}

// Queue sets what Flush sends. The stream keeps p until then.
func (s *Stream) Queue(p []byte) { s.unsent = p }

// Flush goes on with the handshake and with what is queued. It returns nil when all is sent.
func (s *Stream) Flush() error {
	t := s.tlsState
	if t == nil {
		return send(s.FD, &s.unsent)
	}
	if err := t.handshake(); err != nil {
		return err
	}
	for {
		if err := t.flush(); err != nil || len(s.unsent) == 0 {
			return err
		}
		n, err := t.tls.Write(s.unsent[:min(len(s.unsent), encryptChunk)])
		s.unsent = s.unsent[n:]
		if err != nil {
			return err
		}
	}
}

// Read returns some bytes or an error, never both. Flush must have returned nil before.
func (s *Stream) Read(p []byte) (int, error) {
	if s.tlsState == nil {
		return receive(s.FD, p)
	}
	n, err := s.tlsState.tls.Read(p)
	if n > 0 {
		return n, nil // The end of the stream is reported again.
	}
	return 0, err
}

// Finish closes a stream in good order.
func (s *Stream) Finish() {
	if t := s.tlsState; t != nil && t.resume == nil && t.tls.CloseWrite() == nil {
		_ = t.flush() // The peer has had all that it asked for.
	}
	s.Close()
}

// discard closes a stream that nothing more is wanted of. Bytes left unread would turn that into a reset.
func (s *Stream) discard(buffer []byte) {
	_, _ = receive(s.FD, buffer)
	s.Close()
}

// Close releases the socket.
func (s *Stream) Close() {
	if s.tlsState != nil {
		s.tlsState.abandon()
	}
	s.FD.Close()
	*s = Stream{FD: -1}
}

func send(fd sock.FD, p *[]byte) error {
	for len(*p) > 0 {
		n, errno := fd.Send(*p)
		if errno != 0 {
			return errno
		}
		*p = (*p)[n:]
	}
	return nil
}

func receive(fd sock.FD, p []byte) (int, error) {
	switch n, errno := fd.Receive(p, 0); {
	case errno != 0:
		return 0, errno
	case n == 0:
		return 0, io.EOF
	default:
		return n, nil
	}
}

// tlsState is the connection beneath crypto/tls. A handshake cannot return and be
// taken up again, so it runs as a coroutine that yields where it would block.
type tlsState struct {
	noDeadlines
	fd  sock.FD
	tls *tls.Conn
	// ciphertext is the unsent end of buffer.
	buffer, ciphertext []byte

	resume  func() (struct{}, bool) // nil after the handshake
	abandon func()
	yield   func(struct{}) bool
	failure error
}

func (t *tlsState) handshake() error {
	if t.resume != nil {
		if _, waits := t.resume(); waits {
			return ErrWait
		}
		t.resume = nil
	}
	if t.failure != nil {
		return fmt.Errorf("TLS handshake: %w", t.failure)
	}
	return nil
}

func (t *tlsState) flush() error { return send(t.fd, &t.ciphertext) }

func (t *tlsState) Write(p []byte) (int, error) {
	t.buffer = append(append(t.buffer[:0], t.ciphertext...), p...)
	t.ciphertext = t.buffer
	return len(p), nil
}

func (t *tlsState) Read(p []byte) (n int, err error) {
	for {
		if err = t.flush(); err == nil {
			n, err = receive(t.fd, p)
		}
		if t.yield == nil || !errors.Is(err, ErrWait) {
			return n, err
		}
		if !t.yield(struct{}{}) {
			return 0, net.ErrClosed
		}
	}
}

// noDeadlines is the part of a net.Conn that a polled socket has no use for.
type noDeadlines struct{}

func (noDeadlines) Close() error                     { return nil }
func (noDeadlines) LocalAddr() net.Addr              { return &net.TCPAddr{} }
func (noDeadlines) RemoteAddr() net.Addr             { return &net.TCPAddr{} }
func (noDeadlines) SetDeadline(time.Time) error      { return nil }
func (noDeadlines) SetReadDeadline(time.Time) error  { return nil }
func (noDeadlines) SetWriteDeadline(time.Time) error { return nil }
