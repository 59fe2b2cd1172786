package probe

import "tare/internal/agent/probe/sock"

const (
	// leastRead is the receiver's buffer when the writes are smaller.
	leastRead = 128 << 10
	// credits is the number of steps in which a reader frees InFlight.
	credits = 4
)

// tcpStream gives each connection one direction and one loop at each end.
func (e *end) tcpStream() (role, error) {
	sending, receiving := e.data[:e.Forward], e.data[e.Forward:]
	if e.dial == nil {
		sending, receiving = receiving, sending
	}
	var load Load
	message := payload(e.Size)
	for _, fd := range sending {
		load.Loops = append(load.Loops, func(g *Gate) error { return e.pour(g, fd, message) })
	}
	tallies := make([]Tally, len(receiving))
	for i, fd := range receiving {
		tallies[i].Timeline = NewTimeline(e.Slice)
		buffer := make([]byte, max(e.Size, leastRead))
		load.Loops = append(load.Loops, func(g *Gate) error { return e.drain(g, fd, buffer, &tallies[i]) })
	}
	var resent []int64 // at the window's edges
	load.AtEdge = func() {
		if n, ok := retransmits(sending); ok {
			resent = append(resent, n)
		}
	}
	return role{load, func() (Tally, error) {
		sum := Tally{Timeline: NewTimeline(e.Slice)}
		for _, t := range tallies {
			sum.Bytes += t.Bytes
			sum.AllBytes += t.AllBytes
			sum.Timeline.Merge(t.Timeline)
			sum.Flows = append(sum.Flows, Flow{Reverse: e.dial != nil, Bytes: t.Bytes})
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
func (e *end) credit() int64 { return int64(max(e.InFlight/credits, 1)) }

func (e *end) pour(g *Gate, fd sock.FD, message []byte) error {
	var sent, freed int64
	var acks [credits]byte
	for {
		e.Pace.await(g, sent)
		for e.InFlight > 0 && sent-freed >= int64(e.InFlight) {
			n, err := receiveSome(g, fd, acks[:])
			if err != nil {
				return err
			}
			freed += int64(n) * e.credit()
		}
		if err := sendAll(g, fd, message); err != nil {
			return err
		}
		sent += int64(len(message))
	}
}

func (e *end) drain(g *Gate, fd sock.FD, buffer []byte, t *Tally) error {
	for freed := int64(0); ; {
		n, err := receiveSome(g, fd, buffer)
		if err != nil {
			return err
		}
		t.arrived(g.Measuring(), n, 0)
		t.Timeline.Add(g.Now(), int64(n))
		for ; e.InFlight > 0 && t.AllBytes-freed >= e.credit(); freed += e.credit() {
			if err := sendAll(g, fd, buffer[:1]); err != nil {
				return err
			}
		}
	}
}
