// Package capacity works out how many more pods or objects fit in a cluster now:
// on the nodes, and in a namespace's quota. It is arithmetic on objects that
// others have fetched.
package capacity

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	resourcehelper "k8s.io/component-helpers/resource"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/klog/v2"
)

// Unlimited is how many fit where nothing sets a limit.
const Unlimited = math.MaxInt

// Free says how many more of something fit, and gives the numbers behind that.
type Free struct {
	Fits int
	Why  string
}

// A Counter counts how many copies of one pod fit on the nodes. Add all nodes, then all pods.
// It leaves out affinity between pods, host ports and volumes.
type Counter struct {
	pod *corev1.Pod
	// free holds what is left on each node that would take the pod.
	free map[string]corev1.ResourceList
	// excluded counts the other nodes by reason.
	excluded map[string]int
}

// NewCounter takes the pod as the server admits it.
func NewCounter(pod *corev1.Pod) *Counter {
	return &Counter{pod: pod, free: map[string]corev1.ResourceList{}, excluded: map[string]int{}}
}

// AddNode counts a node's capacity, if it would take the pod.
func (c *Counter) AddNode(node *corev1.Node) {
	ready := slices.ContainsFunc(node.Status.Conditions, func(n corev1.NodeCondition) bool {
		return n.Type == corev1.NodeReady && n.Status == corev1.ConditionTrue
	})
	switch {
	case !Selects(c.pod, node):
		c.excluded["not selected"]++
	case !ready || node.Spec.Unschedulable:
		c.excluded["cordoned or not ready"]++
	case slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return !Tolerates(c.pod, t) }):
		c.excluded["tainted"]++
	default:
		c.free[node.Name] = allocatable(node)
	}
}

// AddPod takes a pod's requests off its node.
func (c *Counter) AddPod(pod *corev1.Pod) {
	if free, ok := c.free[pod.Spec.NodeName]; ok {
		subtract(free, pod)
	}
}

// Free returns how many copies of the pod the nodes can take.
func (c *Counter) Free() Free {
	each, total := requests(c.pod), 0
	tightest := map[string]int{}
	for _, free := range c.free {
		fits, scarce := Unlimited, corev1.ResourceName("")
		for _, name := range slices.Sorted(maps.Keys(each)) {
			if n := quotient(each[name], free[name]); n < fits {
				fits, scarce = n, name
			}
		}
		total += fits
		amount := each[scarce]
		tightest[fmt.Sprintf("limited by free %s at %s a pod", scarce, &amount)]++
	}
	maps.Copy(tightest, c.excluded)
	var reasons []string
	for _, reason := range slices.Sorted(maps.Keys(tightest)) {
		reasons = append(reasons, fmt.Sprint(tightest[reason], " ", reason))
	}
	if len(reasons) == 0 {
		return Free{Why: "there are no nodes"}
	}
	return Free{total, "of the nodes, " + strings.Join(reasons, ", ")}
}

// Selects reports whether a pod's node selector and required node affinity allow a node.
func Selects(pod *corev1.Pod, node *corev1.Node) bool {
	match, err := nodeaffinity.GetRequiredNodeAffinity(pod).Match(node)
	return err == nil && match
}

// Tolerates reports whether a taint lets a pod onto its node.
func Tolerates(pod *corev1.Pod, taint corev1.Taint) bool {
	tolerates := func(t corev1.Toleration) bool { return t.ToleratesTaint(klog.Logger{}, &taint, true) }
	return taint.Effect == corev1.TaintEffectPreferNoSchedule || slices.ContainsFunc(pod.Spec.Tolerations, tolerates)
}

// requests returns what a pod takes on a node, its slot included.
func requests(pod *corev1.Pod) corev1.ResourceList {
	list := resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{})
	list[corev1.ResourcePods] = one()
	return list
}

func one() resource.Quantity { return *resource.NewQuantity(1, resource.DecimalSI) }

func allocatable(node *corev1.Node) corev1.ResourceList {
	list := corev1.ResourceList{corev1.ResourcePods: {}}
	maps.Copy(list, node.Status.Allocatable.DeepCopy())
	return list
}

func subtract(free corev1.ResourceList, pod *corev1.Pod) {
	for name, amount := range requests(pod) {
		left := free[name]
		left.Sub(amount)
		free[name] = left
	}
}

// Shortage returns a resource of a node of which the pods request more than it has, or nothing.
func Shortage(node *corev1.Node, pods []corev1.Pod) corev1.ResourceName {
	free := allocatable(node)
	names := slices.Sorted(maps.Keys(free))
	for i := range pods {
		subtract(free, &pods[i])
	}
	for _, name := range names {
		if left := free[name]; left.Sign() < 0 {
			return name
		}
	}
	return ""
}

// quotient returns how often each goes into free.
func quotient(each, free resource.Quantity) int {
	switch {
	case each.Sign() <= 0:
		return Unlimited
	case free.Sign() <= 0:
		return 0
	case free.Value() > resource.MaxMilliValue || each.Value() > resource.MaxMilliValue:
		return int(free.Value() / each.Value())
	}
	return int(free.MilliValue() / each.MilliValue())
}
