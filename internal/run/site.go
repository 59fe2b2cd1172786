package run

import (
	"context"
	"fmt"
	"slices"

	"tare/internal/plan"
	"tare/internal/record"
	"tare/internal/target"
	"tare/internal/vocab"
	"tare/internal/workload"
)

// A siteRequest says what a workload or check needs of its subject.
type siteRequest struct {
	path             vocab.Path
	compute, storage bool
	clients          int
}

func requestSite(path vocab.Path, needs target.Needs) siteRequest {
	return siteRequest{path, needs.Has(target.HasCompute), needs.Has(target.HasStorage), needs.Clients}
}

// site gathers the endpoints that the subject has on some nodes.
func (r *runner) site(
	ctx context.Context, s *subject, want siteRequest, at target.Placement,
) (site workload.Site, err error) {
	if s.state != r.current {
		return site, target.Abort("the machines are not in the state of %s", s.Name)
	}
	site = workload.Site{
		Subject: s.live, Path: want.path, MaxLoad: s.MaxLoad, Remote: s.Description.Remote, Token: r.token,
		RoundTrip: s.roundTrips[want.path], Name: s.Name,
	}
	if want.clients > 1 {
		site.Group, err = use(s, func(f target.FanIn) (*target.Group, error) {
			return f.GroupOf(ctx, want.path, want.clients)
		})
	} else if want.path != vocab.NoPath {
		site.Group, err = use(s, func(n target.Network) (*target.Group, error) {
			return n.Group(ctx, plan.Carrier(want.path), at)
		})
	}
	if err == nil && want.compute {
		site.Endpoint, err = use(s, func(c target.Compute) (*target.Endpoint, error) { return c.Endpoint(ctx, at) })
	}
	if err == nil && want.storage {
		site.Volume, err = use(s, func(st target.Storage) (*target.Volume, error) { return st.Volume(ctx, at) })
	}
	return site, err
}

// use calls fn with one of the subject's capabilities.
func use[Capability, T any](s *subject, fn func(Capability) (*T, error)) (*T, error) {
	capability, ok := s.live.(Capability)
	if !ok {
		return nil, fmt.Errorf("kind %s does not implement %T, which it offers", s.Kind, new(Capability))
	}
	return fn(capability)
}

// inRole lists a site's endpoints that have the role, or all of them where it
// is empty. An endpoint outside the group counts as a client.
func inRole(site workload.Site, role vocab.Role) []*target.Endpoint {
	var all []*target.Endpoint
	if site.Group != nil && role != vocab.Server {
		all = append(all, site.Group.Clients...)
	}
	if site.Group != nil && role != vocab.Client {
		all = append(all, site.Group.Servers...)
	}
	if site.Endpoint != nil && role != vocab.Server {
		all = append(all, site.Endpoint)
	}
	if site.Volume != nil && role != vocab.Server {
		all = append(all, site.Volume.Endpoint)
	}
	return all
}

// endpoints lists one endpoint for each of a site's agents.
func endpoints(site workload.Site) []*target.Endpoint { return onePerAgent(inRole(site, "")) }

func onePerAgent(all []*target.Endpoint) []*target.Endpoint {
	var kept []*target.Endpoint
	for _, e := range all {
		if !slices.ContainsFunc(kept, func(old *target.Endpoint) bool { return old.Conn == e.Conn }) {
			kept = append(kept, e)
		}
	}
	return kept
}

// sameSite reports whether what was started at one of a cell's sites serves the other.
func sameSite(a, b workload.Site) bool {
	return slices.Equal(inRole(a, ""), inRole(b, "")) &&
		(a.Group == nil || a.Group.Dial == b.Group.Dial) &&
		(a.Volume == nil || a.Volume.Dir == b.Volume.Dir)
}

// nodesOf returns nil for a site that has no endpoints.
func nodesOf(site workload.Site, group int) *record.TrialNodes {
	nodes := record.TrialNodes{Group: group}
	for _, client := range inRole(site, vocab.Client) {
		nodes.Clients = append(nodes.Clients, client.Node)
	}
	for _, server := range inRole(site, vocab.Server) {
		nodes.Servers = append(nodes.Servers, server.Node)
	}
	if nodes.Clients == nil {
		return nil
	}
	return &nodes
}
