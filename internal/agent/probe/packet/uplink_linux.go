package packet

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"tare/internal/agent/machine"
	"tare/internal/vocab"
)

// FindUplink describes the device by which a route leaves. It sends nothing.
func FindUplink(_ context.Context, route machine.Route) (Uplink, error) {
	found, err := lookUp(route, false)
	if err != nil {
		return Uplink{}, err
	}
	// Pods that come and go interrupt a listing, which still holds the devices that stay.
	links, err := netlink.LinkList()
	if err != nil && !errors.Is(err, netlink.ErrDumpInterrupted) {
		return Uplink{}, fmt.Errorf("list devices: %w", err)
	}
	u := Uplink{IPsec: hasIPsec()}
	for _, link := range links {
		attrs, kind := link.Attrs(), link.Type()
		if attrs.Flags&net.FlagLoopback != 0 {
			kind = "loopback"
		}
		if attrs.Index == found.LinkIndex {
			u.Name, u.Kind = attrs.Name, kind
			if slices.Contains([]string{"macvlan", "ipvlan", "vlan"}, kind) && attrs.NetNsID >= 0 {
				u.Parent = attrs.ParentIndex
			}
		}
		if attrs.Flags&net.FlagUp != 0 && !slices.Contains(u.Kinds, kind) {
			u.Kinds = append(u.Kinds, kind)
		}
	}
	if u.Name == "" {
		return u, fmt.Errorf("the route to %s has no device", route.To)
	}
	held, err := net.InterfaceAddrs()
	if err != nil {
		return u, fmt.Errorf("list addresses: %w", err)
	}
	for _, a := range held {
		if prefix, err := netip.ParsePrefix(a.String()); err == nil && prefix.Addr().IsGlobalUnicast() {
			u.Addrs = append(u.Addrs, prefix.Addr().Unmap())
		}
	}
	return u, nil
}

// FindExit describes the device by which a pod's packets leave this node. It sends nothing.
func FindExit(_ context.Context, route PodRoute) (Exit, error) {
	index := route.Parent
	if index == 0 {
		if index = forwardingDevice(route.Route); index == 0 {
			return Exit{}, nil
		}
	}
	link, err := netlink.LinkByIndex(index)
	if err != nil {
		return Exit{}, fmt.Errorf("find device %d: %w", index, err)
	}
	attrs := link.Attrs()
	return Exit{Name: attrs.Name, Kind: link.Type(), MTU: attrs.MTU, LeavesNamespace: attrs.NetNsID >= 0}, nil
}

// forwardingDevice routes a packet as if it had come from the pod, so that rules
// on its source apply. It returns 0 where the kernel would not forward it, as under an eBPF datapath.
func forwardingDevice(route machine.Route) int {
	toPod, err := netlink.RouteGet(route.From.AsSlice())
	if err != nil || len(toPod) == 0 {
		return 0
	}
	onward, err := netlink.RouteGetWithOptions(route.To.AsSlice(), &netlink.RouteGetOptions{
		SrcAddr: route.From.AsSlice(), IifIndex: toPod[0].LinkIndex,
	})
	if err != nil || len(onward) == 0 || onward[0].LinkIndex == toPod[0].LinkIndex {
		return 0
	}
	return onward[0].LinkIndex
}

func hasIPsec() vocab.Status {
	switch policies, err := netlink.XfrmPolicyList(netlink.FAMILY_ALL); {
	case slices.ContainsFunc(policies, func(p netlink.XfrmPolicy) bool { return len(p.Tmpls) > 0 }):
		return vocab.Yes
	case err == nil, errors.Is(err, unix.EPROTONOSUPPORT):
		return vocab.No
	}
	return vocab.Unknown
}
