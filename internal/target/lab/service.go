package lab

import (
	"tare/internal/param"
	"tare/internal/target"
	"tare/internal/vocab"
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
	describeNodePort(s, p)
	return nil
}

// describeNodePort offers the path only where it is what kube-proxy would make it.
func describeNodePort(s spec, p *target.Description) {
	var why string
	switch {
	case s.is(hostKind):
		return
	case !s.is(routedKind) && !s.is(bridgeKind) && !s.is(vxlanKind):
		why = "only for routed, bridge and vxlan does the lab know that pods pass their node's netfilter"
	case s.balancer() != nftablesBalancer && s.balancer() != chainBalancer:
		why = "in the lab only the balancers nftables and chain have node ports"
	case s.has(encryptKey):
		why = "the lab's tunnels cover the pods' addresses, and what a node port forwards has the node's"
	default:
		p.Paths = append(p.Paths, vocab.NodePort)
		return
	}
	p.WhyNoPath = map[vocab.Path]string{vocab.NodePort: ": " + why}
}
