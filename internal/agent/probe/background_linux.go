package probe

import (
	"context"
	"fmt"
	"time"

	"tare/internal/agent/probe/sock"
)

// This file has a stream that fills a path beside another load, for however long that takes.

// leadTrips is how many round trips a stream takes to reach its speed, counting the queue that it builds.
const leadTrips = 12

// Fill sends until ctx ends. Once it is at speed it is ready with its round trip, which is 0 if TCP does not say.
func Fill(ctx context.Context, req BackgroundRequest, ready func(roundTrip time.Duration)) error {
	s := &side{Spec: req.Spec, token: req.Token, dial: &req.Dial}
	defer s.close()
	if err := s.dialServer(ctx); err != nil {
		return fmt.Errorf("connect: %w", err)
	}
	message := payload(s.Size)
	return s.runUntilStopped(ctx, Runner{
		Loops: []func(*Clock) error{func(clock *Clock) error { return s.sendStream(clock, s.data[0], message, 0) }},
		Begin: func() error {
			ready(awaitSpeed(ctx, s.data[0], req))
			return nil
		},
	})
}

// awaitSpeed returns the longest round trip that TCP has seen meanwhile. It also waits a while for the losses
// of the stream's start to be made good, as the data that is held behind them would pass for later throughput.
func awaitSpeed(ctx context.Context, fd sock.FD, req BackgroundRequest) (roundTrip time.Duration) {
	const poll = 10 * time.Millisecond
	for began := time.Now(); ctx.Err() == nil; time.Sleep(poll) {
		info, known := fd.Info()
		if known {
			roundTrip = max(roundTrip, time.Duration(info.Rtt)*time.Microsecond)
		}
		lead := max(req.LeastLead, leadTrips*roundTrip)
		if known && info.Sacked > 0 {
			lead *= 3
		}
		if time.Since(began) >= min(lead, req.MostLead) {
			break
		}
	}
	return roundTrip
}

// Drain receives what Fill sends until ctx ends. The request's slice says about how long that will be.
func Drain(ctx context.Context, req ServerRequest, ready func(port uint16)) (Drained, error) {
	const steps = 200
	s, err := accept(ctx, req, ready)
	if err != nil {
		return Drained{}, err
	}
	defer s.close()
	d := Drained{Timeline: Timeline{Step: max(req.Slice.Total()/steps, minStep), Work: make([]int64, 0, 8*steps)}}
	add := func(at time.Duration, bytes int) {
		for int(at/d.Timeline.Step) >= len(d.Timeline.Work) {
			d.Timeline.Work = append(d.Timeline.Work, 0)
		}
		d.Timeline.Add(at, int64(bytes))
		d.Elapsed = at
	}
	err = s.runUntilStopped(ctx, Runner{Loops: []func(*Clock) error{func(clock *Clock) error {
		defer func() { add(clock.Now(), 0) }()
		return s.readStream(clock, s.data[0], func(bytes int) { add(clock.Now(), bytes) })
	}}})
	return d, err
}

// runUntilStopped returns an error only if the stream has ended before ctx.
func (s *side) runUntilStopped(ctx context.Context, r Runner) error {
	defer context.AfterFunc(ctx, func() { _ = s.control.Close() })()
	if err := s.handshake(); err != nil {
		return err
	}
	r.Wake = s.data[0].Wake
	if _, err := r.Run(ctx, Slice{Duration: noTimeout}); ctx.Err() == nil {
		return err
	}
	return nil
}
