package probe

import (
	"slices"
	"time"
)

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

// IsStream reports whether the mode sends data that gets no reply.
func (m Mode) IsStream() bool { return m == TCPStream || m == UDPStream }

// MinMessage is the least size of a datagram, which holds its numbers and a time,
// and of a request on a connection of its own, which holds the token.
const MinMessage = 16

// A Spec is a network trial. Both sides are given the same one.
type Spec struct {
	Mode  Mode
	Slice Slice
	// Size is the bytes of each write, datagram, request and reply.
	Size int
	// Forward counts the flows from the client, and Reverse the TCP streams to it.
	Forward, Reverse int
	// Pace is for each flow: bytes a second for a TCP stream, or datagrams a second for a
	// UDP stream. For the request probes it is an upper bound on requests a
	// second, and the wait for it is no part of a latency. A request that follows
	// a wait does find both sides idle and their caches cold, and so takes longer.
	Pace Pace
	// InFlight bounds the bytes of a TCP stream that its reader has not taken.
	InFlight int
	// Congestion names TCP's congestion control; empty keeps the default.
	Congestion string
	// Buffer is the size of a stream's socket buffers; 0 leaves TCP's to the kernel.
	Buffer int
	// RoundTrip is that of the idle path, and 0 where it is not known.
	RoundTrip time.Duration
	// InGroup is set where several clients share the server, which then starts and stops them together.
	InGroup bool
}

// RequestPatience is how long after the slice the window's last request may take to end. It covers a lost SYN
// in the warm-up, two in the window, which cost up to 3 s, and two messages of that size both ways at 4 Mbit/s.
func RequestPatience(size int) time.Duration {
	return 5*time.Second + Pace(500e3).Due(4*int64(size))
}

// patience is how long a side waits, after the window, for its flows to finish it.
func (s Spec) patience() time.Duration {
	units, least := int64(1), 250*time.Millisecond
	if s.Mode == TCPStream {
		units = int64(s.Size)
	} else if !s.Mode.IsStream() {
		least = RequestPatience(s.Size)
	}
	return least + 4*s.RoundTrip + 3*s.Pace.Due(units)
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
	// Bytes and Messages arrived within the Window. For a UDP stream they were sent within the sender's.
	Bytes, Messages int64
	// AllBytes and AllMessages arrived during the whole trial.
	AllBytes, AllMessages int64
	// Sent counts the window's datagrams at their sender.
	Sent int64
	// Overflowed counts those of them that came, and found the receiving socket full.
	Overflowed int64
	// Lost counts the window's requests over UDP that were never answered.
	Lost int64
	// Unfinished counts the window's requests that were still under way when the trial gave up on them.
	Unfinished int64
	// Jitter is the mean change in transit time between datagrams, as in RFC 3550.
	Jitter time.Duration
	// Sending is TCP's account of the streams that this side sent; nil where TCP does not say.
	Sending *Sending
	// ReceiveBuffer is the largest that a stream's socket had at the end of the window.
	ReceiveBuffer int
	// Requests and Latency are a client's.
	Requests Ledger
	Latency  Latency
	// Timeline holds the bytes that arrived here, for a stream. For a request
	// probe it holds the answered requests, and only the client has one.
	Timeline Timeline
	// Flows are the streams that this side received, or the connections on which it asked.
	Flows []Flow
}

// Sending sums what TCP says of some streams within the window.
type Sending struct {
	Retransmits int64
	// Busy is how long they had data to send. In part of that they waited
	// for room in their own SendBuffer, or in the peer's ReceiveWindow.
	Busy, SendBuffer, ReceiveWindow time.Duration
	// Buffer is the largest send buffer at the end of the window, and MSS the largest segment.
	Buffer, MSS int
	// OutOfOrder has, for each stream, the growth in the bytes that have arrived but wait behind a loss.
	OutOfOrder []int64
}

// Plus returns the account of both, which is nil where either is.
func (s *Sending) Plus(other *Sending) *Sending {
	if s == nil || other == nil {
		return nil
	}
	return &Sending{
		Retransmits: s.Retransmits + other.Retransmits, Busy: s.Busy + other.Busy, Buffer: max(s.Buffer, other.Buffer),
		SendBuffer: s.SendBuffer + other.SendBuffer, ReceiveWindow: s.ReceiveWindow + other.ReceiveWindow,
		MSS: max(s.MSS, other.MSS), OutOfOrder: slices.Concat(s.OutOfOrder, other.OutOfOrder),
	}
}

// A Flow is what one stream or connection did within the window.
type Flow struct {
	// Reverse marks a stream from the server to the client.
	Reverse bool
	// Rate is bytes a second for a stream, and else the window's requests over the slice's duration.
	Rate float64
}

// arrived counts what one receive brought.
func (t *Tally) arrived(inWindow bool, bytes, messages int) {
	t.AllBytes += int64(bytes)
	t.AllMessages += int64(messages)
	if inWindow {
		t.Bytes += int64(bytes)
		t.Messages += int64(messages)
	}
}

// CountOutOfOrder corrects the rates of the streams that this side received, by their sender's account.
// Data behind a loss can be read only once that is mended. As a stream's first losses come at much the same
// time in each trial, an edge of the window that falls among them would move every trial the same way.
func (t *Tally) CountOutOfOrder(sender *Sending, slice Slice) {
	for i := 0; sender != nil && i < min(len(t.Flows), len(sender.OutOfOrder)); i++ {
		t.Flows[i].Rate = max(t.Flows[i].Rate+float64(sender.OutOfOrder[i])/slice.Duration.Seconds(), 0)
	}
}

// Merge adds the counts of another flow or client of the same trial. It leaves out the Window and the Latency.
func (t *Tally) Merge(other Tally) {
	if all := t.Messages + other.Messages; all > 0 {
		t.Jitter = (t.Jitter*time.Duration(t.Messages) + other.Jitter*time.Duration(other.Messages)) /
			time.Duration(all)
	}
	t.Bytes += other.Bytes
	t.Messages += other.Messages
	t.AllBytes += other.AllBytes
	t.AllMessages += other.AllMessages
	t.Sent += other.Sent
	t.Overflowed += other.Overflowed
	t.Lost += other.Lost
	t.Unfinished += other.Unfinished
	t.ReceiveBuffer = max(t.ReceiveBuffer, other.ReceiveBuffer)
	t.Requests.Merge(other.Requests)
	t.Timeline.Merge(other.Timeline)
	t.Flows = append(t.Flows, other.Flows...)
}
