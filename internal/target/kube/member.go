package kube

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"tare/internal/agent"
	"tare/internal/pods"
	"tare/internal/target"
)

// createPod gives a member a new pod, which does not run yet.
func (s *subject) createPod(ctx context.Context, m *member) error {
	s.placed.Lock()
	pod := s.agentPod(m)
	s.placed.Unlock()
	pod, err := s.api.admit(ctx, s.blueprint, pod)
	if err == nil {
		m.pods++
		pod, err = pods.Create(ctx, s.api.Core.Pods(s.namespace), pod)
	}
	if err != nil {
		return fmt.Errorf("create the %s's pod: %w", m.name, pods.WithAdvice(err))
	}
	m.pod = pod
	return nil
}

// awaitRunning waits for all the pod's containers, as a sidecar may carry the traffic, and reads back where it runs.
func (s *subject) awaitRunning(ctx context.Context, m *member) error {
	pod, err := s.api.Await(ctx, m.pod, pods.IsRunning, s.Log)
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
	device, holder := interfaceKey.Of(s.Options), "it"
	if m.duty.onHost() {
		device = hostInterfaceKey.Of(s.Options)
	}
	var held []netip.Addr
	if device == "" {
		for _, ip := range m.pod.Status.PodIPs {
			if addr, err := netip.ParseAddr(ip.IP); err == nil {
				held = append(held, addr)
			}
		}
	} else {
		var err error
		if held, err = agent.Addresses.Call(ctx, client.Conn, device); err != nil {
			return netip.Addr{}, err
		}
		holder = "its interface " + device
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
	_, err := s.api.Sweep(ctx, pods.Query{
		Resources: []pods.Resource{pods.Pods}, Namespace: s.namespace, Selector: s.selector(m).String(), Force: true,
	})
	if err != nil {
		return fmt.Errorf("delete pod %s: %w", m.pod.Name, err)
	}
	m.pod = nil
	return nil
}
