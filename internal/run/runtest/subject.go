package runtest

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"tare/internal/param"
	"tare/internal/record"
	"tare/internal/target"
	"tare/internal/vocab"
	"tare/internal/workload"
)

var (
	speedKey   = param.Int("speed", "the rate of every load", 1, 1e9).Default(1000)
	clientsKey = param.Int("clients", "in each group", 1, 10).Default(1)
	nodesKey   = param.Int("nodes", "in its fleet", 2, 1000).Default(2)
	clusterKey = param.String("cluster", "tells its nodes from another subject's").Default("one")
	crowdKey   = param.Int("crowd", "things on its cluster while it is measured", 0, 1e6)
)

// TunnelCPU is what each path reports for each trial.
const TunnelCPU = 60 * time.Millisecond

func (w *World) kind(name string, remote bool) target.Kind {
	return target.Kind{
		Name: name, Options: param.List(speedKey, clientsKey, nodesKey, clusterKey,
			crowdKey, target.Pairs, target.MaxLoad),
		Describe: func(options param.Values) (target.Description, error) {
			return target.Description{
				Offers: []target.Capability{target.HasNetwork, target.HasCompute, target.HasStorage},
				Paths:  workload.DirectPaths(), Remote: remote, Cluster: clusterKey.Of(options),
				Crowd: target.Crowd{Count: crowdKey.Of(options), Noun: "things"},
			}, nil
		},
		Open: func(ctx context.Context, request target.Request) (target.Subject, error) {
			if _, err := w.step(ctx, Event{Step: Open, Subject: request.Name}); err != nil {
				return nil, err
			}
			return &subject{Request: request, world: w, endpoints: map[string]*target.Endpoint{}}, nil
		},
	}
}

type subject struct {
	target.Request
	world     *World
	endpoints map[string]*target.Endpoint // by node and purpose
	occupied  []string
}

// endpoint returns one of a node's agents, and replaces one that has gone.
func (s *subject) endpoint(ctx context.Context, node, purpose string) (*target.Endpoint, error) {
	if s.occupied != nil && !slices.Contains(s.occupied, node) {
		return nil, target.Abort("%s is not occupied", node)
	}
	name := node + "/" + purpose
	if e := s.endpoints[name]; e != nil && e.Err() == nil {
		return e, nil
	}
	e, err := s.world.startAgent(ctx, s.Name, node, purpose)
	if err == nil {
		s.endpoints[name] = e
	}
	return e, err
}

// Group has one proof, which wants some traffic sent.
func (s *subject) Group(ctx context.Context, path vocab.Path, at target.Placement) (*target.Group, error) {
	if _, err := s.world.step(ctx, Event{Step: Group, Subject: s.Name, Path: path}); err != nil {
		return nil, err
	}
	server, err := s.endpoint(ctx, cmp.Or(at.Server, "node2"), string(path)+"1")
	if err != nil {
		return nil, err
	}
	group := &target.Group{Servers: []*target.Endpoint{server}}
	for i := range clientsKey.Of(s.Options) {
		client, err := s.endpoint(ctx, cmp.Or(at.Client, "node1"), fmt.Sprint(path, i+1))
		if err != nil {
			return nil, err
		}
		group.Clients = append(group.Clients, client)
	}
	read := func(_ context.Context, traffic target.Traffic) (target.PathReport, error) {
		proof := record.Proof{Counter: "uplink bytes", Saw: traffic.Sent, Least: 1}
		return target.PathReport{Proofs: []record.Proof{proof}, TunnelCPU: TunnelCPU}, nil
	}
	group.WatchPath = func(context.Context) (target.ReadPath, error) { return read, nil }
	return group, nil
}

func (s *subject) Endpoint(ctx context.Context, at target.Placement) (*target.Endpoint, error) {
	return s.endpoint(ctx, cmp.Or(at.Client, "node1"), "compute")
}

func (s *subject) Volume(ctx context.Context, at target.Placement) (*target.Volume, error) {
	e, err := s.endpoint(ctx, cmp.Or(at.Client, "node1"), "storage")
	return &target.Volume{Endpoint: e, Dir: "/data"}, err
}

func (s *subject) Environment(context.Context) (record.Environment, error) {
	node := record.Node{Role: "client", Name: s.Name + "-node", Machine: record.Machine{Kernel: s.world.Kernel}}
	return record.Environment{Nodes: []record.Node{node}}, nil
}

func (s *subject) Hold(ctx context.Context, count int) error {
	_, err := s.world.step(ctx, Event{Step: Hold, Subject: s.Name, Held: count})
	return err
}

func (s *subject) Settle(ctx context.Context) error {
	_, err := s.world.step(ctx, Event{Step: Settle, Subject: s.Name})
	return err
}

func (s *subject) Close(ctx context.Context) error {
	s.world.KillAgents(s.Name)
	_, err := s.world.step(ctx, Event{Step: Close, Subject: s.Name})
	return err
}
