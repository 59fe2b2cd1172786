package netns

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"sync/atomic"

	"github.com/vishvananda/netlink"
)

// A Device is a network interface in its namespace.
type Device struct {
	netlink.Link
	NS *Namespace
}

// Attrs returns what every new device needs.
func Attrs(name string, mtu int) netlink.LinkAttrs {
	attrs := netlink.NewLinkAttrs()
	attrs.Name, attrs.MTU = name, mtu
	return attrs
}

// Device finds an interface by name.
func (n *Namespace) Device(name string) (Device, error) {
	link, err := n.LinkByName(name)
	if err != nil {
		return Device{}, fmt.Errorf("find %s in %s: %w", name, n.Name, err)
	}
	return Device{link, n}, nil
}

// Add creates an interface, which is still down.
func (n *Namespace) Add(link netlink.Link) (Device, error) {
	if err := n.LinkAdd(link); err != nil {
		return Device{}, fmt.Errorf("create %s device in %s: %w", link.Type(), n.Name, err)
	}
	return n.Device(link.Attrs().Name)
}

// AddChild creates an interface on top of this one, in another namespace.
func (d Device) AddChild(link netlink.Link, home *Namespace) (Device, error) {
	// Older kernels want the name to be free in the parent's namespace too.
	const newborn = "newborn"
	attrs, name := link.Attrs(), link.Attrs().Name
	attrs.Name, attrs.ParentIndex, attrs.Namespace = newborn, d.Index(), netlink.NsFd(home.FD())
	if err := d.NS.LinkAdd(link); err != nil {
		return Device{}, fmt.Errorf("create %s device on %s: %w", link.Type(), d, err)
	}
	child, err := home.Device(newborn)
	if err == nil {
		// ipvlan takes its parent's MTU, whatever it was created with.
		err = errors.Join(home.LinkSetName(child.Link, name), home.LinkSetMTU(child.Link, attrs.MTU))
	}
	if err != nil {
		return Device{}, fmt.Errorf("set up %s in %s: %w", name, home.Name, err)
	}
	return home.Device(name)
}

var vethCount atomic.Int32

// Veth joins two namespaces with a pair of devices, which are still down.
func Veth(a *Namespace, aName string, b *Namespace, bName string, mtu int) (aEnd, bEnd Device, err error) {
	veth := netlink.NewVeth(Attrs(aName, mtu))
	// Where both ends have the same index, the kernel takes up to a second to
	// see that they are up. It counts its own indexes from 1.
	veth.Index = 1000 + int(vethCount.Add(1))
	veth.PeerName, veth.PeerNamespace = bName, netlink.NsFd(b.FD())
	if aEnd, err = a.Add(veth); err == nil {
		bEnd, err = b.Device(bName)
	}
	return aEnd, bEnd, err
}

// String gives "namespace device".
func (d Device) String() string { return d.NS.Name + " " + d.Attrs().Name }

// Index returns the interface's index.
func (d Device) Index() int { return d.Attrs().Index }

// Up gives the device addresses and brings it up.
func (d Device) Up(addrs ...netip.Prefix) error {
	for _, addr := range addrs {
		if err := d.NS.AddrAdd(d.Link, &netlink.Addr{IPNet: IPNet(addr)}); err != nil {
			return fmt.Errorf("give %s the address %s: %w", d, addr, err)
		}
	}
	if err := d.NS.LinkSetUp(d.Link); err != nil {
		return fmt.Errorf("bring %s up: %w", d, err)
	}
	return nil
}

// Route sends a range out of the device, through a gateway that need not be in
// any of its subnets. With the zero address the range is on the link itself.
func (d Device) Route(to netip.Prefix, via netip.Addr) error {
	route := &netlink.Route{LinkIndex: d.Index(), Dst: IPNet(to.Masked()), Scope: netlink.SCOPE_LINK}
	if via.IsValid() {
		route.Gw, route.Scope, route.Flags = via.AsSlice(), netlink.SCOPE_UNIVERSE, int(netlink.FLAG_ONLINK)
	}
	if err := d.NS.RouteReplace(route); err != nil {
		return fmt.Errorf("route %s through %s: %w", to, d, err)
	}
	return nil
}

// Stats reads the device's counters.
func (d Device) Stats() (*netlink.LinkStatistics, error) {
	link, err := d.NS.LinkByIndex(d.Index())
	if err != nil {
		return nil, fmt.Errorf("read counters of %s: %w", d, err)
	}
	return link.Attrs().Statistics, nil
}

// IPNet converts a prefix, keeping its host bits.
func IPNet(p netip.Prefix) *net.IPNet {
	return &net.IPNet{IP: p.Addr().AsSlice(), Mask: net.CIDRMask(p.Bits(), p.Addr().BitLen())}
}

// Single returns the range that holds one address alone.
func Single(addr netip.Addr) netip.Prefix { return netip.PrefixFrom(addr, addr.BitLen()) }
