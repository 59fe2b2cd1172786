package lab

import (
	"context"
	"errors"
	"net/netip"
	"strings"

	"tare/internal/record"
	"tare/internal/target"
	"tare/internal/target/lab/netns"
)

const (
	// uplink names the main interface of every node and pod.
	uplink         = "eth0"
	routerHost     = 254
	ethernetHeader = 14
)

// addWire joins the nodes, straight or through a router.
func addWire(_ context.Context, s *site) (err error) {
	a, b := s.nodes[0], s.nodes[1]
	if s.crossesRouter() {
		err = addRouter(s)
	} else {
		a.dev, b.dev, err = netns.Veth(a.Namespace, uplink, b.Namespace, uplink, s.wireMTU())
	}
	if err != nil {
		return lacking("veth devices", "veth", err)
	}
	for _, n := range s.nodes {
		if err := s.plugIn(n.stack, n); err != nil {
			return err
		}
		n.carrier, n.carrierAddr, n.nextHop = n.dev, n.addr, n.peer.addr
		if s.crossesRouter() {
			n.nextHop = n.wireAddr(routerHost)
		}
	}
	s.expect(wirePaths, between(a.dev, b.dev)...)
	return nil
}

// plugIn brings a node or a pod up on one node's side of the wire.
func (s *site) plugIn(st *stack, side *node) error {
	if !s.crossesRouter() {
		return st.dev.Up(netip.PrefixFrom(st.addr, 16))
	}
	if err := st.dev.Up(netip.PrefixFrom(st.addr, 24)); err != nil {
		return err
	}
	return st.dev.Route(netip.PrefixFrom(side.peer.addr, 24), side.wireAddr(routerHost))
}

func addRouter(s *site) error {
	router, err := newStack("router", anyCPU, "1")
	if err != nil {
		return err
	}
	s.stacks[place(router.Name)] = router
	var ports [2]netns.Device
	for i, n := range s.nodes {
		if n.dev, ports[i], err = netns.Veth(n.Namespace, uplink, router.Namespace, n.Name, s.wireMTU()); err != nil {
			return err
		}
		if err := ports[i].Up(netip.PrefixFrom(n.wireAddr(routerHost), 24)); err != nil {
			return err
		}
	}
	s.routerPorts = ports[:]
	s.expect(wirePaths, between(ports[1], ports[0])...)
	return nil
}

// cutFrames makes the wire carry frames of at most its MTU. A veth pair would
// otherwise pass 64 kB at a time, whatever its MTU.
func cutFrames(_ context.Context, s *site) error {
	if offloadKey.Of(s.Options) {
		return nil
	}
	var errs []error
	for _, d := range append([]netns.Device{s.nodes[0].dev, s.nodes[1].dev}, s.routerPorts...) {
		errs = append(errs, d.SetFeatures(func(name string) (on, change bool) {
			whole := name == "tx-gso-list" || strings.HasSuffix(name, "-segmentation") && name != "tx-generic-segmentation"
			return name == "rx-gro", whole || name == "rx-gro"
		}))
	}
	s.expect(wirePaths, framesFit(s.nodes[0].dev), framesFit(s.nodes[1].dev))
	return errors.Join(errs...)
}

func framesFit(d netns.Device) evidence {
	// One reading serves both counters, so that they agree while packets flow.
	var packets int64
	counters := []counter{
		{d.String() + " tx bytes", func() (int64, error) {
			stats, err := d.Stats()
			if err != nil {
				return 0, err
			}
			packets = int64(stats.TxPackets)
			return int64(stats.TxBytes), nil
		}},
		{d.String() + " tx packets", func() (int64, error) { return packets, nil }},
	}
	most := int64(d.Attrs().MTU + ethernetHeader)
	return evidence{counters, func(moved []int64, _ target.Traffic) (record.Proof, bool) {
		return record.Proof{Counter: d.String() + " mean frame bytes", Saw: moved[0] / max(moved[1], 1), Most: &most}, moved[1] > 0
	}}
}
