package lab

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/netip"
	"slices"
	"strings"

	"tare/internal/agent/machine"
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
func addWire(_ context.Context, l *lab) (err error) {
	a, b := l.nodes[0], l.nodes[1]
	if l.crossesRouter() {
		err = addRouter(l)
	} else {
		a.dev, b.dev, err = l.cable(a, b.Namespace, uplink)
	}
	if err != nil {
		return missingFeature("veth devices", "veth", err)
	}
	for _, n := range l.nodes {
		if err := l.connectToWire(n.stack, n); err != nil {
			return err
		}
		n.carrier, n.carrierAddr, n.nextHop = n.dev, n.addr, n.peer.addr
		if l.crossesRouter() {
			n.nextHop = n.wireAddr(routerHost)
		}
	}
	l.expect(wirePaths, between(a.dev, b.dev)...)
	return nil
}

// cable leads from a node to the other, or to the router. Any delay and loss lie in that of the first node.
func (l *lab) cable(from *node, to *netns.Namespace, name string) (near, far netns.Device, err error) {
	if l.isImpaired() && from == l.nodes[0] {
		return l.impairedCable(from.Namespace, to, name)
	}
	return netns.Veth(from.Namespace, uplink, to, name, l.wireMTU())
}

// describeCard reads the client's end of the wire.
func describeCard(_ context.Context, l *lab) error {
	return l.nodes[0].Do(func() error {
		l.layout.Card = machine.DescribeCard(net.Interface{Index: l.nodes[0].dev.Index(), Name: uplink})
		l.layout.Card.Driver = cmp.Or(l.wireDriver, l.layout.Card.Driver)
		return nil
	})
}

// connectToWire brings a node or a pod up on one node's side of the wire.
func (l *lab) connectToWire(st *stack, side *node) error {
	if !l.crossesRouter() {
		return st.dev.Up(netip.PrefixFrom(st.addr, 16))
	}
	if err := st.dev.Up(netip.PrefixFrom(st.addr, 24)); err != nil {
		return err
	}
	return st.dev.Route(netip.PrefixFrom(side.peer.addr, 24), side.wireAddr(routerHost))
}

func addRouter(l *lab) error {
	router, err := newStack("router", anyCPU, "1")
	if err != nil {
		return err
	}
	l.stacks[stackName(router.Name)] = router
	var ports [2]netns.Device
	for i, n := range l.nodes {
		if n.dev, ports[i], err = l.cable(n, router.Namespace, n.Name); err != nil {
			return err
		}
		if err := ports[i].Up(netip.PrefixFrom(n.wireAddr(routerHost), 24)); err != nil {
			return err
		}
	}
	l.routerPorts = ports[:]
	l.expect(wirePaths, between(ports[1], ports[0])...)
	return nil
}

// disableOffload makes the wire carry frames of at most its MTU. A veth pair would
// otherwise pass 64 kB at a time, whatever its MTU.
func disableOffload(_ context.Context, l *lab) error {
	if l.offloads() {
		return nil
	}
	var errs []error
	for _, d := range slices.Concat([]netns.Device{l.nodes[0].dev, l.nodes[1].dev}, l.routerPorts, l.wirePorts) {
		errs = append(errs, d.SetFeatures(func(name string) (on, change bool) {
			whole := name == "tx-gso-list" ||
				strings.HasSuffix(name, "-segmentation") && name != "tx-generic-segmentation"
			merges := name == "rx-gro" && !slices.Contains(l.wirePorts, d)
			return merges, whole || merges
		}))
	}
	l.expect(wirePaths, framesFit(l.nodes[0].dev), framesFit(l.nodes[1].dev))
	return errors.Join(errs...)
}

func framesFit(d netns.Device) expectation {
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
	return expectation{counters, func(moved []int64, _ target.Traffic) (record.Proof, bool) {
		mean := moved[0] / max(moved[1], 1)
		return record.Proof{Counter: d.String() + " mean frame bytes", Saw: mean, Most: &most}, moved[1] > 0
	}}
}
