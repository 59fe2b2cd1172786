package kube

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"tare/internal/lists"
	"tare/internal/pods"
	"tare/internal/target"
	"tare/internal/vocab"
)

// reachTimeout is how long each path may take to carry its first connection.
// Nodes are connected already, while a Service waits for the proxy's next round.
var reachTimeout = map[vocab.Path]time.Duration{
	vocab.Host: 5 * time.Second, vocab.Pod: 15 * time.Second, vocab.SameNode: 15 * time.Second,
	vocab.Service: 45 * time.Second, vocab.NodePort: 45 * time.Second,
}

// connect returns a path's group, once a connection has got from its present client to its present server.
func (s *subject) connect(ctx context.Context, p *pairPath) (*target.Group, error) {
	for _, err := range []error{p.client.refused, p.server.refused, p.refused} {
		if err != nil {
			return nil, err
		}
	}
	if p.group != nil && p.group.Client() == p.client.live && p.group.Server().Client == p.server.live.Client {
		return p.group, nil
	}
	group := target.Pair(p.client.live, p.server.live)
	if p.path == vocab.Service {
		var err error
		if group.Dial, err = s.serviceAddress(ctx, p); err != nil {
			return nil, err
		}
	}
	if p.path == vocab.NodePort {
		if err := s.leadThroughNodePort(ctx, p, group); err != nil {
			return nil, err
		}
	}
	err := group.Reach(ctx, reachTimeout[p.path])
	switch {
	case err == nil:
		p.group = group
		return group, nil
	case ctx.Err() != nil || group.Client().Err() != nil || group.Server().Err() != nil:
		return nil, err
	}
	err = fmt.Errorf("the client on %s cannot connect to the server on %s by the %s path: %w; %s",
		group.Client().Node, group.Server().Node, p.path, err, s.likelyCause(ctx, p))
	switch {
	case p.group != nil: // It worked before, and each further trial would wait as long.
		return nil, target.Abort("%v", err)
	case s.isExtra(p): // Other pairs work, so this is a result, and each of its trials fails at once.
		p.refused = err
	case p.path == vocab.Host:
		p.refused = target.Unsupported("%v", err)
		s.Log("the host path cannot be measured: " + err.Error())
		return nil, p.refused
	}
	return nil, err
}

// isExtra reports whether a path was first asked for when the rounds had begun.
func (s *subject) isExtra(p *pairPath) bool {
	return !slices.ContainsFunc(s.pairs, func(own pair) bool {
		return own.client == p.client.slot && slices.Contains(own.slots(), p.server.slot)
	})
}

// serviceAddress makes the path's Service if need be, in the family of its server's address.
func (s *subject) serviceAddress(ctx context.Context, p *pairPath) (netip.Addr, error) {
	if p.server.service == nil {
		service := s.service(p.server, familyOf(p.server.live.Addr))
		service, err := pods.Create(ctx, s.api.Services(s.namespace), service)
		if pods.IsRefusal(err) {
			p.refused = target.Unsupported("the cluster refuses a Service: %v", pods.WithAdvice(err))
			return netip.Addr{}, p.refused
		}
		if err != nil {
			return netip.Addr{}, fmt.Errorf("create a Service: %w", err)
		}
		p.server.service = service
	}
	addr, err := netip.ParseAddr(p.server.service.Spec.ClusterIP)
	if err != nil {
		return addr, fmt.Errorf("read the address of Service %s: %w", p.server.service.Name, err)
	}
	return addr, nil
}

// likelyCause names what most often blocks a path.
func (s *subject) likelyCause(ctx context.Context, p *pairPath) string {
	ports := fmt.Sprintf("ports %d to %d", s.Ports().First, s.Ports().Last)
	const otherPorts = "; ports= chooses others"
	if p.path == vocab.Host {
		return "a firewall or security group between the nodes may block " + ports + otherPorts
	}
	// Policies that the user may not read leave the other causes to be named.
	egress, _ := s.api.PoliciesSelecting(ctx, p.client.pod, networkingv1.PolicyTypeEgress, "")
	ingress, _ := s.api.PoliciesSelecting(ctx, p.server.pod, networkingv1.PolicyTypeIngress, "")
	if names := sets.List(sets.New(egress...).Insert(ingress...)); len(names) > 0 {
		return fmt.Sprintf("the likely cause is NetworkPolicy %s, which selects tare's pods: "+
			"allow %s between pods labelled %s=%s", lists.FirstFew(names), ports, managedByLabel, manager)
	}
	if p.path == vocab.NodePort {
		return "if the pod path works, the proxy serves no node ports on that address, " +
			"or a firewall or policy keeps pods from their node, or the node from the server"
	}
	if names := sidecars(p.server.pod); len(names) > 0 {
		return fmt.Sprintf("the likely cause is the sidecar %s: "+
			"turn injection off in a pod-template, or have the mesh pass %s", strings.Join(names, ", "), ports)
	}
	if p.path == vocab.Service {
		return "if the pod path works, kube-proxy or its replacement does not serve this node"
	}
	return "a network policy of the whole cluster, or a firewall between the nodes, may block " + ports +
		" or the CNI's tunnel" + otherPorts
}

// sidecars names the other containers that run beside tare's.
func sidecars(pod *corev1.Pod) []string {
	var names []string
	for _, c := range pod.Spec.InitContainers {
		if c.RestartPolicy != nil && *c.RestartPolicy == corev1.ContainerRestartPolicyAlways {
			names = append(names, c.Name)
		}
	}
	for _, c := range pod.Spec.Containers {
		if !isTareContainer(c) {
			names = append(names, c.Name)
		}
	}
	return names
}
