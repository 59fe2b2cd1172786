package probe

import "time"

// A Mode is one of the network probes.
type Mode string

// The network probes.
const (
	TCPStream Mode = "tcp-stream"
	UDPStream Mode = "udp-stream"
	TCPRR     Mode = "tcp-rr"
	UDPRR     Mode = "udp-rr"
	TCPCRR    Mode = "tcp-crr"
)

// MinMessage is the least size of a datagram, which holds a number and a time,
// and of a request on a connection of its own, which holds the token.
const MinMessage = 16

// A Spec is a network trial. Both sides are given the same one.
type Spec struct {
	Mode  Mode
	Slice Slice
	// Size is the bytes of each write, datagram, request and reply.
	Size int
	// Forward and Reverse count the TCP streams from the client and to it.
	Forward, Reverse int
	// Pace is bytes a second for each TCP stream, or datagrams a second for a
	// UDP stream. For the request probes it is an upper bound on requests a
	// second, and the wait for it is no part of a latency. A request that follows
	// a wait does find both sides idle and their caches cold, and so takes longer.
	Pace Pace
	// InFlight bounds the bytes of a TCP stream that its reader has not taken.
	InFlight int
	// Congestion names TCP's congestion control; empty keeps the default.
	Congestion string
}

// A ServerRequest starts the server of a trial.
type ServerRequest struct {
	Listen
	Spec
}

// A ClientRequest starts the client of a trial.
type ClientRequest struct {
	Dial
	Spec
}

// A Tally is what one side counted. Only what arrived counts as work done.
type Tally struct {
	Window
	// Bytes and Messages arrived within the window.
	Bytes, Messages int64
	// AllBytes and AllMessages arrived during the whole trial.
	AllBytes, AllMessages int64
	// Lost counts the datagrams of the window that never arrived.
	Lost int64
	// Jitter is the mean change in transit time between datagrams, as in RFC 3550.
	Jitter time.Duration
	// Retransmits by this side within the window; nil where TCP does not say.
	Retransmits *int64
	// RoundTrip is TCP's least round trip on the idle path.
	RoundTrip time.Duration
	Latency   Latency
	// Timeline holds the bytes that arrived here, for a stream. For a request
	// probe it holds the answered requests, and only the client has one.
	Timeline Timeline
	// Flows are the TCP streams that this side received. They add up to Bytes.
	Flows []Flow
}

// A Flow is what one TCP stream delivered within the window.
type Flow struct {
	// Reverse marks a stream from the server to the client.
	Reverse bool
	Bytes   int64
}

// arrived counts what one receive brought, and reports whether it fell in the window.
func (t *Tally) arrived(measuring bool, bytes, messages int) bool {
	t.AllBytes += int64(bytes)
	t.AllMessages += int64(messages)
	if measuring {
		t.Bytes += int64(bytes)
		t.Messages += int64(messages)
	}
	return measuring
}
