package kube

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"

	"tare/internal/pods"
	"tare/internal/target"
	"tare/internal/target/cluster"
	"tare/internal/vocab"
)

// A subject is a blueprint made real.
type subject struct {
	*blueprint
	api     *client
	version string
	survey  *survey
	agents  agents
	monitor *monitor
	// made is set from when the cluster may hold something of the subject until it is known to hold nothing.
	made bool
	// assignsIDs is set where admission gives pods their user.
	assignsIDs     bool
	claimToMounted time.Duration
	cniAtRest      []target.PodSample
	// placed guards the members' pods and the seats' nodes while pods start side by side.
	placed sync.Mutex
	volume *target.Volume
}

var (
	_ target.Network = (*subject)(nil)
	_ target.Compute = (*subject)(nil)
	_ target.Storage = (*subject)(nil)
	_ target.Nodes   = (*subject)(nil)
	_ cluster.Access = (*subject)(nil)
)

// Group implements target.Network.
func (s *subject) Group(ctx context.Context, path vocab.Path, batch int) (*target.Group, error) {
	if path == vocab.Proxy {
		path = vocab.Pod
	}
	links := s.links[path]
	if len(links) == 0 {
		return nil, fmt.Errorf("the subject was opened without the path %q", path)
	}
	l := inTurn(links, batch)
	if err := s.ensure(ctx, l.client, l.server); err != nil {
		return nil, err
	}
	return s.join(ctx, l)
}

// inTurn gives the first batch the first pair, which is the one that Nodes shows.
func inTurn[T any](pairs []T, batch int) T { return pairs[max(batch-1, 0)%len(pairs)] }

// Endpoint implements target.Compute.
func (s *subject) Endpoint(ctx context.Context, batch int) (*target.Endpoint, error) {
	if len(s.compute) == 0 {
		return nil, unasked(target.HasCompute)
	}
	m := inTurn(s.compute, batch)
	if err := s.ensure(ctx, m); err != nil {
		return nil, err
	}
	return m.endpoint, nil
}

// Volume implements target.Storage.
func (s *subject) Volume(ctx context.Context) (*target.Volume, error) {
	if s.storage == nil {
		return nil, unasked(target.HasStorage)
	}
	if err := s.ensure(ctx, s.storage); err != nil {
		return nil, err
	}
	if s.volume == nil || s.volume.Endpoint != s.storage.endpoint {
		s.volume = &target.Volume{Endpoint: s.storage.endpoint, Dir: volumeDir}
	}
	return s.volume, nil
}

// Nodes implements target.Nodes.
func (s *subject) Nodes(ctx context.Context) (client, server *target.Endpoint, err error) {
	if s.nodes == nil {
		return nil, nil, unasked(target.HasNodes)
	}
	if err := s.ensure(ctx, s.nodes...); err != nil {
		return nil, nil, err
	}
	return s.nodes[0].endpoint, s.nodes[1].endpoint, nil
}

func unasked(c target.Capability) error { return fmt.Errorf("the subject was opened with no %s", c) }

// Config implements cluster.Access.
func (s *subject) Config() *rest.Config { return rest.CopyConfig(s.api.config) }

// Pod implements cluster.Access.
func (s *subject) Pod(suffix string) *corev1.Pod {
	if s.assignsIDs {
		return s.idlePod(suffix)
	}
	return withIDs(s.idlePod(suffix))
}

// usedNodes returns the nodes that have, or are about to have, an agent.
func (s *subject) usedNodes() []string {
	var names []string
	for _, m := range s.members {
		if m.refused == nil && m.seat.node != "" && !slices.Contains(names, m.seat.node) {
			names = append(names, m.seat.node)
		}
	}
	return names
}

// Close implements target.Subject. It takes its own time, even if ctx has ended.
func (s *subject) Close(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), sweepTimeout)
	defer cancel()
	var agents sync.WaitGroup
	for _, m := range s.members {
		if m.endpoint != nil {
			agents.Go(func() { _ = m.endpoint.Close() }) // Its pod goes next.
		}
	}
	agents.Wait()
	if s.monitor != nil {
		s.monitor.stop()
		s.monitor.raise(target.Abort("the subject is closed"))
	}
	if !s.made {
		return nil
	}
	s.made = false
	notes, err := s.api.Sweep(ctx, pods.Everything(s.namespace, s.labels().String()))
	for _, note := range notes {
		s.Log(note)
	}
	if err != nil {
		return fmt.Errorf("clean up: %w; `tare clean` removes what is left of run %s", err, s.Run)
	}
	return nil
}
