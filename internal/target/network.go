package target

import (
	"cmp"
	"context"
	"net/netip"
	"time"

	"tare/internal/record"
	"tare/internal/unit"
	"tare/internal/vocab"
)

// Network is the capability of carrying traffic between endpoints.
type Network interface {
	// Group returns the endpoints of a path, or an Unsupported error where that
	// path was refused.
	Group(ctx context.Context, path vocab.Path, at Placement) (*Group, error)
}

// A Group is the endpoints of one path: clients, and the servers that they
// reach. It has at least one of each, and the simplest group is a pair.
type Group struct {
	Clients, Servers []*Endpoint
	// Dial is where the clients find the servers: a server's address or a service's.
	Dial netip.Addr
	// Outer has the port to dial for each of a server's, where they differ.
	Outer map[uint16]uint16
	// Congestion is the TCP congestion control to set; empty keeps the node's.
	Congestion string
	// InFlight caps the bytes that a stream may have unacknowledged by its
	// reader, on a path that has no back-pressure of its own; 0 is no cap.
	InFlight unit.Size
	// WatchPath, if set, is called just before each trial, and what it returns just after.
	WatchPath func(context.Context) (ReadPath, error)
}

// Pair returns the group of one client that dials one server's own address.
func Pair(client, server *Endpoint) *Group {
	return &Group{Clients: []*Endpoint{client}, Servers: []*Endpoint{server}, Dial: server.Addr}
}

// At returns where the clients find a server that listens on a port.
func (g *Group) At(port uint16) netip.AddrPort {
	return netip.AddrPortFrom(g.Dial, cmp.Or(g.Outer[port], port))
}

// Client returns the first client, which in a pair is the only one.
func (g *Group) Client() *Endpoint { return g.Clients[0] }

// Server returns the first server, which in a pair is the only one.
func (g *Group) Server() *Endpoint { return g.Servers[0] }

// ReadPath reads the path's counters after a trial that has moved this traffic.
type ReadPath func(context.Context, Traffic) (PathReport, error)

// Traffic is the least that a trial is known to have delivered, warm-up included.
type Traffic struct {
	Sent, Returned int64 // payload bytes from the clients and to them
	Connections    int64 // TCP connections or UDP flows
	Datagrams      bool  // the payload went by UDP
	Background     int64 // bytes that a TCP stream from the client carried beside all that
}

// A PathReport is what a subject's own counters show of a trial.
type PathReport struct {
	// Proofs must all hold, or the run fails.
	Proofs []record.Proof
	// TunnelCPU is what the subject's user-space tunnels used meanwhile.
	TunnelCPU time.Duration
	// Frames and FrameBytes crossed the wire in its busier direction. They are 0 where the subject cannot tell.
	Frames, FrameBytes int64
	// Doubts weaken the trial's values.
	Doubts []record.Doubt
}
