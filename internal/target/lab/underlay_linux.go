package lab

import (
	"context"
	"errors"

	"github.com/vishvananda/netlink"

	"tare/internal/target/lab/netns"
)

// joinUnderlay puts the pods on the wire through macvlan or ipvlan devices.
func joinUnderlay(_ context.Context, s *site) (err error) {
	for _, p := range s.pods() {
		attrs := netns.Attrs(uplink, s.podMTU())
		var link netlink.Link = &netlink.Macvlan{LinkAttrs: attrs, Mode: netlink.MACVLAN_MODE_BRIDGE}
		if s.is(ipvlanKind) {
			link = &netlink.IPVlan{LinkAttrs: attrs, Mode: netlink.IPVLAN_MODE_L2}
		}
		if p.dev, err = p.node.dev.AddChild(link, p.Namespace); err != nil {
			return lacking(link.Type(), link.Type(), err)
		}
		p.addr = p.node.wireAddr(p.host())
		if err := s.plugIn(p.stack, p.node); err != nil {
			return err
		}
	}
	s.onWire = true
	s.expectPodDevices()
	return nil
}

// addSideVeth leads the client's traffic for services to its node, which a pod
// on the wire cannot reach through the device that they share.
func (s *site) addSideVeth() error {
	p := s.client
	port, side, err := netns.Veth(p.node.Namespace, "side0", p.Namespace, "side0", s.podMTU())
	if err != nil {
		return err
	}
	if s.is(cniKind) {
		// The plugins' addresses need not lie in the nodes' subnet.
		err := errors.Join(p.node.dev.Route(netns.Single(s.server.addr), onLink), s.server.dev.Route(netns.Single(p.node.addr), onLink))
		if err != nil {
			return err
		}
	}
	s.expect(onlyService, between(side, port)...)
	return errors.Join(port.Up(), side.Up(), port.Route(netns.Single(p.addr), onLink), side.Route(serviceRange, p.node.addr))
}
