package probe

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"time"
)

// AnswerUDP returns each datagram that shows the token, until ctx ends.
func AnswerUDP(ctx context.Context, l Listen, ready func(port uint16)) error {
	var conn *net.UDPConn
	port, err := l.Bind(func(at netip.AddrPort) (err error) {
		conn, err = net.ListenUDP("udp", net.UDPAddrFromAddrPort(at))
		return err
	})
	if err != nil {
		return err
	}
	go func() {
		for shown := make([]byte, len(l.Token)); ; {
			n, from, err := conn.ReadFromUDPAddrPort(shown)
			if errors.Is(err, net.ErrClosed) {
				return
			}
			if l.Token.IsPrefixOf(shown[:n]) {
				_, _ = conn.WriteToUDPAddrPort(shown, from) // The peer asks again.
			}
		}
	}()
	ready(port)
	<-ctx.Done()
	return conn.Close()
}

// ReachUDP reports whether a peer that runs AnswerUDP answers within the timeout. It asks
// again and again, so that neither a lost datagram nor an ICMP error decides.
func ReachUDP(ctx context.Context, a Attempt) (answered bool, err error) {
	const interval = 100 * time.Millisecond
	// An unconnected socket hears of no ICMP errors.
	conn, err := net.ListenUDP("udp", net.UDPAddrFromAddrPort(netip.AddrPortFrom(a.From, 0)))
	if err != nil {
		return false, err
	}
	defer conn.Close()
	reply := make([]byte, len(a.Token))
	for range a.Timeout / interval {
		_, _ = conn.WriteToUDPAddrPort(a.Token[:], a.To) // A firewall on this very host fails the call.
		_ = conn.SetReadDeadline(time.Now().Add(interval))
		if n, _ := conn.Read(reply); a.Token.IsPrefixOf(reply[:n]) {
			return true, nil
		}
		if ctx.Err() != nil {
			return false, context.Cause(ctx)
		}
	}
	return false, nil
}
