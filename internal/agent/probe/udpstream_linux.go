package probe

import (
	"encoding/binary"
	"math"
	"time"

	"tare/internal/agent/probe/sock"
)

// A stamp starts each datagram of a stream. Its numbers wrap around, and only their differences count.
type stamp struct {
	// phase is that of the sender's slice.
	phase byte
	// sent counts the datagrams before it, and counted those of them that were of the window.
	sent, counted uint32
	nanoseconds   uint32
}

func (s stamp) put(datagram []byte) {
	datagram[0] = s.phase
	binary.BigEndian.PutUint32(datagram[4:], s.sent)
	binary.BigEndian.PutUint32(datagram[8:], s.counted)
	binary.BigEndian.PutUint32(datagram[12:], s.nanoseconds)
}

func stampOf(datagram []byte) stamp {
	number := binary.BigEndian.Uint32
	return stamp{datagram[0], number(datagram[4:]), number(datagram[8:]), number(datagram[12:])}
}

// udpStream sends one datagram a call. UDP segmentation offload would be
// several times faster, by skipping the work for each packet that is to be measured.
func (s *side) udpStream() (*role, error) {
	size := max(s.Size, MinMessage)
	if s.dial != nil {
		return s.newRole(s.Forward, func(clock *Clock, flow int, t *Tally) error {
			return s.sendDatagrams(clock, flow, payload(size), t)
		}), nil
	}
	finished := NewLatch(len(s.data))
	r := s.newRole(s.Forward, func(clock *Clock, flow int, t *Tally) error {
		return receiveDatagrams(clock, s.data[flow].NewReader(size), s.newReceiver(t, finished))
	})
	r.finished = finished
	return r, nil
}

// sendDatagrams counts those of the window. Paced flows take turns, or together they would come in bursts.
func (s *side) sendDatagrams(clock *Clock, flow int, datagram []byte, t *Tally) error {
	lag := s.Pace.Due(1) * time.Duration(flow) / time.Duration(len(s.data))
	for sent := int64(0); ; sent++ {
		now := sleepUntil(clock, s.Pace.Due(sent)+lag)
		next := stamp{phase: measuring, sent: uint32(sent), counted: uint32(t.Sent), nanoseconds: uint32(now)}
		switch {
		case now < s.Slice.Warmup:
			next.phase = warming
		case now >= s.Slice.Total():
			next.phase = cooling
		}
		next.put(datagram)
		if err := sendAll(clock, s.data[flow], datagram); err != nil {
			return err
		}
		if next.phase == measuring {
			t.Sent++
		}
	}
}

// receiveDatagrams counts those that the sender marked as the window's, however late they come.
func receiveDatagrams(clock *Clock, reader *sock.Reader, r *receiver) error {
	var (
		expected            stamp // were nothing lost
		dropped, transit    uint32
		overflowed, changes float64
	)
	for {
		datagram, allDropped, errno := reader.Read()
		if err := receiveError(clock, errno); err != nil {
			r.Overflowed = int64(math.Round(overflowed))
			r.Jitter = time.Duration(changes / float64(max(r.Messages, 1)))
			r.end(false)
			return err
		}
		if len(datagram) < MinMessage || datagram[0] == helloMark {
			continue
		}
		got, now := stampOf(datagram), clock.Now()
		// The two clocks differ by a constant, which the change cancels.
		took := uint32(now) - got.nanoseconds
		if got.phase == measuring && r.AllMessages > 0 {
			changes += math.Abs(float64(int32(took - transit)))
		}
		transit = took
		r.arrived(got.phase == measuring, len(datagram), 1)
		r.add(clock, now, len(datagram), got.phase != cooling)
		gap := int32(got.sent - expected.sent)
		if gap < 0 {
			continue // It was overtaken.
		}
		// The socket's own drops lie in the gap before this datagram, of which a part may be the window's.
		if own := min(int32(allDropped-dropped), gap); own > 0 {
			overflowed += float64(own) * float64(got.counted-expected.counted) / float64(gap)
		}
		dropped, expected.sent, expected.counted = allDropped, got.sent+1, got.counted
		if got.phase == measuring {
			expected.counted++
		}
	}
}
