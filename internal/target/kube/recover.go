package kube

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"tare/internal/pods"
	"tare/internal/record"
	"tare/internal/target"
)

// recoveryTimeout is how long the run waits for an agent that has gone.
const recoveryTimeout = 2 * time.Minute

// ensure brings back those of the endpoints whose agents have gone, and fails where the run must stop.
func (s *subject) ensure(ctx context.Context, endpoints ...*endpoint) error {
	if err := context.Cause(s.monitor.aborted); err != nil {
		return err
	}
	for _, e := range endpoints {
		if e.refused != nil {
			return e.refused
		}
	}
	// Recovering one endpoint can move its slot to another node, which the others in that slot must follow.
	for {
		i := slices.IndexFunc(endpoints, func(e *endpoint) bool { return !e.inPlace() })
		if i < 0 {
			return nil
		}
		if err := s.recover(ctx, endpoints[i]); err != nil {
			return err
		}
	}
}

func (e *endpoint) inPlace() bool {
	return e.live != nil && e.live.Err() == nil && e.live.Node == e.slot.node
}

// recover tries until the endpoint has an agent again. It then gives the whole
// run up, since every further trial would wait as long.
func (s *subject) recover(ctx context.Context, e *endpoint) error {
	if e.live != nil {
		_ = e.live.Close() // It has ended, or its place is no longer the right one.
		e.live = nil
		s.Log(fmt.Sprintf("lost the %s's agent; bringing it back", e.name))
	}
	bounded, cancel := context.WithTimeout(ctx, recoveryTimeout)
	defer cancel()
	var cause error
	for {
		s.monitor.checkNodes(bounded)
		if err := context.Cause(s.monitor.aborted); err != nil {
			return err
		}
		err := s.restartAgent(bounded, e)
		if err == nil {
			s.monitor.follow(s.usedNodes())
			return nil
		}
		if e.refused != nil {
			return e.refused
		}
		if cause == nil || bounded.Err() == nil {
			cause = err
		}
		switch stopped := pods.Sleep(bounded, pods.RetryInterval); {
		case ctx.Err() != nil:
			return errors.Join(context.Cause(ctx), cause)
		case stopped != nil:
			return target.Abort("the %s's agent did not come back within %v: %v", e.name, recoveryTimeout, cause)
		}
	}
}

// restartAgent starts a new agent: in the old pod if that still runs, and else in a new one.
func (s *subject) restartAgent(ctx context.Context, e *endpoint) error {
	if e.pod != nil {
		pod, err := s.api.Pods(s.namespace).Get(ctx, e.pod.Name, metav1.GetOptions{})
		if err != nil && !apierrors.IsNotFound(err) {
			return err
		}
		if err == nil && pods.IsRunning(pod) && pod.Spec.NodeName == e.slot.node {
			e.pod = pod
			return s.startAgent(ctx, e)
		}
		why := "it was deleted"
		if err == nil {
			why = s.api.Diagnose(ctx, pod).Text
		}
		s.Log(fmt.Sprintf("replacing pod %s: %s", e.pod.Name, why))
		if err := s.removePod(ctx, e); err != nil {
			return err
		}
		s.note(record.Event{Kind: record.PodReplaced, Node: e.slot.node, Reason: why}, e.slot)
	}
	if e.slot.isPeer { // No other node can stand in for it.
		if reason := s.whyUnfitNow(ctx, e.slot.node); reason != "" {
			e.refused = fmt.Errorf("node %s %s", e.slot.node, reason)
			return e.refused
		}
	}
	if err := s.relocate(ctx, e.slot); err != nil {
		return err
	}
	if err := s.createPod(ctx, e); err != nil {
		return err
	}
	if err := s.awaitRunning(ctx, e); err != nil {
		return err
	}
	return s.startAgent(ctx, e)
}

// relocate moves a slot whose node is being drained, or has gone, to one just like it.
func (s *subject) relocate(ctx context.Context, slot *nodeSlot) error {
	if s.survey.chooser == nil || slot.named || slot.isPeer {
		return nil
	}
	old := s.survey.chooser.node(slot.node)
	now, err := s.api.newChooser(ctx, s.builder)
	if err != nil || now == nil || old == nil {
		return err
	}
	taken := slices.DeleteFunc(s.usedNodes(), func(name string) bool { return name == slot.node })
	if slot.sharesNode {
		taken = []string{slot.apart.node}
	}
	fit, err := now.candidates(slot, taken)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(fit, func(n *corev1.Node) bool { return n.Name == slot.node }) {
		return nil
	}
	i := slices.IndexFunc(fit, func(n *corev1.Node) bool { return alike(old, n) })
	if i < 0 {
		return fmt.Errorf("node %s takes no more pods, and no other has its zone, type and kernel", slot.node)
	}
	s.Log(fmt.Sprintf("node %s takes no more pods; the %s moves to %s, of the same zone, type and kernel",
		slot.node, slot.role, fit[i].Name))
	if s.survey.chooser.node(fit[i].Name) == nil {
		s.survey.chooser.nodes = append(s.survey.chooser.nodes, fit[i])
	}
	s.note(record.Event{
		Kind: record.NodeChanged, Node: slot.node, To: fit[i].Name, Reason: "it took no more pods",
	}, slot)
	slot.earlier, slot.node = append(slot.earlier, slot.node), fit[i].Name
	return nil
}

func (s *subject) note(event record.Event, slot *nodeSlot) {
	if !slot.isPeer {
		event.Role = slot.role
	}
	s.events = append(s.events, event)
}

// Events implements target.Historian.
func (s *subject) Events() []record.Event {
	events := s.events
	s.events = nil
	return events
}
