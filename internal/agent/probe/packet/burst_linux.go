package packet

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// A burst ends after so many bytes or so long. A capture's ring holds all its packets.
	burstBytes = 3 << 20
	burstTime  = time.Second
	// window is how many messages are under way at once.
	window = 32
)

// Send sends a burst, and returns how many bytes went there and came back.
func Send(ctx context.Context, b Burst) (int64, error) {
	open := b.openTCP
	if b.Protocol == UDP {
		open = b.openUDP
	}
	conn, exchange, err := open(ctx)
	if err != nil {
		return 0, err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	var sent, back int64
	start := time.Now()
	for sent < burstBytes && time.Since(start) < burstTime || back == 0 {
		if time.Since(start) > peerTimeout {
			return 0, fmt.Errorf("no %s answer from %s within %v; a firewall or policy may bar it",
				b.Protocol, b.To, peerTimeout)
		}
		n, err := exchange()
		if err != nil {
			return 0, err
		}
		sent += window * messageSize
		back += int64(n)
		if b.MaxLoad > 0 {
			due := time.Duration(float64(8*sent) / float64(b.MaxLoad) * float64(time.Second))
			time.Sleep(min(due, burstTime) - time.Since(start))
		}
	}
	return back, nil
}

// An exchange sends one window, and returns how many bytes came back.
type exchange func() (int, error)

// filled repeats the marker, so that the start of every packet holds it whole.
func (b Burst) filled(size int) []byte { return bytes.Repeat(b.Marker[:], size/len(b.Marker)) }

func (b Burst) openTCP(ctx context.Context) (net.Conn, exchange, error) {
	// The small segment size is announced to the peer, and so holds both ways.
	dialer := net.Dialer{Timeout: peerTimeout, KeepAlive: -1, Control: func(_, _ string, raw syscall.RawConn) error {
		return controlRaw(raw, func(fd int) error {
			return unix.SetsockoptInt(fd, unix.IPPROTO_TCP, unix.TCP_MAXSEG, messageSize)
		})
	}}
	conn, err := dialer.DialTCP(ctx, "tcp", netip.AddrPortFrom(b.From, 0), b.To)
	if err != nil {
		return nil, nil, err
	}
	if _, err := conn.Write(b.Token[:]); err != nil {
		return nil, nil, errors.Join(err, conn.Close())
	}
	out, in := b.filled(window*messageSize), make([]byte, window*messageSize)
	return conn, func() (int, error) {
		_ = conn.SetDeadline(time.Now().Add(peerTimeout))
		if _, err := conn.Write(out); err != nil {
			return 0, err
		}
		return io.ReadFull(conn, in)
	}, nil
}

func (b Burst) openUDP(context.Context) (net.Conn, exchange, error) {
	conn, err := dialUDP(b.From, b.To)
	if err != nil {
		return nil, nil, err
	}
	out, in := b.filled(messageSize), make([]byte, messageSize)
	copy(out, b.Token[:])
	return conn, func() (back int, err error) {
		for range window {
			if _, err := conn.Write(out); err != nil {
				return 0, err
			}
		}
		_ = conn.SetReadDeadline(time.Now().Add(burstTime / 2))
		for range window {
			n, err := conn.Read(in)
			if errors.Is(err, os.ErrDeadlineExceeded) {
				break
			}
			if err != nil {
				return 0, err
			}
			back += n
		}
		return back, nil
	}, nil
}
