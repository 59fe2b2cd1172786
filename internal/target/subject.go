package target

import (
	"context"
	"net/netip"
	"time"

	"tare/internal/agent"
	"tare/internal/agent/probe"
	"tare/internal/record"
)

// A Subject is a live set-up. It also implements the capabilities it offers.
//
// Their methods are called before every trial, never two at once, and must be
// quick. Each returns the same pointers for as long as the agents behind them
// live, and replaces an agent or pod that has gone.
type Subject interface {
	Environment(context.Context) (record.Environment, error)
	// Close removes all that Open made. It is safe to call twice.
	Close(context.Context) error
}

// An Endpoint is an agent in its place.
type Endpoint struct {
	*agent.Client
	// Addr is the measured address, and the only one that servers bind.
	Addr netip.Addr
	Node string
	// Ports are the only ones that servers listen on, for TCP and UDP alike. A
	// service forwards all of them unchanged.
	Ports probe.PortRange
}

// Listen tells a server there where to wait.
func (e *Endpoint) Listen(token probe.Token) probe.Listen {
	return probe.Listen{Addr: e.Addr, Ports: e.Ports, Token: token}
}

// Compute is the capability of running an agent that needs no peer.
type Compute interface {
	Endpoint(context.Context, Placement) (*Endpoint, error)
}

// Storage is the capability of offering a folder on the disk under test.
type Storage interface {
	Volume(context.Context, Placement) (*Volume, error)
}

// A Volume is a folder as its endpoint's agent sees it.
type Volume struct {
	*Endpoint
	Dir string
}

// Nodes is the capability of looking from the nodes' own network.
type Nodes interface {
	// Nodes returns the client's and the server's node of the first pair, each
	// with its address on the link between them. It returns an Unsupported
	// error where that view was refused.
	Nodes(context.Context) (client, server *Endpoint, err error)
}

// Profiler is the capability of sampling the kernels' stacks. It is there where Needs has Profile.
type Profiler interface {
	// Profiler returns an agent with the right to that on one of the first pair's nodes, or an Unsupported error.
	Profiler(ctx context.Context, node string) (*Endpoint, error)
}

// A Doubter is a subject that can itself see what weakens a trial. It is asked after each.
type Doubter interface{ Doubts() []record.Doubt }

// Attacher is the capability of adding a pod to the network and removing it.
type Attacher interface {
	Attach(context.Context) (Attachment, error)
}

// An Attachment holds the times of one pod's life on the network.
type Attachment struct {
	Add time.Duration
	// FirstPacket runs from the start of Add to the first answer from another pod.
	FirstPacket time.Duration
	Del         time.Duration
}
