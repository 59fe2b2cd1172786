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

	"tare/internal/lists"
	"tare/internal/pods/capacity"
	"tare/internal/spell"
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

// whyNot says why a node cannot take a slot's pods, worded to follow its name.
func (c *chooser) whyNot(node *corev1.Node, s *nodeSlot) string {
	return c.whyNotFor(node, c.asAdmitted(s))
}

func (c *chooser) whyNotFor(node *corev1.Node, pod *corev1.Pod) string {
	return cmp.Or(whyUnfit(node, pod), c.imposed.whyNot(node), c.full[node.Name])
}

// asAdmitted returns a pod of the slot, with what admission will add that bears on its node.
func (c *chooser) asAdmitted(s *nodeSlot) *corev1.Pod {
	pod := c.unplacedPod(&endpoint{slot: s})
	pod.Spec.Tolerations = append(pod.Spec.Tolerations, c.imposed.tolerations...)
	if c.runtime != nil {
		pod.Spec.NodeSelector = labels.Merge(pod.Spec.NodeSelector, c.runtime.NodeSelector)
		pod.Spec.Tolerations = append(pod.Spec.Tolerations, c.runtime.Tolerations...)
	}
	return pod
}

// sortOut returns the nodes that a slot could have, and the names of the others by reason.
func (c *chooser) sortOut(s *nodeSlot, taken []string) (fit []*corev1.Node, unfit map[string][]string) {
	pod, unfit := c.asAdmitted(s), map[string][]string{}
	for _, node := range c.nodes {
		if s.named && node.Name != s.node {
			continue
		}
		reason := c.whyNotFor(node, pod)
		if slices.Contains(taken, node.Name) {
			reason = "is already in use"
		}
		if reason == "" {
			fit = append(fit, node)
		} else {
			unfit[reason] = append(unfit[reason], node.Name)
		}
	}
	return fit, unfit
}

// candidates returns the nodes that a slot could have, or says why there is none.
func (c *chooser) candidates(s *nodeSlot, taken []string) ([]*corev1.Node, error) {
	fit, unfit := c.sortOut(s, taken)
	switch {
	case len(fit) > 0:
		return fit, nil
	case len(c.nodes) == 0:
		return nil, errors.New("the cluster has no nodes")
	case len(unfit) == 0:
		names := lists.Map(c.nodes[:min(len(c.nodes), 50)], func(n *corev1.Node) string { return n.Name })
		return nil, fmt.Errorf("%s-node: no such node: %w", s.role, spell.Unknown("node", s.node, names))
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
	if label := missingLabel(node, pod.Spec.NodeSelector); label != "" {
		return "lacks the label " + label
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

// missingLabel returns the first of a selector's labels that a node lacks, as key=value.
func missingLabel(node *corev1.Node, selector labels.Set) string {
	for _, key := range slices.Sorted(maps.Keys(selector)) {
		if value, ok := node.Labels[key]; !ok || value != selector[key] {
			return key + "=" + selector[key]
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
