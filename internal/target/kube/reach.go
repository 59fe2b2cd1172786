package kube

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/json"

	"tare/internal/agent"
	"tare/internal/agent/probe"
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
	if l.pair != nil && l.pair.Client() == l.client.endpoint && l.pair.Server() == l.server.endpoint {
		return l.pair, nil
	}
	pair := target.Pair(l.client.endpoint, l.server.endpoint)
	if l.path == vocab.Service {
		var err error
		if pair.Dial, err = s.serviceAddress(ctx, l); err != nil {
			return nil, err
		}
	}
	err := reach(ctx, pair, reachTimeout[l.path])
	switch {
	case err == nil:
		l.pair = pair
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
		service, err := create(ctx, s.api.core.Services(s.namespace), s.service(l.server, familyOf(l.server.endpoint.Addr)))
		if refused(err) {
			l.refused = target.Unsupported("the cluster refuses a Service: %v", advise(err))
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
	attempt := probe.Attempt{Dial: probe.Dial{From: pair.Client().Addr, To: netip.AddrPortFrom(pair.Dial, port), Token: token}, Timeout: pollEvery}
	for end := time.Now().Add(timeout); ; {
		attempt.Timeout = min(2*attempt.Timeout, 3*time.Second)
		_, err = agent.Reach.Call(ctx, pair.Client().Conn, attempt)
		if err == nil || time.Now().After(end) || pair.Client().Err() != nil || pause(ctx, pollEvery) != nil {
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
	if names := s.policiesOver(ctx, l.client.pod, l.server.pod); len(names) > 0 {
		return fmt.Sprintf("the likely cause is NetworkPolicy %s, which selects tare's pods: allow %s between pods labelled %s=%s",
			some(names), ports, managedByLabel, manager)
	}
	if names := sidecars(l.server.pod); len(names) > 0 {
		return fmt.Sprintf("the likely cause is the sidecar %s: turn injection off in a pod-template, or have the mesh pass %s", strings.Join(names, ", "), ports)
	}
	if l.path == vocab.Service {
		return "if the pod path works, kube-proxy or its replacement does not serve this node"
	}
	return "a network policy of the whole cluster, or a firewall between the nodes, may block " + ports + " or the CNI's tunnel"
}

// policiesOver returns the NetworkPolicies that isolate the client's egress or the server's ingress, as far as they can be read.
func (s *subject) policiesOver(ctx context.Context, client, server *corev1.Pod) []string {
	var policies networkingv1.NetworkPolicyList
	body, err := s.api.core.RESTClient().Get().AbsPath("/apis/networking.k8s.io/v1/namespaces", s.namespace, "networkpolicies").
		SetHeader("Accept", "application/json").Do(ctx).Raw()
	if err != nil || json.Unmarshal(body, &policies) != nil {
		return nil
	}
	var names []string
	for _, policy := range policies.Items {
		selector, err := metav1.LabelSelectorAsSelector(&policy.Spec.PodSelector)
		isolates := func(pod *corev1.Pod, way networkingv1.PolicyType) bool {
			return err == nil && slices.Contains(policy.Spec.PolicyTypes, way) && selector.Matches(labels.Set(pod.Labels))
		}
		if isolates(client, networkingv1.PolicyTypeEgress) || isolates(server, networkingv1.PolicyTypeIngress) {
			names = append(names, policy.Name)
		}
	}
	return names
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
