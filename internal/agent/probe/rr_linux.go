package probe

import (
	"encoding/binary"
	"errors"
	"fmt"
	"time"

	"tare/internal/agent/probe/sock"
)

// errUnanswered is a request that was given up for lost.
var errUnanswered = errors.New("no answer")

// catchUp is how far a paced client may make up for lost time. It covers a
// sleep that overshoots, and is too short for a stall to be followed by a burst.
const catchUp = time.Millisecond

// requestClient is the client of every request-response probe: one exchange after
// another, each timed from the end of the last, so that no time goes uncounted.
// Only the wait for its pace is left out.
func (s *side) requestClient(exchange func(*Clock, *Tally) error) role {
	latencies, interval := NewRecorder(), s.Pace.Due(1)
	r := singleLoop(func(clock *Clock, t *Tally) error {
		t.Timeline = NewTimeline(s.Slice)
		var due time.Duration
		for start := clock.Now(); ; {
			if start < due {
				start = sleepUntil(clock, due)
				if clock.Stopped() {
					return errStopped
				}
			}
			due = max(due, start-catchUp) + interval
			err := exchange(clock, t)
			now := clock.Now()
			switch {
			case err == nil:
				t.Timeline.Add(now, 1)
				if t.arrived(clock.Measuring(), s.Size, 1) {
					latencies.Add(now - start)
				}
			case !errors.Is(err, errUnanswered):
				return err
			}
			start = now
		}
	})
	counted := r.tally
	r.tally = func() (t Tally, err error) {
		t, _ = counted()
		t.Latency, err = latencies.Latency()
		return t, err
	}
	return r
}

func roundTrip(clock *Clock, fd sock.FD, message []byte) error {
	if err := sendAll(clock, fd, message); err != nil {
		return err
	}
	return receiveAll(clock, fd, message)
}

func (s *side) tcpRR() (role, error) {
	fd, message := s.data[0], payload(s.Size)
	if s.dial != nil {
		return s.requestClient(func(clock *Clock, _ *Tally) error { return roundTrip(clock, fd, message) }), nil
	}
	return singleLoop(func(clock *Clock, t *Tally) error {
		for {
			if err := receiveAll(clock, fd, message); err != nil {
				return err
			}
			t.arrived(clock.Measuring(), len(message), 1)
			if err := sendAll(clock, fd, message); err != nil {
				return err
			}
		}
	}), nil
}

func (s *side) udpRR() (role, error) {
	fd, message := s.data[0], payload(max(s.Size, MinMessage))
	if s.dial != nil {
		timeout := max(sock.Tick, 4*s.roundTrip())
		u := &udpClient{fd: fd, request: message, reply: make([]byte, len(message)), timeout: timeout}
		return s.requestClient(u.exchange), nil
	}
	return singleLoop(func(clock *Clock, t *Tally) error {
		for {
			n, err := receiveSome(clock, fd, message)
			if err != nil {
				return err
			}
			if message[0] == helloMark {
				continue
			}
			t.arrived(clock.Measuring(), n, 1)
			if err := sendAll(clock, fd, message[:n]); err != nil {
				return err
			}
		}
	}), nil
}

// A udpClient numbers its requests, so that a late reply is never taken for the
// answer to the next one.
type udpClient struct {
	fd             sock.FD
	request, reply []byte
	timeout        time.Duration // before a request is given up
	number         uint64
	firstLost      uint64 // in the window
}

func (u *udpClient) exchange(clock *Clock, t *Tally) error {
	u.number++
	binary.BigEndian.PutUint64(u.request, u.number)
	if err := sendAll(clock, u.fd, u.request); err != nil {
		return err
	}
	for deadline := clock.Now() + u.timeout; !clock.Stopped(); {
		n, errno := u.fd.Receive(u.reply, 0)
		answered := binary.BigEndian.Uint64(u.reply)
		switch {
		case n == len(u.reply) && answered == u.number:
			return nil
		case n == len(u.reply) && t.Lost > 0 && answered >= u.firstLost:
			t.Lost-- // It was slow and not lost.
		case errno != 0 && !sock.Again(errno):
			return fmt.Errorf("receive: %w", errno)
		case clock.Now() >= deadline:
			if clock.Measuring() {
				t.Lost++
				if u.firstLost == 0 {
					u.firstLost = u.number
				}
			}
			return errUnanswered
		}
	}
	return errStopped
}
