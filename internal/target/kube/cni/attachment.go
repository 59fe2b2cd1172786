package cni

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// FirstInterface is what container runtimes call the interface of a pod's first network.
const FirstInterface = "eth0"

const (
	// A pod asks Multus for further networks, or for another first one, by these annotations.
	networksNote       = "k8s.v1.cni.cncf.io/networks"
	defaultNetworkNote = "v1.multus-cni.io/default-network"

	spiderpool      = "Spiderpool"
	spiderpoolAgent = "spiderpool-agent"
	// noProxy is the proxy mode of a further network, since Services lead to pods' first addresses.
	noProxy = "none"
)

// underlays are the plugins that put a pod straight on a link. Some are also the names of their drivers.
var underlays = []string{"macvlan", "ipvlan", "vlan", "sriov", "ib-sriov", "host-device"}

// An Interface is the one that is measured in the pods.
type Interface struct {
	// Name may be empty for that of the first network.
	Name string
	// Secondary is set where it does not hold the pod's own address.
	Secondary bool
	// Driver is the kernel's, and is known only once a pod runs.
	Driver string
}

// An attachment is a pod's request for the network of a NetworkAttachmentDefinition.
type attachment struct{ Namespace, Name, Interface string }

// attachment returns the request that gives the pod its measured interface, and whether it makes one.
func (e Evidence) attachment() (attachment, bool) {
	note := defaultNetworkNote
	if e.Interface.Secondary {
		note = networksNote
	}
	for i, a := range parseAttachments(e.Pod.Annotations[note]) {
		if !e.Interface.Secondary {
			a.Namespace = cmp.Or(a.Namespace, "kube-system") // where Multus looks by default
			return a, true
		}
		if cmp.Or(a.Interface, fmt.Sprint("net", i+1)) == e.Interface.Name {
			a.Namespace = cmp.Or(a.Namespace, e.Pod.Namespace)
			return a, true
		}
	}
	return attachment{}, false
}

// parseAttachments reads a list in JSON, or one of the form "[NAMESPACE/]NAME[@INTERFACE], ...".
func parseAttachments(text string) (list []attachment) {
	if text == "" || json.Unmarshal([]byte(text), &list) == nil {
		return list
	}
	for item := range strings.SplitSeq(text, ",") {
		var a attachment
		a.Name, a.Interface, _ = strings.Cut(strings.TrimSpace(item), "@")
		if namespace, name, ok := strings.Cut(a.Name, "/"); ok {
			a.Namespace, a.Name = namespace, name
		}
		list = append(list, a)
	}
	return list
}

// A pluginConfig is the configuration of one plugin, or a list whose first plugin makes the interface.
type pluginConfig struct {
	Type    string
	IPAM    struct{ Type string }
	Plugins []pluginConfig
}

// attachedNetwork describes the network of an attachment by its definition.
func attachedNetwork(e Evidence, a attachment) (n Network) {
	var config pluginConfig
	if a.Name == "" || json.Unmarshal([]byte(e.Attachment(a.Namespace, a.Name)), &config) != nil {
		return n
	}
	if len(config.Plugins) > 0 {
		config = config.Plugins[0]
	}
	n.CNI = config.Type
	if !slices.Contains(underlays, config.Type) {
		return n
	}
	n.Backend, n.Encryption = config.Type, none
	if config.IPAM.Type == "spiderpool" {
		n.CNI = spiderpool
		if i, ok := e.find("", spiderpoolAgent); ok {
			n.CNIVersion = tag(i.container.Image)
		}
	}
	return n
}

// multus goes by the image, since each distribution gives the container a name of its own, and
// some only install the plugin from an init container.
func multus(e Evidence) string {
	for i := range e.DaemonSets {
		set := &e.DaemonSets[i]
		for _, c := range slices.Concat(set.Spec.Template.Spec.Containers, set.Spec.Template.Spec.InitContainers) {
			switch image := c.Image[strings.LastIndex(c.Image, "/")+1:]; {
			case !e.runs(set):
			case strings.Contains(image, "multus-cni"):
				return cmp.Or(tag(image), "installed")
			case c.Name == "kube-multus":
				return "installed"
			}
		}
	}
	return ""
}
