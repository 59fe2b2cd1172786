package agent

import (
	"time"

	"tare/internal/agent/probe/ask"
	"tare/internal/agent/probe/dnsload"
	"tare/internal/agent/probe/httpload"
	"tare/internal/agent/rpc"
)

// The probes of HTTP and DNS.
var (
	// ServeHTTP is ready with its port, and runs until it is stopped.
	ServeHTTP = rpc.NewJob[httpload.ServerRequest, uint16, rpc.None](protocol, "serve-http")
	// RunHTTP is the HTTP client of one trial.
	RunHTTP = rpc.NewHeld[httpload.ClientRequest, ask.Tally](protocol, "run-http")
	// ProbeCPU returns the CPU time of the worker.
	ProbeCPU = rpc.NewOp[rpc.None, time.Duration](protocol, "probe-cpu")
	// RunDNS is the DNS client of one trial.
	RunDNS = rpc.NewHeld[dnsload.Request, ask.Tally](protocol, "run-dns")
	// ResolvConf returns the text of /etc/resolv.conf.
	ResolvConf = rpc.NewOp[rpc.None, string](protocol, "resolv-conf")
)
