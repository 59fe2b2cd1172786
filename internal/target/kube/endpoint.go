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

// createPod gives an endpoint a new pod, which does not run yet.
func (s *subject) createPod(ctx context.Context, e *endpoint) error {
	s.placed.Lock()
	pod := s.placedPod(e)
	s.placed.Unlock()
	pod, _, err := s.api.admit(ctx, s.builder, pod)
	if err == nil {
		e.pods++
		pod, err = pods.Create(ctx, s.api.Pods(s.namespace), pod)
	}
	if err != nil {
		return fmt.Errorf("create the %s's pod: %w", e.name, pods.WithAdvice(err))
	}
	e.pod = pod
	return nil
}

// awaitRunning waits for all the pod's containers, as a sidecar may carry the traffic, and reads back where it runs.
func (s *subject) awaitRunning(ctx context.Context, e *endpoint) error {
	pod, err := s.api.Await(ctx, e.pod, pods.IsRunning, s.Log)
	if err != nil {
		return err
	}
	s.placed.Lock()
	defer s.placed.Unlock()
	e.pod = pod
	if e.slot.node == "" {
		e.slot.node = pod.Spec.NodeName
	}
	switch {
	case pod.Spec.NodeName != e.slot.node:
		return fmt.Errorf("pod %s runs on %s, and was meant for %s; an admission webhook may have moved it",
			pod.Name, pod.Spec.NodeName, e.slot.node)
	case pod.Spec.HostNetwork != e.podType.onHost():
		return fmt.Errorf("pod %s was admitted with hostNetwork=%t, so it would measure another path",
			pod.Name, pod.Spec.HostNetwork)
	}
	return nil
}

// startAgent connects an endpoint to a new agent in its running pod.
func (s *subject) startAgent(ctx context.Context, e *endpoint) error {
	client, err := s.Agent(ctx, e.pod)
	if err != nil {
		return err
	}
	addr, err := s.address(ctx, e, client)
	if err != nil {
		return errors.Join(fmt.Errorf("pod %s: %w", e.pod.Name, err), client.Close())
	}
	e.live = &target.Endpoint{Client: client, Addr: addr, Node: e.pod.Spec.NodeName, Ports: s.Ports()}
	return nil
}

// address returns the one that is measured. A pod on the host's network has its node's.
func (s *subject) address(ctx context.Context, e *endpoint, client *agent.Client) (netip.Addr, error) {
	device, holder := interfaceKey.Of(s.Options), "it"
	if e.podType.onHost() {
		device = hostInterfaceKey.Of(s.Options)
	}
	var held []netip.Addr
	if device == "" {
		for _, ip := range e.pod.Status.PodIPs {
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

// removePod deletes an endpoint's pod and waits until it has gone, so that a Service never has two backends.
func (s *subject) removePod(ctx context.Context, e *endpoint) error {
	_, err := s.api.Sweep(ctx, pods.Query{
		Resources: []pods.Resource{pods.Pods}, Namespace: s.namespace, Selector: s.selector(e).String(), Force: true,
	})
	if err != nil {
		return fmt.Errorf("delete pod %s: %w", e.pod.Name, err)
	}
	e.pod = nil
	return nil
}
