package packet

import (
	"context"
	"errors"
	"io"
	"net"
	"net/netip"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"tare/internal/agent/probe"
)

const (
	// peerTimeout bounds each step in which one side waits for the other.
	peerTimeout = 10 * time.Second
	// A datagram starts with the token, and the size of packet that it stands for.
	tokenSize  = len(probe.Token{})
	headerSize = tokenSize + 2
	largestIP  = 65535
	// messageSize leaves room for any headers within the 576 bytes that every
	// path carries, so that a marker gets past a black hole.
	messageSize = 496
)

// Mirror returns to its peers what they send by TCP and UDP, until ctx ends.
// Where a datagram is known to be too big for the way back, it returns only its header.
func Mirror(ctx context.Context, l probe.Listen, ready func(port uint16)) error {
	var (
		streams   *net.TCPListener
		datagrams *net.UDPConn
	)
	port, err := l.Bind(func(at netip.AddrPort) (err error) {
		if streams, err = probe.ListenTCP(ctx, at); err != nil {
			return err
		}
		if datagrams, err = net.ListenUDP("udp", net.UDPAddrFromAddrPort(at)); err != nil {
			return errors.Join(err, streams.Close())
		}
		return nil
	})
	if err != nil {
		return err
	}
	defer streams.Close()
	defer datagrams.Close()
	if err := forbidFragments(datagrams, l.Addr); err != nil {
		return err
	}
	go mirrorDatagrams(datagrams, l.Token)
	go mirrorStreams(ctx, streams, l.Token)
	ready(port)
	<-ctx.Done()
	return nil
}

func mirrorDatagrams(conn *net.UDPConn, token probe.Token) {
	buffer := make([]byte, largestIP)
	for {
		n, from, err := conn.ReadFromUDPAddrPort(buffer)
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil || n < headerSize || !token.IsPrefixOf(buffer) {
			continue
		}
		if _, err := conn.WriteToUDPAddrPort(buffer[:n], from); errors.Is(err, unix.EMSGSIZE) {
			_, _ = conn.WriteToUDPAddrPort(buffer[:headerSize], from) // The peer asks again.
		}
	}
}

func mirrorStreams(ctx context.Context, listener *net.TCPListener, token probe.Token) {
	for {
		conn, err := listener.AcceptTCP()
		if err != nil {
			return
		}
		go func() {
			defer conn.Close()
			defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
			_ = conn.SetDeadline(time.Now().Add(burstTime + 2*peerTimeout))
			hello := make([]byte, tokenSize)
			if _, err := io.ReadFull(conn, hello); err == nil && token.IsPrefixOf(hello) {
				_, _ = io.Copy(conn, conn) // The peer sees a failure.
			}
		}()
	}
}

// forbidFragments sets the don't-fragment bit, and has the kernel refuse to
// send more than it believes the path to carry.
func forbidFragments(conn syscall.Conn, from netip.Addr) error {
	return control(conn, func(fd int) error {
		if from.Is4() {
			return unix.SetsockoptInt(fd, unix.IPPROTO_IP, unix.IP_MTU_DISCOVER, unix.IP_PMTUDISC_DO)
		}
		return unix.SetsockoptInt(fd, unix.IPPROTO_IPV6, unix.IPV6_MTU_DISCOVER, unix.IPV6_PMTUDISC_DO)
	})
}

func control(conn syscall.Conn, fn func(fd int) error) error {
	raw, err := conn.SyscallConn()
	if err != nil {
		return err
	}
	return controlRaw(raw, fn)
}

func controlRaw(raw syscall.RawConn, fn func(fd int) error) error {
	var inner error
	err := raw.Control(func(fd uintptr) { inner = fn(int(fd)) })
	return errors.Join(err, inner)
}

func dialUDP(from netip.Addr, to netip.AddrPort) (*net.UDPConn, error) {
	return net.DialUDP("udp", net.UDPAddrFromAddrPort(netip.AddrPortFrom(from, 0)), net.UDPAddrFromAddrPort(to))
}
