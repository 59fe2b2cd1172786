package runtest

import (
	"cmp"
	"context"
	"net"
	"net/netip"
	"sync/atomic"
	"time"

	"tare/internal/agent"
	"tare/internal/agent/machine"
	"tare/internal/agent/probe"
	"tare/internal/agent/rpc"
	"tare/internal/record"
	"tare/internal/target"
)

// A fakeAgent speaks the real protocol over a pipe. Each node has a kernel of its
// own, with four cores of which one is always busy.
type fakeAgent struct {
	subject  string
	endpoint *target.Endpoint
	worker   atomic.Int64 // counts its restarts
	frozen   atomic.Int64 // nanoseconds
}

func (w *World) startAgent(ctx context.Context, subject, node, purpose string) (*target.Endpoint, error) {
	a, booted := &fakeAgent{subject: subject}, time.Now()
	handlers := []rpc.Handler{
		agent.Renew.Handle(func(ctx context.Context, _ rpc.None) (rpc.None, error) {
			_, err := w.step(ctx, Event{Step: Renew, Subject: subject, Detail: node + "/" + purpose})
			if err == nil {
				a.worker.Add(1)
			}
			return rpc.None{}, err
		}),
		agent.Sample.Handle(func(context.Context, netip.Addr) (machine.Sample, error) {
			up := time.Since(booted)
			boot := cmp.Or(w.Kernel, subject+"/"+node)
			return machine.Sample{Boot: boot, Clock: up, Cores: 4, Idle: 3 * up}, nil
		}),
		agent.WatchFreezes.Handle(func(ctx context.Context, _ rpc.None, ready func(rpc.None)) (time.Duration, error) {
			before := a.frozen.Load()
			ready(rpc.None{})
			<-ctx.Done()
			return time.Duration(a.frozen.Load() - before), nil
		}),
		agent.Answer.Handle(func(ctx context.Context, _ probe.Listen, ready func(uint16)) (rpc.None, error) {
			ready(1)
			<-ctx.Done()
			return rpc.None{}, nil
		}),
		agent.RoundTrip.Handle(func(context.Context, probe.Attempt) (time.Duration, error) {
			return w.RoundTrips[subject], nil
		}),
		agent.Sysctls.Handle(func(context.Context, rpc.None) ([]record.Sysctl, error) { return w.sysctls(), nil }),
		agent.LookPath.Handle(func(_ context.Context, name string) (string, error) {
			if name != "present" {
				return "", target.Unsupported("not found")
			}
			return "/bin/present", nil
		}),
	}
	ours, theirs := net.Pipe()
	go func() {
		// It ends when the other end closes, which that end knows.
		_ = rpc.Serve(context.WithoutCancel(ctx), theirs, theirs, rpc.Hello{Protocol: agent.Fingerprint()}, handlers...)
	}()
	client, err := agent.Connect(ctx, ours)
	if err != nil {
		return nil, err
	}
	a.endpoint = &target.Endpoint{Client: client, Node: node, Ports: target.DefaultPorts}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.agents = append(w.agents, a)
	return a.endpoint, nil
}

func (w *World) workerOf(e *target.Endpoint) int64 {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, a := range w.agents {
		if a.endpoint == e {
			return a.worker.Load()
		}
	}
	return -1
}

// Freeze makes a subject's agents say that they have been frozen for so long.
func (w *World) Freeze(subject string, length time.Duration) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, a := range w.agents {
		if a.subject == subject {
			a.frozen.Add(int64(length))
		}
	}
}

// KillAgents cuts the connections to a subject's agents.
func (w *World) KillAgents(subject string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, a := range w.agents {
		if a.subject == subject {
			_ = a.endpoint.Close() // A pipe always closes.
		}
	}
}
