package packet

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"time"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"tare/internal/agent/machine"
	"tare/internal/agent/probe"
)

// OwnMTU returns the largest packet that this side is set up to send to a peer:
// its interface's MTU, or less by its route or IPsec. It sends nothing.
func OwnMTU(_ context.Context, route machine.Route) (int, error) {
	const discard = 9
	conn, err := dialUDP(route.From, netip.AddrPortFrom(route.To, discard))
	if err != nil {
		return 0, fmt.Errorf("find the route to %s: %w", route.To, err)
	}
	defer conn.Close()
	if mtu, ok := mtuBeforeLearning(route); ok {
		return min(mtu, largestIP), nil
	}
	return socketMTU(conn, route.From)
}

// mtuBeforeLearning returns the route's own MTU where ICMP has taught the
// kernel a lower one, which is a fact of the path and not of this side.
func mtuBeforeLearning(route machine.Route) (int, bool) {
	now, err := lookUp(route, false)
	if err != nil || now.MTU == 0 {
		return 0, false
	}
	set, err := lookUp(route, true)
	if err != nil || set.MTU == now.MTU {
		return 0, false
	}
	if set.MTU != 0 {
		return set.MTU, true
	}
	iface, err := net.InterfaceByIndex(now.LinkIndex)
	if err != nil {
		return 0, false
	}
	return iface.MTU, true
}

// lookUp returns the route as a packet would take it, or as it stands in its table.
func lookUp(route machine.Route, asSet bool) (netlink.Route, error) {
	found, err := netlink.RouteGetWithOptions(route.To.AsSlice(), &netlink.RouteGetOptions{
		SrcAddr: route.From.AsSlice(), FIBMatch: asSet,
	})
	if err == nil && len(found) == 0 {
		err = unix.ENETUNREACH
	}
	if err != nil {
		return netlink.Route{}, fmt.Errorf("find the route to %s: %w", route.To, err)
	}
	return found[0], nil
}

func socketMTU(conn *net.UDPConn, from netip.Addr) (mtu int, err error) {
	level, option := unix.IPPROTO_IP, unix.IP_MTU
	if from.Is6() {
		level, option = unix.IPPROTO_IPV6, unix.IPV6_MTU
	}
	err = control(conn, func(fd int) (err error) {
		mtu, err = unix.GetsockoptInt(fd, level, option)
		return err
	})
	if err != nil {
		return 0, fmt.Errorf("read the socket's MTU: %w", err)
	}
	return min(mtu, largestIP), nil
}

// An mtuProber sends don't-fragment datagrams to a Mirror.
type mtuProber struct {
	probe.Dial
	conn    *net.UDPConn
	headers int // of IP and UDP
	buffer  []byte
}

// FindMTU searches for the largest packet that goes to a Mirror and back.
func FindMTU(ctx context.Context, d probe.Dial) (Limit, error) {
	most, err := OwnMTU(ctx, machine.Route{From: d.From, To: d.To.Addr()})
	if err != nil {
		return Limit{}, err
	}
	s := mtuProber{Dial: d, headers: 20 + 8, buffer: make([]byte, largestIP)}
	if d.From.Is6() {
		s.headers = 40 + 8
	}
	if s.conn, err = dialUDP(d.From, d.To); err != nil {
		return Limit{}, err
	}
	defer s.conn.Close()
	defer context.AfterFunc(ctx, func() { _ = s.conn.Close() })()
	if err := forbidFragments(s.conn, d.From); err != nil {
		return Limit{}, fmt.Errorf("forbid fragments: %w", err)
	}
	return search(s.smallest(), most, s.try)
}

func (s mtuProber) smallest() int { return s.headers + headerSize }

// try sends packets of one size, each followed by a small one. Only where that
// returns alone is the size too large: a dead or stalled path proves nothing.
func (s mtuProber) try(size, tries int) (outcome, error) {
	for heard := time.Now(); tries > 0; {
		if mtu, err := socketMTU(s.conn, s.From); err != nil || size > mtu {
			return refused, err
		}
		if err := errors.Join(s.send(size), s.send(s.smallest())); err != nil {
			return 0, err
		}
		switch f, alive, err := s.listen(size); {
		case err != nil || f != lost:
			return f, err
		case alive:
			tries, heard = tries-1, time.Now()
		case time.Since(heard) > peerTimeout:
			return 0, fmt.Errorf("no UDP answer from %s within %v; a firewall or policy may bar it", s.To, peerTimeout)
		}
	}
	return lost, nil
}

func (s mtuProber) send(size int) error {
	copy(s.buffer, s.Token[:])
	binary.BigEndian.PutUint16(s.buffer[tokenSize:], uint16(size))
	// The kernel's refusal shows in the socket's MTU, and a device's as a loss.
	_, err := s.conn.Write(s.buffer[:size-s.headers])
	if err != nil && !errors.Is(err, unix.EMSGSIZE) && !errors.Is(err, unix.ENOBUFS) {
		return err
	}
	return nil
}

// listen waits for a packet of the size, and reports whether a small one came.
func (s mtuProber) listen(size int) (f outcome, alive bool, err error) {
	const grace = 20 * time.Millisecond
	start := time.Now()
	_ = s.conn.SetReadDeadline(start.Add(time.Second))
	for {
		n, err := s.conn.Read(s.buffer)
		switch {
		case errors.Is(err, os.ErrDeadlineExceeded), errors.Is(err, unix.EMSGSIZE):
			return lost, alive, nil
		case err != nil:
			return 0, false, err
		case n < headerSize || !s.Token.IsPrefixOf(s.buffer):
			continue
		}
		switch stated := int(binary.BigEndian.Uint16(s.buffer[tokenSize:])); {
		case stated == size && n == size-s.headers:
			return returned, true, nil
		case stated == size:
			return refused, true, nil
		case stated == s.smallest() && !alive: // It may have overtaken the large one.
			alive = true
			_ = s.conn.SetReadDeadline(time.Now().Add(grace + time.Since(start)))
		}
	}
}
