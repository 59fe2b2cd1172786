// Package ask sends requests from one thread, in a closed loop or at a fixed
// rate, and keeps the account of their replies. What a request says and whether
// a reply is right is left to a protocol's own package.
package ask

import (
	"math"
	"net/netip"
	"time"

	"tare/internal/agent/probe"
)

// A Spec is one trial of a client.
type Spec struct {
	From  netip.Addr
	To    netip.AddrPort
	Slice probe.Slice
	// Connections is the number of sockets. In a closed loop each has one request in flight.
	Connections int
	// Pace is the fixed rate; 0 is a closed loop.
	Pace probe.Pace
	// Congestion is TCP's congestion control; empty keeps the node's.
	Congestion string
}

// A Code says how a request ended: with a status of its protocol, which is
// never negative, or with one of those below.
type Code int

// The outcomes that no protocol has a status for.
const (
	Wrong  Code = -1 - iota // the status promised what the reply did not hold
	Broken                  // the connection ended before the reply did
	Lost                    // no datagram came back in time
)

// A Reply is the outcome of one request.
type Reply struct {
	Code Code
	// Good is set only for exactly the reply that was wanted.
	Good bool
	// Last is set where the server closes the connection after it.
	Last bool
}

// A Tally is the account of one trial.
type Tally struct {
	// Completed is the good replies that arrived within the window.
	Completed int64
	// Codes, Asked, Good, Latency and Late are of the requests that were due
	// within the window, whenever they ended. Latency runs from when a good one
	// was due.
	Codes       map[Code]int64
	Asked, Good int64
	Latency     probe.Latency
	// Late sums up how long after they were due requests were sent.
	Late time.Duration

	// The rest is of the whole trial, warm-up included.
	AllGood, AllAnswered int64
	// Timeline holds the good replies, by when they arrived.
	Timeline probe.Timeline
	// Sent and Received are payload bytes that are known to have arrived.
	Sent, Received int64
	// Flows counts connections that are known to have carried a reply.
	Flows int64
	probe.Window
}

// A Schedule says when requests are due, and counts how they ended. The window
// is set by the clock alone, so a request that a stall holds beyond its end
// still counts.
type Schedule struct {
	Tally
	pace probe.Pace
	// The load begins at start, and the window lasts from opens until closes.
	start, opens, closes time.Duration
	issued, most         int64
	latencies            *probe.Recorder
}

// NewSchedule returns the schedule of a slice that begins at 0.
func NewSchedule(spec Spec) *Schedule {
	return &Schedule{
		Tally: Tally{Codes: map[Code]int64{}, Timeline: probe.NewTimeline(spec.Slice)},
		pace:  spec.Pace, most: math.MaxInt64, latencies: probe.NewRecorder(),
		opens: spec.Slice.Warmup, closes: spec.Slice.Total(),
	}
}

// Begin moves the slice of a new schedule to start.
func (s *Schedule) Begin(start time.Duration) {
	s.start, s.opens, s.closes = start, start+s.opens, start+s.closes
}

// Next returns when the next request is due, for a connection that has been
// free since a time, or false if the slice holds no more.
func (s *Schedule) Next(free time.Duration) (due time.Duration, ok bool) {
	due = max(free, s.start)
	if s.pace > 0 {
		due = s.start + s.pace.Due(s.issued)
	}
	return due, due < s.closes && s.issued < s.most
}

// Issue notes that the next request is being sent.
func (s *Schedule) Issue(due, now time.Duration) {
	s.issued++
	if s.within(due) {
		s.Late += now - due
	}
}

// Complete notes how a request ended.
func (s *Schedule) Complete(due, now time.Duration, r Reply) {
	if r.Code >= Wrong {
		s.AllAnswered++
	}
	if r.Good {
		s.AllGood++
		s.Timeline.Add(now-s.start, 1)
		if s.within(now) {
			s.Completed++
		}
	}
	if !s.within(due) {
		return
	}
	s.Asked++
	s.Codes[r.Code]++
	if r.Good {
		s.Good++
		s.latencies.Add(now - due)
	}
}

func (s *Schedule) within(t time.Duration) bool { return t >= s.opens && t < s.closes }
