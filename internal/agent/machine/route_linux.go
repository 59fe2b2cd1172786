package machine

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/netip"
	"unsafe"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"tare/internal/record"
)

const discardPort = 9

// DescribeRoute returns the interface that holds the route's source, and what
// the kernel knows of the route. It sends nothing.
func DescribeRoute(_ context.Context, route Route) (record.Network, error) {
	iface, err := InterfaceOf(route.From)
	if err != nil {
		return record.Network{}, err
	}
	n := record.Network{
		Interface: iface.Name, MTU: iface.MTU, Family: "ipv4",
		Congestion: congestionTo(route.To), Card: DescribeCard(iface),
	}
	n.Qdiscs = n.Card.Qdiscs
	if route.From.Is6() {
		n.Family = "ipv6"
	}
	// Connecting a UDP socket only looks the route up.
	conn, err := net.DialUDP("udp", net.UDPAddrFromAddrPort(netip.AddrPortFrom(route.From, 0)),
		net.UDPAddrFromAddrPort(netip.AddrPortFrom(route.To, cmp.Or(route.Port, discardPort))))
	if err != nil {
		return n, fmt.Errorf("find the route to %s: %w", route.To, err)
	}
	defer conn.Close()
	raw, err := conn.SyscallConn()
	if err != nil {
		return n, err
	}
	err = raw.Control(func(fd uintptr) {
		level, option := unix.IPPROTO_IP, unix.IP_MTU
		if route.From.Is6() {
			level, option = unix.IPPROTO_IPV6, unix.IPV6_MTU
		}
		if mtu, err := unix.GetsockoptInt(int(fd), level, option); err == nil {
			n.PathMTU = mtu
		}
		n.Offloads = offloads(fd, iface.Name)
	})
	return n, err
}

// congestionTo names the congestion control of a TCP socket that chooses none:
// its route's, or else the namespace's.
func congestionTo(peer netip.Addr) string {
	if routes, err := netlink.RouteGet(peer.AsSlice()); err == nil && len(routes) > 0 && routes[0].Congctl != "" {
		return routes[0].Congctl
	}
	return text("/", "proc/sys/net/ipv4/tcp_congestion_control")
}

// InterfaceOf returns the interface that holds an address.
func InterfaceOf(addr netip.Addr) (net.Interface, error) {
	ifaces, err := net.Interfaces()
	if err != nil {
		return net.Interface{}, fmt.Errorf("list interfaces: %w", err)
	}
	for _, iface := range ifaces {
		held, _ := iface.Addrs() // An interface that has just gone holds none.
		for _, a := range held {
			if prefix, err := netip.ParsePrefix(a.String()); err == nil && prefix.Addr().Unmap() == addr {
				return iface, nil
			}
		}
	}
	return net.Interface{}, fmt.Errorf("no interface has the address %s", addr)
}

// offloads asks as `ethtool -k` does, which takes no privilege.
func offloads(fd uintptr, iface string) []string {
	var states []string
	for _, feature := range []struct {
		name    string
		command uint32
	}{{"tso", unix.ETHTOOL_GTSO}, {"gso", unix.ETHTOOL_GGSO}, {"gro", unix.ETHTOOL_GGRO}} {
		value := &struct{ cmd, data uint32 }{cmd: feature.command}
		switch {
		case !ethtool(fd, iface, unsafe.Pointer(value)):
		case value.data != 0:
			states = append(states, feature.name+"=on")
		default:
			states = append(states, feature.name+"=off")
		}
	}
	return states
}
