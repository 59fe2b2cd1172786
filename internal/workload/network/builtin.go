package network

import (
	"context"
	"fmt"
	"slices"
	"time"

	"tare/internal/agent"
	"tare/internal/agent/probe"
	"tare/internal/agent/rpc"
	"tare/internal/record"
	"tare/internal/workload"
)

// builtinEngine runs package probe on every client of the group at once.
var builtinEngine = workload.Engine[load]{
	Name: workload.Builtin,
	Describe: func(l load, p *workload.Description) error {
		p.KeepsTo, p.ShowsBursts = workload.PacesItself, l.isStream()
		if l.mode == probe.UDPStream {
			afterLoss := 1 + slices.IndexFunc(p.Metrics, func(m record.Metric) bool { return m.Name == record.Loss })
			p.Metrics = slices.Insert(p.Metrics, afterLoss, record.Overflow.Metric())
		}
		if !l.isStream() {
			p.WeighByRequests()
			p.Timeout = 30*time.Second + probe.RequestPatience(int(l.size))
		}
		return nil
	},
	Start: func(_ context.Context, site workload.Site, l load) (workload.Instance, error) {
		return workload.TrialFunc(func(ctx context.Context, slice probe.Slice) (workload.Outcome, error) {
			spec := probe.Spec{
				Mode: l.mode, Slice: slice, Size: int(l.size), Pace: l.pace(site),
				Congestion: site.Group.Congestion, InFlight: int(site.Group.InFlight),
				Buffer: int(l.buffer), RoundTrip: site.RoundTrip,
			}
			spec.Forward, spec.Reverse = l.streamCounts()
			clients, servers, err := runProbes(ctx, site, spec)
			if err != nil {
				return workload.Outcome{}, err
			}
			o, err := probeOutcome(spec, clients, servers)
			l.doubtCap(&o, site.MaxLoad)
			return o, err
		}), nil
	},
}

// runProbes starts a server for each client, and then all the clients together.
// Probes that run in one agent get a worker each, so that no CPU time counts twice.
func runProbes(ctx context.Context, site workload.Site, spec probe.Spec) (clients, servers tallies, err error) {
	group := site.Group
	clients, servers = make(tallies, len(group.Clients)), make(tallies, len(group.Clients))
	var serving []*rpc.Running[probe.Tally]
	var loads []agent.Load
	workers := map[*rpc.Conn]int{}
	for i, client := range group.Clients {
		port, server, err := agent.ServeNetwork.Start(ctx, group.Server().Worker(i),
			probe.ServerRequest{Listen: site.Listen(), Spec: spec})
		if err != nil {
			return nil, nil, fmt.Errorf("server: %w", err)
		}
		defer server.Cancel()
		name := "client"
		if len(group.Clients) > 1 {
			name = fmt.Sprintf("client %d on %s", i+1, client.Node)
		}
		serving = append(serving, server)
		loads = append(loads, agent.NewLoad(name, agent.RunNetwork, client.Worker(workers[client.Conn]),
			probe.ClientRequest{Dial: site.Dial(client, port), Spec: spec}, &clients[i]))
		workers[client.Conn]++
	}
	ready, err := agent.Prepare(ctx, loads...)
	if err == nil {
		err = ready.Run(ctx)
	}
	if err != nil {
		return nil, nil, withServerError(ctx, err, serving)
	}
	for i, server := range serving {
		if servers[i], err = server.Wait(ctx); err != nil {
			return nil, nil, fmt.Errorf("server: %w", err)
		}
	}
	return clients, servers, nil
}

// withServerError adds to a client's error that of a server that has failed too, which may be the cause.
func withServerError(ctx context.Context, err error, serving []*rpc.Running[probe.Tally]) error {
	ctx, cancel := context.WithTimeout(ctx, 200*time.Millisecond)
	defer cancel()
	for _, server := range serving {
		if _, cause := server.Wait(ctx); cause != nil && ctx.Err() == nil {
			return fmt.Errorf("%w; server: %w", err, cause)
		}
	}
	return err
}
