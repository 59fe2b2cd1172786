// Package outage sends HTTP requests at a fixed rate while something changes, and says which of them
// failed and when. No request waits for another, and none is sent twice. It also has the backend of a rollout.
package outage

import (
	"net/netip"
	"time"

	"tare/internal/agent/probe"
	"tare/internal/agent/probe/httpload"
)

// A Request is one trial of the client.
type Request struct {
	Target httpload.Target
	// From is the address to connect from. Without it the kernel chooses.
	From netip.Addr
	To   netip.AddrPort
	Pace probe.Pace
	// Kept is how many connections take turns, and 0 opens one for each request. More are opened while all are busy.
	Kept       int
	Congestion string
	// Timeout is how long a request may take, with its connection.
	Timeout time.Duration
	// LeastWait is how long a request must be held up to begin a gap in which none fails.
	LeastWait time.Duration
	// Before and After are what the load waits for before the change may begin, and once it has ended.
	Before, After Calm
}

// A Calm is a span in which every request succeeded.
type Calm struct {
	Span time.Duration
	// Backends is how many of them must have answered since the load began.
	Backends int
	// Patience is how much longer than the Span to wait for it.
	Patience time.Duration
}

// A Failure is the way in which a request failed: one of the constants, or "status-" and a number.
type Failure string

// The failures that have no status.
const (
	Refused     Failure = "refused"
	Unreachable Failure = "unreachable"
	Reset       Failure = "reset" // or closed before the reply was whole
	TimedOut    Failure = "timed-out"
	Malformed   Failure = "malformed" // in HTTP or in TLS
)

// A Tally counts the requests that were sent from the start of the change on, and its times count from then.
type Tally struct {
	Asked    int64
	Failures map[Failure]int64
	// Elapsed is for how long requests were sent, and Paused the part of that in which the client did not run.
	Elapsed, Paused time.Duration
	// Latency is that of the good replies.
	Latency probe.Latency
	// Gap is the longest, and has no length where there was none.
	Gap Gap
	// WasCalm and IsCalm say whether what Before and After wait for came about.
	WasCalm, IsCalm bool
	Backends        []Backend
	Timeline        Timeline
	// Sent and Received are the bytes that are known to have arrived, in the whole load.
	Sent, Received int64
}

// A Gap is a time in which no request got a good reply in the usual time.
type Gap struct{ Start, Length time.Duration }

// A Backend is one that named itself in its replies.
type Backend struct {
	Name string
	// First and Last are when the first and the last request that it answered were sent.
	First, Last time.Duration
	// Missed is when the last of the failed requests was sent that follow on from its Last. Such requests were
	// still sent its way when it had gone. Where there were none, it is Last.
	Missed time.Duration
	// Shared is set where another backend went while those failed, so that they may be either's.
	Shared bool
}

// A Timeline counts requests by when they were sent. It begins shortly before the change.
type Timeline struct {
	Start, Step  time.Duration
	Good, Failed []int64
}
