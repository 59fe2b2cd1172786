package server

import (
	"context"
	"time"

	"tare/internal/agent"
	"tare/internal/agent/probe"
	"tare/internal/agent/probe/dnsload"
	"tare/internal/agent/probe/httpload"
	"tare/internal/agent/rpc"
)

// serviceProbes are served by the worker.
func serviceProbes() []rpc.Handler {
	return []rpc.Handler{
		agent.ServeHTTP.Handle(func(ctx context.Context, r httpload.ServerRequest, ready func(uint16)) (rpc.None, error) {
			return rpc.None{}, httpload.Serve(ctx, r, ready)
		}),
		agent.RunHTTP.Handle(httpload.Run),
		agent.ProbeCPU.Handle(func(context.Context, rpc.None) (time.Duration, error) { return probe.ProcessCPU(), nil }),
		agent.RunDNS.Handle(dnsload.Run),
	}
}
