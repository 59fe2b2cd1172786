package agent

import (
	"tare/internal/agent/probe/compute"
	"tare/internal/agent/rpc"
)

// Compute runs one slice of a task for the processor, the memory or the kernel.
var Compute = rpc.NewOp[compute.Trial, compute.Result](protocol, "compute")
