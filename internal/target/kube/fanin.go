package kube

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"tare/internal/lists"
	"tare/internal/pods"
	"tare/internal/target"
	"tare/internal/vocab"
)

// This file gives the first pair's server several clients.

// addMoreClients lays out the clients beyond the first. Each has a slot of its own, and several may share a node.
func (l *layout) addMoreClients() {
	first := l.pairs[0]
	for number := 2; number <= l.needs.Clients; number++ {
		slot := *first.client
		slot.suffix, slot.volume, slot.sharesNode = "-"+strconv.Itoa(number), nil, true
		l.moreClients = append(l.moreClients, &slot)
		for _, path := range l.ownPaths() {
			l.clientIn(&slot, path)
		}
	}
}

// clientIn returns a further client's endpoint on a path. That of same-node is on the first client's node.
func (l *layout) clientIn(slot *nodeSlot, path vocab.Path) *endpoint {
	first := l.pairs[0]
	if path == vocab.SameNode {
		return l.endpoint("near-client"+slot.suffix, first.client, podNetwork)
	}
	client, _ := l.ends(path, pair{slot, first.server})
	return client
}

// spreadClients deals the further clients out over the nodes that the first could have had, but for the server's.
func (c *chooser) spreadClients() {
	first := c.pairs[0]
	own, server := c.node(first.client.node), c.node(first.server.node)
	if own == nil || server == nil {
		for _, slot := range c.moreClients {
			slot.noNode = first.server.noNode
		}
		return
	}
	fit, _ := c.sortOut(first.client, []string{own.Name, server.Name})
	fit = lists.Filter(fit, func(n *corev1.Node) bool {
		return placementKey.Of(c.Options).holds(n, server) && (isWorker(n) || !isWorker(own))
	})
	isNear := func(n *corev1.Node) bool { return zoneOf(n) == zoneOf(own) }
	nodes := slices.Concat([]*corev1.Node{own}, lists.Filter(fit, isNear), slices.DeleteFunc(fit, isNear))
	for i, slot := range c.moreClients {
		slot.node, slot.noNode = nodes[(i+1)%len(nodes)].Name, nil
	}
}

// placeAmongClients leaves a further client to the scheduler, off the server's node and off the others' if it can.
func (b *builder) placeAmongClients(pod *corev1.Pod, s *nodeSlot) {
	terms := &pods.Ensure(&pods.Affinity(pod).PodAntiAffinity).PreferredDuringSchedulingIgnoredDuringExecution
	*terms = append(*terms, corev1.WeightedPodAffinityTerm{Weight: 100, PodAffinityTerm: corev1.PodAffinityTerm{
		TopologyKey: corev1.LabelHostname, LabelSelector: &metav1.LabelSelector{MatchLabels: b.labels()},
	}})
	b.avoid(pod, s.apart)
}

// clientsNotice says how the clients are spread, as far as their nodes are known.
func (b *builder) clientsNotice(s *survey) []string {
	slots := lists.Filter(b.moreClients, func(slot *nodeSlot) bool { return len(b.inSlot(slot)) > 0 })
	var lines []string
	for _, together := range lists.GroupBy(slots, func(slot *nodeSlot) string { return slot.node }) {
		names := lists.Map(b.inSlots(together), func(e *endpoint) string { return e.name })
		where := "nodes that are yet to be chosen"
		if together[0].node != "" {
			where = b.nodeNotice(together[0].node, s)
		}
		if together[0].noNode == nil {
			lines = append(lines, fmt.Sprintf("%d more pods for clients= (%s) on %s",
				len(names), lists.FirstFew(names), where))
		}
	}
	return lines
}

// crossesZones reports whether any client of the first pair's server is in another zone.
func (b *builder) crossesZones(s *survey) bool {
	server := s.node(b.pairs[0].server.node)
	return slices.ContainsFunc(append(b.pairs[0].slots(), b.moreClients...), func(slot *nodeSlot) bool {
		return server != nil && s.node(slot.node) != nil && crossZone.holds(s.node(slot.node), server)
	})
}

// GroupOf implements target.FanIn.
func (s *subject) GroupOf(ctx context.Context, path vocab.Path, count int) (*target.Group, error) {
	group, err := s.Group(ctx, path, target.Placement{})
	if err != nil {
		return nil, err
	}
	clients := []*target.Endpoint{group.Client()}
	for _, slot := range s.moreClients[:count-1] {
		e := s.clientIn(slot, path)
		if err := s.ensure(ctx, e); err != nil {
			return nil, err
		}
		if err := s.reachFrom(ctx, e, group, path); err != nil {
			return nil, err
		}
		clients = append(clients, e.live)
	}
	return group.WithClients(clients), nil
}

// A route is a further client's agent and what it dials.
type route struct {
	client *target.Endpoint
	group  *target.Group
}

// reachFrom waits until a further client gets through, as its node may learn of a Service later than the first's.
func (s *subject) reachFrom(ctx context.Context, e *endpoint, group *target.Group, path vocab.Path) error {
	if slices.Contains(s.reached, route{e.live, group}) {
		return nil
	}

	if err := group.WithClients([]*target.Endpoint{e.live}).Reach(ctx, reachTimeout[path]); err != nil {
		return fmt.Errorf("the %s on %s cannot connect to the server on %s by the %s path, though the first client "+
			"can: %w; client-selector= chooses the clients' nodes", e.name, e.live.Node, group.Server().Node, path, err)
	}
	s.reached = append(s.reached, route{e.live, group})
	return nil
}
