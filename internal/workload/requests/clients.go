package requests

import (
	"context"
	"net/netip"
	"time"

	"tare/internal/agent"
	"tare/internal/agent/probe"
	"tare/internal/agent/probe/ask"
	"tare/internal/agent/rpc"
	"tare/internal/target"
)

// Clients are the built-in clients of one trial, ready to start. Each thread is a
// worker of its own, so that none has to stop for another's garbage to be collected.
type Clients struct {
	agent.Ready
	tallies []ask.Tally
}

// Prepare opens the connections of a client for each thread. request makes one's request from its share of the load.
func Prepare[Request any](
	ctx context.Context, l Load, group *target.Group, server netip.AddrPort, slice probe.Slice,
	op rpc.Held[Request, ask.Tally], request func(ask.Spec) Request,
) (c Clients, err error) {
	c.tallies = make([]ask.Tally, l.Threads)
	loads := make([]agent.Load, l.Threads)
	for i := range loads {
		spec := ask.Spec{
			From: group.Client().Addr, To: server, Slice: slice, Congestion: group.Congestion,
			Connections: (l.Connections + i) / l.Threads,
			Pace:        probe.Pace(l.Offered) / probe.Pace(l.Threads),
			Lag:         time.Duration(i) * probe.Pace(l.Offered).Due(1),
		}
		loads[i] = agent.NewLoad("client", op, group.Client().Worker(i), request(spec), &c.tallies[i])
	}
	c.Ready, err = agent.Prepare(ctx, loads...)
	return c, err
}

// Run makes the load, and returns the account of all the clients.
func (c Clients) Run(ctx context.Context) (ask.Tally, error) {
	if err := c.Ready.Run(ctx); err != nil {
		return ask.Tally{}, err
	}
	return ask.Sum(c.tallies)
}
