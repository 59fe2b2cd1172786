package rpc

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"
)

// drainTime is how long handlers get to clean up once the input has ended.
const drainTime = 5 * time.Second

// A Handler serves one operation. Make one with Op.Handle or Job.Handle.
type Handler struct {
	name  string
	serve func(context.Context, *request) (json.RawMessage, error)
}

// A request is a call as the server holds it.
type request struct {
	frame
	ready func(json.RawMessage)
	// released is done once the caller has released the call.
	released        context.Context
	release, cancel context.CancelFunc
}

// Forward returns a handler that passes h's calls on to another server, which
// may depend on the worker that a call addresses.
func (h Handler) Forward(to func(ctx context.Context, worker int) (*Conn, error)) Handler {
	return Handler{h.name, func(ctx context.Context, r *request) (json.RawMessage, error) {
		conn, err := to(ctx, r.Worker)
		if err != nil {
			return nil, err
		}
		c, err := conn.begin(h.name, r.Body)
		if err != nil {
			return nil, err
		}
		defer context.AfterFunc(ctx, c.stop)()
		defer context.AfterFunc(r.released, c.release)()
		select {
		case body := <-c.ready:
			r.ready(body)
		case <-c.done:
			if len(c.ready) > 0 {
				r.ready(<-c.ready)
			}
		}
		<-c.done
		return c.body, c.err
	}}
}

type server struct {
	out      sender
	handlers map[string]Handler
	calls    sync.Map // of call ids to *request
	running  sync.WaitGroup
}

// SignalContext returns the context for a process that serves on its standard streams.
// SIGTERM and SIGHUP end it. A write to a broken pipe or socket only fails, so the
// process goes on, or cleans up when its input ends.
func SignalContext() (context.Context, context.CancelFunc) {
	// The signal is caught and dropped, because children would inherit its being ignored.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	return signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGHUP)
}

// Serve answers calls until in ends, falls silent or holds anything but
// frames, or ctx is done. It then cancels the handlers and waits briefly for them.
func Serve(ctx context.Context, in io.Reader, out io.Writer, hello Hello, handlers ...Handler) error {
	if err := json.NewEncoder(out).Encode(hello); err != nil {
		return err
	}
	s := &server{out: sender{w: out}, handlers: map[string]Handler{}}
	for _, h := range handlers {
		s.handlers[h.name] = h
	}
	ctx, cancel := context.WithCancel(ctx)
	err := s.dispatch(ctx, in)
	cancel()
	drained := make(chan struct{})
	go func() { s.running.Wait(); close(drained) }()
	select {
	case <-drained:
	case <-time.After(drainTime):
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

func (s *server) dispatch(ctx context.Context, in io.Reader) error {
	frames, failed := make(chan frame), make(chan error, 1)
	go func() {
		for lines := newScanner(in); ; {
			f, err := receive(lines)
			if err != nil {
				failed <- err
				return
			}
			select {
			case frames <- f:
			case <-ctx.Done():
				return
			}
		}
	}()
	ticker := time.NewTicker(heartbeat)
	defer ticker.Stop()
	for silent := 0; silent < 2*silentBeats; {
		select {
		case f := <-frames:
			silent = 0
			s.handleFrame(ctx, f)
		case <-ticker.C:
			silent++
		case err := <-failed:
			return err
		case <-ctx.Done():
			return nil
		}
	}
	return fmt.Errorf("no message from tare for %v", 2*silentBeats*heartbeat)
}

// handleFrame acts on one frame without blocking. A failed write needs no handling:
// the input ends too.
func (s *server) handleFrame(ctx context.Context, f frame) {
	switch f.Kind {
	case kindPing:
		go func() { _ = s.out.send(f) }()
	case kindStop:
		if r, ok := s.calls.Load(f.ID); ok {
			r.(*request).cancel()
		}
	case kindRelease:
		if r, ok := s.calls.Load(f.ID); ok {
			r.(*request).release()
		}
	case kindCall:
		ctx, cancel := context.WithCancel(ctx)
		r := &request{frame: f, cancel: cancel}
		r.ready = func(body json.RawMessage) { _ = s.out.send(frame{Kind: kindReady, ID: f.ID, Body: body}) }
		r.released, r.release = context.WithCancel(context.Background())
		s.calls.Store(f.ID, r)
		s.running.Go(func() {
			defer s.calls.Delete(f.ID)
			defer cancel()
			if err := s.out.send(s.answer(ctx, r)); err != nil {
				_ = s.out.send(frame{Kind: kindDone, ID: f.ID, Error: "answer " + f.Op + ": " + err.Error()})
			}
		})
	}
}

func (s *server) answer(ctx context.Context, call *request) frame {
	h, ok := s.handlers[call.Op]
	if !ok {
		return frame{Kind: kindDone, ID: call.ID, Error: fmt.Sprintf("unknown operation %.40q", call.Op)}
	}
	body, err := h.serve(ctx, call)
	if err != nil {
		unsupported := errors.Is(err, errors.ErrUnsupported)
		return frame{Kind: kindDone, ID: call.ID, Error: err.Error(), Unsupported: unsupported}
	}
	return frame{Kind: kindDone, ID: call.ID, Body: body}
}
