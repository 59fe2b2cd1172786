package kube

import (
	"context"
	"errors"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"tare/internal/lists"
	"tare/internal/pods"
	"tare/internal/target"
)

// This file waits for nodes that the cluster does not have yet. Only a pod that waits makes an
// autoscaler add one, so tare then leaves the choice of nodes to the scheduler.

const (
	defaultNodeWait = 10 * time.Minute
	// autoscalerNotice is how long an autoscaler gets to announce a node. The cluster autoscaler looks every 10 s.
	autoscalerNotice = 30 * time.Second
)

// nodePatience waits out all of a node-wait that the user gave, as events may be absent or unreadable.
func (b *builder) nodePatience() pods.Patience {
	if wait, given := nodeWaitKey.Lookup(b.Options); given {
		return pods.Patience{Unannounced: wait, Announced: wait}
	}
	return pods.Patience{Unannounced: autoscalerNotice, Announced: defaultNodeWait}
}

// mayGetNodes reports whether an autoscaler could give the slots the nodes that they lack.
func (c *client) mayGetNodes(ctx context.Context, now *chooser) bool {
	if now.tours() {
		return false
	}
	for _, slot := range now.pairs[0].slots() {
		if _, err := now.candidates(slot, nil); slot.named && err != nil {
			return false
		}
	}
	if wait, given := nodeWaitKey.Lookup(now.Options); given {
		return wait > 0
	}
	const karpenter, clusterAutoscaler = "/apis/karpenter.sh", "cluster-autoscaler-status"
	_, err := c.ConfigMaps(metav1.NamespaceSystem).Get(ctx, clusterAutoscaler, metav1.GetOptions{})
	return err == nil || c.Core.Get().AbsPath(karpenter).Do(ctx).Error() == nil
}

func (b *builder) shortageNotice(shortage error) string {
	return fmt.Sprintf("the cluster lacks nodes now (%v), so the pods wait up to %v each for an autoscaler to add "+
		"one, which may cost money; node-wait=0s forbids that", shortage, b.nodePatience().Announced)
}

// awaitNode learns the node of a slot from its first pod.
func (s *subject) awaitNode(ctx context.Context, e *endpoint) error {
	pod, err := s.api.AwaitNode(ctx, e.pod, s.nodePatience(), s.Log)
	shortage := s.survey.shortage
	switch {
	case err == nil:
		return s.takeNode(e.slot, pod.Spec.NodeName)
	case ctx.Err() != nil || shortage == nil:
		return err
	case errors.Is(shortage, errors.ErrUnsupported) && e.slot == s.pairs[0].server:
		// What needs only one node goes on, as it would with no autoscaler.
		e.slot.noNode = target.Unsupported("%v; no other came: %v", shortage, err)
		e.refused = e.slot.noNode
		return s.removePod(ctx, e)
	}
	return fmt.Errorf("%w; no node came: %w", shortage, err)
}

// takeNode does not trust anti-affinity, which holds only between nodes that have a hostname label.
func (s *subject) takeNode(slot *nodeSlot, node string) error {
	s.placed.Lock()
	defer s.placed.Unlock()
	for _, other := range s.slots() {
		mayShare := (slot.sharesNode || other.sharesNode) && other != slot.apart
		if slot.apart != nil && other.apart != nil && other.node == node && !mayShare {
			return fmt.Errorf("the scheduler put the %s on %s, beside the %s; name the nodes with client-node and "+
				"server-node", slot.role, node, other.role)
		}
	}
	slot.node = node
	return nil
}

// meetNewNodes reads the nodes again once the scheduler has chosen, and holds them to tare's own rules.
func (s *subject) meetNewNodes(ctx context.Context) (err error) {
	if s.survey.chooser, err = s.api.newChooser(ctx, s.builder); err != nil {
		return err
	}
	for _, name := range s.usedNodes() {
		if node := s.survey.node(name); node != nil && isVirtual(node) {
			return fmt.Errorf("the scheduler chose %s, which is a virtual node; exclude it with node-selector", name)
		}
	}
	s.Log("the scheduler chose " + lists.FirstFew(s.usedNodes()))
	return nil
}
