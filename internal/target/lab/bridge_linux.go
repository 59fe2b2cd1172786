package lab

import (
	"context"
	"errors"
	"net"
	"net/netip"

	"github.com/vishvananda/netlink"

	"tare/internal/target/lab/netns"
)

func joinBridged(_ context.Context, l *lab) error {
	if err := l.addBridges(); err != nil {
		return err
	}
	return l.routeAcross()
}

// addBridges puts the pods of each node on a bridge, which is their gateway.
func (l *lab) addBridges() error {
	var bridges [2]netns.Device
	for i, n := range l.nodes {
		attrs := netns.Attrs("bridge0", l.podMTU())
		// Left alone, a bridge's address follows its ports'.
		attrs.HardwareAddr = macOf(n.podGateway())
		bridge, err := n.Add(&netlink.Bridge{LinkAttrs: attrs})
		if err != nil {
			return missingFeature("bridges", "bridge", err)
		}
		for _, p := range n.pods {
			if err := l.addVeth(p, n.podRange().Bits()); err != nil {
				return err
			}
			if err := errors.Join(n.LinkSetMaster(p.port.Link, bridge.Link), p.port.Up()); err != nil {
				return err
			}
		}
		err = errors.Join(bridge.Up(netip.PrefixFrom(n.podGateway(), n.podRange().Bits())), l.filterBridged(n))
		if err != nil {
			return err
		}
		bridges[i] = bridge
	}
	l.expectPodDevices()
	// A bridge counts what it hands up to its node, which is what leaves the pods.
	l.expect(crossPodPaths, between(bridges[1], bridges[0])...)
	return nil
}

// filterBridged shows bridged frames to the filter chain where there is one. The
// default depends on which modules the machine happens to have loaded.
func (l *lab) filterBridged(n *node) error {
	const sysctl = "bridge/bridge-nf-call-iptables"
	if l.filtered() {
		return missingFeature("filter for bridges", "br_netfilter", n.Set(netns.Sysctls{sysctl: "1"}))
	}
	return setIfPresent(n.Namespace, netns.Sysctls{sysctl: "0"})
}

// macOf returns a locally administered MAC address that spells an IPv4 one.
func macOf(addr netip.Addr) net.HardwareAddr { return append([]byte{2, 0}, addr.AsSlice()...) }
