package lab

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"tare/internal/agent"
	"tare/internal/agent/machine"
	"tare/internal/agent/rpc"
	"tare/internal/agent/scratch"
	"tare/internal/record"
	"tare/internal/target"
	"tare/internal/target/lab/cgroup"
	"tare/internal/vocab"
)

// A subject is a live lab, as the command line sees it.
type subject struct {
	name string
	spec spec

	mu        sync.Mutex
	closed    bool
	initProc  *initClient
	layout    layout
	agents    map[stackName]*agent.Client // started on first use
	endpoints map[endpoint]*target.Endpoint
	pairs     map[vocab.Path]*target.Group
	volume    *target.Volume
}

var (
	_ target.Network  = (*subject)(nil)
	_ target.FanIn    = (*subject)(nil)
	_ target.Compute  = (*subject)(nil)
	_ target.Nodes    = (*subject)(nil)
	_ target.Profiler = (*subject)(nil)
	_ target.Doubter  = (*subject)(nil)
	_ target.Attacher = (*subject)(nil)
)

func open(ctx context.Context, name string, spec spec) (target.Subject, error) {
	s := &subject{name: name, spec: spec}
	if err := s.ensureBuilt(ctx); err != nil {
		return nil, err
	}
	if target.SSBD.Of(spec.Options) {
		// Only an agent can tell whether this machine has the switch.
		if _, err := s.Endpoint(ctx, target.Placement{}); err != nil {
			return nil, errors.Join(err, s.Close(ctx))
		}
	}
	return s, nil
}

// ensureBuilt builds the lab unless its init process is alive. The caller holds mu.
func (s *subject) ensureBuilt(ctx context.Context) error {
	if s.closed {
		return errors.New("the lab has been closed")
	}
	if s.initProc != nil && s.initProc.Err() == nil {
		return nil
	}
	if err := s.tearDown(); err != nil {
		return err
	}
	var err error
	if s.initProc, err = launch(ctx); err != nil {
		return err
	}
	if s.layout, err = opBuild.Call(ctx, s.initProc.Conn, s.spec); err != nil {
		return errors.Join(err, s.tearDown())
	}
	for _, cpu := range s.layout.CPUs {
		sharesCPU(cpu) // This lets other runs know.
	}
	s.agents, s.endpoints = map[stackName]*agent.Client{}, map[endpoint]*target.Endpoint{}
	s.pairs = map[vocab.Path]*target.Group{}
	return nil
}

func (s *subject) tearDown() error {
	if s.initProc == nil {
		return nil
	}
	var agents sync.WaitGroup
	for _, a := range s.agents {
		agents.Go(func() { _ = a.Close() }) // What is left of it ends with the init process.
	}
	agents.Wait()
	err := s.initProc.Close()
	if s.layout.Cgroup != "" {
		// The init process has removed it, unless it was killed.
		err = errors.Join(err, cgroup.Remove(s.layout.Cgroup))
	}
	scratch.Sweep() // The agents have removed their folders, unless they were killed with it.
	s.initProc, s.agents = nil, nil
	return err
}

// Close implements target.Subject.
func (s *subject) Close(context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	return s.tearDown()
}

// endpoint returns the agent at an address, and starts one if none is alive there.
func (s *subject) endpoint(ctx context.Context, at endpoint) (*target.Endpoint, error) {
	client := s.agents[at.Stack]
	if client == nil || client.Err() != nil {
		var err error
		if client, err = s.initProc.startAgent(ctx, at.Stack); err != nil {
			return nil, err
		}
		if err := target.ProveSSBD(ctx, client, s.spec.Options); err != nil {
			return nil, errors.Join(err, client.Close())
		}
		s.agents[at.Stack] = client
	}
	if e := s.endpoints[at]; e == nil || e.Client != client {
		s.endpoints[at] = &target.Endpoint{
			Client: client, Addr: at.Addr, Node: string(at.Node), Ports: target.DefaultPorts,
		}
	}
	return s.endpoints[at], nil
}

func (s *subject) clientAndServer(ctx context.Context, from, to endpoint) (client, server *target.Endpoint, err error) {
	if client, err = s.endpoint(ctx, from); err == nil {
		server, err = s.endpoint(ctx, to)
	}
	return client, server, err
}

