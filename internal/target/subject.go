package target

import (
	"context"
	"net/netip"
	"time"

	"tare/internal/agent"
	"tare/internal/probe"
	"tare/internal/record"
	"tare/internal/unit"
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
}

// Network is the capability of carrying traffic between two endpoints.
type Network interface {
	// Pair returns the two ends of a path, or an Unsupported error where that
	// path was refused. A subject with several node pairs takes them in turn
	// as batch counts up.
	Pair(ctx context.Context, path record.Path, batch int) (*Pair, error)
}

// Ports are the only ones that servers listen on, for TCP and UDP alike. A
// service forwards all of them unchanged.
var Ports = probe.PortRange{First: 27100, Last: 27131}

// A Pair is the two ends of one path.
type Pair struct {
	Client, Server *Endpoint
	// Dial is where the client finds the server: its address or a service's.
	Dial netip.Addr
	// Congestion is the TCP congestion control to set; empty keeps the node's.
	Congestion string
	// MaxLoad caps what streams may send; 0 is no cap.
	MaxLoad unit.BitRate
	// InFlight caps the bytes that a stream may have unacknowledged by its
	// reader, on a path that has no back-pressure of its own; 0 is no cap.
	InFlight unit.Size
	// Witness, if set, is called just before each trial, and what it returns just after.
	Witness func(context.Context) (Testify, error)
}

// Testify says what a subject saw of the trial that has just moved this traffic.
type Testify func(context.Context, Traffic) (Testimony, error)

// Traffic is the least that a trial is known to have delivered, warm-up included.
type Traffic struct {
	Sent, Returned int64 // payload bytes from the client and to it
	Connections    int64 // TCP connections or UDP flows
	Datagrams      bool  // the payload went by UDP
}

// Testimony is a subject's own account of a trial.
type Testimony struct {
	// Proofs must all hold, or the run fails.
	Proofs []record.Proof
	// TunnelCPU is what the subject's user-space tunnels used meanwhile.
	TunnelCPU time.Duration
}

// Compute is the capability of running an agent that needs no peer.
type Compute interface {
	Endpoint(ctx context.Context, batch int) (*Endpoint, error)
}

// Storage is the capability of offering a folder on the disk under test.
type Storage interface {
	Volume(context.Context) (*Volume, error)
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
