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

// asker is the client of every request-response probe: one exchange after
// another, each timed from the end of the last, so that no time goes uncounted.
// Only the wait for its pace is left out.
func (e *end) asker(exchange func(*Gate, *Tally) error) role {
	latencies, interval := NewRecorder(), e.Pace.Due(1)
	r := solo(func(g *Gate, t *Tally) error {
		t.Timeline = NewTimeline(e.Slice)
		var due time.Duration
		for start := g.Now(); ; {
			if start < due {
				start = sleepUntil(g, due)
				if g.Stopped() {
					return errStopped
				}
			}
			due = max(due, start-catchUp) + interval
			err := exchange(g, t)
			now := g.Now()
			switch {
			case err == nil:
				t.Timeline.Add(now, 1)
				if t.arrived(g.Measuring(), e.Size, 1) {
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

func roundTrip(g *Gate, fd sock.FD, message []byte) error {
	if err := sendAll(g, fd, message); err != nil {
		return err
	}
	return receiveAll(g, fd, message)
}

func (e *end) tcpRR() (role, error) {
	fd, message := e.data[0], payload(e.Size)
	if e.dial != nil {
		return e.asker(func(g *Gate, _ *Tally) error { return roundTrip(g, fd, message) }), nil
	}
	return solo(func(g *Gate, t *Tally) error {
		for {
			if err := receiveAll(g, fd, message); err != nil {
				return err
			}
			t.arrived(g.Measuring(), len(message), 1)
			if err := sendAll(g, fd, message); err != nil {
				return err
			}
		}
	}), nil
}

func (e *end) udpRR() (role, error) {
	fd, message := e.data[0], payload(max(e.Size, MinMessage))
	if e.dial != nil {
		u := &udpAsker{fd: fd, request: message, reply: make([]byte, len(message)), wait: max(sock.Tick, 4*e.roundTrip())}
		return e.asker(u.exchange), nil
	}
	return solo(func(g *Gate, t *Tally) error {
		for {
			n, err := receiveSome(g, fd, message)
			if err != nil {
				return err
			}
			if message[0] == helloMark {
				continue
			}
			t.arrived(g.Measuring(), n, 1)
			if err := sendAll(g, fd, message[:n]); err != nil {
				return err
			}
		}
	}), nil
}

// A udpAsker numbers its requests, so that a late reply is never taken for the
// answer to the next one.
type udpAsker struct {
	fd             sock.FD
	request, reply []byte
	wait           time.Duration // before a request is given up
	number         uint64
	firstLost      uint64 // in the window
}

func (u *udpAsker) exchange(g *Gate, t *Tally) error {
	u.number++
	binary.BigEndian.PutUint64(u.request, u.number)
	if err := sendAll(g, u.fd, u.request); err != nil {
		return err
	}
	for deadline := g.Now() + u.wait; !g.Stopped(); {
		n, errno := u.fd.Receive(u.reply, 0)
		answered := binary.BigEndian.Uint64(u.reply)
		switch {
		case n == len(u.reply) && answered == u.number:
			return nil
		case n == len(u.reply) && t.Lost > 0 && answered >= u.firstLost:
			t.Lost-- // It was slow and not lost.
		case errno != 0 && !sock.Again(errno):
			return fmt.Errorf("receive: %w", errno)
		case g.Now() >= deadline:
			if g.Measuring() {
				if t.Lost++; u.firstLost == 0 {
					u.firstLost = u.number
				}
			}
			return errUnanswered
		}
	}
	return errStopped
}
