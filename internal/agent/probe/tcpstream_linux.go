package probe

import (
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"tare/internal/agent/probe/sock"
)

const (
	// minRead is the receiver's buffer when the writes are smaller.
	minRead = 128 << 10
	// credits is the number of steps in which a reader frees InFlight.
	credits = 4
)

// tcpStream gives each connection one direction and one loop at each side.
func (s *side) tcpStream() (*role, error) {
	sending, receiving := s.data[:s.Forward], s.data[s.Forward:]
	if s.dial == nil {
		sending, receiving = receiving, sending
	}
	finished := NewLatch(len(receiving))
	r := s.newRole(len(receiving), func(clock *Clock, flow int, t *Tally) error {
		stream := s.newReceiver(t, finished)
		defer stream.end(s.dial != nil)
		return s.receiveStream(clock, receiving[flow], stream)
	})
	r.finished = finished
	message := payload(s.Size)
	for i, fd := range sending {
		// Paced streams take turns, or their writes together would be a burst far above the pace.
		lag := int64(i * len(message) / len(sending))
		r.Loops = append(r.Loops, func(clock *Clock) error { return s.sendStream(clock, fd, message, lag) })
	}
	var edges []*Sending
	r.AtEdge = func() { edges = append(edges, s.accountOf(sending)) }
	r.complete = func(t *Tally) error {
		t.Sending = edges[1].since(edges[0])
		for _, fd := range receiving {
			t.ReceiveBuffer = max(t.ReceiveBuffer, fd.Size(sock.ReceiveBuffer))
		}
		return nil
	}
	return r, nil
}

// accountOf returns the streams' totals so far, or nil if TCP does not say.
func (s *side) accountOf(fds []sock.FD) *Sending {
	var sum Sending
	for _, fd := range fds {
		info, known := fd.Info()
		if !known {
			return nil
		}
		sum.Retransmits += int64(info.Total_retrans)
		sum.Busy += time.Duration(info.Busy_time) * time.Microsecond
		sum.SendBuffer += time.Duration(info.Sndbuf_limited) * time.Microsecond
		sum.ReceiveWindow += time.Duration(info.Rwnd_limited) * time.Microsecond
		sum.OutOfOrder = append(sum.OutOfOrder, outOfOrder(info, s.RoundTrip))
		sum.Buffer, sum.MSS = max(sum.Buffer, fd.Size(sock.SendBuffer)), max(sum.MSS, int(info.Snd_mss))
	}
	return &sum
}

// outOfOrder returns the bytes that the receiver has acknowledged selectively. The sender learns of them an idle round
// trip late, so they count only where queues make a loss last much longer than that. Elsewhere the Meter's fade
// spreads them.
func outOfOrder(info *unix.TCPInfo, idleRoundTrip time.Duration) int64 {
	if time.Duration(info.Rtt)*time.Microsecond < 4*idleRoundTrip || info.Data_segs_out == 0 {
		return 0
	}
	return int64(info.Sacked) * int64(info.Bytes_sent) / int64(info.Data_segs_out)
}

func (s *Sending) since(before *Sending) *Sending {
	if s == nil || before == nil {
		return nil
	}
	growth := slices.Clone(s.OutOfOrder)
	for i := range growth {
		growth[i] -= before.OutOfOrder[i]
	}
	return &Sending{
		Retransmits: s.Retransmits - before.Retransmits, Busy: s.Busy - before.Busy, Buffer: s.Buffer, MSS: s.MSS,
		SendBuffer: s.SendBuffer - before.SendBuffer, ReceiveWindow: s.ReceiveWindow - before.ReceiveWindow,
		OutOfOrder: growth,
	}
}

// credit is how many bytes one byte from the reader frees.
func (s *side) credit() int64 { return int64(max(s.InFlight/credits, 1)) }

// sendStream writes each message when the pace allows for the bytes before it and lag more.
func (s *side) sendStream(clock *Clock, fd sock.FD, message []byte, lag int64) error {
	var sent, freed int64
	var acks [credits]byte
	for {
		s.Pace.await(clock, sent+lag)
		for s.InFlight > 0 && sent-freed >= int64(s.InFlight) {
			n, err := receiveSome(clock, fd, acks[:])
			if err != nil {
				return err
			}
			freed += int64(n) * s.credit()
		}
		if err := sendAll(clock, fd, message); err != nil {
			return err
		}
		sent += int64(len(message))
	}
}

func (s *side) receiveStream(clock *Clock, fd sock.FD, r *receiver) error {
	return s.readStream(clock, fd, func(bytes int) {
		r.arrived(clock.Measuring(), bytes, 0)
		r.add(clock, clock.Now(), bytes, false)
	})
}

// readStream passes on how much each read brought.
func (s *side) readStream(clock *Clock, fd sock.FD, arrived func(bytes int)) error {
	buffer := make([]byte, max(s.Size, minRead))
	for held := int64(0); ; {
		n, err := receiveSome(clock, fd, buffer)
		if err != nil {
			return err
		}
		arrived(n)
		for held += int64(n); s.InFlight > 0 && held >= s.credit(); held -= s.credit() {
			if err := sendAll(clock, fd, buffer[:1]); err != nil {
				return err
			}
		}
	}
}
