package probe

import (
	"encoding/binary"
	"time"
)

// udpStream sends one datagram a call. UDP segmentation offload would be
// several times faster, by skipping the work for each packet that is to be measured.
func (s *side) udpStream() (role, error) {
	datagram := payload(max(s.Size, MinMessage))
	if s.dial != nil {
		return singleLoop(func(clock *Clock, _ *Tally) error { return s.sendDatagrams(clock, datagram) }), nil
	}
	return singleLoop(func(clock *Clock, t *Tally) error { return s.receiveDatagrams(clock, datagram, t) }), nil
}

// sendDatagrams stamps each datagram with its number, from 1, and the time.
func (s *side) sendDatagrams(clock *Clock, datagram []byte) error {
	for sent := int64(0); ; sent++ {
		s.Pace.await(clock, sent)
		binary.BigEndian.PutUint64(datagram, uint64(sent+1))
		binary.BigEndian.PutUint64(datagram[8:], uint64(clock.Now()))
		if err := sendAll(clock, s.data[0], datagram); err != nil {
			return err
		}
	}
}

// receiveDatagrams takes the gaps in the numbers for loss. A datagram that comes late
// fills its gap.
func (s *side) receiveDatagrams(clock *Clock, datagram []byte, t *Tally) error {
	t.Timeline = NewTimeline(s.Slice)
	var highest, expected int64
	var transit, variation time.Duration
	for {
		n, err := receiveSome(clock, s.data[0], datagram)
		if err != nil {
			t.Lost = max(expected-t.Messages, 0)
			t.Jitter = variation / time.Duration(max(t.Messages, 1))
			return err
		}
		if n < MinMessage || datagram[0] == helloMark {
			continue
		}
		number := int64(binary.BigEndian.Uint64(datagram))
		now := clock.Now()
		t.Timeline.Add(now, int64(n))
		// The two clocks differ by a constant, which the change cancels.
		took := now - time.Duration(binary.BigEndian.Uint64(datagram[8:]))
		if t.arrived(clock.Measuring(), n, 1) {
			expected += max(number-highest, 0)
			if highest > 0 {
				variation += (took - transit).Abs()
			}
		}
		highest, transit = max(highest, number), took
	}
}
