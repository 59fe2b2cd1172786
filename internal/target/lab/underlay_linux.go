package lab

import (
	"context"
	"errors"
	"fmt"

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

// addSideVeths lead the clients' traffic for services to their node, which a pod
// on the wire cannot reach through the device that they share.
func (l *lab) addSideVeths() error {
	n := l.client.node
	if l.is(cniKind) {
		// The plugins' addresses need not lie in the nodes' subnet.
		err := errors.Join(n.dev.Route(netns.Single(l.server.addr), onLink),
			l.server.dev.Route(netns.Single(n.addr), onLink))
		if err != nil {
			return err
		}
	}
	var atNode, atPods []counter
	for i, p := range l.clients {
		port, side, err := netns.Veth(n.Namespace, fmt.Sprint("side", i), p.Namespace, "side0", l.podMTU())
		if err != nil {
			return err
		}
		err = errors.Join(port.Up(), side.Up(), port.Route(netns.Single(p.addr), onLink),
			side.Route(serviceRange, n.addr))
		if err != nil {
			return err
		}
		atNode, atPods = append(atNode, received(port)), append(atPods, received(side))
	}
	l.expect(onlyService, atLeast(sumOf(atNode), sent), atLeast(sumOf(atPods), returned))
	return nil
}
