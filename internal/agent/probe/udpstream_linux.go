package probe

import (
	"encoding/binary"
	"time"
)

// udpStream sends one datagram a call. UDP segmentation offload would be
// several times faster, by skipping the work for each packet that is to be measured.
func (e *end) udpStream() (role, error) {
	datagram := payload(max(e.Size, MinMessage))
	if e.dial != nil {
		return solo(func(g *Gate, _ *Tally) error { return e.spray(g, datagram) }), nil
	}
	return solo(func(g *Gate, t *Tally) error { return e.collect(g, datagram, t) }), nil
}

// spray stamps each datagram with its number, from 1, and the time.
func (e *end) spray(g *Gate, datagram []byte) error {
	for sent := int64(0); ; sent++ {
		e.Pace.await(g, sent)
		binary.BigEndian.PutUint64(datagram, uint64(sent+1))
		binary.BigEndian.PutUint64(datagram[8:], uint64(g.Now()))
		if err := sendAll(g, e.data[0], datagram); err != nil {
			return err
		}
	}
}

// collect takes the gaps in the numbers for loss. A datagram that comes late
// fills its gap.
func (e *end) collect(g *Gate, datagram []byte, t *Tally) error {
	t.Timeline = NewTimeline(e.Slice)
	var highest, expected int64
	var transit, swing time.Duration
	for {
		n, err := receiveSome(g, e.data[0], datagram)
		if err != nil {
			t.Lost = max(expected-t.Messages, 0)
			t.Jitter = swing / time.Duration(max(t.Messages, 1))
			return err
		}
		if n < MinMessage || datagram[0] == helloMark {
			continue
		}
		number := int64(binary.BigEndian.Uint64(datagram))
		now := g.Now()
		t.Timeline.Add(now, int64(n))
		// The two clocks differ by a constant, which the change cancels.
		took := now - time.Duration(binary.BigEndian.Uint64(datagram[8:]))
		if t.arrived(g.Measuring(), n, 1) {
			expected += max(number-highest, 0)
			if highest > 0 {
				swing += (took - transit).Abs()
			}
		}
		highest, transit = max(highest, number), took
	}
}
