package server

import (
	"context"
	"time"

	"tare/internal/agent"
	"tare/internal/agent/probe"
	"tare/internal/agent/probe/ask"
	"tare/internal/agent/probe/dnsload"
	"tare/internal/agent/probe/httpload"
	"tare/internal/agent/rpc"
)

// serviceProbes are served by the worker.
func serviceProbes() []rpc.Handler {
	client := httpload.NewClient()
	return []rpc.Handler{
		agent.ServeHTTP.Handle(func(ctx context.Context, r httpload.ServerRequest, ready func(uint16)) (rpc.None, error) {
			return rpc.None{}, httpload.Serve(ctx, r, ready)
		}),
		agent.RunHTTP.Handle(func(ctx context.Context, r httpload.ClientRequest, ready func(rpc.None)) (ask.Tally, error) {
			return client.Run(ctx, r, func() { ready(rpc.None{}) })
		}),
		agent.ProceedHTTP.Handle(func(ctx context.Context, _ rpc.None) (rpc.None, error) { return rpc.None{}, client.Proceed(ctx) }),
		agent.ProbeCPU.Handle(func(context.Context, rpc.None) (time.Duration, error) { return probe.ProcessCPU(), nil }),
		agent.RunDNS.Handle(dnsload.Run),
	}
}
