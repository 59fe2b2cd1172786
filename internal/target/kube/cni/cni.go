// Package cni recognises a cluster's network plugin and service proxy from the
// objects that their own manifests install. It makes no call of its own, and
// leaves empty what those objects do not show.
package cni

import (
	"cmp"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"tare/internal/pods/capacity"
	"tare/internal/record"
)

// none is the encryption of a plugin that is known to have it off.
const none = record.NoEncryption

// Evidence is what could be read of a cluster. Any part may be missing.
type Evidence struct {
	// DaemonSets is nil where they cannot be listed.
	DaemonSets []appsv1.DaemonSet
	// Node and Peer are the client's and the server's.
	Node, Peer corev1.Node
	// Pod is a measured one, as it was admitted or else as it would be asked for.
	Pod       metav1.ObjectMeta
	Interface Interface
	// ConfigMap returns nil for one that cannot be read.
	ConfigMap func(namespace, name string) map[string]string
	// Attachment returns the configuration in a NetworkAttachmentDefinition, and nothing if it cannot be read.
	Attachment func(namespace, name string) string
}

// Network is what the evidence shows of the measured interface.
type Network struct {
	record.Datapath
	// Encryption is how its traffic between nodes is configured, which is no proof of it.
	Encryption string
	// HostEncryption is set where a plugin is configured to encrypt the nodes' own traffic too.
	HostEncryption string
	Secondary      bool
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
	// Each of these is nil where the setting is not in objects that tare reads.
	backend, encryption, hostEncryption setting
}

// A setting reads one from a plugin's objects. It returns nothing where they do not show it.
type setting func(Evidence, install) string

func (s setting) of(e Evidence, i install) string {
	if s == nil {
		return ""
	}
	return s(e, i)
}

func always(value string) setting { return func(Evidence, install) string { return value } }

// plugins has the special cases of a container before the general one.
var plugins = []plugin{
	{name: "Canal", container: "calico-node", set: "canal", backend: flannelBackend, encryption: flannelEncryption},
	{
		name: "Calico", container: "calico-node",
		backend: calicoBackend, encryption: calicoEncryption, hostEncryption: calicoHostEncryption,
	},
	{
		name: "GKE Dataplane V2", container: "cilium-agent", set: "anetd",
		backend: ciliumBackend, encryption: ciliumEncryption, hostEncryption: ciliumHostEncryption,
	},
	{
		name: "Cilium", container: "cilium-agent",
		backend: ciliumBackend, encryption: ciliumEncryption, hostEncryption: ciliumHostEncryption,
	},
	{name: "Flannel", container: "kube-flannel", backend: flannelBackend, encryption: flannelEncryption},
	{
		name: "kube-router", container: "kube-router", backend: kubeRouterBackend, encryption: always(none),
		active: func(i install) bool { return i.flag("run-router") != "false" },
	},
	{name: "Weave Net", container: "weave", encryption: weaveEncryption},
	{name: "Antrea", container: "antrea-agent"},
	{name: "OVN-Kubernetes", container: "ovn-controller", set: "ovnkube-node"},
	{name: "kindnet", container: "kindnet-cni", backend: always(nativeRouting), encryption: always(none)},
	{name: "Amazon VPC CNI", container: "aws-node", backend: always(nativeRouting), encryption: always(none)},
	{name: "Azure CNI", container: "cns-container", encryption: always(none)},
	{name: "GKE netd", container: "netd", backend: always(nativeRouting), encryption: always(none)},
}

// Recognise reads the evidence.
func Recognise(e Evidence) Network {
	n := clusterNetwork(e)
	if attachment, asked := e.attachment(); asked || e.Interface.Secondary {
		// The cluster's own plugin does not carry this interface, though it may still encrypt the host path.
		host := n.HostEncryption
		n = attachedNetwork(e, attachment)
		n.HostEncryption = host
	}
	if n.Backend == "" && slices.Contains(underlays, e.Interface.Driver) {
		n.Backend = e.Interface.Driver
	}
	n.Multus, n.Secondary, n.ProxyMode = multus(e), e.Interface.Secondary, noProxy
	if !n.Secondary {
		n.ProxyMode = proxyMode(e)
	}
	return n
}

