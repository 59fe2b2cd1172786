package kube

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"

	"tare/internal/lists"
	"tare/internal/pods"
	"tare/internal/record"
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
	made           bool
	claimToMounted time.Duration
	cniAtRest      target.CNIReading
	// placed guards the endpoints' pods and the slots' nodes while pods start side by side.
	placed sync.Mutex
	// refusesHostNetwork is set where the first pair could not have it.
	refusesHostNetwork bool
	// held counts its idle Services. marker is the last of the markers that it has made.
	held, markers int
	marker        handmade
	// reached holds the routes by which further clients have got through.
	reached []route
	// events are those that the run has not yet asked for.
	events []record.Event
}

var _ interface {
	target.Network
	target.FanIn
	target.Compute
	target.Storage
	target.Nodes
	target.Profiler
	target.Fleet
	target.Historian
	target.Crowder
	target.ClusterDNS
	target.CNIMeter
	cluster.Access
} = (*subject)(nil)

// Group implements target.Network.
func (s *subject) Group(ctx context.Context, path vocab.Path, at target.Placement) (*target.Group, error) {
	if path == vocab.Proxy {
		path = vocab.Pod
	}
	if !slices.Contains(s.ownPaths(), path) {
		return nil, fmt.Errorf("the subject was opened without the path %q", path)
	}
	pair, err := s.pairAt(at)
	if err != nil {
		return nil, err
	}
	p := s.path(path, pair)
	if err := s.ensure(ctx, p.client, p.server); err != nil {
		return nil, err
	}
	return s.connect(ctx, p)
}

// Endpoint implements target.Compute.
func (s *subject) Endpoint(ctx context.Context, at target.Placement) (*target.Endpoint, error) {
	return s.alone(ctx, target.HasCompute, at, func(slot *nodeSlot) *endpoint { return s.agentIn(slot, podNetwork) })
}

// Volume implements target.Storage.
func (s *subject) Volume(ctx context.Context, at target.Placement) (*target.Volume, error) {
	e, err := s.alone(ctx, target.HasStorage, at, s.disk)
	if err != nil {
		return nil, err
	}
	return &target.Volume{Endpoint: e, Dir: volumeDir}, nil
}

// alone returns an agent on the client's node that needs no peer.
func (s *subject) alone(
	ctx context.Context, c target.Capability, at target.Placement, in func(*nodeSlot) *endpoint,
) (*target.Endpoint, error) {
	if !s.Needs.Has(c) {
		return nil, notOpenedWith(c)
	}
	pair, err := s.pairAt(at)
	if err != nil {
		return nil, err
	}
	e := in(pair.client)
	if err := s.ensure(ctx, e); err != nil {
		return nil, err
	}
	return e.live, nil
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

// Profiler implements target.Profiler. A volume's node, or one that a tour comes back to, gets its pod only now.
func (s *subject) Profiler(ctx context.Context, node string) (*target.Endpoint, error) {
	e, found := lists.Find(s.endpoints, func(e *endpoint) bool { return e.podType == profiler && e.slot.node == node })
	if !found {
		slot, used := lists.Find(s.slots(), func(slot *nodeSlot) bool { return slot.node == node })
		if !used || !s.Needs.Profile {
			return nil, fmt.Errorf("the subject was opened with no profile of %s", node)
		}
		e = s.agentIn(slot, profiler)
		if err := s.startEndpoints(ctx, []*endpoint{e}); err != nil {
			return nil, err
		}
	}
	if err := s.ensure(ctx, e); err != nil {
		return nil, err
	}
	return e.live, nil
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
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), sweepTimeout(2*s.held))
	defer cancel()
	closeAgents(s.endpoints)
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

func closeAgents(endpoints []*endpoint) {
	var agents sync.WaitGroup
	for _, e := range endpoints {
		if e.live != nil {
			agents.Go(func() { _ = e.live.Close() }) // Its pod goes next.
		}
	}
	agents.Wait()
}
