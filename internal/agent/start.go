package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"golang.org/x/sync/errgroup"

	"tare/internal/agent/rpc"
)

// A Load is one client of a trial, which can start together with others.
type Load struct {
	name    string
	prepare func(context.Context) (readyLoad, error)
}

// A readyLoad has opened its connections, and waits to be released.
type readyLoad struct {
	name            string
	release, cancel func()
	ended           <-chan struct{}
	wait            func(context.Context) error
}

// NewLoad describes a call of RunNetwork, RunHTTP or RunDNS. Its errors begin
// with name, and its answer goes to tally. Loads of one agent need a worker
// each, from Conn.Worker, or each counts the CPU time of all.
func NewLoad[Req, Tally any](name string, op rpc.Held[Req, Tally], conn *rpc.Conn, req Req, tally *Tally) Load {
	return Load{name, func(ctx context.Context) (readyLoad, error) {
		running, err := op.Prepare(ctx, conn, req)
		if err != nil {
			return readyLoad{}, err
		}
		wait := func(ctx context.Context) (err error) {
			*tally, err = running.Wait(ctx)
			return err
		}
		return readyLoad{name, running.Release, running.Cancel, running.Done(), wait}, nil
	}}
}

// Ready holds loads that wait for their common start. The caller ends them with Run or Cancel.
type Ready struct{ loads []readyLoad }

// Prepare gets the loads ready side by side. If one fails, it cancels the rest.
func Prepare(ctx context.Context, loads ...Load) (Ready, error) {
	ready := Ready{make([]readyLoad, len(loads))}
	group, ctx := errgroup.WithContext(ctx)
	for i, load := range loads {
		group.Go(func() (err error) {
			ready.loads[i], err = load.prepare(ctx)
			return named(load.name, err)
		})
	}
	if err := group.Wait(); err != nil {
		ready.Cancel()
		return Ready{}, err
	}
	return ready, nil
}

// Run releases the loads together and waits for their tallies. If one fails,
// it cancels the rest.
//
// The release is a message and not an agreed time, so the machines' clocks
// play no part. The starts differ by as much as the delays to the agents do,
// which the warm-up must cover.
func (r Ready) Run(ctx context.Context) error {
	defer r.Cancel()
	for _, load := range r.loads {
		select {
		case <-load.ended:
			return named(load.name, cmp.Or(load.wait(ctx), errors.New("it ended before its start")))
		default:
		}
	}
	for _, load := range r.loads {
		load.release()
	}
	group, ctx := errgroup.WithContext(ctx)
	for _, load := range r.loads {
		group.Go(func() error { return named(load.name, load.wait(ctx)) })
	}
	return group.Wait()
}

// Cancel ends the loads that have not ended, without waiting. It can be deferred.
func (r Ready) Cancel() {
	for _, load := range r.loads {
		if load.cancel != nil {
			load.cancel()
		}
	}
}

func named(name string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", name, err)
}
