package machine

import (
	"context"
	"fmt"
	"net"
	"net/netip"

	"tare/internal/spell"
)

// Addresses returns the addresses of an interface that are not merely link-local, IPv4 first.
func Addresses(_ context.Context, name string) ([]netip.Addr, error) {
	ifaces, err := net.Interfaces()
	if err != nil {
		return nil, fmt.Errorf("list interfaces: %w", err)
	}
	var names []string
	for _, iface := range ifaces {
		names = append(names, iface.Name)
		if iface.Name != name {
			continue
		}
		held, err := iface.Addrs()
		var addrs []netip.Addr
		for _, a := range held {
			if prefix, err := netip.ParsePrefix(a.String()); err == nil && prefix.Addr().IsGlobalUnicast() {
				addrs = append(addrs, prefix.Addr().Unmap())
			}
		}
		return addrs, err
	}
	return nil, spell.Unknown("interface", name, names)
}
