// Package ask sends requests from one thread, in a closed loop or at a fixed
// rate, and keeps the account of their replies. What a request says and whether
// a reply is right is left to a protocol's own package.
package ask

import (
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
	// Lag puts each request at a fixed rate off, so that several clients take turns.
	Lag time.Duration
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
	// Rate is the good replies in each second, and Span the time that it is of.
	Rate float64
	Span time.Duration
	// PutOff is as in probe.Ledger.
	PutOff time.Duration
	// Codes, Asked, Good, Latency and Late are of the requests that were due
	// within the window, whenever they ended. Latency runs from when a good one
	// was due.
	Codes       map[Code]int64
	Asked, Good int64
	Latency     probe.Latency
	// Late sums up how long after they were due requests were sent.
	Late time.Duration
	// Resent counts those that were sent again because a kept connection had closed.
	Resent int64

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

// Sum adds up the tallies of clients that ran side by side.
func Sum(all []Tally) (Tally, error) {
	if len(all) == 1 {
		return all[0], nil
	}
	sum, latencies := Tally{Codes: map[Code]int64{}, Timeline: all[0].Timeline}, probe.NewRecorder()
	sum.Timeline.Work = make([]int64, len(sum.Timeline.Work))
	var answered float64
	for _, t := range all {
		for code, n := range t.Codes {
			sum.Codes[code] += n
		}
		if err := latencies.MergeLatency(t.Latency); err != nil {
			return Tally{}, err
		}
		sum.Timeline.Merge(t.Timeline)
		answered, sum.Span = answered+t.Rate*t.Span.Seconds(), sum.Span+t.Span/time.Duration(len(all))
		sum.Asked, sum.Good, sum.Late = sum.Asked+t.Asked, sum.Good+t.Good, sum.Late+t.Late
		sum.Resent += t.Resent
		sum.AllGood, sum.AllAnswered = sum.AllGood+t.AllGood, sum.AllAnswered+t.AllAnswered
		sum.Sent, sum.Received, sum.Flows = sum.Sent+t.Sent, sum.Received+t.Received, sum.Flows+t.Flows
		sum.Elapsed, sum.PutOff, sum.CPU = max(sum.Elapsed, t.Elapsed), max(sum.PutOff, t.PutOff), sum.CPU+t.CPU
	}
	var err error
	sum.Rate = answered / sum.Span.Seconds()
	sum.Latency, err = latencies.Latency()
	return sum, err
}
