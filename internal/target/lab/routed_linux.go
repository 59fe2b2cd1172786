package lab

import (
	"context"
	"errors"
	"fmt"
	"net/netip"

	"tare/internal/target/lab/netns"
)

func joinRouted(_ context.Context, l *lab) error {
	if err := l.routePods(); err != nil {
		return err
	}
	l.expectPodDevices()
	return nil
}

// routePods gives each pod a veth pair and a route of its own on its node.
func (l *lab) routePods() error {
	for _, p := range l.pods() {
		if err := l.addVeth(p, 32); err != nil {
			return err
		}
		err := errors.Join(p.port.Up(netns.Single(p.node.podGateway())), p.port.Route(netns.Single(p.addr), onLink))
		if err != nil {
			return err
		}
	}
	return l.routeAcross()
}

func (p *pod) portName() string { return fmt.Sprintf("pod%d", p.host()) }

// addVeth sets up the pod's end of a veth pair, in a subnet of so many bits,
// and leaves the node's end down.
func (l *lab) addVeth(p *pod, bits int) (err error) {
	p.addr = p.node.innerAddr(p.host())
	if p.port, p.dev, err = netns.Veth(p.node.Namespace, p.portName(), p.Namespace, uplink, l.podMTU()); err != nil {
		return err
	}
	return errors.Join(p.dev.Up(netip.PrefixFrom(p.addr, bits)), p.dev.Route(everywhere, p.node.podGateway()))
}

// routeAcross sends each node's traffic for the other's pods over the carrier.
func (l *lab) routeAcross() error {
	for _, n := range l.nodes {
		if err := n.carrier.Route(n.peer.podRange(), n.nextHop); err != nil {
			return err
		}
	}
	return nil
}
