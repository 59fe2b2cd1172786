package probe

import "time"

// A Pace is a fixed rate of work, in units a second. Zero is unthrottled.
type Pace float64

// Due returns when the next unit is due, from the start, once so many are done.
func (p Pace) Due(done int64) time.Duration {
	if p <= 0 {
		return 0
	}
	return time.Duration(float64(done) / float64(p) * float64(time.Second))
}
