package lab

import (
	"tare/internal/param"
	"tare/internal/target"
)

// A balancer turns a service's address into its backend's.
type balancer string

const (
	nftablesBalancer balancer = "nftables"
	chainBalancer    balancer = "chain"
	ebpfBalancer     balancer = "ebpf"
	ipvsBalancer     balancer = "ipvs"
)

var (
	balancerKey = param.Choice("balancer",
		"what serves the service path (default nftables, and ebpf for the kind ebpf)",
		nftablesBalancer, ebpfBalancer, ipvsBalancer, chainBalancer).About(param.Network)
	servicesKey = param.Int("services", "other services in the balancer's table", 0, 20000).About(param.Network)
	shortcutKey = param.Choice("shortcut", "hand TCP data from socket to socket on the same-node path", "sockmap").
			About(param.Network)
)

func (s spec) balancer() balancer {
	if b, given := balancerKey.Lookup(s.Options); given {
		return b
	}
	if s.is(ebpfKind) {
		return ebpfBalancer
	}
	return nftablesBalancer
}

func describeServices(s spec, p *target.Description) error {
	for _, key := range []param.Declared{balancerKey, servicesKey, shortcutKey} {
		if s.is(hostKind) && s.has(key) {
			return s.refuse(key, "it has no pods, and so only the host path; try routed")
		}
	}
	if s.has(shortcutKey) {
		addNote(p, "its shortcut serves only TCP on the same-node path")
	}
	if s.is(ebpfKind) && s.balancer() != ebpfBalancer {
		return s.refuse(balancerKey, "redirected packets never meet netfilter, where that balancer works; try routed")
	}
	return nil
}
