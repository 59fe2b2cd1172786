package kubeapi

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	resourcehelper "k8s.io/component-helpers/resource"

	"tare/internal/pods"
	"tare/internal/pods/capacity"
	"tare/internal/target"
)

const (
	simulated   = "tare/simulated"
	podsPerNode = 110
	// nodesIdleTime is how long the controllers must have left new nodes alone.
	nodesIdleTime = 2 * time.Second
)

var simulatedTaint = corev1.Taint{Key: simulated, Value: "true", Effect: corev1.TaintEffectNoSchedule}

// simulatedNode returns a Node with no machine behind it and room for podsPerNode
// such pods. It is created in the state that it would reach within a minute,
// unreachable, so that the node controller has next to nothing to do during a trial.
func simulatedNode(set objectSet, item string, pod *corev1.Pod) *corev1.Node {
	now := metav1.Now()
	node := &corev1.Node{ObjectMeta: set.meta(item)}
	node.Namespace = ""
	node.Labels = labels.Merge(node.Labels, map[string]string{
		simulated:              "true",
		corev1.LabelHostname:   node.Name,
		corev1.LabelOSStable:   "linux",
		corev1.LabelArchStable: "amd64",
		// A zone of mostly dead nodes has its evictions slowed or stopped. Keep the real zones out of that.
		corev1.LabelTopologyZone:                "tare-simulated",
		"node.kubernetes.io/exclude-disruption": "true",
		corev1.LabelNodeExcludeBalancers:        "true",
	})
	// Add-ons that scale with the number of nodes leave cordoned ones out.
	node.Spec.Unschedulable = true
	// The controller would take a NoExecute taint off each new node, one by one.
	node.Spec.Taints = []corev1.Taint{
		simulatedTaint,
		{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule},
		{Key: corev1.TaintNodeUnreachable, Effect: corev1.TaintEffectNoSchedule},
	}
	for _, kind := range []corev1.NodeConditionType{
		corev1.NodeReady, corev1.NodeMemoryPressure, corev1.NodeDiskPressure, corev1.NodePIDPressure,
	} {
		node.Status.Conditions = append(node.Status.Conditions, corev1.NodeCondition{
			Type: kind, Status: corev1.ConditionUnknown, Reason: "Simulated",
			Message:           "tare made this node to measure the scheduler",
			LastHeartbeatTime: now, LastTransitionTime: now,
		})
	}
	allocatable := corev1.ResourceList{
		corev1.ResourcePods:   *resource.NewQuantity(podsPerNode, resource.DecimalSI),
		corev1.ResourceCPU:    resource.MustParse("32"),
		corev1.ResourceMemory: resource.MustParse("128Gi"),
	}
	for name, amount := range resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{}) {
		amount.Mul(podsPerNode)
		if amount.Cmp(allocatable[name]) > 0 {
			allocatable[name] = amount
		}
	}
	node.Status.Capacity, node.Status.Allocatable = allocatable, allocatable
	return node
}

// addSimulatedNodes returns when the controllers have finished with the new nodes.
func (set objectSet) addSimulatedNodes(ctx context.Context, n int, pod *corev1.Pod) error {
	err := pods.InParallel(ctx, n, pods.Parallelism, func(ctx context.Context, i int) error {
		_, err := pods.CreateOnce(ctx, set.Nodes(), simulatedNode(set, strconv.Itoa(i), pod))
		return err
	})
	if err != nil {
		return fmt.Errorf("create node: %w", err)
	}
	if err := set.settleNodes(ctx, n); err != nil {
		return fmt.Errorf("wait for the simulated nodes to settle: %w", err)
	}
	return nil
}

// settleNodes waits until the node controller has taken off the taint that
// every new node gets, and then until other controllers have fallen quiet.
func (set objectSet) settleNodes(ctx context.Context, n int) error {
	idle := func(context.Context) error { return nil }
	seen := firstSeen{}
	w := pods.Watch[*corev1.Node]{Open: set.Nodes().Watch, Selector: set.selector()}
	w.OnChange = func(node *corev1.Node, at time.Time) (bool, error) {
		if !hasTaint(node, corev1.TaintNodeNotReady) {
			seen.note(node.Name, at)
		}
		return len(seen) == n, checkNoRange(node)
	}
	if err := w.During(ctx, idle); err != nil {
		return err
	}
	w.IdleTimeout = nodesIdleTime
	w.OnChange = func(node *corev1.Node, _ time.Time) (bool, error) { return false, checkNoRange(node) }
	if err := w.During(ctx, idle); !errors.Is(err, pods.ErrIdle) {
		return err
	}
	return nil
}

func checkNoRange(node *corev1.Node) error {
	if node.Spec.PodCIDR != "" {
		return target.Abort("the cluster gave the address range %s to the simulated node %s",
			node.Spec.PodCIDR, node.Name)
	}
	return nil
}

func hasTaint(node *corev1.Node, key string) bool {
	return slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == key })
}

// checkHazards names every way in which nodes like this one would hurt the cluster.
func (c *client) checkHazards(ctx context.Context, like *corev1.Node) error {
	var found hazards
	if err := c.eachNode(ctx, found.inNode); err != nil {
		return err
	}
	err := pods.Each(ctx, c.DaemonSets().List, metav1.ListOptions{},
		func(set *appsv1.DaemonSet) { found.inDaemonSet(set, like) })
	if err != nil {
		return fmt.Errorf("list daemon sets: %w", err)
	}
	if causes := found.causes(); len(causes) > 0 {
		return target.Unsupported("simulated nodes would harm this cluster: %s", strings.Join(causes, "; "))
	}
	return nil
}

// hazards holds the first sign of each danger, and every DaemonSet.
type hazards struct {
	cloud, ranges string
	daemonSets    []string
}

func (h *hazards) inNode(node *corev1.Node) {
	provider, _, _ := strings.Cut(node.Spec.ProviderID, ":")
	switch {
	case h.cloud != "":
	case hasTaint(node, "node.cloudprovider.kubernetes.io/uninitialized"):
		h.cloud = fmt.Sprintf("node %s waits for one", node.Name)
	case provider != "" && provider != "kind" && provider != "kwok": // These two have no controller.
		h.cloud = fmt.Sprintf("node %s belongs to %s", node.Name, provider)
	}
	if h.ranges == "" && node.Spec.PodCIDR != "" {
		h.ranges = fmt.Sprintf("node %s has %s", node.Name, node.Spec.PodCIDR)
	}
}

// inDaemonSet looks only at the taint of our own, since a DaemonSet's pods are
// given tolerations for most of Kubernetes' taints.
func (h *hazards) inDaemonSet(set *appsv1.DaemonSet, like *corev1.Node) {
	pod := &corev1.Pod{Spec: set.Spec.Template.Spec}
	if capacity.Tolerates(pod, simulatedTaint) && capacity.Selects(pod, like) {
		h.daemonSets = append(h.daemonSets, set.Namespace+"/"+set.Name)
	}
}

func (h *hazards) causes() (causes []string) {
	if h.cloud != "" {
		causes = append(causes, "it has a cloud provider ("+h.cloud+
			"), which would look for their machines and change its balancers and routes")
	}
	if h.ranges != "" {
		causes = append(causes,
			"it allocates an address range to each node ("+h.ranges+"), and they would use the ranges up")
	}
	if len(h.daemonSets) > 0 {
		causes = append(causes,
			"DaemonSets that tolerate every taint would put a pod on each ("+strings.Join(h.daemonSets, ", ")+")")
	}
	return causes
}
