package probe

import (
	"context"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
)

// This file serves several clients in one window. The server starts them all, by its own clock, once
// each has been released, and lets none stop until the last has closed its window.

// A barrier holds goroutines until so many have come. It serves once.
type barrier struct {
	mu     sync.Mutex
	left   int
	opened chan struct{}
	at     time.Time
}

func newBarrier(count int) *barrier { return &barrier{left: count, opened: make(chan struct{})} }

// wait returns when the last one came.
func (b *barrier) wait(ctx context.Context) (time.Time, error) {
	b.mu.Lock()
	if b.left--; b.left == 0 {
		b.at = time.Now()
		close(b.opened)
	}
	b.mu.Unlock()
	select {
	case <-b.opened:
		return b.at, nil
	case <-ctx.Done():
		return time.Time{}, context.Cause(ctx)
	}
}

// A group is what the server's sides share.
type group struct{ released, started, ended *barrier }

// ServeGroup is Serve for several clients, whose Spec is InGroup. It is ready with a port for each.
func ServeGroup(ctx context.Context, req GroupRequest, ready func(ports []uint16)) ([]Tally, error) {
	shared := &group{newBarrier(req.Clients), newBarrier(req.Clients), newBarrier(req.Clients)}
	tallies, ports := make([]Tally, req.Clients), make([]uint16, req.Clients)
	serving, ctx := errgroup.WithContext(ctx)
	for i := range tallies {
		listens := make(chan struct{})
		serving.Go(func() error {
			s, err := accept(ctx, req.ServerRequest, func(port uint16) {
				ports[i] = port
				close(listens)
			})
			if err == nil {
				defer s.close()
				s.group = shared
				tallies[i], err = s.run(ctx, nil)
			}
			if err != nil {
				return fmt.Errorf("for client %d: %w", i+1, err)
			}
			return nil
		})
		select {
		case <-listens:
		case <-ctx.Done():
			return nil, serving.Wait()
		}
	}
	ready(ports)
	return tallies, serving.Wait()
}

// startInGroup is startServer for one of several clients.
func (s *side) startInGroup(ctx context.Context, r *role) error {
	awaitEnd := func(context.Context) error { return s.await(peerTimeout + s.patience()) }
	if !s.Mode.IsStream() {
		r.BeforeClose = awaitEnd
	}
	r.AfterWindow = func(ctx context.Context) (err error) {
		r.finished.Wait(ctx, s.patience())
		if s.Reverse > 0 { // The client has a window of its own.
			err = awaitEnd(ctx)
		}
		if err == nil {
			_, err = s.group.ended.wait(ctx)
		}
		if err == nil {
			err = s.signal()
		}
		if err == nil && s.Mode.IsStream() && s.Reverse == 0 {
			err = awaitEnd(ctx)
			r.finished.Wait(ctx, s.patience())
		}
		return err
	}
	err := s.await(noTimeout)
	if err == nil {
		_, err = s.group.released.wait(ctx)
	}
	if err == nil {
		err = s.signal()
	}
	if err == nil { // No side may load the path before every signal is on its way.
		r.Since, err = s.group.started.wait(ctx)
	}
	return err
}
