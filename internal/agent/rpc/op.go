package rpc

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
)

// None stands for a request or an answer that holds nothing.
type None struct{}

// An Op is an operation with one request and one answer.
type Op[Req, Resp any] struct{ job Job[Req, None, Resp] }

// NewOp adds an operation to a protocol.
func NewOp[Req, Resp any](p *Protocol, name string) Op[Req, Resp] {
	return Op[Req, Resp]{NewJob[Req, None, Resp](p, name)}
}

// Call runs the operation. When ctx ends first, the handler is cancelled.
func (o Op[Req, Resp]) Call(ctx context.Context, conn *Conn, req Req) (Resp, error) {
	running, err := o.job.begin(conn, req)
	if err != nil {
		var none Resp
		return none, err
	}
	return running.Wait(ctx)
}

// Handle makes fn the operation's handler.
func (o Op[Req, Resp]) Handle(fn func(context.Context, Req) (Resp, error)) Handler {
	return o.job.Handle(func(ctx context.Context, req Req, _ func(None)) (Resp, error) { return fn(ctx, req) })
}

// A Job is an operation that says when it is ready and then goes on, as a
// server does, until it ends or is stopped.
type Job[Req, Ready, Resp any] struct{ name string }

// NewJob adds a job to a protocol.
func NewJob[Req, Ready, Resp any](p *Protocol, name string) Job[Req, Ready, Resp] {
	p.add(name, shapeOf[Req](), shapeOf[Ready](), shapeOf[Resp]())
	return Job[Req, Ready, Resp]{name}
}

func (j Job[Req, Ready, Resp]) begin(conn *Conn, req Req) (*Running[Resp], error) {
	body, err := json.Marshal(req)
	if err != nil {
		return nil, fmt.Errorf("encode %s: %w", j.name, err)
	}
	c, err := conn.begin(j.name, body)
	if err != nil {
		return nil, err
	}
	return &Running[Resp]{c}, nil
}

// Start begins the job and waits until it is ready. The job outlives ctx: the
// caller ends it with Stop, Cancel or Wait.
func (j Job[Req, Ready, Resp]) Start(ctx context.Context, conn *Conn, req Req) (Ready, *Running[Resp], error) {
	var ready Ready
	running, err := j.begin(conn, req)
	if err != nil {
		return ready, nil, err
	}
	var body json.RawMessage
	select {
	case body = <-running.call.ready:
	case <-running.call.done:
		if len(running.call.ready) == 0 {
			if running.call.err != nil {
				return ready, nil, running.call.err
			}
			return ready, nil, errors.New(j.name + " ended before it was ready")
		}
		body = <-running.call.ready
	case <-ctx.Done():
		running.Cancel()
		return ready, nil, context.Cause(ctx)
	}
	if err := json.Unmarshal(body, &ready); err != nil {
		running.Cancel()
		return ready, nil, fmt.Errorf("decode %s: %w", j.name, err)
	}
	return ready, running, nil
}

// Handle makes fn the job's handler. fn calls ready once, and returns its
// answer when it is done or its context ends.
func (j Job[Req, Ready, Resp]) Handle(fn func(ctx context.Context, req Req, ready func(Ready)) (Resp, error)) Handler {
	return j.handle(func(ctx context.Context, req Req, r *request) (Resp, error) {
		return fn(ctx, req, func(ready Ready) {
			body, _ := json.Marshal(ready) // The caller fails to decode an empty body.
			r.ready(body)
		})
	})
}

func (j Job[Req, Ready, Resp]) handle(fn func(context.Context, Req, *request) (Resp, error)) Handler {
	return Handler{j.name, func(ctx context.Context, r *request) (json.RawMessage, error) {
		var req Req
		if err := json.Unmarshal(r.Body, &req); err != nil {
			return nil, fmt.Errorf("decode %s: %w", j.name, err)
		}
		resp, err := fn(ctx, req, r)
		if err != nil {
			return nil, err
		}
		return json.Marshal(resp)
	}}
}

// A Held operation gets ready, and then does its work only once its caller releases it.
type Held[Req, Resp any] struct{ job Job[Req, None, Resp] }

// NewHeld adds a held operation to a protocol.
func NewHeld[Req, Resp any](p *Protocol, name string) Held[Req, Resp] {
	return Held[Req, Resp]{NewJob[Req, None, Resp](p, name)}
}

// Prepare begins the operation and waits until it is ready to be released. As
// a job does, it outlives ctx.
func (h Held[Req, Resp]) Prepare(ctx context.Context, conn *Conn, req Req) (*Running[Resp], error) {
	_, running, err := h.job.Start(ctx, conn, req)
	return running, err
}

// Call runs the operation without holding it.
func (h Held[Req, Resp]) Call(ctx context.Context, conn *Conn, req Req) (Resp, error) {
	running, err := h.job.begin(conn, req)
	if err != nil {
		var none Resp
		return none, err
	}
	running.Release()
	return running.Wait(ctx)
}

// Handle makes fn the operation's handler. fn calls hold once, when it is
// ready. hold returns on release, or with an error when the call is cancelled.
func (h Held[Req, Resp]) Handle(fn func(ctx context.Context, req Req, hold func() error) (Resp, error)) Handler {
	return h.job.handle(func(ctx context.Context, req Req, r *request) (Resp, error) {
		return fn(ctx, req, func() error {
			r.ready(json.RawMessage("{}"))
			select {
			case <-r.released.Done():
			case <-ctx.Done():
			}
			return context.Cause(ctx)
		})
	})
}

// Running is a job in flight.
type Running[Resp any] struct{ call *call }

// Wait returns the job's answer. When ctx ends first, the job is cancelled.
func (r *Running[Resp]) Wait(ctx context.Context) (Resp, error) {
	var resp Resp
	select {
	case <-r.call.done:
	case <-ctx.Done():
		r.Cancel()
		return resp, context.Cause(ctx)
	}
	if r.call.err != nil {
		return resp, r.call.err
	}
	err := json.Unmarshal(r.call.body, &resp)
	return resp, err
}

// Release lets a held operation go on, without waiting.
func (r *Running[Resp]) Release() { r.call.release() }

// Stop cancels the job and returns its answer.
func (r *Running[Resp]) Stop(ctx context.Context) (Resp, error) {
	r.Cancel()
	return r.Wait(ctx)
}

// Cancel ends the handler's context without waiting. It can be deferred.
func (r *Running[Resp]) Cancel() {
	select {
	case <-r.call.done:
	default:
		r.call.stop()
	}
}

// Done is closed when the job has ended.
func (r *Running[Resp]) Done() <-chan struct{} { return r.call.done }
