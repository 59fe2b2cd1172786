package record

import (
	"tare/internal/unit"
	"tare/internal/vocab"
)

// Counters are what the endpoints' network stacks counted during a trial, warm-up included. A pod's
// are its own. On the host path they hold all the node's traffic.
type Counters struct {
	// Packets and Bytes reached the IP layer of the endpoint that got most, after any merging by offloads.
	Packets int64 `json:"packets"`
	Bytes   int64 `json:"bytes"`
	// Frames and FrameBytes reached its device. In the lab they are those that crossed the wire.
	Frames     int64 `json:"frames,omitempty"`
	FrameBytes int64 `json:"frame-bytes,omitempty"`
	// Segments counts those that TCP sent, and Retransmits those that it sent again.
	Segments    int64 `json:"segments,omitempty"`
	Retransmits int64 `json:"retransmits,omitempty"`
	// Fragments came in need of reassembly.
	Fragments int64 `json:"fragments,omitempty"`
	Drops     Drops `json:"drops,omitzero"`
}

// Drops counts packets by where they were dropped.
type Drops struct {
	Socket    int64 `json:"socket,omitempty"`
	Qdisc     int64 `json:"qdisc,omitempty"`
	Device    int64 `json:"device,omitempty"`
	Backlog   int64 `json:"backlog,omitempty"`
	Conntrack int64 `json:"conntrack,omitempty"`
	// Allowance counts those that a cloud's card queued or dropped for exceeding the instance's allowances.
	Allowance int64 `json:"allowance,omitempty"`
}

// Plus adds so many times another count.
func (d Drops) Plus(times int64, other Drops) Drops {
	return Drops{
		d.Socket + times*other.Socket, d.Qdisc + times*other.Qdisc, d.Device + times*other.Device,
		d.Backlog + times*other.Backlog, d.Conntrack + times*other.Conntrack, d.Allowance + times*other.Allowance,
	}
}

// Plus adds so many times another count.
func (c Counters) Plus(times int64, other Counters) Counters {
	return Counters{
		Packets: c.Packets + times*other.Packets, Bytes: c.Bytes + times*other.Bytes,
		Frames: c.Frames + times*other.Frames, FrameBytes: c.FrameBytes + times*other.FrameBytes,
		Segments: c.Segments + times*other.Segments, Retransmits: c.Retransmits + times*other.Retransmits,
		Fragments: c.Fragments + times*other.Fragments, Drops: c.Drops.Plus(times, other.Drops),
	}
}

// A Sender is TCP's account of a trial's streams in one direction.
type Sender struct {
	MSS int `json:"mss"`
	// SendBuffer and ReceiveBuffer are the largest that a stream had at the two ends.
	SendBuffer    unit.Size `json:"send-buffer"`
	ReceiveBuffer unit.Size `json:"receive-buffer"`
	// SendWait and ReceiveWait are the fractions of the time in which the streams waited for room in those.
	SendWait    float64 `json:"send-wait,omitempty"`
	ReceiveWait float64 `json:"receive-wait,omitempty"`
	// OnPath is what a stream had under way: its rate times the round trip.
	OnPath unit.Size `json:"on-path,omitempty"`
}

// A Buffer is one of the two of a Sender's streams.
type Buffer struct {
	Name, Sysctl string
	Size         unit.Size
	Wait         float64
	// IsWaitedFor is set where the streams waited for it much of the time. They also do so where the reader is slow.
	IsWaitedFor bool
	// IsLimit is set where it, and not the reader, held them back.
	IsLimit bool
}

// Buffers returns the send buffer and the receive buffer.
func (s *Sender) Buffers() (send, receive Buffer) {
	const (
		// A wait for longWait of the time shows that a buffer is the limit only if wellUsed of it is on the path.
		longWait, wellUsed = 0.25, 0.2
		// TCP counts no wait where the writer refills the send buffer at once. The kernel grows that to
		// several times what is on the path, so with usedUp of it there it has stopped growing.
		usedUp = 2.0 / 3
	)
	buffer := func(name, sysctl string, size unit.Size, wait float64) Buffer {
		b := Buffer{Name: name, Sysctl: sysctl, Size: size, Wait: wait, IsWaitedFor: wait > longWait}
		b.IsLimit = b.IsWaitedFor && float64(s.OnPath) >= wellUsed*float64(size)
		return b
	}
	send = buffer("send buffer", "net.ipv4.tcp_wmem", s.SendBuffer, s.SendWait)
	receive = buffer("receive buffer", "net.ipv4.tcp_rmem", s.ReceiveBuffer, s.ReceiveWait)
	if float64(s.OnPath) >= usedUp*float64(s.SendBuffer) {
		send.IsLimit, receive.IsLimit = true, false
	}
	return send, receive
}

// TightestBuffer returns the one that is more likely to hold the streams back.
func (s *Sender) TightestBuffer() Buffer {
	send, receive := s.Buffers()
	if receive.Wait > send.Wait && (receive.IsLimit || !send.IsLimit) {
		return receive
	}
	return send
}

// A PathRoundTrip is the least that a subject's idle path took, before any load.
type PathRoundTrip struct {
	Subject string       `json:"subject"`
	Path    vocab.Path   `json:"path"`
	Least   unit.Seconds `json:"least"`
}
