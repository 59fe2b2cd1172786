package httpload

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"crypto/tls"
	"errors"
	"fmt"
	"math"
	"net/netip"

	"golang.org/x/sys/unix"

	"tare/internal/agent/probe"
	"tare/internal/agent/probe/ask"
	"tare/internal/agent/probe/sock"
)

// maxPeers is how many connections the server holds before it drops those that
// have not shown the token.
const maxPeers = 4096

// Serve answers from one thread until ctx ends. A peer that asks for anything
// but the token's file gets no reply.
func Serve(ctx context.Context, r ServerRequest, ready func(port uint16)) error {
	s, err := newServer(r)
	if err != nil {
		return err
	}
	defer s.close()
	port, err := r.Bind(func(at netip.AddrPort) error { return s.listen(at, r) })
	if err != nil {
		return err
	}
	ready(port)
	runner := probe.Runner{Loops: []func(*probe.Clock) error{s.run}, Wake: func() { s.poller.SetAlarm(0) }}
	_, err = runner.Run(ctx, probe.Slice{Duration: math.MaxInt64})
	if ctx.Err() == nil {
		return err
	}
	return nil
}

type server struct {
	poller   *sock.Poller
	listener sock.FD
	tls      *tls.Config
	peers    map[sock.FD]*peer
	buffer   []byte
	// wanted is how a request must start. The replies are whole messages.
	wanted, reply, lastReply []byte
}

type peer struct {
	ask.Stream
	head headReader
	// known has shown the token, and last is closed once its reply is sent.
	known, last bool
}

func newServer(r ServerRequest) (*server, error) {
	s := &server{
		listener: -1, peers: map[sock.FD]*peer{}, buffer: make([]byte, maxHead),
		wanted: []byte("GET /" + FileName(r.Token) + " "),
	}
	var err error
	if s.tls, err = r.TLS(); err != nil {
		return nil, err
	}
	body := make([]byte, r.Size)
	_, _ = rand.Read(body) // It never fails.
	const head = "HTTP/1.1 200 OK\r\nContent-Type: application/octet-stream\r\nContent-Length: %d\r\n%s\r\n%s"
	s.reply = fmt.Appendf(nil, head, r.Size, "", body)
	s.lastReply = fmt.Appendf(nil, head, r.Size, "Connection: close\r\n", body)
	s.poller, err = sock.NewPoller()
	return s, err
}

func (s *server) listen(at netip.AddrPort, r ServerRequest) error {
	addr := sock.AddressOf(at)
	fd, err := addr.OpenPolled(unix.SOCK_STREAM)
	if err != nil {
		return fmt.Errorf("open socket: %w", err)
	}
	err = errors.Join(fd.Set(unix.SOL_SOCKET, unix.SO_REUSEADDR, 1), ask.Tune(fd, r.Congestion))
	sharePort := func() error { return fd.Set(unix.SOL_SOCKET, unix.SO_REUSEPORT, 1) }
	if r.Joins {
		err = errors.Join(err, sharePort())
	}
	if errno := fd.Bind(addr); errno != 0 {
		err = errno
	}
	if err == nil {
		// The first server has found the port free, and only now lets others in.
		err = errors.Join(sharePort(), unix.Listen(int(fd), maxPeers), s.poller.Watch(fd, sock.Readable, int(fd)))
	}
	if err != nil {
		fd.Close()
		return fmt.Errorf("listen on %s: %w", at, err)
	}
	s.listener = fd
	return nil
}

func (s *server) run(clock *probe.Clock) error {
	for !clock.Stopped() {
		for _, event := range s.poller.Wait() {
			fd := sock.FD(event.Fd)
			if p := s.peers[fd]; p != nil {
				s.serve(p, sock.HungUp(event))
			} else if fd == s.listener {
				if err := s.accept(); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// accept takes all that wait, as a round of replies may pass before the next call.
func (s *server) accept() error {
	for range maxPeers {
		fd, errno := s.listener.AcceptPolled()
		if errno == unix.EMFILE || len(s.peers) >= maxPeers {
			s.dropUnknown()
		}
		if errno != 0 {
			return nil //nolint:nilerr // None waits, or the one that did has gone.
		}
		p := &peer{Stream: ask.Stream{FD: fd}}
		s.peers[fd] = p
		if s.tls != nil {
			p.StartTLS(tls.Server, s.tls)
		}
		if err := s.poller.Watch(fd, sock.Changes, int(fd)); err != nil {
			return fmt.Errorf("watch socket: %w", err)
		}
	}
	return nil
}

func (s *server) dropUnknown() {
	for _, p := range s.peers {
		if !p.known {
			s.drop(p)
		}
	}
}

func (s *server) drop(p *peer) {
	delete(s.peers, p.FD)
	if p.known {
		p.Finish()
	} else {
		p.Close()
	}
}

// serve takes a peer as far as it can go. What goes wrong is the client's to report.
func (s *server) serve(p *peer, hungUp bool) {
	err := p.Flush()
	if err == nil && !p.last {
		if err = s.readRequest(p); err == nil {
			err = p.Flush()
		}
	}
	if hungUp || err == nil && p.last || err != nil && !errors.Is(err, ask.ErrWait) {
		s.drop(p)
	}
}

var errForeignRequest = errors.New("not a request of this run")

// readRequest queues the reply once a request is whole.
func (s *server) readRequest(p *peer) error {
	var head, rest []byte
	for head == nil {
		n, err := p.Read(s.buffer)
		if err != nil {
			return err
		}
		if head, rest, err = p.head.feed(s.buffer[:n]); err != nil {
			return err
		}
	}
	f, err := readFraming(head)
	if err != nil || len(rest) > 0 || subtle.ConstantTimeCompare(head[:min(len(head), len(s.wanted))], s.wanted) != 1 {
		return errForeignRequest
	}
	p.known, p.last = true, f.last
	if p.last {
		p.Queue(s.lastReply)
	} else {
		p.Queue(s.reply)
	}
	return nil
}

func (s *server) close() {
	for _, p := range s.peers {
		s.drop(p)
	}
	s.listener.Close()
	s.poller.Close()
}
