package kubeapi

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"tare/internal/agent"
	"tare/internal/agent/probe"
	"tare/internal/pods"
	"tare/internal/target"
)

// beaconPorts are those on which every endpoint answers.
func (c *client) beaconPorts() probe.PortRange {
	return probe.PortRange{First: c.Ports().First, Last: c.Ports().First + target.FewestPorts - 1}
}

// An endpoint is a pod with an agent in it, which answers requests and can poll another endpoint.
type endpoint struct {
	pod   *corev1.Pod
	addr  netip.Addr
	agent *agent.Client
}

// onSecondNetwork reports whether its address is none that Kubernetes knows the pod by.
func (e *endpoint) onSecondNetwork() bool {
	return !slices.ContainsFunc(e.pod.Status.PodIPs, func(ip corev1.PodIP) bool { return ip.IP == e.addr.String() })
}

// endpoints are the endpoints of one set, in the order in which they were named.
type endpoints struct {
	objectSet
	all []*endpoint
}

func endpointRights() []pods.Right {
	return slices.Concat(pods.Pods.OwnerRights("watch"), pods.Pods.Sub("exec").Rights("create"))
}

// startPods runs one pod for each item, on different nodes where it can,
// and returns them when they are ready.
func (set objectSet) startPods(ctx context.Context, items ...string) ([]*corev1.Pod, error) {
	ready := make([]*corev1.Pod, len(items))
	err := set.watchPods(func(pod *corev1.Pod, _ time.Time) bool {
		if i := slices.Index(items, pod.Labels[itemLabel]); i >= 0 && pods.IsReady(pod) {
			ready[i] = pod
		}
		return !slices.Contains(ready, nil)
	}).During(ctx, func(ctx context.Context) error {
		return pods.InParallel(ctx, len(items), 1, func(ctx context.Context, i int) error {
			pod := set.podApart(items[i])
			pods.MountProgramFolder(pod)
			if i > 0 {
				preferOtherNode(pod, set.itemLabels(items[0]))
			}
			return set.createPod(ctx, pod)
		})
	})
	return ready, set.explained(ctx, err)
}

// podApart returns a pod that shares its identity with no other item's. AWS's policy
// agent takes a pod's name less its last segment as that, and keeps one set of rules for each.
func (set objectSet) podApart(item string) *corev1.Pod {
	pod := set.pod(item)
	pod.Name += "-0"
	return pod
}

func (c *client) createPod(ctx context.Context, pod *corev1.Pod) error {
	if _, err := pods.CreateOnce(ctx, c.Pods(c.namespace), pod); err != nil {
		return fmt.Errorf("create pod: %w", err)
	}
	return nil
}

// preferOtherNode makes a pod prefer a node that has no pod with those labels.
func preferOtherNode(pod *corev1.Pod, labels map[string]string) {
	terms := &pods.Ensure(&pods.Affinity(pod).PodAntiAffinity).PreferredDuringSchedulingIgnoredDuringExecution
	*terms = append(*terms, corev1.WeightedPodAffinityTerm{Weight: 100, PodAffinityTerm: corev1.PodAffinityTerm{
		TopologyKey: corev1.LabelHostname, LabelSelector: &metav1.LabelSelector{MatchLabels: labels},
	}})
}

// An addressing chooses the address at which an endpoint listens, and from which it connects.
type addressing func(context.Context, *corev1.Pod, *agent.Client) (netip.Addr, error)

// firstAddress is the one that Services and the API server's proxy lead to.
func firstAddress(_ context.Context, pod *corev1.Pod, _ *agent.Client) (netip.Addr, error) {
	return netip.ParseAddr(pod.Status.PodIP)
}

// openEndpoints opens them at their first addresses.
func (set objectSet) openEndpoints(ctx context.Context, items ...string) (endpoints, error) {
	return set.openEndpointsAt(ctx, firstAddress, items...)
}

// openEndpointsAt leaves nothing behind when it fails.
func (set objectSet) openEndpointsAt(ctx context.Context, at addressing, items ...string) (s endpoints, err error) {
	s.objectSet = set
	defer func() {
		if err != nil {
			err = errors.Join(err, s.close(context.WithoutCancel(ctx)))
		}
	}()
	ready, err := set.startPods(ctx, items...)
	if err != nil {
		return s, err
	}
	var opening errgroup.Group
	for _, pod := range ready {
		e := &endpoint{pod: pod}
		s.all = append(s.all, e)
		opening.Go(func() error { return set.startAgent(ctx, e, at) })
	}
	return s, opening.Wait()
}

func (set objectSet) startAgent(ctx context.Context, e *endpoint, at addressing) (err error) {
	if e.agent, err = set.Agent(ctx, e.pod); err != nil {
		return err
	}
	if e.addr, err = at(ctx, e.pod, e.agent); err != nil {
		return fmt.Errorf("read the address of pod %s: %w", e.pod.Name, err)
	}
	// The beacon ends with its agent.
	listen := probe.Listen{Addr: e.addr, Ports: set.beaconPorts(), Token: set.token}
	_, _, err = agent.Beacon.Start(ctx, e.agent.Conn, listen)
	return err
}

func (s endpoints) close(ctx context.Context) error {
	for _, e := range s.all {
		if e.agent != nil {
			_ = e.agent.Close() // Its pod is about to go.
		}
	}
	return s.sweep(ctx, pods.Pods)
}

// poll returns the time at which an address first answered, or first did not, as k
// asks. The time is on tare's clock, and late by the reply's way back from the
// pod. It is zero if that never happened.
func (s endpoints) poll(ctx context.Context, from *endpoint,
	k probe.Poll) (at time.Time, lastError string, err error) {
	k.Token = s.token
	if from.addr.Is4() == k.To.Addr().Is4() { // A Service may be of the pod's other family.
		k.From = from.addr
	}
	result, err := agent.PollBeacon.Call(ctx, from.agent.Conn, k)
	if err != nil {
		return at, "", fmt.Errorf("connect from pod %s: %w", from.pod.Name, err)
	}
	if result.Happened {
		at = time.Now().Add(-result.Ago)
	}
	return at, result.LastError, nil
}

// awaitOpen is poll for an address that must answer.
func (s endpoints) awaitOpen(ctx context.Context, from *endpoint, to netip.AddrPort,
	every, timeout time.Duration) (time.Time, error) {
	at, lastError, err := s.poll(ctx, from, probe.Poll{To: to, Every: every, Timeout: timeout})
	if err == nil && at.IsZero() {
		err = fmt.Errorf("pod %s got no answer from %s within %v (%s); "+
			"a default-deny NetworkPolicy or a firewall between the nodes may be in the way",
			from.pod.Name, to, timeout, lastError)
	}
	return at, err
}
