package kube

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"tare/internal/agent"
	"tare/internal/agent/probe"
	"tare/internal/pods"
	"tare/internal/target"
	"tare/internal/vocab"
)

// reachTimeout is how long each path may take to carry its first connection.
// Nodes are connected already, while a Service waits for the proxy's next round.
var reachTimeout = map[vocab.Path]time.Duration{
	vocab.Host: 5 * time.Second, vocab.Pod: 15 * time.Second, vocab.SameNode: 15 * time.Second, vocab.Service: 45 * time.Second,
}

// join returns a link's pair, once a real connection has got from its present client to its present server.
func (s *subject) join(ctx context.Context, l *link) (*target.Group, error) {
	for _, err := range []error{l.client.refused, l.server.refused, l.refused} {
		if err != nil {
			return nil, err
		}
	}
	pair := target.Pair(l.client.endpoint, l.server.endpoint)
	if l.path == vocab.Service {
		var err error
		if pair.Dial, err = s.serviceAddress(ctx, l); err != nil {
			return nil, err
		}
	}
	if l.pair != nil && l.pair.Client() == pair.Client() && l.pair.Server() == pair.Server() {
		return pair, nil
	}
	err := reach(ctx, pair, reachTimeout[l.path])
	switch {
	case err == nil:
		l.pair = target.Pair(pair.Client(), pair.Server())
		return pair, nil
	case ctx.Err() != nil || pair.Client().Err() != nil || pair.Server().Err() != nil:
		return nil, err
	}
	err = fmt.Errorf("the client on %s cannot connect to the server on %s by the %s path: %w; %s",
		pair.Client().Node, pair.Server().Node, l.path, err, s.likelyCause(ctx, l))
	switch {
	case l.pair != nil: // It worked before, and each further trial would wait as long.
		return nil, target.Abort("%v", err)
	case l.path == vocab.Host:
		l.refused = target.Unsupported("%v", err)
		return nil, l.refused
	}
	return nil, err
}

// serviceAddress makes the link's Service if need be, in the family of its server's address.
func (s *subject) serviceAddress(ctx context.Context, l *link) (netip.Addr, error) {
	if l.service == nil {
		service, err := pods.Create(ctx, s.api.Core.Services(s.namespace), s.service(l.server, familyOf(l.server.endpoint.Addr)))
		if pods.IsRefusal(err) {
			l.refused = target.Unsupported("the cluster refuses a Service: %v", pods.WithAdvice(err))
			return netip.Addr{}, l.refused
		}
		if err != nil {
			return netip.Addr{}, fmt.Errorf("create a Service: %w", err)
		}
		l.service = service
	}
	addr, err := netip.ParseAddr(l.service.Spec.ClusterIP)
	if err != nil {
		return addr, fmt.Errorf("read the address of Service %s: %w", l.service.Name, err)
	}
	return addr, nil
}

// reach tries until one connection gets through. Ready pods and endpoints do not mean that traffic flows.
func reach(ctx context.Context, pair *target.Group, timeout time.Duration) error {
	token := probe.NewToken()
	port, answering, err := agent.Answer.Start(ctx, pair.Server().Conn, probe.Listen{Addr: pair.Server().Addr, Ports: target.Ports, Token: token})
	if err != nil {
		return fmt.Errorf("listen: %w", err)
	}
	attempt := probe.Attempt{Dial: probe.Dial{From: pair.Client().Addr, To: netip.AddrPortFrom(pair.Dial, port), Token: token}, Timeout: pods.PollInterval}
	for end := time.Now().Add(timeout); ; {
		attempt.Timeout = min(2*attempt.Timeout, 3*time.Second)
		_, err = agent.Reach.Call(ctx, pair.Client().Conn, attempt)
		if err == nil || time.Now().After(end) || pair.Client().Err() != nil || pods.Sleep(ctx, pods.PollInterval) != nil {
			_, stopErr := answering.Stop(ctx)
			return errors.Join(err, stopErr)
		}
	}
}

// likelyCause names what most often blocks a path.
func (s *subject) likelyCause(ctx context.Context, l *link) string {
	ports := fmt.Sprintf("ports %d to %d", target.Ports.First, target.Ports.Last)
	if l.path == vocab.Host {
		return "a firewall or security group between the nodes may block " + ports
	}
	// Policies that the user may not read leave the other causes to be named.
	egress, _ := s.api.PoliciesSelecting(ctx, l.client.pod, networkingv1.PolicyTypeEgress, "")
	ingress, _ := s.api.PoliciesSelecting(ctx, l.server.pod, networkingv1.PolicyTypeIngress, "")
	if names := sets.List(sets.New(egress...).Insert(ingress...)); len(names) > 0 {
		return fmt.Sprintf("the likely cause is NetworkPolicy %s, which selects tare's pods: allow %s between pods labelled %s=%s",
			pods.FirstFew(names), ports, managedByLabel, manager)
	}
	if names := sidecars(l.server.pod); len(names) > 0 {
		return fmt.Sprintf("the likely cause is the sidecar %s: turn injection off in a pod-template, or have the mesh pass %s", strings.Join(names, ", "), ports)
	}
	if l.path == vocab.Service {
		return "if the pod path works, kube-proxy or its replacement does not serve this node"
	}
	return "a network policy of the whole cluster, or a firewall between the nodes, may block " + ports + " or the CNI's tunnel"
}

// sidecars names the other containers that run beside tare's.
func sidecars(pod *corev1.Pod) []string {
	var names []string
	for _, c := range pod.Spec.InitContainers {
		if c.RestartPolicy != nil && *c.RestartPolicy == corev1.ContainerRestartPolicyAlways {
			names = append(names, c.Name)
		}
	}
	for _, c := range pod.Spec.Containers {
		if !isOurs(c) {
			names = append(names, c.Name)
		}
	}
	return names
}
