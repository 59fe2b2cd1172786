package lab

import (
	"context"
	"errors"

	"github.com/vishvananda/netlink"

	"tare/internal/target/lab/netns"
)

// joinUnderlay puts the pods on the wire through macvlan or ipvlan devices.
func joinUnderlay(_ context.Context, l *lab) (err error) {
	for _, p := range l.pods() {
		attrs := netns.Attrs(uplink, l.podMTU())
		var link netlink.Link = &netlink.Macvlan{LinkAttrs: attrs, Mode: netlink.MACVLAN_MODE_BRIDGE}
		if l.is(ipvlanKind) {
			link = &netlink.IPVlan{LinkAttrs: attrs, Mode: netlink.IPVLAN_MODE_L2}
		}
		if p.dev, err = p.node.dev.AddChild(link, p.Namespace); err != nil {
			return missingFeature(link.Type(), link.Type(), err)
		}
		p.addr = p.node.wireAddr(p.host())
		if err := l.connectToWire(p.stack, p.node); err != nil {
			return err
		}
	}
	l.onWire = true
	l.expectPodDevices()
	return nil
}

// addSideVeth leads the client's traffic for services to its node, which a pod
// on the wire cannot reach through the device that they share.
func (l *lab) addSideVeth() error {
	p := l.client
	port, side, err := netns.Veth(p.node.Namespace, "side0", p.Namespace, "side0", l.podMTU())
	if err != nil {
		return err
	}
	if l.is(cniKind) {
		// The plugins' addresses need not lie in the nodes' subnet.
		err := errors.Join(p.node.dev.Route(netns.Single(l.server.addr), onLink),
			l.server.dev.Route(netns.Single(p.node.addr), onLink))
		if err != nil {
			return err
		}
	}
	l.expect(onlyService, between(side, port)...)
	return errors.Join(port.Up(), side.Up(), port.Route(netns.Single(p.addr), onLink),
		side.Route(serviceRange, p.node.addr))
}
