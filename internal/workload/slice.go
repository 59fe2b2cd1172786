package workload

import (
	"time"

	"tare/internal/agent/probe"
)

// This file says how long a slice must be on a long path, or where requests are slow.

// A Need is what something that was measured asks of a slice.
type Need struct {
	// Least is the shortest slice whose results can be trusted, and Good the one to choose.
	Least, Good probe.Slice
}

// The longest slice that is chosen without being asked for.
const (
	LongestWarmup   = 10 * time.Second
	longestDuration = 20 * time.Second
)

// multiples returns the need for so many times a length of time.
func multiples(of time.Duration, least, good [2]time.Duration) Need {
	const step = 10 * time.Millisecond
	times := func(n, most time.Duration) time.Duration { return min((n*of + step - 1).Truncate(step), most) }
	return Need{
		Least: probe.Slice{Warmup: least[0] * of, Duration: least[1] * of},
		Good:  probe.Slice{Warmup: times(good[0], LongestWarmup), Duration: times(good[1], longestDuration)},
	}
}

// AtRoundTrip returns what the path asks of the workload's slice. TCP takes about
// twelve round trips to fill a fast, long link, and some more to settle.
func (p Description) AtRoundTrip(roundTrip time.Duration) Need {
	switch {
	case p.IsCoarse && p.FillsPath:
		return multiples(roundTrip, [2]time.Duration{0, 100}, [2]time.Duration{0, 300})
	case p.IsCoarse:
		return multiples(roundTrip, [2]time.Duration{0, 30}, [2]time.Duration{0, 100})
	case p.FillsPath:
		return multiples(roundTrip, [2]time.Duration{12, 4}, [2]time.Duration{20, 20})
	}
	return multiples(roundTrip, [2]time.Duration{}, [2]time.Duration{3, 10})
}

// AtLatency returns what a closed loop asks of its slice. The first requests of a
// queue find it empty, so the warm-up must outlast them. A lone request has no queue.
func (p Description) AtLatency(latency time.Duration) Need {
	switch {
	case p.IsCoarse:
		return multiples(latency, [2]time.Duration{0, 20}, [2]time.Duration{0, 100})
	case p.InFlight == 1:
		return multiples(latency, [2]time.Duration{}, [2]time.Duration{1, 10})
	}
	return multiples(latency, [2]time.Duration{1, 4}, [2]time.Duration{2, 10})
}

// IsMetBy reports whether a slice is long enough to be trusted.
func (n Need) IsMetBy(s probe.Slice) bool {
	return s.Warmup >= n.Least.Warmup && s.Duration >= n.Least.Duration
}
