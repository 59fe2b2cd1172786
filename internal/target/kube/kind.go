// Package kube is the subject kind "kubernetes". It puts stock pods on a
// cluster, streams the agent into them over exec, keeps them alive for a run
// and removes them again. It knows nothing of workloads or statistics.
//
// A builder builds the manifests and touches no cluster; a subject holds the
// live objects. Package pods creates, awaits and sweeps them. Every object
// carries the labels of its run, so clean-up needs no state file.
package kube

import (
	"cmp"
	"time"

	"tare/internal/param"
	"tare/internal/target"
	"tare/internal/vocab"
)

// Kinds returns the kinds of subject that this package offers.
func Kinds() []target.Kind {
	return []target.Kind{{
		Name:    "kubernetes",
		Summary: "a real cluster: its pod, service and host networks, its volumes and its API",
		Options: param.List(contextKey, inClusterKey, namespaceKey, namespaceLabelsKey, clientNodeKey, serverNodeKey,
			nodeSelectorKey, clientSelectorKey, serverSelectorKey, zoneKey, placementKey, nodeWaitKey, target.Pairs,
			imageKey, runtimeClassKey,
			familyKey, interfaceKey, hostInterfaceKey, target.Ports, templateKey, target.MaxLoad, storageClassKey,
			volumeSizeKey, target.SSBD, servicesKey),
		Describe: describe,
		Preview:  preview,
		Open:     open,
		Doctor:   doctor,
		Clean:    clean,
	}}
}

func describe(options param.Values) (target.Description, error) {
	if err := checkOptions(options); err != nil {
		return target.Description{}, err
	}
	description := target.Description{
		Offers: []target.Capability{
			target.HasNetwork, target.HasCompute, target.HasStorage, target.HasNodes, target.HasKubernetes,
		},
		Paths:    []vocab.Path{vocab.Host, vocab.Pod, vocab.Service, vocab.NodePort, vocab.SameNode},
		Remote:   true,
		Cluster:  cmp.Or(contextKey.Of(options), inClusterKey.Name()),
		Duration: 500 * time.Millisecond,
		Warmup:   100 * time.Millisecond,
	}
	choice := param.Values{}
	for _, key := range param.List(
		clientNodeKey, serverNodeKey, nodeSelectorKey, clientSelectorKey, serverSelectorKey, zoneKey, placementKey) {
		if value, given := options[key.Name]; given {
			choice[key.Name] = value
		}
	}
	description.NodeChoice = choice.String()
	if interfaceKey.Of(options) != "" { // A Service leads only to a pod's first network.
		description.Paths = []vocab.Path{vocab.Host, vocab.Pod, vocab.SameNode}
	}
	describeCrowd(options, &description)
	return description, nil
}
