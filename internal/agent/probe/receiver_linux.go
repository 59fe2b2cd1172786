package probe

import "time"

// A receiver measures the rate of one stream where it arrives.
type receiver struct {
	*Tally
	meter    Meter
	closes   time.Duration
	previous time.Duration // by the clock's Now
	// finished is nil once something has arrived after the window.
	finished *Latch
}

func (s *side) newReceiver(t *Tally, finished *Latch) *receiver {
	return &receiver{Tally: t, meter: NewMeter(s.Slice, s.RoundTrip), closes: s.Slice.Total(), finished: finished}
}

// add takes in some bytes. more says that the sender's window has yet more to come.
func (r *receiver) add(clock *Clock, now time.Duration, bytes int, more bool) {
	at := clock.inSlice(now)
	r.meter.Add(at-(now-r.previous), at, bytes)
	r.Timeline.Add(at, int64(bytes))
	r.previous = now
	if at >= r.closes && !more && r.finished != nil {
		r.finished.CountDown()
		r.finished = nil
	}
}

// end stores the rate.
func (r *receiver) end(reverse bool) { r.Flows = []Flow{{Reverse: reverse, Rate: r.meter.Rate()}} }
