package kube

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"tare/internal/pods"
	"tare/internal/pods/capacity"
	"tare/internal/spell"
)

// A survey holds what was read of the cluster before anything is created.
// What the user may not read is absent from it.
type survey struct {
	// chooser is nil where nodes cannot be listed, or none is needed.
	chooser *chooser
	// otherPods are the pods of others on each chosen node.
	otherPods map[string][]corev1.Pod
	class     *storagev1.StorageClass
}

// node returns nil for one that the survey did not see.
func (s *survey) node(name string) *corev1.Node {
	if s.chooser == nil {
		return nil
	}
	return s.chooser.node(name)
}

// survey checks what the options name, and chooses the nodes.
func (c *client) survey(ctx context.Context, b *builder) (*survey, error) {
	s := &survey{otherPods: map[string][]corev1.Pod{}}
	if !b.ownNamespace {
		if _, err := c.Core.Namespaces().Get(ctx, b.namespace, metav1.GetOptions{}); apierrors.IsNotFound(err) {
			return nil, fmt.Errorf("the namespace %q does not exist; create it, or leave it out and tare makes one",
				b.namespace)
		}
	}
	var err error
	if b.storage != nil && b.storage.podType == claimedDisk {
		if s.class, err = c.storageClass(ctx, storageClassKey.Of(b.Options)); err != nil {
			return nil, err
		}
	}
	if len(b.endpoints) == 0 {
		return s, nil
	}
	switch s.chooser, err = c.newChooser(ctx, b); {
	case err != nil:
		return s, err
	case s.chooser == nil && b.tours():
		return nil, errToursNeedNodes
	case s.chooser == nil && b.hasSparePairs: // It cannot be known whether there are nodes for them.
		b.dropPairs(b.pairs[1:]...)
		return s, nil
	case s.chooser == nil:
		return s, nil
	}
	for {
		if err := s.chooser.choose(); err != nil {
			return nil, err
		}
		if c.haveRoom(ctx, s) {
			return s, nil
		}
	}
}

// newChooser returns nil where the user may not list nodes.
func (c *client) newChooser(ctx context.Context, b *builder) (*chooser, error) {
	var runtime *nodev1.Scheduling
	if name := b.idlePod("").Spec.RuntimeClassName; name != nil {
		switch class, err := c.Node.RuntimeClasses().Get(ctx, *name, metav1.GetOptions{}); {
		case apierrors.IsNotFound(err):
			return nil, fmt.Errorf("the cluster has no RuntimeClass %q", *name)
		case err == nil:
			runtime = class.Scheduling
		}
	}
	nodes, err := pods.Retry(ctx, pods.IsTransient, func() (*corev1.NodeList, error) {
		return c.Core.Nodes().List(ctx, metav1.ListOptions{})
	})
	switch {
	case apierrors.IsForbidden(err):
		return nil, nil //nolint:nilnil // The scheduler chooses instead.
	case err != nil:
		return nil, fmt.Errorf("list nodes: %w", err)
	}
	return newChooser(b, nodes.Items, runtime), nil
}

// storageClass returns nil where the user may not list classes.
func (c *client) storageClass(ctx context.Context, name string) (*storagev1.StorageClass, error) {
	classes, err := c.Storage.StorageClasses().List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, nil //nolint:nilerr,nilnil // The claim's events then say what is wrong.
	}
	var names []string
	for i, class := range classes.Items {
		if class.Name == name {
			return &classes.Items[i], nil
		}
		names = append(names, class.Name)
	}
	return nil, spell.Unknown("storage class", name, names)
}

// haveRoom lists the other pods on the chosen nodes, and marks the nodes that cannot take the pods.
func (c *client) haveRoom(ctx context.Context, s *survey) bool {
	room := true
	for _, slot := range s.chooser.slots() {
		node := s.chooser.node(slot.node)
		if node == nil || slot.noNode != nil {
			continue
		}
		list, err := c.Core.Pods("").List(ctx, metav1.ListOptions{
			FieldSelector: "spec.nodeName=" + node.Name + ",status.phase!=Succeeded,status.phase!=Failed",
			LabelSelector: managedByLabel + "!=" + manager,
		})
		if err != nil {
			continue
		}
		s.otherPods[node.Name] = list.Items
		all := slices.Clone(list.Items)
		for _, e := range s.chooser.inSlot(slot) {
			all = append(all, *s.chooser.unplacedPod(e))
		}
		if name := capacity.Shortage(node, all); name != "" {
			if name == corev1.ResourcePods {
				name = "room for pods"
			}
			s.chooser.full[node.Name] = fmt.Sprintf("has too little %s left", name)
			room = false
		}
	}
	return room
}
