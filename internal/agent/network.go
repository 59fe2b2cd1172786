package agent

import (
	"time"

	"tare/internal/agent/probe"
	"tare/internal/agent/rpc"
)

// The network probes. A job is ready with the port that it listens on.
var (
	// ServeNetwork is the server of one trial, and ends with it.
	ServeNetwork = rpc.NewJob[probe.ServerRequest, uint16, probe.Tally](protocol, "serve-network")
	// RunNetwork is the client of one trial.
	RunNetwork = rpc.NewHeld[probe.ClientRequest, probe.Tally](protocol, "run-network")
	// Answer listens for Reach until it is stopped.
	Answer = rpc.NewJob[probe.Listen, uint16, rpc.None](protocol, "answer")
	// Reach connects once to an Answer, and returns how long that took.
	Reach = rpc.NewOp[probe.Attempt, time.Duration](protocol, "reach")
)
