package kube

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	"k8s.io/apimachinery/pkg/labels"

	"tare/internal/pods/capacity"
	"tare/internal/spell"
	"tare/internal/target"
)

// A chooser gives nodes to slots. The same cluster always gives the same
// choice, so that the notice shows the nodes that are then used, and two
// subjects of one cluster differ only in what the user made differ.
type chooser struct {
	*builder
	nodes []*corev1.Node
	// runtime narrows the nodes as admission will. It may be nil.
	runtime *nodev1.Scheduling
	// full says what each node that has no room lacks.
	full map[string]string
}

func newChooser(b *builder, nodes []corev1.Node, runtime *nodev1.Scheduling) *chooser {
	c := &chooser{builder: b, runtime: runtime, full: map[string]string{}}
	for i := range nodes {
		c.nodes = append(c.nodes, &nodes[i])
	}
	slices.SortFunc(c.nodes, func(a, b *corev1.Node) int {
		return cmp.Or(cmp.Compare(zoneOf(a), zoneOf(b)), cmp.Compare(a.Name, b.Name))
	})
	return c
}

// choose sets the node of every slot that needs one.
func (c *chooser) choose() error {
	var taken []string
	for i, pair := range c.pairs {
		if len(c.inSlot(pair.client)) == 0 && (i > 0 || c.storage == nil) {
			continue
		}
		if err := c.choosePair(pair, taken); err != nil {
			if i > 0 {
				return fmt.Errorf("pairs=%d, and the cluster has nodes for %d: %w", len(c.pairs), i, err)
			}
			return err
		}
		taken = append(taken, pair.client.node, pair.server.node)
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
	if client, server := match(clients, servers, placement); client != nil {
		pair.client.node, pair.server.node = client.Name, server.Name
		return nil
	}
	if placement != "" {
		return fmt.Errorf("placement=%s: no two of the usable nodes meet it, by their label %s",
			placement, corev1.LabelTopologyZone)
	}
	_, err = c.candidates(pair.server, append(slices.Clone(taken), clients[0].Name))
	if len(c.pairs) > 1 || pair.server.constrained {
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

// candidates returns the nodes that a slot could have, or says why there is none.
func (c *chooser) candidates(s *nodeSlot, taken []string) ([]*corev1.Node, error) {
	pod := c.unplacedPod(&endpoint{slot: s})
	if c.runtime != nil {
		pod.Spec.NodeSelector = labels.Merge(pod.Spec.NodeSelector, c.runtime.NodeSelector)
		pod.Spec.Tolerations = append(pod.Spec.Tolerations, c.runtime.Tolerations...)
	}
	var fit []*corev1.Node
	var names []string
	unfit := map[string][]string{}
	for _, node := range c.nodes {
		names = append(names, node.Name)
		if s.named && node.Name != s.node {
			continue
		}
		reason := cmp.Or(whyUnfit(node, pod), c.full[node.Name])
		if slices.Contains(taken, node.Name) {
			reason = "is already in use"
		}
		if reason == "" {
			fit = append(fit, node)
		} else {
			unfit[reason] = append(unfit[reason], node.Name)
		}
	}
	switch {
	case len(fit) > 0:
		return fit, nil
	case len(c.nodes) == 0:
		return nil, errors.New("the cluster has no nodes")
	case len(unfit) == 0:
		return nil, fmt.Errorf("%s-node: no such node: %w",
			s.role, spell.Unknown("node", s.node, names[:min(len(names), 50)]))
	}
	var reasons []string
	for _, reason := range slices.Sorted(maps.Keys(unfit)) {
		nodes := unfit[reason]
		if len(nodes) > 1 {
			reason = fmt.Sprintf("(like %d more) %s", len(nodes)-1, reason)
		}
		reasons = append(reasons, nodes[0]+" "+reason)
	}
	return nil, fmt.Errorf("find a node for the %s: %s", s.role, strings.Join(reasons, "; "))
}

// whyUnfit says why a pod must not go to a node, worded to follow the node's name.
func whyUnfit(node *corev1.Node, pod *corev1.Pod) string {
	if node.Labels[corev1.LabelOSStable] != "linux" {
		return "does not run Linux"
	}
	if isVirtual(node) {
		return "is a virtual node"
	}
	for _, key := range slices.Sorted(maps.Keys(pod.Spec.NodeSelector)) {
		if value, ok := node.Labels[key]; !ok || value != pod.Spec.NodeSelector[key] {
			return fmt.Sprintf("lacks the label %s=%s", key, pod.Spec.NodeSelector[key])
		}
	}
	if !capacity.Selects(pod, node) {
		return "does not match the template's node affinity"
	}
	if fault := nodeFault(node); fault != "" {
		return fault
	}
	if node.Spec.Unschedulable {
		return "is cordoned"
	}
	for _, taint := range node.Spec.Taints {
		if !capacity.Tolerates(pod, taint) {
			return fmt.Sprintf("has the taint %s (a pod-template can tolerate it)", taint.ToString())
		}
	}
	return ""
}

// nodeFault says why a node must not be loaded, or nothing.
func nodeFault(node *corev1.Node) string {
	ready := false
	for _, condition := range node.Status.Conditions {
		switch holds := condition.Status == corev1.ConditionTrue; condition.Type {
		case corev1.NodeReady:
			ready = holds
		case corev1.NodeMemoryPressure, corev1.NodeDiskPressure, corev1.NodePIDPressure, corev1.NodeNetworkUnavailable:
			if holds {
				return "reports " + string(condition.Type)
			}
		}
	}
	if !ready {
		return "is NotReady"
	}
	return ""
}

// isVirtual recognises virtual-kubelet, Fargate, kwok and tare's own simulated nodes.
func isVirtual(node *corev1.Node) bool {
	return node.Labels["type"] == "virtual-kubelet" || node.Labels["eks.amazonaws.com/compute-type"] == "fargate" ||
		node.Annotations["kwok.x-k8s.io/node"] != "" || node.Labels[managedByLabel] == manager
}

func isWorker(node *corev1.Node) bool {
	set := labels.Set(node.Labels)
	return !set.Has("node-role.kubernetes.io/control-plane") && !set.Has("node-role.kubernetes.io/master")
}

func zoneOf(node *corev1.Node) string { return node.Labels[corev1.LabelTopologyZone] }

// alike reports whether one node can stand in for another in the middle of a run.
func alike(a, b *corev1.Node) bool {
	x, y := a.Status.NodeInfo, b.Status.NodeInfo
	return zoneOf(a) == zoneOf(b) &&
		a.Labels[corev1.LabelInstanceTypeStable] == b.Labels[corev1.LabelInstanceTypeStable] &&
		a.Status.Capacity.Cpu().Equal(*b.Status.Capacity.Cpu()) &&
		x.Architecture == y.Architecture && x.KernelVersion == y.KernelVersion &&
		x.ContainerRuntimeVersion == y.ContainerRuntimeVersion
}

func (c *chooser) node(name string) *corev1.Node {
	if i := slices.IndexFunc(c.nodes, func(n *corev1.Node) bool { return n.Name == name }); i >= 0 {
		return c.nodes[i]
	}
	return nil
}
