package cni

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// companions are the main containers of further DaemonSets that plugins install.
var companions = []string{"cilium-envoy", "kube-multus", "ovs-daemons", "ovnkube-node", "ovnkube-controller"}

// Owns reports whether a pod is one that a network plugin runs on every node.
func Owns(pod corev1.Pod) bool {
	owner := metav1.GetControllerOf(&pod)
	isMain := func(c corev1.Container) bool {
		return slices.Contains(companions, c.Name) ||
			slices.ContainsFunc(plugins, func(p plugin) bool { return p.container == c.Name })
	}
	return owner != nil && owner.Kind == "DaemonSet" && slices.ContainsFunc(pod.Spec.Containers, isMain)
}
