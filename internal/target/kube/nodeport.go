package kube

import (
	"context"
	"fmt"
	"net/netip"

	corev1 "k8s.io/api/core/v1"

	"tare/internal/agent/probe"
	"tare/internal/pods"
	"tare/internal/target"
	"tare/internal/vocab"
)

// This file makes the path nodeport. The client dials its own node, which never holds the backend. So the path is
// the same on a cluster of any size, and crosses the same two nodes as the pod path that it is compared with.

// forwardedPorts are the few of the subject's that node ports lead to. They follow those of the pod and service paths.
func (b *builder) forwardedPorts() probe.PortRange {
	first := b.Ports().First + target.PortsBeforeNodePorts
	return probe.PortRange{First: first, Last: first + uint16(max(b.Needs.NodePorts, 1)) - 1}
}

// nodePortService leaves the node ports to the cluster, which gives TCP and UDP the same.
func (b *builder) nodePortService(server *endpoint, f family) *corev1.Service {
	service := b.service(server, f)
	service.Name, service.Spec.Type = service.Name+"-nodeport", corev1.ServiceTypeNodePort
	service.Spec.Ports = portsOfService(b.forwardedPorts(), corev1.ProtocolTCP, corev1.ProtocolUDP)
	return service
}

// leadThroughNodePort makes the path's Service if need be, and keeps the group's servers to the ports that it forwards.
func (s *subject) leadThroughNodePort(ctx context.Context, p *pairPath, group *target.Group) error {
	f := familyOf(p.server.live.Addr)
	if p.server.nodePorts == nil {
		service, err := pods.Create(ctx, s.api.Services(s.namespace), s.nodePortService(p.server, f))
		if pods.IsRefusal(err) || pods.IsRangeFull(err) {
			p.refused = target.Unsupported("the cluster refuses a Service with node ports: %v", pods.WithAdvice(err))
			return p.refused
		}
		if err != nil {
			return fmt.Errorf("create a Service with node ports: %w", err)
		}
		p.server.nodePorts = service
	}
	server := *p.server.live
	server.Ports = s.forwardedPorts()
	group.Servers, group.Outer = []*target.Endpoint{&server}, map[uint16]uint16{}
	for _, port := range p.server.nodePorts.Spec.Ports {
		inner, outer := uint16(port.Port), uint16(port.NodePort)
		if other, seen := group.Outer[inner]; seen && other != outer {
			return fmt.Errorf("the cluster gave port %d the node ports %d and %d for TCP and UDP", inner, other, outer)
		}
		group.Outer[inner] = outer
	}
	status := p.client.pod.Status
	for _, host := range append(status.HostIPs, corev1.HostIP{IP: status.HostIP}) {
		if addr, err := netip.ParseAddr(host.IP); err == nil && familyOf(addr) == f {
			group.Dial = addr
			return nil
		}
	}
	p.refused = target.Unsupported("node %s has no %s address", p.client.live.Node, f)
	return p.refused
}

func (b *builder) nodePortNotice() []string {
	if len(b.paths[vocab.NodePort]) == 0 {
		return nil
	}
	return []string{fmt.Sprintf("takes node ports, %d for each server, through which whoever can reach "+
		"any node can reach its listeners; the client dials its own node's", b.forwardedPorts().Count())}
}
