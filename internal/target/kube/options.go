package kube

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	"tare/internal/param"
	"tare/internal/target"
	"tare/internal/unit"
)

const (
	// officialImages is what a short name such as busybox stands for, except to CRI-O, which may refuse it.
	officialImages = "docker.io/library/"
	// defaultImage has a tag because an image without one is pulled at every start.
	defaultImage = officialImages + "busybox:1.35"
)

// shortName gives an official image the name by which people, and older run files, know it.
func shortName(image string) string { return strings.TrimPrefix(image, officialImages) }

// A zoneRule says how the zones of a client and its server relate.
type zoneRule string

const (
	sameZone  zoneRule = "same-zone"
	crossZone zoneRule = "cross-zone"
)

// A family is a version of IP. The empty one is a pod's first.
type family string

const (
	ipv4 family = "ipv4"
	ipv6 family = "ipv6"
)

// These options say which cluster is used, and with what pods.
var (
	contextKey   = param.String("context", "the kubeconfig context of the cluster").Private(param.ClusterName)
	inClusterKey = param.Switch("in-cluster", "use the cluster that tare itself runs in, as its pod's service account")
	namespaceKey = nameKey("namespace", "an existing namespace to work in; without it tare makes one",
		validation.IsDNS1123Label).Private(param.NamespaceName)
	namespaceLabelsKey = labelsKey("namespace-labels",
		"labels for the namespace that tare makes, such as a mesh's, separated by spaces").About(param.Network)
	imageKey = param.String("image",
		"the pods' image, which needs a shell and sha256sum; without it, "+shortName(defaultImage)).
		Private(param.ImageName)
	templateKey = param.File("pod-template", "a YAML file of a pod, which is merged into every pod").
			Saved(templateToSave)
	runtimeClassKey = nameKey("runtime-class", "the RuntimeClass of all but the host-network pods",
		validation.IsDNS1123Subdomain).Public().About(param.Runtime)
)

// These options choose the nodes.
var (
	clientNodeKey   = nodeKey("client-node", "the node of the client, of compute workloads and of the volume")
	serverNodeKey   = nodeKey("server-node", "the node of the server")
	nodeSelectorKey = selectorKey("node-selector",
		"labels that every node must have, as key=value, separated by spaces")
	clientSelectorKey = selectorKey("client-selector", "labels that the client's node must have")
	serverSelectorKey = selectorKey("server-selector", "labels that the server's node must have")
	zoneKey           = nameKey("zone", "the zone of the client, and of the server unless placement is cross-zone",
		validation.IsValidLabelValue).Public().About(param.Placement)
	placementKey = param.Choice("placement",
		"how the two nodes' zones must relate; without it, one zone where possible", sameZone, crossZone).
		About(param.Placement)
	nodeWaitKey = param.Duration("node-wait",
		"how long a pod may wait for an autoscaler to add a node; without it, 10m where tare sees an autoscaler",
		0, time.Hour)
)

// These options choose the network and the volume.
var (
	familyKey = param.Choice("ip-family", "the version of IP to measure; without it, the pods' first", ipv4, ipv6).
			About(param.Network)
	interfaceKey = param.String("interface", "the pods' interface to measure, such as net1 of a second network").
			Public().About(param.Network)
	hostInterfaceKey = param.String("host-interface", "the nodes' interface to measure on the host path").
				Public().About(param.Network)
	storageClassKey = nameKey("storage-class", "the StorageClass of the volume; without it, the pod's own disk",
		validation.IsDNS1123Subdomain).Public().About(param.Storage)
	volumeSizeKey = param.Size("volume-size",
		"the size of the claim, or the limit on the pod's own disk; without it, what the workloads need, "+
			"and for a claim at least "+smallestClaim.String(),
		unit.MiB, 1024*1024*unit.GiB).About(param.Storage)
)

func checkOptions(options param.Values) error {
	var mistakes []error
	if (contextKey.Of(options) != "") == inClusterKey.Of(options) {
		mistakes = append(mistakes,
			errors.New("want either context=NAME or in-cluster=on; the current kubectl context is never a default"))
	}
	client, server := clientNodeKey.Of(options), serverNodeKey.Of(options)
	if client != "" && client == server {
		mistakes = append(mistakes,
			errors.New("client-node and server-node are the same; to measure within one node use the path same-node"))
	}
	pairs := target.Pairs.Of(options)
	byRole := client+server != "" || len(clientSelectorKey.Of(options))+len(serverSelectorKey.Of(options)) > 0
	switch {
	case pairs > 1 && client+server != "":
		mistakes = append(mistakes,
			errors.New("a named node is in one pair only; with pairs use client-selector and server-selector"))
	case pairs == target.AllPairs && byRole:
		mistakes = append(mistakes,
			errors.New("under pairs=all every node is client and server; choose the nodes with node-selector or zone"))
	case pairs == target.AllPairs && placementKey.Of(options) == crossZone:
		mistakes = append(mistakes, errors.New("pairs=all measures within zones where it can, "+
			"since distance would pass for a slow node; for placement=cross-zone give pairs a number"))
	}
	for _, key := range []param.Key[labels.Set]{clientSelectorKey, serverSelectorKey} {
		if labels.Conflicts(nodeSelectorKey.Of(options), key.Of(options)) {
			mistakes = append(mistakes, fmt.Errorf("%s contradicts node-selector", key.Name()))
		}
	}
	if err := checkNamespaceLabels(options, namespaceKey.Of(options)); err != nil {
		mistakes = append(mistakes, err)
	}
	if _, err := readTemplate(templateKey.Of(options)); err != nil {
		mistakes = append(mistakes, err)
	}
	return errors.Join(mistakes...)
}

// checkNamespaceLabels takes the namespace that the user named, if any.
func checkNamespaceLabels(options param.Values, namespace string) error {
	for key := range namespaceLabelsKey.Of(options) {
		switch {
		case namespace != "":
			return fmt.Errorf("namespace-labels are for a namespace that tare makes, and it never changes yours; "+
				"label %s yourself, or leave it out", namespace)
		case isOwnLabel(key):
			return fmt.Errorf("namespace-labels: the label %s is tare's own", key)
		}
	}
	return nil
}

// nameKey takes a name that passes one of the API server's own rules.
func nameKey(name, help string, rule func(string) []string) param.Key[string] {
	return param.String(name, help).Check(func(text string) error {
		if broken := rule(text); len(broken) > 0 {
			return errors.New(broken[0])
		}
		return nil
	})
}

func nodeKey(name, help string) param.Key[string] {
	return nameKey(name, help, validation.IsDNS1123Subdomain).Private(param.NodeName).About(param.Placement)
}

func selectorKey(name, help string) param.Key[labels.Set] {
	return labelsKey(name, help).About(param.Placement)
}

// labelsKey also takes spaces between labels, since a comma ends an option in a flag.
func labelsKey(name, help string) param.Key[labels.Set] {
	parse := func(text string) (labels.Set, error) {
		terms := strings.FieldsFunc(text, func(r rune) bool { return r == ',' || r == ' ' })
		set, err := labels.ConvertSelectorToLabelsMap(strings.Join(terms, ","))
		if err != nil || len(set) == 0 {
			return nil, errors.New("want labels such as pool=blue")
		}
		return set, nil
	}
	return param.New(name, "labels", help, parse, func(set labels.Set) param.Value {
		return param.Text(strings.ReplaceAll(set.String(), ",", " "))
	}).Private(param.Labels)
}
