package lab

import (
	"net/netip"
	"slices"

	"github.com/google/nftables"
	"github.com/google/nftables/expr"
	"golang.org/x/sys/unix"

	"tare/internal/target"
)

// balanceWithNftables finds a new connection's service in a map, as kube-proxy's nftables mode
// does, or by a rule for each, as its iptables mode does. It leaves the rest of the connection to conntrack.
func (l *lab) balanceWithNftables(n *node) error {
	r, err := n.newRuleset("services")
	if err != nil {
		return err
	}
	measured, others := r.chain("measured"), r.chain("others")
	for _, transport := range transports {
		r.add(measured, protocolIs(transport), portWithin(target.DefaultPorts.First, target.DefaultPorts.Last), clause{
			&expr.Immediate{Register: 1, Data: l.server.addr.AsSlice()},
			&expr.NAT{Type: expr.NATTypeDestNAT, Family: unix.NFPROTO_IPV4, RegAddrMin: 1},
		})
	}
	r.add(others, drop)
	findService := l.addServiceMap
	if l.balancer() == chainBalancer {
		findService = l.addServiceChain
	}
	services, err := findService(r, measured, others)
	if err != nil {
		return err
	}
	prerouting := r.hook("prerouting", nftables.ChainTypeNAT, nftables.ChainHookPrerouting,
		nftables.ChainPriorityNATDest)
	r.add(prerouting, services)
	l.addNodePort(r, prerouting, measured)
	l.masquerade(r)
	// A NAT chain sees only a connection's first packet, so volume is counted apart.
	forward := r.hook("forward", nftables.ChainTypeFilter, nftables.ChainHookForward, nftables.ChainPriorityMangle)
	r.add(forward, wasTranslated, count)
	if err := r.commit(); err != nil {
		return err
	}
	if n == l.client.node {
		l.expect(onlyService, atLeast(r.bytesThrough(forward, "translated bytes"), bothWays))
	}
	return n.tuneConntrack()
}

// addServiceChain puts the measured service last, where it costs most.
func (l *lab) addServiceChain(r *ruleset, measured, others *nftables.Chain) (clause, error) {
	services := r.longChain("services", servicesKey.Of(l.Options), func(i int) []clause {
		return []clause{addrIs(destinationOffset, unusedAddr(i)), protocolIs(unix.IPPROTO_TCP), jump(others)}
	})
	r.add(services, addrIs(destinationOffset, serviceAddr), jump(measured))
	return jump(services), r.err
}

func (l *lab) addServiceMap(r *ruleset, measured, others *nftables.Chain) (clause, error) {
	entry := func(addr netip.Addr, chain *nftables.Chain) nftables.SetElement {
		verdict := &expr.Verdict{Kind: expr.VerdictGoto, Chain: chain.Name}
		return nftables.SetElement{Key: addr.AsSlice(), VerdictData: verdict}
	}
	services := &nftables.Set{
		Table: r.table, Name: "services", IsMap: true, KeyType: nftables.TypeIPAddr, DataType: nftables.TypeVerdict,
	}
	if err := r.node.nft.AddSet(services, []nftables.SetElement{entry(serviceAddr, measured)}); err != nil {
		return nil, err
	}
	entries := make([]nftables.SetElement, servicesKey.Of(l.Options))
	for i := range entries {
		entries[i] = entry(unusedAddr(i), others)
	}
	for batch := range slices.Chunk(entries, 5*nftBatch) {
		if err := r.node.nft.SetAddElements(services, batch); err != nil {
			return nil, err
		}
		if err := r.commit(); err != nil {
			return nil, err
		}
	}
	return clause{
		loadAddr(destinationOffset),
		&expr.Lookup{SourceRegister: 1, IsDestRegSet: true, SetName: services.Name, SetID: services.ID},
	}, nil
}

// masquerade makes a backend on the wire answer through the client's node. It
// would otherwise answer the pod directly, from an address that the pod never dialled.
func (l *lab) masquerade(r *ruleset) {
	// Even empty, a NAT chain makes the kernel route what IPVS has translated
	// once more, and only then does it meet IPsec's policies.
	postrouting := r.hook("postrouting", nftables.ChainTypeNAT, nftables.ChainHookPostrouting,
		nftables.ChainPriorityNATSource)
	if l.onWire {
		r.add(postrouting, addrIs(destinationOffset, l.server.addr), clause{&expr.Masq{}})
	}
}
