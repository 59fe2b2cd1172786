package ssh

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"tare/internal/agent"
	"tare/internal/agent/machine"
	"tare/internal/agent/rpc"
	"tare/internal/param"
	"tare/internal/record"
	"tare/internal/target"
	"tare/internal/vocab"
)

// reachTimeout is how long the hosts may take to make their first connection.
const reachTimeout = 5 * time.Second

// A subject is a live pair of hosts, or a client alone.
type subject struct {
	name    string
	options param.Values
	capture bool
	// network and storage are as found at the start, and nil where not needed.
	network *record.Network
	storage *record.Storage

	mu       sync.Mutex
	closed   bool
	sessions []*session // in the order of hostsOf
	pair     *target.Group
	volume   *target.Volume
}

var (
	_ target.Network  = (*subject)(nil)
	_ target.FanIn    = (*subject)(nil)
	_ target.Compute  = (*subject)(nil)
	_ target.Storage  = (*subject)(nil)
	_ target.Profiler = (*subject)(nil)
	_ target.Nodes    = (*subject)(nil)
)

func open(ctx context.Context, req target.Request) (target.Subject, error) {
	s, err := connectAll(ctx, hostsFor(req), req)
	if err != nil {
		return nil, err
	}
	if len(s.sessions) > 1 {
		err = s.tryNetwork(ctx)
	}
	if err == nil && req.Needs.Has(target.HasStorage) {
		err = s.tryVolume(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, s.Close(ctx))
	}
	return s, nil
}

func connectAll(ctx context.Context, hosts []*host, req target.Request) (*subject, error) {
	s := &subject{name: req.Name, options: req.Options, capture: req.Needs.Capture}
	s.sessions = make([]*session, len(hosts))
	all, allCtx := errgroup.WithContext(ctx)
	for i, h := range hosts {
		all.Go(func() (err error) {
			s.sessions[i], err = connect(allCtx, h, req)
			return err
		})
	}
	if err := all.Wait(); err != nil {
		return nil, errors.Join(err, s.Close(ctx))
	}
	return s, nil
}

// tryNetwork tries the route of each client. The first comes last, so its route is the one that is described.
func (s *subject) tryNetwork(ctx context.Context) error {
	for _, client := range slices.Concat(s.sessions[2:], s.sessions[:1]) {
		if err := s.tryRoute(ctx, client, s.sessions[1]); err != nil {
			return err
		}
	}
	return nil
}

// tryRoute describes the route from a client to the server, and makes one connection on it.
func (s *subject) tryRoute(ctx context.Context, client, server *session) error {
	if err := checkAddresses(client.host, server.host); err != nil {
		return err
	}
	// The client comes last, so its view is the one that is kept.
	for _, pair := range [][2]*session{{server, client}, {client, server}} {
		from := pair[0]
		route := machine.Route{From: from.addr, To: pair[1].addr}
		network, err := agent.DescribeRoute.Call(ctx, from.current.Conn, route)
		if err != nil {
			return fmt.Errorf("%v: %w; check %s=", from.host, err, from.addressOption)
		}
		network.NodeMTU = network.MTU
		s.network = &network
	}
	if err := target.Pair(client.current, server.current).Reach(ctx, reachTimeout); err != nil {
		ports := server.current.Ports
		return fmt.Errorf("%v cannot reach %v: %w; "+
			"let TCP and UDP ports %d to %d through from %v to %v, or choose open ones with ports=",
			client.host, server.host, err, ports.First, ports.Last, client.addr, server.addr)
	}
	return nil
}

func (s *subject) tryVolume(ctx context.Context) error {
	client := s.sessions[0]
	storage, err := agent.DescribeVolume.Call(ctx, client.current.Conn, dirKey.Of(s.options))
	if err != nil {
		return fmt.Errorf("%v: %w; dir= must be a folder there that the user can write to", client.host, err)
	}
	s.storage = &storage
	return nil
}

// endpoints returns the first n agents, alive. The caller holds mu.
func (s *subject) endpoints(ctx context.Context, n int) ([]*target.Endpoint, error) {
	if s.closed {
		return nil, errors.New("the subject has been closed")
	}
	if n > len(s.sessions) {
		return nil, target.Unsupported("this subject has no server; give it server=HOST")
	}
	all := make([]*target.Endpoint, n)
	for i := range all {
		var err error
		if all[i], err = s.sessions[i].endpoint(ctx); err != nil {
			return nil, err
		}
	}
	return all, nil
}

// Group implements target.Network.
func (s *subject) Group(ctx context.Context, path vocab.Path, _ target.Placement) (*target.Group, error) {
	if path != vocab.Host {
		return nil, target.Unsupported("hosts have no %s path", path)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	endpoints, err := s.endpoints(ctx, 2)
	if err != nil {
		return nil, err
	}
	if s.pair == nil || s.pair.Client() != endpoints[0] || s.pair.Server() != endpoints[1] {
		s.pair = target.Pair(endpoints[0], endpoints[1])
	}
	return s.pair, nil
}

// Nodes implements target.Nodes.
func (s *subject) Nodes(ctx context.Context) (client, server *target.Endpoint, err error) {
	pair, err := s.Group(ctx, vocab.Host, target.Placement{})
	if err != nil {
		return nil, nil, err
	}
	for _, session := range s.sessions[:2] {
		if s.capture && session.facts.user != "0" {
			return nil, nil, target.Unsupported("reading packets on %v needs a login as root", session.host)
		}
	}
	return pair.Client(), pair.Server(), nil
}

// Profiler implements target.Profiler. It has only the rights of the login.
func (s *subject) Profiler(ctx context.Context, node string) (*target.Endpoint, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	endpoints, err := s.endpoints(ctx, len(s.sessions))
	if err != nil {
		return nil, err
	}
	return endpoints[slices.IndexFunc(endpoints, func(e *target.Endpoint) bool { return e.Node == node })], nil
}

// Endpoint implements target.Compute.
func (s *subject) Endpoint(ctx context.Context, _ target.Placement) (*target.Endpoint, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	endpoints, err := s.endpoints(ctx, 1)
	if err != nil {
		return nil, err
	}
	return endpoints[0], nil
}

// Volume implements target.Storage.
func (s *subject) Volume(ctx context.Context, _ target.Placement) (*target.Volume, error) {
	if s.storage == nil {
		return nil, target.Unsupported("this subject has no volume; give it dir=PATH")
	}
	client, err := s.Endpoint(ctx, target.Placement{})
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.volume == nil || s.volume.Endpoint != client {
		s.volume = &target.Volume{Endpoint: client, Dir: dirKey.Of(s.options)}
	}
	return s.volume, nil
}

// Environment implements target.Subject.
func (s *subject) Environment(ctx context.Context) (record.Environment, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	env := record.Environment{Subject: s.name, Network: s.network, Storage: s.storage}
	endpoints, err := s.endpoints(ctx, len(s.sessions))
	if err != nil {
		return env, err
	}
	for i, e := range endpoints {
		node := record.Node{Role: s.sessions[i].role, Name: e.Node}
		if e.Addr.IsValid() {
			node.Address = e.Addr.String()
		}
		if node.Machine, err = agent.Describe.Call(ctx, e.Conn, rpc.None{}); err != nil {
			return env, fmt.Errorf("describe %v: %w", s.sessions[i].host, err)
		}
		env.Nodes = append(env.Nodes, node)
	}
	return env, nil
}

// Close implements target.Subject. An agent removes its files as its input ends.
func (s *subject) Close(context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	var all errgroup.Group
	for _, session := range s.sessions {
		if session != nil {
			all.Go(session.current.Close)
		}
	}
	return all.Wait()
}
