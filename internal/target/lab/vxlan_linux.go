package lab

import (
	"context"
	"errors"

	"github.com/vishvananda/netlink"

	"tare/internal/target/lab/netns"
)

// vxlanPort is the one that IANA assigned.
const vxlanPort = 4789

// joinOverlay routes between the nodes' bridges through VXLAN.
func joinOverlay(_ context.Context, l *lab) error {
	if err := l.addBridges(); err != nil {
		return err
	}
	var tunnels [2]netns.Device
	for i, n := range l.nodes {
		tunnel, err := n.Add(&netlink.Vxlan{
			LinkAttrs: netns.Attrs("vxlan0", l.fittingMTU()), VxlanId: 1, Port: vxlanPort,
			VtepDevIndex: n.carrier.Index(), SrcAddr: n.carrierAddr.AsSlice(), Group: n.peer.carrierAddr.AsSlice(),
		})
		if err != nil {
			return missingFeature("VXLAN", "vxlan", err)
		}
		const vtepHost = 2
		err = errors.Join(tunnel.Up(netns.Single(n.innerAddr(vtepHost))),
			tunnel.Route(n.peer.podRange(), n.peer.innerAddr(vtepHost)))
		if err != nil {
			return err
		}
		tunnels[i] = tunnel
	}
	l.expect(crossPodPaths, between(tunnels[0], tunnels[1])...)
	return nil
}
