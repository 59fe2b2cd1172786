package probe

import "time"

// A GroupRequest starts the server of a trial that has several clients.
type GroupRequest struct {
	ServerRequest
	Clients int
}

// A BackgroundRequest starts the sender of a TCP stream that runs until it is stopped.
type BackgroundRequest struct {
	ClientRequest
	// LeastLead and MostLead bound how long it runs before it counts as being at speed.
	LeastLead, MostLead time.Duration
}

// Drained is what the receiver of such a stream got.
type Drained struct {
	// Timeline holds all the bytes, from the sender's start until Elapsed, which lies in its last step.
	Timeline Timeline
	Elapsed  time.Duration
}

// Total returns the bytes that arrived.
func (d Drained) Total() (bytes int64) {
	for _, work := range d.Timeline.Work {
		bytes += work
	}
	return bytes
}

// Last returns the bytes a second in the whole steps of so long a time before the end,
// and the longest part of them in which nothing arrived.
func (d Drained) Last(span time.Duration) (rate float64, pause time.Duration) {
	step := d.Timeline.Step
	to := int(d.Elapsed / step)
	from := max(to-max(int(span/step), 1), 0)
	var bytes int64
	var silent time.Duration
	for _, work := range d.Timeline.Work[from:to] {
		if bytes, silent = bytes+work, silent+step; work > 0 {
			silent = 0
		}
		pause = max(pause, silent)
	}
	if bytes == 0 {
		return 0, span
	}
	return float64(bytes) / (time.Duration(to-from) * step).Seconds(), pause
}