// Group implements target.Network.
func (s *subject) Group(ctx context.Context, path vocab.Path, _ target.Placement) (*target.Group, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.ensureBuilt(ctx); err != nil {
		return nil, err
	}
	c, ok := s.layout.Paths[path]
	if !ok {
		return nil, target.Unsupported("a %s subject has no %s path", s.spec.Kind, path)
	}
	client, server, err := s.clientAndServer(ctx, c.Client, c.Server)
	if err != nil {
		return nil, err
	}
	if p := s.pairs[path]; p == nil || p.Client() != client || p.Server() != server {
		s.pairs[path] = &target.Group{
			Clients: []*target.Endpoint{client}, Servers: []*target.Endpoint{server},
			Dial: c.Dial, InFlight: c.InFlight, Congestion: congestionKey.Of(s.spec.Options),
			WatchPath: s.initProc.watchPath(path),
		}
	}
	return s.pairs[path], nil
}

func (c *initClient) watchPath(path vocab.Path) func(context.Context) (target.ReadPath, error) {
	read := func(ctx context.Context, traffic target.Traffic) (target.PathReport, error) {
		return opReadPath.Call(ctx, c.Conn, traffic)
	}
	return func(ctx context.Context) (target.ReadPath, error) {
		_, err := opWatchPath.Call(ctx, c.Conn, path)
		return read, err
	}
}

// Endpoint implements target.Compute.
func (s *subject) Endpoint(ctx context.Context, _ target.Placement) (*target.Endpoint, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.ensureBuilt(ctx); err != nil {
		return nil, err
	}
	return s.endpoint(ctx, s.layout.Nodes[0])
}

// Nodes implements target.Nodes.
func (s *subject) Nodes(ctx context.Context) (client, server *target.Endpoint, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.ensureBuilt(ctx); err != nil {
		return nil, nil, err
	}
	return s.clientAndServer(ctx, s.layout.Nodes[0], s.layout.Nodes[1])
}

// Profiler implements target.Profiler. The nodes share a kernel, so one agent serves for both.
func (s *subject) Profiler(ctx context.Context, _ string) (*target.Endpoint, error) {
	e, err := s.Endpoint(ctx, target.Placement{})
	if err == nil && s.layout.Card.Driver == record.RelayDriver {
		return nil, target.Unsupported("a relay carries the wire, and its CPU time would pass for the subject's; " +
			"a kernel with netem needs none")
	}
	return e, err
}

// Environment implements target.Subject. It describes the pod path, or the host
// path where there are no pods.
func (s *subject) Environment(ctx context.Context) (record.Environment, error) {
	env := record.Environment{Subject: s.name}
	path := vocab.Pod
	if s.spec.is(hostKind) {
		path = vocab.Host
	}
	group, err := s.Group(ctx, path, target.Placement{})
	if err != nil {
		return env, err
	}
	roles := [...]string{"client", "server"}
	for i, e := range []*target.Endpoint{group.Client(), group.Server()} {
		node := record.Node{Role: roles[i], Name: e.Node, Address: s.layout.Nodes[i].Addr.String()}
		if node.Machine, err = agent.Describe.Call(ctx, e.Conn, rpc.None{}); err != nil {
			return env, fmt.Errorf("describe %s: %w", e.Node, err)
		}
		env.Nodes = append(env.Nodes, node)
	}
	network, err := agent.DescribeRoute.Call(ctx, group.Client().Conn, machine.Route{
		From: group.Client().Addr, To: group.Dial, Port: target.DefaultPorts.First,
	})
	if err != nil {
		return env, fmt.Errorf("describe the %s path: %w", path, err)
	}
	network.NodeMTU, network.Congestion, network.Encryption = s.spec.wireMTU(), group.Congestion, s.layout.Encryption
	network.Card = s.layout.Card
	if !s.spec.offloads() {
		network.Offloads = append(network.Offloads, "wire-tso=off")
	}
	env.Network = &network
	env.Storage, err = s.describeVolume(ctx, group.Client())
	return env, err
}
