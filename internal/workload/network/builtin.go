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
		l.background.Describe(p)
		return l.describeClients(p)
	},
	Start: func(_ context.Context, site workload.Site, l load) (workload.Instance, error) {
		return l.background.Beside(site, l.runBuiltin, record.CPUProcess), nil
	},
}

func (l load) runBuiltin(ctx context.Context, site workload.Site, slice probe.Slice) (workload.Outcome, error) {
	spec := probe.Spec{
		Mode: l.mode, Slice: slice, Size: int(l.size), Pace: l.pace(site),
		Congestion: site.Group.Congestion, InFlight: int(site.Group.InFlight),
		Buffer: int(l.buffer), RoundTrip: site.RoundTrip, InGroup: len(site.Group.Clients) > 1,
	}
	spec.Forward, spec.Reverse = l.streamCounts()
	clients, servers, err := runProbes(ctx, site, spec)
	if err != nil {
		return workload.Outcome{}, err
	}
	o, err := probeOutcome(spec, clients, servers)
	l.doubtCap(&o, site.MaxLoad)
	return o, err
}

// A server is that of one trial, with a port for each client.
type server struct {
	ports  []uint16
	cancel func()
	wait   func(context.Context) ([]probe.Tally, error)
}

func startServer(ctx context.Context, site workload.Site, spec probe.Spec) (server, error) {
	conn, request := site.Group.Server().Conn, probe.ServerRequest{Listen: site.Listen(), Spec: spec}
	if spec.InGroup {
		ports, running, err := agent.ServeGroup.Start(ctx, conn,
			probe.GroupRequest{ServerRequest: request, Clients: len(site.Group.Clients)})
		return server{ports, running.Cancel, running.Wait}, err
	}
	port, running, err := agent.ServeNetwork.Start(ctx, conn, request)
	return server{[]uint16{port}, running.Cancel, func(ctx context.Context) ([]probe.Tally, error) {
		tally, err := running.Wait(ctx)
		return []probe.Tally{tally}, err
	}}, err
}

// runProbes starts the server, and then all the clients together. Clients in one agent get a worker each.
func runProbes(ctx context.Context, site workload.Site, spec probe.Spec) (clients, servers tallies, err error) {
	serving, err := startServer(ctx, site, spec)
	if err != nil {
		return nil, nil, fmt.Errorf("server: %w", err)
	}
	defer serving.cancel()
	clients = make(tallies, len(site.Group.Clients))
	var loads []agent.Load
	workers := map[*rpc.Conn]int{}
	for i, client := range site.Group.Clients {
		name := "client"
		if spec.InGroup {
			name = fmt.Sprintf("client %d on %s", i+1, client.Node)
		}
		loads = append(loads, agent.NewLoad(name, agent.RunNetwork, client.Worker(workers[client.Conn]),
			probe.ClientRequest{Dial: site.Dial(client, serving.ports[i]), Spec: spec}, &clients[i]))
		workers[client.Conn]++
	}
	ready, err := agent.Prepare(ctx, loads...)
	if err == nil {
		err = ready.Run(ctx)
	}
	if err != nil {
		return nil, nil, serving.explain(ctx, err)
	}
	if servers, err = serving.wait(ctx); err != nil {
		return nil, nil, fmt.Errorf("server: %w", err)
	}
	return clients, servers, nil
}

// explain adds to a client's error that of a server that has failed too, which may be the cause.
func (s server) explain(ctx context.Context, err error) error {
	ctx, cancel := context.WithTimeout(ctx, 200*time.Millisecond)
	defer cancel()
	if _, cause := s.wait(ctx); cause != nil && ctx.Err() == nil {
		return fmt.Errorf("%w; server: %w", err, cause)
	}
	return err
}
