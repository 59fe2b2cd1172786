package probe

import "tare/internal/agent/probe/sock"

const (
	// minRead is the receiver's buffer when the writes are smaller.
	minRead = 128 << 10
	// credits is the number of steps in which a reader frees InFlight.
	credits = 4
)

// tcpStream gives each connection one direction and one loop at each side.
func (s *side) tcpStream() (role, error) {
	sending, receiving := s.data[:s.Forward], s.data[s.Forward:]
	if s.dial == nil {
		sending, receiving = receiving, sending
	}
	var runner Runner
	message := payload(s.Size)
	for i, fd := range sending {
		// Paced streams take turns, or their writes together would be a burst far above the pace.
		lag := int64(i * len(message) / len(sending))
		runner.Loops = append(runner.Loops, func(clock *Clock) error { return s.sendStream(clock, fd, message, lag) })
	}
	tallies := make([]Tally, len(receiving))
	for i, fd := range receiving {
		tallies[i].Timeline = NewTimeline(s.Slice)
		buffer := make([]byte, max(s.Size, minRead))
		runner.Loops = append(runner.Loops, func(clock *Clock) error {
			return s.receiveStream(clock, fd, buffer, &tallies[i])
		})
	}
	var resent []int64 // at the window's edges
	runner.AtEdge = func() {
		if n, ok := retransmits(sending); ok {
			resent = append(resent, n)
		}
	}
	return role{runner, func() (Tally, error) {
		sum := Tally{Timeline: NewTimeline(s.Slice)}
		for _, t := range tallies {
			sum.Bytes += t.Bytes
			sum.AllBytes += t.AllBytes
			sum.Timeline.Merge(t.Timeline)
			sum.Flows = append(sum.Flows, Flow{Reverse: s.dial != nil, Bytes: t.Bytes})
		}
		if len(resent) == 2 {
			sum.Retransmits = new(resent[1] - resent[0])
		}
		return sum, nil
	}}, nil
}

func retransmits(fds []sock.FD) (total int64, known bool) {
	for _, fd := range fds {
		info, err := fd.Info()
		if err != nil {
			return 0, false
		}
		total += int64(info.Total_retrans)
	}
	return total, true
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

func (s *side) receiveStream(clock *Clock, fd sock.FD, buffer []byte, t *Tally) error {
	for freed := int64(0); ; {
		n, err := receiveSome(clock, fd, buffer)
		if err != nil {
			return err
		}
		t.arrived(clock.Measuring(), n, 0)
		t.Timeline.Add(clock.Now(), int64(n))
		for ; s.InFlight > 0 && t.AllBytes-freed >= s.credit(); freed += s.credit() {
			if err := sendAll(clock, fd, buffer[:1]); err != nil {
				return err
			}
		}
	}
}
