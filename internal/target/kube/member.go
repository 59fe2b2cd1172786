package kube

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"tare/internal/agent"
	"tare/internal/target"
)

const (
	// startTimeout bounds the start of a pod that shows no fault: an image or a cloud's disk can take minutes.
	startTimeout = 5 * time.Minute
	// quietStart is how long a pod may take before the user is told what it waits for, and how often again.
	quietStart = 10 * time.Second
)

// createPod gives a member a new pod, which does not run yet.
func (s *subject) createPod(ctx context.Context, m *member) error {
	s.placed.Lock()
	pod := s.agentPod(m)
	s.placed.Unlock()
	pod, err := s.api.admit(ctx, s.blueprint, pod)
	if err == nil {
		m.pods++
		pod, err = create(ctx, s.api.core.Pods(s.namespace), pod)
	}
	if err != nil {
		return fmt.Errorf("create the %s's pod: %w", m.name, advise(err))
	}
	m.pod = pod
	return nil
}

// awaitRunning waits for all the pod's containers, as a sidecar may carry the traffic, and reads back where it runs.
func (s *subject) awaitRunning(ctx context.Context, m *member) error {
	pod, err := s.await(ctx, m.pod, isRunning)
	if err != nil {
		return err
	}
	s.placed.Lock()
	defer s.placed.Unlock()
	m.pod = pod
	if m.seat.node == "" {
		m.seat.node = pod.Spec.NodeName
	}
	switch {
	case pod.Spec.NodeName != m.seat.node:
		return fmt.Errorf("pod %s runs on %s, and was meant for %s; an admission webhook may have moved it", pod.Name, pod.Spec.NodeName, m.seat.node)
	case pod.Spec.HostNetwork != m.duty.onHost():
		return fmt.Errorf("pod %s was admitted with hostNetwork=%t, so it would measure another path", pod.Name, pod.Spec.HostNetwork)
	}
	return nil
}

func isRunning(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodRunning && pod.Status.PodIP != "" && pod.DeletionTimestamp == nil &&
		slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
			return c.Type == corev1.ContainersReady && c.Status == corev1.ConditionTrue
		})
}

// await looks at a pod until done holds. It gives up as soon as the pod's trouble has outlasted its patience.
func (s *subject) await(ctx context.Context, pod *corev1.Pod, done func(*corev1.Pod) bool) (*corev1.Pod, error) {
	start := time.Now()
	var (
		last                diagnosis
		since, looked, told = start, start, start
	)
	for {
		now, err := persist(ctx, passing, func() (*corev1.Pod, error) {
			return s.api.core.Pods(pod.Namespace).Get(ctx, pod.Name, metav1.GetOptions{})
		})
		if err != nil {
			return nil, fmt.Errorf("wait for pod %s: %w", pod.Name, advise(err))
		}
		if done(now) {
			return now, nil
		}
		if time.Since(looked) > time.Second {
			found := s.api.diagnose(ctx, now)
			if looked = time.Now(); found.patience != last.patience {
				since = looked
			}
			last = found
			if time.Since(since) >= last.patience || time.Since(start) > startTimeout {
				return nil, fmt.Errorf("pod %s cannot start: %s", pod.Name, last.text)
			}
			if time.Since(told) > quietStart {
				told = time.Now()
				s.Log(fmt.Sprintf("waiting for pod %s: %s", pod.Name, last.text))
			}
		}
		if err := pause(ctx, pollEvery); err != nil {
			return nil, err
		}
	}
}

// startAgent connects a member to a new agent in its running pod.
func (s *subject) startAgent(ctx context.Context, m *member) error {
	client, err := s.Agent(ctx, m.pod)
	if err != nil {
		return err
	}
	addr, err := s.address(ctx, m, client)
	if err != nil {
		return errors.Join(fmt.Errorf("pod %s: %w", m.pod.Name, err), client.Close())
	}
	m.endpoint = &target.Endpoint{Client: client, Addr: addr, Node: m.pod.Spec.NodeName}
	return nil
}

// address returns the one that is measured. A pod on the host's network has its node's.
func (s *subject) address(ctx context.Context, m *member, client *agent.Client) (netip.Addr, error) {
	link, holder := interfaceKey.Of(s.Options), "it"
	if m.duty.onHost() {
		link = hostInterfaceKey.Of(s.Options)
	}
	var held []netip.Addr
	if link == "" {
		for _, ip := range m.pod.Status.PodIPs {
			if addr, err := netip.ParseAddr(ip.IP); err == nil {
				held = append(held, addr)
			}
		}
	} else {
		var err error
		if held, err = agent.Addresses.Call(ctx, client.Conn, link); err != nil {
			return netip.Addr{}, err
		}
		holder = "its interface " + link
	}
	want := familyKey.Of(s.Options)
	if i := slices.IndexFunc(held, func(a netip.Addr) bool { return want == "" || familyOf(a) == want }); i >= 0 {
		return held[i], nil
	}
	if len(held) == 0 {
		return netip.Addr{}, fmt.Errorf("%s has no address", holder)
	}
	return netip.Addr{}, fmt.Errorf("%s has no %s address, only %v", holder, want, held)
}

func familyOf(addr netip.Addr) family {
	if addr.Is4() {
		return ipv4
	}
	return ipv6
}

// removePod deletes a member's pod and waits until it has gone, so that a Service never has two backends.
func (s *subject) removePod(ctx context.Context, m *member) error {
	pods := s.api.core.Pods(s.namespace)
	for start := time.Now(); ; {
		options := metav1.DeleteOptions{}
		if time.Since(start) > forceAfter {
			options.GracePeriodSeconds = new(int64(0))
		}
		switch err := pods.Delete(ctx, m.pod.Name, options); {
		case apierrors.IsNotFound(err):
			m.pod = nil
			return nil
		case err != nil:
			return fmt.Errorf("delete pod %s: %w", m.pod.Name, err)
		}
		if err := pause(ctx, 2*pollEvery); err != nil {
			return err
		}
	}
}
