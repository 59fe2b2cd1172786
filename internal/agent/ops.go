package agent

import (
	"net/netip"

	"tare/internal/agent/machine"
	"tare/internal/agent/rpc"
	"tare/internal/record"
)

// protocol collects the operations. Declare them in files that build on every
// system, and give each a line in the tables of handlers_linux.go.
var protocol = new(rpc.Protocol)

// Fingerprint identifies the operations and their types. Both ends must have the same one.
func Fingerprint() string { return protocol.Fingerprint() }

// The operations on the agent itself and its machine.
var (
	// Renew replaces every worker, and returns when the new ones are ready.
	Renew = rpc.NewOp[rpc.None, rpc.None](protocol, "renew")
	// Describe reads the facts of the machine.
	Describe = rpc.NewOp[rpc.None, record.Machine](protocol, "describe")
	// DescribeRoute reads the facts of the way to a peer, and sends nothing.
	DescribeRoute = rpc.NewOp[machine.Route, record.Network](protocol, "describe-route")
	// Addresses lists those of one interface that a peer could reach.
	Addresses = rpc.NewOp[string, []netip.Addr](protocol, "addresses")
	// Sample reads the machine's running totals.
	Sample = rpc.NewOp[rpc.None, machine.Sample](protocol, "sample")
)
