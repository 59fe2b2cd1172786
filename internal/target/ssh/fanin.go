package ssh

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"tare/internal/param"
	"tare/internal/target"
	"tare/internal/vocab"
)

// This file gives the server several clients. They are dealt out over the client and the further hosts in turn.

var (
	moreClientsKey = param.Structured[[]string]("more-clients",
		"further hosts that make the load of a workload with clients=", "[db2,db3]").
		Check(func(hosts []string) error {
			for _, destination := range hosts {
				if err := checkDestination(destination); err != nil {
					return err
				}
			}
			return nil
		}).Private(param.HostName)
	moreAddressesKey = param.Structured[[]string]("more-client-addresses",
		"their addresses on the network to measure, in the same order", "[192.0.2.8,192.0.2.9]").
		Check(func(addresses []string) error {
			for _, text := range addresses {
				if _, err := parseAddress(text); err != nil {
					return err
				}
			}
			return nil
		}).Private(param.Address)
)

func checkMoreClients(options param.Values) error {
	hosts, addresses := moreClientsKey.Of(options), moreAddressesKey.Of(options)
	switch {
	case len(hosts) > 0 && serverKey.Of(options) == "":
		return errors.New("more-clients= needs server=")
	case slices.Contains(hosts, serverKey.Of(options)):
		return errors.New("more-clients= names the server, whose load would cross no network")
	case len(addresses) != len(hosts) && (len(addresses) > 0 || clientAddressKey.Of(options).IsValid()):
		return fmt.Errorf("more-client-addresses= needs one address for each of the %d hosts of more-clients=, "+
			"so that all use the same network", len(hosts))
	}
	return nil
}

func moreClientsOf(options param.Values) []*host {
	var hosts []*host
	addresses := moreAddressesKey.Of(options)
	for i, destination := range moreClientsKey.Of(options) {
		h := &host{role: "client", destination: destination, options: options, addressOption: moreAddressesKey.Name()}
		if i < len(addresses) {
			h.stated = netip.MustParseAddr(addresses[i]).Unmap()
		}
		hosts = append(hosts, h)
	}
	return hosts
}

// clientsNotice says so where clients must share hosts.
func clientsNotice(clients, hosts int) string {
	if clients <= hosts {
		return fmt.Sprintf("up to %d clients send at once, each from a host of its own", clients)
	}
	return fmt.Sprintf("up to %d clients send at once, and the client hosts number %d, so they share hosts and their "+
		"links, each as a process of its own; more-clients= names further hosts", clients, hosts)
}

// GroupOf implements target.FanIn.
func (s *subject) GroupOf(ctx context.Context, path vocab.Path, count int) (*target.Group, error) {
	group, err := s.Group(ctx, path, target.Placement{})
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	hosts, err := s.endpoints(ctx, min(count+1, len(s.sessions)))
	if err != nil {
		return nil, err
	}
	hosts = slices.Delete(hosts, 1, 2) // That is the server.
	clients := make([]*target.Endpoint, count)
	for i := range clients {
		clients[i] = hosts[i%len(hosts)]
	}
	return group.WithClients(clients), nil
}
