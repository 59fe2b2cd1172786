package lab

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"time"

	"github.com/vishvananda/netlink"

	"tare/internal/target"
	"tare/internal/vocab"
)

// echoPort is one that services forward.
var echoPort = target.DefaultPorts.Last

// primePaths sends a first packet along every path, which shows that it works,
// and then fixes the neighbours that were learnt, so that no trial pays for ARP.
func primePaths(ctx context.Context, l *lab) error {
	for _, path := range vocab.Paths() {
		c, ok := l.layout.Paths[path]
		if !ok || !l.primes(path) {
			continue
		}
		err := exchange(ctx, l.stacks[c.Client.Stack], l.stacks[c.Server.Stack], c)
		for i := 0; err == nil && i < len(c.MoreClients); i++ {
			c.Client = c.MoreClients[i]
			err = exchange(ctx, l.stacks[c.Client.Stack], l.stacks[c.Server.Stack], c)
		}
		if err != nil && l.is(cniKind) {
			err = fmt.Errorf("%w; the configuration must give pods a default route through their node, "+
				"or put all of them in one subnet on ${UPLINK}", err)
		}
		if err != nil {
			return fmt.Errorf("try the %s path: %w", path, err)
		}
	}
	if l.is(cniKind) {
		return nil // Its neighbours are the plugins' to change.
	}
	for _, st := range l.stacks {
		if err := st.fixNeighbours(); err != nil {
			return fmt.Errorf("fix the neighbours of %s: %w", st.Name, err)
		}
	}
	return nil
}

func (l *lab) primes(path vocab.Path) bool {
	if path == vocab.Service && l.balancer() == ebpfBalancer {
		return false // The init process is outside the pods' cgroup, and the packets are the pod path's.
	}
	// A user's plugins need serve only the paths that are measured.
	return !l.is(cniKind) || slices.Contains(l.Needs.Paths, path) ||
		path == vocab.Pod && slices.Contains(l.Needs.Paths, vocab.Proxy)
}

func (st *stack) fixNeighbours() error {
	neighbours, err := st.NeighList(0, netlink.FAMILY_V4)
	if err != nil {
		return err
	}
	for _, n := range neighbours {
		if n.State&(netlink.NUD_REACHABLE|netlink.NUD_STALE|netlink.NUD_DELAY|netlink.NUD_PROBE) == 0 {
			continue
		}
		err := st.NeighSet(&netlink.Neigh{
			LinkIndex: n.LinkIndex, IP: n.IP, HardwareAddr: n.HardwareAddr, State: netlink.NUD_PERMANENT,
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (st *stack) listenUDP(at netip.AddrPort) (conn *net.UDPConn, err error) {
	err = st.Do(func() error {
		conn, err = net.ListenUDP("udp4", net.UDPAddrFromAddrPort(at))
		return err
	})
	return conn, err
}

// exchange sends a datagram from a pair's client until one is answered.
func exchange(ctx context.Context, from, to *stack, c pair) error {
	server, err := to.listenUDP(netip.AddrPortFrom(c.Server.Addr, echoPort))
	if err != nil {
		return err
	}
	defer server.Close()
	go echo(server)
	return from.ping(ctx, c.Client.Addr, netip.AddrPortFrom(c.Dial, echoPort))
}

// echo answers datagrams until its socket is closed.
func echo(conn *net.UDPConn) {
	for buffer := make([]byte, 16); ; {
		n, peer, err := conn.ReadFromUDPAddrPort(buffer)
		if err != nil {
			return
		}
		_, _ = conn.WriteToUDPAddrPort(buffer[:n], peer) // The peer asks again.
	}
}

// ping asks an echo until it answers, at first every millisecond.
func (st *stack) ping(ctx context.Context, from netip.Addr, to netip.AddrPort) error {
	const timeout = 15 * time.Second
	conn, err := st.listenUDP(netip.AddrPortFrom(from, 0))
	if err != nil {
		return err
	}
	defer conn.Close()
	for start := time.Now(); time.Since(start) < timeout && ctx.Err() == nil; {
		if _, err := conn.WriteToUDPAddrPort([]byte("tare"), to); err != nil {
			return err
		}
		if err := conn.SetReadDeadline(time.Now().Add(time.Millisecond + time.Since(start)/20)); err != nil {
			return err
		}
		if _, peer, err := conn.ReadFromUDPAddrPort(make([]byte, 16)); err == nil && peer == to {
			return nil
		}
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return fmt.Errorf("%s got no answer from %s within %v", st.Name, to.Addr(), timeout)
}
