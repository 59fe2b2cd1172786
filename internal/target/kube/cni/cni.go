// Package cni recognises a cluster's network plugin and service proxy from the
// objects that their own manifests install. It makes no call of its own, and
// leaves empty what those objects do not show.
package cni

import (
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"tare/internal/pods/capacity"
)

// None is the encryption of a plugin that is known to have it off.
const None = "none"

// Evidence is what could be read of a cluster. Any part may be missing.
type Evidence struct {
	DaemonSets []appsv1.DaemonSet
	// Node is one that was measured.
	Node corev1.Node
	// ConfigMap returns nil for one that cannot be read.
	ConfigMap func(namespace, name string) map[string]string
}

// Network is what the evidence shows. Plugins that work together are joined by " + ".
type Network struct {
	Name, Version string
	// Encryption is how pod traffic between nodes is configured, which is no proof of it.
	Encryption string
	ProxyMode  string
}

// An install is a plugin's main container, and the DaemonSet that runs it.
type install struct {
	set       *appsv1.DaemonSet
	container *corev1.Container
}

// A plugin is one product.
type plugin struct {
	name string
	// container is the name of its main container, and set, if any, a part of its DaemonSet's name.
	container, set string
	// active, if set, tells a plugin that carries traffic from one that does something else.
	active func(install) bool
	// encryption is nil where the setting is not in objects that tare reads.
	encryption func(Evidence, install) string
}

// plugins has the special cases of a container before the general one.
var plugins = []plugin{
	{name: "Canal", container: "calico-node", set: "canal", encryption: flannelEncryption},
	{name: "Calico", container: "calico-node", encryption: calicoEncryption},
	{name: "GKE Dataplane V2", container: "cilium-agent", set: "anetd", encryption: ciliumEncryption},
	{name: "Cilium", container: "cilium-agent", encryption: ciliumEncryption},
	{name: "Flannel", container: "kube-flannel", encryption: flannelEncryption},
	{
		name: "kube-router", container: "kube-router", encryption: never,
		active: func(i install) bool { return i.flag("run-router") != "false" },
	},
	{name: "Weave Net", container: "weave", encryption: weaveEncryption},
	{name: "Spiderpool", container: "spiderpool-agent", encryption: never},
	{name: "Antrea", container: "antrea-agent"},
	{name: "OVN-Kubernetes", container: "ovn-controller", set: "ovnkube-node"},
	{name: "kindnet", container: "kindnet-cni", encryption: never},
	{name: "Amazon VPC CNI", container: "aws-node", encryption: never},
	{name: "Azure CNI", container: "cns-container", encryption: never},
	{name: "GKE netd", container: "netd", encryption: never},
}

// Recognise reads the evidence.
func Recognise(e Evidence) Network {
	var names, versions, encryptions []string
	var seen []*appsv1.DaemonSet
	for _, p := range plugins {
		i, ok := e.find(p.set, p.container)
		if !ok || slices.Contains(seen, i.set) || p.active != nil && !p.active(i) {
			continue
		}
		seen = append(seen, i.set)
		names, versions = append(names, p.name), append(versions, tag(i.container.Image))
		encryption := ""
		if p.encryption != nil {
			encryption = p.encryption(e, i)
		}
		encryptions = append(encryptions, encryption)
	}
	n := Network{Name: strings.Join(names, " + "), Encryption: combine(encryptions), ProxyMode: proxyMode(e)}
	switch {
	case len(names) > 0:
		if !slices.Contains(versions, "") {
			n.Version = strings.Join(versions, " + ")
		}
	case e.Node.Annotations[flannelBackend] != "": // built into the node's own program, as in k3s
		n.Name, n.Encryption = "Flannel", flannelEncryption(e, install{})
	case e.DaemonSets != nil && slices.ContainsFunc(e.Node.Status.Conditions, isCloudRoute):
		n.Name, n.Encryption = "kubenet", None // no plugin runs, and the cloud routes each node's range
	}
	return n
}

func isCloudRoute(c corev1.NodeCondition) bool { return c.Reason == "RouteCreated" }

// combine gives None only if every plugin is known to encrypt nothing.
func combine(encryptions []string) string {
	if i := slices.IndexFunc(encryptions, func(e string) bool { return e != "" && e != None }); i >= 0 {
		return encryptions[i]
	}
	if len(encryptions) == 0 || slices.Contains(encryptions, "") {
		return ""
	}
	return None
}

// find passes over DaemonSets that do not run on the node, of which managed clusters have many.
func (e Evidence) find(set, container string) (install, bool) {
	for i := range e.DaemonSets {
		d := &e.DaemonSets[i]
		containers := d.Spec.Template.Spec.Containers
		j := slices.IndexFunc(containers, func(c corev1.Container) bool { return c.Name == container })
		if j >= 0 && strings.Contains(d.Name, set) && e.runs(d) {
			return install{d, &containers[j]}, true
		}
	}
	return install{}, false
}

func (e Evidence) runs(d *appsv1.DaemonSet) bool {
	fits := capacity.Selects(&corev1.Pod{Spec: d.Spec.Template.Spec}, &e.Node)
	return d.Status.DesiredNumberScheduled > 0 && (fits || e.Node.Name == "")
}

// tag returns that of an image, which may also have a port and a digest.
func tag(image string) string {
	image, _, _ = strings.Cut(image, "@")
	_, tag, _ := strings.Cut(image[strings.LastIndex(image, "/")+1:], ":")
	return tag
}

// flag returns the value of --name in the container's command line: "true" for a bare one, and nothing for none.
func (i install) flag(name string) string {
	for word := range strings.FieldsSeq(strings.Join(slices.Concat(i.container.Command, i.container.Args), " ")) {
		if word == "--"+name {
			return "true"
		}
		if value, ok := strings.CutPrefix(word, "--"+name+"="); ok {
			return value
		}
	}
	return ""
}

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
