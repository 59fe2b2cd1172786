package agent

import (
	"context"
	"time"

	"tare/internal/probe"
	"tare/internal/probe/ask"
	"tare/internal/probe/dnsload"
	"tare/internal/probe/httpload"
	"tare/internal/rpc"
)

// serviceProbes are served by the worker.
func serviceProbes() []rpc.Handler {
	client := httpload.NewClient()
	return []rpc.Handler{
		ServeHTTP.Handle(func(ctx context.Context, r httpload.ServerRequest, ready func(uint16)) (rpc.None, error) {
			return rpc.None{}, httpload.Serve(ctx, r, ready)
		}),
		RunHTTP.Handle(func(ctx context.Context, r httpload.ClientRequest, ready func(rpc.None)) (ask.Tally, error) {
			return client.Run(ctx, r, func() { ready(rpc.None{}) })
		}),
		ProceedHTTP.Handle(func(ctx context.Context, _ rpc.None) (rpc.None, error) { return rpc.None{}, client.Proceed(ctx) }),
		ProbeCPU.Handle(func(context.Context, rpc.None) (time.Duration, error) { return probe.ProcessCPU(), nil }),
		RunDNS.Handle(dnsload.Run),
	}
}
