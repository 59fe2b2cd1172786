package lab

import (
	"context"
	"fmt"

	"tare/internal/lists"
	"tare/internal/target"
	"tare/internal/vocab"
)

// This file gives a lab several client pods. All are on the client's node, and so share its end of the wire.

// addMoreClients makes the pods beyond the first, for the datapath to join.
func (l *lab) addMoreClients() error {
	l.clients = []*pod{l.client}
	for number := 2; number <= l.Needs.Clients; number++ {
		st, err := newStack(fmt.Sprint(clientPod, " ", number), l.client.cpu, "0")
		if err != nil {
			return err
		}
		p := &pod{stack: st, node: l.client.node}
		l.stacks[stackName(st.Name)], l.clients, p.node.pods = st, append(l.clients, p), append(p.node.pods, p)
	}
	return nil
}

// fromClients returns the path from every client pod to another pod.
func (l *lab) fromClients(to *pod) pair {
	path := direct(l.client.endpoint(), to.endpoint())
	path.MoreClients = lists.Map(l.clients[1:], (*pod).endpoint)
	return path
}

// sumOf adds up the same counter of each client.
func sumOf(counters []counter) counter {
	if len(counters) == 1 {
		return counters[0]
	}
	return counter{counters[0].name + ", with the other clients'", func() (sum int64, err error) {
		for _, c := range counters {
			count, err := c.read()
			if err != nil {
				return 0, err
			}
			sum += count
		}
		return sum, nil
	}}
}

// GroupOf implements target.FanIn. The clients of the host path are processes of the client's node.
func (s *subject) GroupOf(ctx context.Context, path vocab.Path, count int) (*target.Group, error) {
	if path == vocab.SameNode && s.spec.has(shortcutKey) {
		return nil, target.Unsupported("%s= joins just one client to its neighbour", shortcutKey.Name())
	}
	group, err := s.Group(ctx, path, target.Placement{})
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	clients := []*target.Endpoint{group.Client()}
	for i := range count - 1 {
		client := group.Client()
		if path != vocab.Host {
			if client, err = s.endpoint(ctx, s.layout.Paths[path].MoreClients[i]); err != nil {
				return nil, err
			}
		}
		clients = append(clients, client)
	}
	return group.WithClients(clients), nil
}
