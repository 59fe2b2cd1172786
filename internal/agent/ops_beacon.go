package agent

import (
	"tare/internal/agent/probe"
	"tare/internal/agent/rpc"
)

// The operations that find out whether, and from when, a way is open.
var (
	// Beacon answers knocks until it is stopped.
	Beacon = rpc.NewJob[probe.Listen, rpc.None, rpc.None](protocol, "beacon")
	// Knock waits until a beacon answers, or until it no longer does.
	Knock = rpc.NewOp[probe.Knocking, probe.Knocked](protocol, "knock")
)
