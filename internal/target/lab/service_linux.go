package lab

import (
	"context"
	"encoding/binary"
	"errors"
	"net/netip"

	"golang.org/x/sys/unix"

	"tare/internal/target"
	"tare/internal/target/lab/ipvs"
	"tare/internal/target/lab/netns"
	"tare/internal/vocab"
)

// addService puts the server pod behind a service address. The balancer is there
// whichever paths are measured, as in a cluster, so that a pod's figures do not
// depend on the rest of the plan.
func addService(_ context.Context, l *lab) error {
	if l.is(hostKind) {
		return nil
	}
	c := l.layout.Paths[vocab.Pod]
	c.Dial = serviceAddr
	l.layout.Paths[vocab.Service] = c
	balance := l.balanceWithNftables
	switch l.balancer() {
	case ebpfBalancer:
		return l.balanceAtConnect()
	case ipvsBalancer:
		balance = l.balanceWithIPVS
	case nftablesBalancer, chainBalancer:
	}
	if l.onWire {
		if err := l.addSideVeths(); err != nil {
			return err
		}
	}
	for _, n := range l.nodes {
		if err := balance(n); err != nil {
			return err
		}
	}
	return nil
}

// unusedAddr returns one of many addresses that nothing in the lab has.
func unusedAddr(i int) netip.Addr {
	var addr [4]byte
	binary.BigEndian.PutUint32(addr[:], binary.BigEndian.Uint32(serviceRange.Addr().AsSlice())+1+uint32(i))
	return netip.AddrFrom4(addr)
}

// serviceTable maps the measured service's ports, and one of each other service, to backends.
func (l *lab) serviceTable() map[netip.AddrPort]netip.Addr {
	table := map[netip.AddrPort]netip.Addr{}
	for port := target.DefaultPorts.First; port <= target.DefaultPorts.Last; port++ {
		table[netip.AddrPortFrom(serviceAddr, port)] = l.server.addr
	}
	for i := range servicesKey.Of(l.Options) {
		table[netip.AddrPortFrom(unusedAddr(i), 443)] = l.server.addr
	}
	return table
}

func (l *lab) balanceAtConnect() error {
	if err := l.needPodCgroup(); err != nil {
		return err
	}
	translations, err := l.bpf.Balance(l.layout.Cgroup, l.serviceTable())
	if err != nil {
		return missingBPF(err)
	}
	connections := func(t target.Traffic) int64 { return max(t.Connections, min(bothWays(t), 1)) }
	l.expect(onlyService, atLeast(counter{"addresses translated at connect", translations.Read}, connections))
	return nil
}

// balanceWithIPVS sets a node up as kube-proxy's IPVS mode does.
func (l *lab) balanceWithIPVS(n *node) error {
	var services []ipvs.Service
	for at, backend := range l.serviceTable() {
		services = append(services, ipvs.Service{Protocol: unix.IPPROTO_TCP, At: at, Backend: backend})
		if at.Addr() == serviceAddr {
			services = append(services, ipvs.Service{Protocol: unix.IPPROTO_UDP, At: at, Backend: backend})
		}
	}
	err := ipvs.Add(n.Namespace, services)
	if errors.Is(err, unix.EPERM) {
		return target.Unsupported("IPVS needs root; run tare with sudo")
	}
	if err != nil {
		return missingFeature("IPVS", "-a ip_vs ip_vs_rr", err)
	}
	r, err := n.newRuleset("services")
	if err != nil {
		return err
	}
	l.masquerade(r)
	// IPVS sees only what is addressed to its node.
	loopback, err := n.Device("lo")
	if err != nil {
		return err
	}
	if n == l.client.node {
		read := func() (int64, error) { return ipvs.Bytes(n.Namespace) }
		l.expect(onlyService, atLeast(counter{n.Name + " IPVS bytes", read}, bothWays))
	}
	return errors.Join(r.commit(), loopback.Up(netns.Single(serviceAddr)), n.tuneConntrack(),
		// In its usual mode IPVS may drop the first packet from a port that was just used.
		n.Set(netns.Sysctls{"ipv4/vs/conntrack": "1", "ipv4/vs/conn_reuse_mode": "0"}))
}
