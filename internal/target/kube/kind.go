// Package kube is the subject kind "kubernetes". It puts stock pods on a
// cluster, streams the agent into them over exec, keeps them alive for a run
// and removes them again. It knows nothing of workloads or statistics.
//
// A blueprint says what would be made and touches nothing; a subject is what
// was made from it. Every object carries the labels of its run, so clean-up
// needs no state file.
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
	"tare/internal/vocab"
)

// defaultImage has a tag because an image without one is pulled at every start.
const defaultImage = "busybox:1.35"

// A spread says how the zones of a client and its server relate.
type spread string

const (
	sameZone  spread = "same-zone"
	crossZone spread = "cross-zone"
)

// A family is a version of IP. The empty one is a pod's first.
type family string

const (
	ipv4 family = "ipv4"
	ipv6 family = "ipv6"
)

var (
	contextKey        = param.String("context", "the kubeconfig context of the cluster").Private(param.ClusterName)
	inClusterKey      = param.Switch("in-cluster", "use the cluster that tare itself runs in, as its pod's service account")
	namespaceKey      = nameKey("namespace", "an existing namespace to work in; without it tare makes one", validation.IsDNS1123Label).Private(param.NamespaceName)
	clientNodeKey     = nameKey("client-node", "the node of the client, of compute workloads and of the volume", validation.IsDNS1123Subdomain).Private(param.NodeName)
	serverNodeKey     = nameKey("server-node", "the node of the server", validation.IsDNS1123Subdomain).Private(param.NodeName)
	nodeSelectorKey   = selectorKey("node-selector", "labels that every node must have, as key=value, separated by spaces")
	clientSelectorKey = selectorKey("client-selector", "labels that the client's node must have")
	serverSelectorKey = selectorKey("server-selector", "labels that the server's node must have")
	zoneKey           = nameKey("zone", "the zone of the client, and of the server unless placement is cross-zone", validation.IsValidLabelValue).Public()
	placementKey      = param.Choice("placement", "how the two nodes' zones must relate; without it, one zone where possible", sameZone, crossZone)
	pairsKey          = param.Int("pairs", "how many pairs of nodes the rounds are spread over", 1, 32).Default(1)
	imageKey          = param.String("image", "the pods' image, which needs a shell and sha256sum; without it, "+defaultImage).Private(param.ImageName)
	runtimeClassKey   = nameKey("runtime-class", "the RuntimeClass of all but the host-network pods", validation.IsDNS1123Subdomain).Public()
	familyKey         = param.Choice("ip-family", "the version of IP to measure; without it, the pods' first", ipv4, ipv6)
	interfaceKey      = param.String("interface", "the pods' interface to measure, such as net1 of a second network").Public()
	hostInterfaceKey  = param.String("host-interface", "the nodes' interface to measure on the host path").Public()
	templateKey       = param.File("pod-template", "a YAML file of a pod, which is merged into every pod")
	storageClassKey   = nameKey("storage-class", "the StorageClass of the volume; without it, the pod's own disk", validation.IsDNS1123Subdomain).Public()
	volumeSizeKey     = param.Size("volume-size", "the size of the claim, or the limit on the pod's own disk; without it, what the workloads need",
		unit.MiB, 1024*1024*unit.GiB)
)

// Kinds returns the kinds of subject that this package offers.
func Kinds() []target.Kind {
	return []target.Kind{{
		Name:    "kubernetes",
		Summary: "a real cluster: its pod, service and host networks, its volumes and its API",
		Options: param.List(contextKey, inClusterKey, namespaceKey, clientNodeKey, serverNodeKey, nodeSelectorKey,
			clientSelectorKey, serverSelectorKey, zoneKey, placementKey, pairsKey, imageKey, runtimeClassKey, familyKey,
			interfaceKey, hostInterfaceKey, templateKey, target.MaxLoad, storageClassKey, volumeSizeKey, target.SSBD),
		Describe: describe,
		Preview:  preview,
		Open:     open,
		Doctor:   doctor,
		Clean:    clean,
	}}
}

func describe(options param.Values) (target.Profile, error) {
	if err := checkOptions(options); err != nil {
		return target.Profile{}, err
	}
	profile := target.Profile{
		Offers:   []target.Capability{target.HasNetwork, target.HasCompute, target.HasStorage, target.HasNodes, target.HasKubernetes},
		Paths:    []vocab.Path{vocab.Host, vocab.Pod, vocab.Service, vocab.SameNode},
		Remote:   true,
		Pairs:    pairsKey.Of(options),
		Duration: 500 * time.Millisecond,
		Warmup:   100 * time.Millisecond,
	}
	if interfaceKey.Of(options) != "" { // A Service leads only to a pod's first network.
		profile.Paths = []vocab.Path{vocab.Host, vocab.Pod, vocab.SameNode}
	}
	return profile, nil
}

func checkOptions(options param.Values) error {
	var mistakes []error
	if (contextKey.Of(options) != "") == inClusterKey.Of(options) {
		mistakes = append(mistakes, errors.New("want either context=NAME or in-cluster=on; the current kubectl context is never a default"))
	}
	client, server := clientNodeKey.Of(options), serverNodeKey.Of(options)
	if client != "" && client == server {
		mistakes = append(mistakes, errors.New("client-node and server-node are the same; to measure within one node use the path same-node"))
	}
	if pairsKey.Of(options) > 1 && client+server != "" {
		mistakes = append(mistakes, errors.New("a named node is in one pair only; with pairs use client-selector and server-selector"))
	}
	for _, key := range []param.Key[labels.Set]{clientSelectorKey, serverSelectorKey} {
		if labels.Conflicts(nodeSelectorKey.Of(options), key.Of(options)) {
			mistakes = append(mistakes, fmt.Errorf("%s contradicts node-selector", key.Name()))
		}
	}
	if _, err := readTemplate(templateKey.Of(options)); err != nil {
		mistakes = append(mistakes, err)
	}
	return errors.Join(mistakes...)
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

// selectorKey also takes spaces between labels, since a comma ends an option in a flag.
func selectorKey(name, help string) param.Key[labels.Set] {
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
