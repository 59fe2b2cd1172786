package probe

import "time"

// A Meter measures the rate at which work arrives. Each arrival is spread
// over the time since the one before, so that one across an edge of the window counts in part.
// Its times count from the start of the slice.
//
// On a long path data comes in a burst for each round trip. The window therefore fades in
// and out over two round trips, so that it does not matter where its edges fall among the bursts.
type Meter struct {
	opens, closes, fade time.Duration
	work                float64
	started             bool
}

// NewMeter returns a meter for the window of a slice.
func NewMeter(slice Slice, roundTrip time.Duration) Meter {
	return Meter{opens: slice.Warmup, closes: slice.Total(), fade: min(2*roundTrip, slice.Duration/4)}
}

// Add takes in work that arrived at one time, where the last had at an earlier one.
func (m *Meter) Add(previous, now time.Duration, work int) {
	switch previous = min(previous, now-1); {
	case !m.started:
		m.started = true // The first has no time before it to be spread over.
	case previous >= m.opens+m.fade && now <= m.closes-m.fade:
		m.work += float64(work)
	case now > m.opens && previous < m.closes:
		m.work += float64(work) * (m.weightUntil(now) - m.weightUntil(previous)) / float64(now-previous)
	}
}

// weightUntil is how much of the window lies before a time, in nanoseconds at full weight.
func (m *Meter) weightUntil(t time.Duration) float64 {
	whole, fade := float64(m.closes-m.opens), float64(m.fade)
	switch since := min(max(float64(t-m.opens), 0), whole); {
	case since < fade:
		return since * since / (2 * fade)
	case since > whole-fade:
		return whole - fade - (whole-since)*(whole-since)/(2*fade)
	default:
		return since - fade/2
	}
}

// Rate returns the work in each second.
func (m *Meter) Rate() float64 { return m.work / (m.closes - m.opens - m.fade).Seconds() }
