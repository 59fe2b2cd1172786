package kube

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"tare/internal/lists"
	"tare/internal/target"
)

// This file chooses which nodes are measured with which.

// choose sets the node of every slot that needs one.
func (c *chooser) choose() error {
	if c.tours() {
		return c.chooseGroups()
	}
	if err := c.choosePairs(); err != nil {
		return err
	}
	c.spreadClients()
	return nil
}

func (c *chooser) choosePairs() error {
	var taken []string
	for i, pair := range c.pairs {
		if len(c.inSlot(pair.client)) == 0 && !c.Needs.Has(target.HasStorage) {
			continue
		}
		switch err := c.choosePair(pair, taken); {
		case err == nil:
			taken = append(taken, pair.client.node, pair.server.node)
		case i == 0:
			return err
		case c.hasSparePairs:
			c.dropPairs(c.pairs[i:]...)
			return nil
		default:
			return fmt.Errorf("pairs=%d, and the cluster has nodes for %d: %w", len(c.pairs), i, err)
		}
		if pair.server.noNode != nil {
			c.dropPairs(c.pairs[1:]...)
			break
		}
	}
	return nil
}

func (c *chooser) choosePair(pair pair, taken []string) error {
	clients, err := c.candidates(pair.client, taken)
	if err != nil {
		return err
	}
	pair.server.noNode = nil
	if len(c.inSlot(pair.server)) == 0 {
		firstWorker := slices.IndexFunc(clients, isWorker)
		pair.client.node = clients[max(firstWorker, 0)].Name
		return nil
	}
	servers, err := c.candidates(pair.server, taken)
	if err != nil {
		return err
	}
	placement := placementKey.Of(c.Options)
	if first := c.pairs[0]; placement == "" && c.hasSparePairs && pair != first {
		// A pair that nobody asked for must not bring another distance into the result.
		placement = sameZone
		if crossZone.holds(c.node(first.client.node), c.node(first.server.node)) {
			placement = crossZone
		}
	}
	if c.hasSparePairs && len(taken) > 0 {
		clients, servers = lists.Filter(clients, isWorker), lists.Filter(servers, isWorker)
	}
	if client, server := match(clients, servers, placement); client != nil {
		pair.client.node, pair.server.node = client.Name, server.Name
		return nil
	}
	if placement != "" {
		return fmt.Errorf("placement=%s: no two of the usable nodes meet it, by their label %s",
			placement, corev1.LabelTopologyZone)
	}
	_, err = c.candidates(pair.server, append(slices.Clone(taken), clients[0].Name))
	if len(c.pairs) > 1 && !c.hasSparePairs || pair.server.constrained {
		return err
	}
	pair.client.node = clients[0].Name
	pair.server.noNode = target.Unsupported("it takes two nodes, so use the path same-node: %v", err)
	return nil
}

// match prefers workers to the control plane, and then one zone to two.
func match(clients, servers []*corev1.Node, placement zoneRule) (client, server *corev1.Node) {
	orders := []zoneRule{placement}
	if placement == "" {
		orders = []zoneRule{sameZone, ""}
	}
	for _, onlyWorkers := range []bool{true, false} {
		for _, order := range orders {
			for _, client := range clients {
				for _, server := range servers {
					allowed := !onlyWorkers || isWorker(client) && isWorker(server)
					if allowed && client != server && order.holds(client, server) {
						return client, server
					}
				}
			}
		}
	}
	return nil, nil
}

func (s zoneRule) holds(a, b *corev1.Node) bool {
	switch s {
	case sameZone:
		return zoneOf(a) == zoneOf(b)
	case crossZone:
		return zoneOf(a) != zoneOf(b) && zoneOf(a) != "" && zoneOf(b) != ""
	}
	return true
}

var errToursNeedNodes = errors.New("pairs=all takes the right to list nodes, which deploy/cluster.yaml grants")

// chooseGroups puts every eligible node in a group, and gives the first pair the first two.
func (c *chooser) chooseGroups() error {
	first := c.pairs[0]
	anywhere := &nodeSlot{role: first.client.role, selector: first.client.selector}
	eligible, err := c.candidates(anywhere, nil)
	if err != nil {
		return err
	}
	_, unfit := c.sortOut(anywhere, nil)
	var alone []string
	if c.groups, alone = groupByZone(eligible, placementKey.Of(c.Options)); alone != nil {
		unfit["is the only eligible node of its zone"] = alone
	}
	c.ineligible = nil
	for _, reason := range slices.Sorted(maps.Keys(unfit)) {
		c.ineligible = append(c.ineligible, target.Absence{Nodes: unfit[reason], Reason: "it " + reason})
	}
	if len(c.groups) == 0 || len(c.groups[0]) < 2 {
		return errors.New("pairs=all takes two eligible nodes that may be measured with each other, " +
			"and the cluster has none")
	}
	first.client.node, first.server.node = c.groups[0][0], c.groups[0][1]
	return nil
}

// groupByZone keeps traffic within a zone where it can. It takes three nodes to tell a slow one from its
// partner, so the nodes of smaller zones are measured across zones, unless the placement forbids that.
// The nodes come in the order of their zones.
func groupByZone(nodes []*corev1.Node, placement zoneRule) (groups [][]string, alone []string) {
	const fewest = 3
	var rest []string
	for _, zone := range lists.GroupBy(nodes, zoneOf) {
		names := lists.Map(zone, func(n *corev1.Node) string { return n.Name })
		switch {
		case len(names) >= fewest || placement == sameZone && len(names) > 1:
			groups = append(groups, splitEvenly(names)...)
		case placement == sameZone:
			alone = append(alone, names...)
		default:
			rest = append(rest, names...)
		}
	}
	if last := len(groups) - 1; last >= 0 && len(rest) < fewest {
		groups, rest = groups[:last], slices.Concat(groups[last], rest)
	}
	return append(groups, splitEvenly(rest)...), alone
}

func splitEvenly(names []string) [][]string {
	count := (len(names) + target.LargestGroup - 1) / target.LargestGroup
	groups := make([][]string, count)
	for i := range groups {
		groups[i] = names[i*len(names)/count : (i+1)*len(names)/count]
	}
	return groups
}
