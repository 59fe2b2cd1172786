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

// beaconPorts are those on which every station answers.
var beaconPorts = probe.PortRange{First: target.Ports.First, Last: target.Ports.First + 5}

// A station is a pod with an agent in it, which answers knocks and can knock.
type station struct {
	pod   *corev1.Pod
	addr  netip.Addr
	agent *agent.Client
}

// stations are the stations of one group, in the order in which they were named.
type stations struct {
	group
	all []*station
}

func stationRights() []pods.Right {
	return slices.Concat(pods.Pods.OwnerRights("watch"), pods.Pods.Sub("exec").Rights("create"))
}

// startPods runs one pod for each member, on different nodes where it can,
// and returns them when they are ready.
func (g group) startPods(ctx context.Context, members ...string) ([]*corev1.Pod, error) {
	ready := make([]*corev1.Pod, len(members))
	err := g.watchPods(func(pod *corev1.Pod, _ time.Time) bool {
		if i := slices.Index(members, pod.Labels[memberLabel]); i >= 0 && pods.IsReady(pod) {
			ready[i] = pod
		}
		return !slices.Contains(ready, nil)
	}).During(ctx, func(ctx context.Context) error {
		return pods.InParallel(ctx, len(members), 1, func(ctx context.Context, i int) error {
			pod := g.pod(members[i])
			if i > 0 {
				keepAway(pod, g.member(members[0]))
			}
			return g.createPod(ctx, pod)
		})
	})
	return ready, g.explained(ctx, err)
}

func (c *client) createPod(ctx context.Context, pod *corev1.Pod) error {
	if _, err := pods.CreateOnce(ctx, c.Core.Pods(c.namespace), pod); err != nil {
		return fmt.Errorf("create pod: %w", err)
	}
	return nil
}

// keepAway makes a pod prefer a node that has no pod with those labels.
func keepAway(pod *corev1.Pod, labels map[string]string) {
	terms := &pods.Ensure(&pods.Affinity(pod).PodAntiAffinity).PreferredDuringSchedulingIgnoredDuringExecution
	*terms = append(*terms, corev1.WeightedPodAffinityTerm{Weight: 100, PodAffinityTerm: corev1.PodAffinityTerm{
		TopologyKey: corev1.LabelHostname, LabelSelector: &metav1.LabelSelector{MatchLabels: labels},
	}})
}

// openStations leaves nothing behind when it fails.
func (g group) openStations(ctx context.Context, members ...string) (s stations, err error) {
	s.group = g
	defer func() {
		if err != nil {
			err = errors.Join(err, s.close(context.WithoutCancel(ctx)))
		}
	}()
	ready, err := g.startPods(ctx, members...)
	if err != nil {
		return s, err
	}
	var opening errgroup.Group
	for _, pod := range ready {
		st := &station{pod: pod}
		s.all = append(s.all, st)
		opening.Go(func() error { return g.equip(ctx, st) })
	}
	return s, opening.Wait()
}

func (g group) equip(ctx context.Context, st *station) (err error) {
	if st.addr, err = netip.ParseAddr(st.pod.Status.PodIP); err != nil {
		return fmt.Errorf("read the address of pod %s: %w", st.pod.Name, err)
	}
	if st.agent, err = g.Agent(ctx, st.pod); err != nil {
		return err
	}
	// The beacon ends with its agent.
	_, _, err = agent.Beacon.Start(ctx, st.agent.Conn, probe.Listen{Addr: st.addr, Ports: beaconPorts, Token: g.token})
	return err
}

func (s stations) close(ctx context.Context) error {
	for _, st := range s.all {
		if st.agent != nil {
			_ = st.agent.Close() // Its pod is about to go.
		}
	}
	return s.sweep(ctx, pods.Pods)
}

// knock returns when the awaited thing happened, on tare's clock and late by
// the way back from the pod. It returns the zero time if it never did.
func (s stations) knock(ctx context.Context, from *station, k probe.Knocking) (at time.Time, lastError string, err error) {
	k.Token = s.token
	result, err := agent.Knock.Call(ctx, from.agent.Conn, k)
	if err != nil {
		return at, "", fmt.Errorf("connect from pod %s: %w", from.pod.Name, err)
	}
	if result.Happened {
		at = time.Now().Add(-result.Ago)
	}
	return at, result.LastError, nil
}

// awaitOpen is knock for a way that must open.
func (s stations) awaitOpen(ctx context.Context, from *station, to netip.AddrPort, every, patience time.Duration) (time.Time, error) {
	at, lastError, err := s.knock(ctx, from, probe.Knocking{To: to, Every: every, Timeout: patience})
	if err == nil && at.IsZero() {
		err = fmt.Errorf("pod %s got no answer from %s within %v (%s); a default-deny NetworkPolicy or a firewall between the nodes may be in the way",
			from.pod.Name, to, patience, lastError)
	}
	return at, err
}
