package machine

import (
	"context"
	"fmt"
	"net"
	"net/netip"

	"tare/internal/spell"
)

// Addresses returns those of an interface that are not merely link-local, IPv4 first.
func Addresses(_ context.Context, name string) ([]netip.Addr, error) {
	links, err := net.Interfaces()
	if err != nil {
		return nil, fmt.Errorf("list interfaces: %w", err)
	}
	var names []string
	for _, link := range links {
		if names = append(names, link.Name); link.Name != name {
			continue
		}
		held, err := link.Addrs()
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
