// Package room works out how many more of a thing fit in a cluster now: in
// the nodes' free capacity, and in a namespace's free quota. It is arithmetic
// on objects that others have fetched.
package room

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

// Room says how many fit, and gives the numbers behind that.
type Room struct {
	Fits int
	Why  string
}

// A Survey finds the room for copies of one pod. Add all nodes, then all pods.
// It leaves out affinity between pods, host ports and volumes.
type Survey struct {
	pod *corev1.Pod
	// free holds what is left on each node that would take the pod.
	free map[string]corev1.ResourceList
	// barred counts the other nodes by reason.
	barred map[string]int
}

// NewSurvey begins a survey for a pod as the server admits it.
func NewSurvey(pod *corev1.Pod) *Survey {
	return &Survey{pod: pod, free: map[string]corev1.ResourceList{}, barred: map[string]int{}}
}

// AddNode counts a node's capacity, if it would take the pod.
func (s *Survey) AddNode(node *corev1.Node) {
	ready := slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	})
	switch {
	case !Selects(s.pod, node):
		s.barred["not selected"]++
	case !ready || node.Spec.Unschedulable:
		s.barred["cordoned or not ready"]++
	case slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return !Tolerates(s.pod, t) }):
		s.barred["tainted"]++
	default:
		s.free[node.Name] = merge(corev1.ResourceList{}, node.Status.Allocatable)
	}
}

// AddPod takes a pod's requests off its node.
func (s *Survey) AddPod(pod *corev1.Pod) {
	free, ok := s.free[pod.Spec.NodeName]
	if !ok {
		return
	}
	for name, amount := range requests(pod) {
		left := free[name]
		left.Sub(amount)
		free[name] = left
	}
}

// Room returns how many copies of the pod the nodes can take.
func (s *Survey) Room() Room {
	each, total := requests(s.pod), 0
	tightest := map[string]int{}
	for _, free := range s.free {
		fits, scarce := Unlimited, corev1.ResourceName("")
		for _, name := range slices.Sorted(maps.Keys(each)) {
			if n := times(each[name], free[name]); n < fits {
				fits, scarce = n, name
			}
		}
		total += fits
		amount := each[scarce]
		tightest[fmt.Sprintf("limited by free %s at %s a pod", scarce, &amount)]++
	}
	maps.Copy(tightest, s.barred)
	var reasons []string
	for _, reason := range slices.Sorted(maps.Keys(tightest)) {
		reasons = append(reasons, fmt.Sprint(tightest[reason], " ", reason))
	}
	if len(reasons) == 0 {
		return Room{Why: "there are no nodes"}
	}
	return Room{total, "of the nodes, " + strings.Join(reasons, ", ")}
}

// Selects reports whether a pod's node selector and required node affinity allow a node.
func Selects(pod *corev1.Pod, node *corev1.Node) bool {
	match, err := nodeaffinity.GetRequiredNodeAffinity(pod).Match(node)
	return err == nil && match
}

// Tolerates reports whether a taint lets a pod onto its node.
func Tolerates(pod *corev1.Pod, taint corev1.Taint) bool {
	return taint.Effect == corev1.TaintEffectPreferNoSchedule || slices.ContainsFunc(pod.Spec.Tolerations, func(t corev1.Toleration) bool {
		return t.ToleratesTaint(klog.Logger{}, &taint, true)
	})
}

// requests returns what a pod takes on a node, its slot included.
func requests(pod *corev1.Pod) corev1.ResourceList {
	list := resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{})
	list[corev1.ResourcePods] = one()
	return list
}

func one() resource.Quantity { return *resource.NewQuantity(1, resource.DecimalSI) }

func merge(into, from corev1.ResourceList) corev1.ResourceList {
	for name, amount := range from {
		into[name] = amount.DeepCopy()
	}
	return into
}

// times returns how often each goes into free.
func times(each, free resource.Quantity) int {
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
