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

// A subject holds the live objects that were created from its builder's manifests.
type subject struct {
	*builder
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
	// placed guards the endpoints' pods and the slots' nodes while pods start side by side.
	placed sync.Mutex
	volume *target.Volume
}

var _ interface {
	target.Network
	target.Compute
	target.Storage
	target.Nodes
	target.ClusterDNS
	target.CNIMeter
	cluster.Access
} = (*subject)(nil)

// Group implements target.Network.
func (s *subject) Group(ctx context.Context, path vocab.Path, batch int) (*target.Group, error) {
	if path == vocab.Proxy {
		path = vocab.Pod
	}
	paths := s.paths[path]
	if len(paths) == 0 {
		return nil, fmt.Errorf("the subject was opened without the path %q", path)
	}
	p := forBatch(paths, batch)
	if err := s.ensure(ctx, p.client, p.server); err != nil {
		return nil, err
	}
	return s.connect(ctx, p)
}

// forBatch gives the first batch the first pair, which is the one that Nodes shows.
func forBatch[T any](pairs []T, batch int) T { return pairs[max(batch-1, 0)%len(pairs)] }

// Endpoint implements target.Compute.
func (s *subject) Endpoint(ctx context.Context, batch int) (*target.Endpoint, error) {
	if len(s.compute) == 0 {
		return nil, notOpenedWith(target.HasCompute)
	}
	e := forBatch(s.compute, batch)
	if err := s.ensure(ctx, e); err != nil {
		return nil, err
	}
	return e.live, nil
}

// Volume implements target.Storage.
func (s *subject) Volume(ctx context.Context) (*target.Volume, error) {
	if s.storage == nil {
		return nil, notOpenedWith(target.HasStorage)
	}
	if err := s.ensure(ctx, s.storage); err != nil {
		return nil, err
	}
	if s.volume == nil || s.volume.Endpoint != s.storage.live {
		s.volume = &target.Volume{Endpoint: s.storage.live, Dir: volumeDir}
	}
	return s.volume, nil
}

// Nodes implements target.Nodes.
func (s *subject) Nodes(ctx context.Context) (client, server *target.Endpoint, err error) {
	if s.nodes == nil {
		return nil, nil, notOpenedWith(target.HasNodes)
	}
	if err := s.ensure(ctx, s.nodes...); err != nil {
		return nil, nil, err
	}
	return s.nodes[0].live, s.nodes[1].live, nil
}

func notOpenedWith(c target.Capability) error {
	return fmt.Errorf("the subject was opened with no %s", c)
}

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
	for _, e := range s.endpoints {
		if e.refused == nil && e.slot.node != "" && !slices.Contains(names, e.slot.node) {
			names = append(names, e.slot.node)
		}
	}
	return names
}

// Close implements target.Subject. It takes its own time, even if ctx has ended.
func (s *subject) Close(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), sweepTimeout)
	defer cancel()
	var agents sync.WaitGroup
	for _, e := range s.endpoints {
		if e.live != nil {
			agents.Go(func() { _ = e.live.Close() }) // Its pod goes next.
		}
	}
	agents.Wait()
	if s.monitor != nil {
		s.monitor.stop()
		s.monitor.abort(target.Abort("the subject is closed"))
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
