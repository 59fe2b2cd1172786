package kube

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"tare/internal/lists"
	"tare/internal/pods"
	"tare/internal/pods/capacity"
	"tare/internal/spell"
)

// A survey holds what was read of the cluster before anything is created.
// What the user may not read is absent from it.
type survey struct {
	// chooser is nil where nodes cannot be listed, none is needed, or there is a shortage.
	chooser *chooser
	// otherPods are the pods of others on each chosen node.
	otherPods map[string][]corev1.Pod
	class     *storagev1.StorageClass
	// shortage is why tare could not choose among the nodes that there are, where an autoscaler may add more.
	shortage error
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
		if _, err := c.Namespaces().Get(ctx, b.namespace, metav1.GetOptions{}); apierrors.IsNotFound(err) {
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
	b.imposed = c.foresee(ctx, b)
	err = c.chooseNodes(ctx, b, s)
	if b.ownNamespace && (err != nil || s.shortage != nil) && b.imposed.narrowsNodes() {
		b.imposed = imposed{} // That may hold only for the namespace that stood in.
		err = c.chooseNodes(ctx, b, s)
	}
	return s, err
}

// chooseNodes lays the subject out afresh, and gives its slots their nodes or leaves that to the scheduler.
func (c *client) chooseNodes(ctx context.Context, b *builder, s *survey) (err error) {
	b.layout, s.shortage = newLayout(b.Request), nil
	if s.chooser, err = c.newChooser(ctx, b); err != nil {
		return err
	}
	if s.chooser != nil {
		err = s.chooser.choose()
		for err == nil && !c.haveRoom(ctx, s) {
			err = s.chooser.choose()
		}
		shortage := cmp.Or(err, b.pairs[0].server.noNode)
		if shortage == nil || !c.mayGetNodes(ctx, s.chooser) {
			return err
		}
		b.layout, s.chooser, s.shortage = newLayout(b.Request), nil, shortage
	}
	if b.tours() {
		return errToursNeedNodes
	}
	if b.hasSparePairs { // It cannot be known whether there are nodes for them.
		b.dropPairs(b.pairs[1:]...)
	}
	return nil
}

// newChooser returns nil where the user may not list nodes.
func (c *client) newChooser(ctx context.Context, b *builder) (*chooser, error) {
	var runtime *nodev1.Scheduling
	if name := b.idlePod("").Spec.RuntimeClassName; name != nil {
		switch class, err := c.RuntimeClasses().Get(ctx, *name, metav1.GetOptions{}); {
		case apierrors.IsNotFound(err):
			return nil, fmt.Errorf("the cluster has no RuntimeClass %q", *name)
		case err == nil:
			runtime = class.Scheduling
		}
	}
	nodes, err := pods.Retry(ctx, pods.IsTransient, func() (nodes []corev1.Node, err error) {
		err = pods.Each(ctx, c.Nodes().List, metav1.ListOptions{}, func(node *corev1.Node) {
			node.ManagedFields, node.Status.Images = nil, nil // They are most of its size.
			nodes = append(nodes, *node)
		})
		return nodes, err
	})
	switch {
	case apierrors.IsForbidden(err):
		return nil, nil //nolint:nilnil // The scheduler chooses instead.
	case err != nil:
		return nil, fmt.Errorf("list nodes: %w", err)
	}
	return newChooser(b, nodes, runtime), nil
}

// storageClass returns nil where the user may not list classes.
func (c *client) storageClass(ctx context.Context, name string) (*storagev1.StorageClass, error) {
	classes, err := pods.All[storagev1.StorageClass](ctx, c.StorageClasses().List, metav1.ListOptions{})
	if err != nil {
		return nil, nil //nolint:nilerr,nilnil // The claim's events then say what is wrong.
	}
	var names []string
	for i, class := range classes {
		if class.Name == name {
			return &classes[i], nil
		}
		names = append(names, class.Name)
	}
	return nil, spell.Unknown("storage class", name, names)
}

// haveRoom lists the other pods on the chosen nodes, and marks the nodes that cannot take the pods.
func (c *client) haveRoom(ctx context.Context, s *survey) bool {
	room := true
	placed := lists.Filter(s.chooser.endpoints, func(e *endpoint) bool { return e.slot.noNode == nil })
	for _, together := range lists.GroupBy(placed, func(e *endpoint) string { return e.slot.node }) {
		node := s.chooser.node(together[0].slot.node)
		if node == nil {
			continue
		}
		others, err := pods.All[corev1.Pod](ctx, c.Pods("").List, metav1.ListOptions{
			FieldSelector: "spec.nodeName=" + node.Name + ",status.phase!=Succeeded,status.phase!=Failed",
			LabelSelector: managedByLabel + "!=" + manager,
		})
		if err != nil {
			continue
		}
		s.otherPods[node.Name] = others
		all := slices.Clone(others)
		for _, e := range together {
			all = append(all, *s.chooser.unplacedPod(e))
		}
		if name := capacity.Shortage(node, all); name != "" {
			s.chooser.full[node.Name] = tooLittle(name)
			room = false
		}
	}
	return room
}

// tooLittle is worded to follow a node's name.
func tooLittle(name corev1.ResourceName) string {
	if name == corev1.ResourcePods {
		name = "room for pods"
	}
	return fmt.Sprintf("has too little %s left", name)
}