// clusterNetwork describes the network that pods get unless they ask for another.
func clusterNetwork(e Evidence) Network {
	var n Network
	var names, versions, backends, encryptions []string
	var seen []*appsv1.DaemonSet
	for _, p := range plugins {
		i, ok := e.find(p.set, p.container)
		if !ok || slices.Contains(seen, i.set) || p.active != nil && !p.active(i) {
			continue
		}
		seen = append(seen, i.set)
		names, versions = append(names, p.name), append(versions, tag(i.container.Image))
		if backend := p.backend.of(e, i); backend != "" && !slices.Contains(backends, backend) {
			backends = append(backends, backend)
		}
		encryptions = append(encryptions, p.encryption.of(e, i))
		n.HostEncryption = cmp.Or(n.HostEncryption, p.hostEncryption.of(e, i))
	}
	n.CNI, n.Backend, n.Encryption = strings.Join(names, " + "), strings.Join(backends, " + "), combine(encryptions)
	switch pool, hasPool := e.find("", spiderpoolAgent); {
	case len(names) > 0:
		if !slices.Contains(versions, "") {
			n.CNIVersion = strings.Join(versions, " + ")
		}
	case e.Node.Annotations[flannelBackendNote] != "": // built into the node's own program, as in k3s
		n.CNI, n.Backend, n.Encryption = "Flannel", flannelBackend(e, install{}), flannelEncryption(e, install{})
	case e.DaemonSets != nil && slices.ContainsFunc(e.Node.Status.Conditions, isCloudRoute):
		// No plugin runs, and the cloud routes each node's range.
		n.CNI, n.Backend, n.Encryption = "kubenet", nativeRouting, none
	case hasPool && slices.Contains(underlays, e.Interface.Driver):
		n.CNI, n.CNIVersion, n.Encryption = spiderpool, tag(pool.container.Image), none
	}
	return n
}

func isCloudRoute(c corev1.NodeCondition) bool { return c.Reason == "RouteCreated" }

// combine gives none only if every plugin is known to encrypt nothing.
func combine(encryptions []string) string {
	if i := slices.IndexFunc(encryptions, func(e string) bool { return e != "" && e != none }); i >= 0 {
		return encryptions[i]
	}
	if len(encryptions) == 0 || slices.Contains(encryptions, "") {
		return ""
	}
	return none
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

// env returns the value of one of the container's variables, given outright or by a ConfigMap's key.
func (i install) env(e Evidence, name string) string {
	for _, v := range i.container.Env {
		if v.Name != name {
			continue
		}
		if v.ValueFrom != nil && v.ValueFrom.ConfigMapKeyRef != nil {
			return e.ConfigMap(i.set.Namespace, v.ValueFrom.ConfigMapKeyRef.Name)[v.ValueFrom.ConfigMapKeyRef.Key]
		}
		return v.Value
	}
	return ""
}

// companions are the main containers of further DaemonSets that plugins install.
var companions = []string{
	"cilium-envoy", "kube-multus", "ovs-daemons", "ovnkube-node", "ovnkube-controller", spiderpoolAgent,
}

// Owns reports whether a pod is one that a network plugin runs on every node.
func Owns(pod corev1.Pod) bool {
	owner := metav1.GetControllerOf(&pod)
	isMain := func(c corev1.Container) bool {
		return slices.Contains(companions, c.Name) ||
			slices.ContainsFunc(plugins, func(p plugin) bool { return p.container == c.Name })
	}
	return owner != nil && owner.Kind == "DaemonSet" && slices.ContainsFunc(pod.Spec.Containers, isMain)
}
