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
	"tare/internal/target"
)

// recoveryTimeout is how long the run waits for an agent that has gone.
const recoveryTimeout = 2 * time.Minute

// ensure brings back those of the members whose agents have gone, and fails where the run must stop.
func (s *subject) ensure(ctx context.Context, members ...*member) error {
	if err := s.monitor.alarm(); err != nil {
		return err
	}
	for _, m := range members {
		if m.refused != nil {
			return m.refused
		}
	}
	// Mending one member can move its seat, and so unsettle another.
	for {
		i := slices.IndexFunc(members, func(m *member) bool { return !m.inPlace() })
		if i < 0 {
			return nil
		}
		if err := s.recover(ctx, members[i]); err != nil {
			return err
		}
	}
}

func (m *member) inPlace() bool {
	return m.endpoint != nil && m.endpoint.Err() == nil && m.endpoint.Node == m.seat.node
}

// recover tries until the member has an agent again. It then gives the whole
// run up, since every further trial would wait as long.
func (s *subject) recover(ctx context.Context, m *member) error {
	if m.endpoint != nil {
		_ = m.endpoint.Close() // It has ended, or its place is no longer the right one.
		m.endpoint = nil
		s.Log(fmt.Sprintf("lost the %s's agent; bringing it back", m.name))
	}
	bounded, cancel := context.WithTimeout(ctx, recoveryTimeout)
	defer cancel()
	var cause error
	for {
		s.monitor.look(bounded)
		if err := s.monitor.alarm(); err != nil {
			return err
		}
		err := s.mend(bounded, m)
		if err == nil {
			s.monitor.follow(s.usedNodes())
			return nil
		}
		if cause == nil || bounded.Err() == nil {
			cause = err
		}
		switch stopped := pods.Sleep(bounded, pods.RetryInterval); {
		case ctx.Err() != nil:
			return errors.Join(context.Cause(ctx), cause)
		case stopped != nil:
			return target.Abort("the %s's agent did not come back within %v: %v", m.name, recoveryTimeout, cause)
		}
	}
}

// mend starts a new agent: in the old pod if that still runs, and else in a new one.
func (s *subject) mend(ctx context.Context, m *member) error {
	if m.pod != nil {
		pod, err := s.api.Core.Pods(s.namespace).Get(ctx, m.pod.Name, metav1.GetOptions{})
		if err != nil && !apierrors.IsNotFound(err) {
			return err
		}
		if err == nil && pods.IsRunning(pod) && pod.Spec.NodeName == m.seat.node {
			m.pod = pod
			return s.startAgent(ctx, m)
		}
		why := "it was deleted"
		if err == nil {
			why = s.api.Diagnose(ctx, pod).Text
		}
		s.Log(fmt.Sprintf("replacing pod %s: %s", m.pod.Name, why))
		if err := s.removePod(ctx, m); err != nil {
			return err
		}
	}
	if err := s.reseat(ctx, m.seat); err != nil {
		return err
	}
	if err := s.createPod(ctx, m); err != nil {
		return err
	}
	if err := s.awaitRunning(ctx, m); err != nil {
		return err
	}
	return s.startAgent(ctx, m)
}

// reseat moves a seat whose node is being drained, or has gone, to one just like it.
func (s *subject) reseat(ctx context.Context, seat *seat) error {
	if s.survey.chooser == nil || seat.named {
		return nil
	}
	old := s.survey.chooser.node(seat.node)
	now, err := s.api.newChooser(ctx, s.blueprint)
	if err != nil || now == nil || old == nil {
		return err
	}
	taken := slices.DeleteFunc(s.usedNodes(), func(name string) bool { return name == seat.node })
	fit, err := now.candidates(seat, taken)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(fit, func(n *corev1.Node) bool { return n.Name == seat.node }) {
		return nil
	}
	i := slices.IndexFunc(fit, func(n *corev1.Node) bool { return alike(old, n) })
	if i < 0 {
		return fmt.Errorf("node %s takes no more pods, and no other has its zone, type and kernel", seat.node)
	}
	s.Log(fmt.Sprintf("node %s takes no more pods; the %s moves to %s, of the same zone, type and kernel", seat.node, seat.role, fit[i].Name))
	if s.survey.chooser.node(fit[i].Name) == nil {
		s.survey.chooser.nodes = append(s.survey.chooser.nodes, fit[i])
	}
	seat.node = fit[i].Name
	return nil
}
