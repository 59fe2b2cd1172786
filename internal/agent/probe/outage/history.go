package outage

import (
	"cmp"
	"math"
	"slices"
	"time"

	"tare/internal/agent/probe"
)

const (
	// A gap in which no request failed counts if it lasts shortestHold, and holdLatencies
	// times the usual latency, and has fewestHeld requests. A lesser one may be the scheduler's.
	shortestHold  = 25 * time.Millisecond
	holdLatencies = 3
	fewestHeld    = 3
	// lostTurns is how many turns in a row a backend must miss to have left the rotation. With
	// a random choice of backend, one that is still in it does so about once in e^lostTurns times.
	lostTurns = 20
	// mostSteps bounds a timeline, and shownBefore is how much it has of the time before the change.
	mostSteps   = 200
	shownBefore = 500 * time.Millisecond
)

// A history is all the attempts of a load, which have ended.
type history struct {
	attempts []attempt
	// start is that of the change.
	start time.Duration
	// The others are as in the Request.
	interval, timeout, leastWait time.Duration
}

func (h history) tally() (t Tally, err error) {
	h.attempts = h.withoutFrozen()
	counted := h.since(h.start)
	if len(counted) == 0 {
		return t, nil
	}
	last := counted[len(counted)-1]
	t = Tally{
		Asked: int64(len(counted)), Failures: map[Failure]int64{},
		Elapsed: last.sent + h.interval - h.start, Paused: last.paused - counted[0].paused,
		Gap: h.longestGap(), Backends: h.backends(), Timeline: h.timeline(),
	}
	latencies := probe.NewRecorder()
	for _, a := range counted {
		if a.isGood() {
			latencies.Add(a.done - a.sent)
		} else {
			t.Failures[a.failure]++
		}
	}
	t.Latency, err = latencies.Latency()
	return t, err
}

// index returns that of the first attempt that was sent at a time or after it.
func (h history) index(at time.Duration) int {
	i, _ := slices.BinarySearchFunc(h.attempts, at, func(a attempt, at time.Duration) int {
		return cmp.Compare(a.sent, at)
	})
	return i
}

func (h history) since(at time.Duration) []attempt { return h.attempts[h.index(at):] }

// withoutFrozen drops the requests that timed out while the client itself stood still.
func (h history) withoutFrozen() []attempt {
	kept := make([]attempt, 0, len(h.attempts))
	for _, a := range h.attempts {
		if a.failure == TimedOut {
			after := h.attempts[min(h.index(a.sent+h.timeout), len(h.attempts)-1)]
			if after.paused-a.paused > h.timeout/2 {
				continue
			}
		}
		kept = append(kept, a)
	}
	return kept
}

// usualLatency is the median of the good replies.
func (h history) usualLatency() time.Duration {
	var latencies []time.Duration
	for _, a := range h.attempts {
		if a.isGood() {
			latencies = append(latencies, a.done-a.sent)
		}
	}
	if len(latencies) == 0 {
		return 0
	}
	slices.Sort(latencies)
	return latencies[len(latencies)/2]
}

// longestGap dates a gap from when its first request was sent, and ends it with the first good reply to that request
// or a later one, less the usual latency. So it finds requests that were refused, that were lost, and that were only
// held up. The time in which the client did not run is no part of a gap.
func (h history) longestGap() (longest Gap) {
	usual, counted := h.usualLatency(), h.since(h.start)
	// end is that of a gap that would begin with the request at i, and beyond is the first request sent after it.
	end, beyond := counted[len(counted)-1].sent+h.interval, len(counted)
	nextFailure := math.MaxInt
	for i, a := range slices.Backward(counted) {
		if a.isGood() {
			end = min(end, max(a.sent, a.done-usual))
		} else {
			nextFailure = i
		}
		for beyond > i && counted[beyond-1].sent >= end {
			beyond--
		}
		if beyond == i {
			continue
		}
		last, seenUntil := counted[beyond-1], end
		if beyond < len(counted) && counted[beyond].paused > last.paused {
			seenUntil = min(end, last.sent+h.interval)
		}
		length := seenUntil - a.sent - (last.paused - a.paused)
		isHold := length >= max(shortestHold, holdLatencies*usual) && beyond-i >= fewestHeld &&
			a.done-a.sent >= h.leastWait
		if (nextFailure < beyond || isHold) && length >= longest.Length {
			longest = Gap{a.sent - h.start, length}
		}
	}
	return longest
}

// backends lists them in the order of their first replies.
func (h history) backends() []Backend {
	var backends []Backend
	var lasts []int // the index of each one's last attempt
	for i, a := range h.attempts {
		if !a.isGood() || a.backend == "" {
			continue
		}
		n := slices.IndexFunc(backends, func(b Backend) bool { return b.Name == a.backend })
		if n < 0 {
			n = len(backends)
			backends, lasts = append(backends, Backend{Name: a.backend, First: a.sent - h.start}), append(lasts, i)
		}
		backends[n].Last, lasts[n] = a.sent-h.start, i
	}
	for n, last := range lasts {
		missed := last
		for i := last + 1; i < len(h.attempts) && i <= missed+lostTurns*len(backends); i++ {
			if !h.attempts[i].isGood() {
				missed = i
			}
		}
		backends[n].Missed = h.attempts[missed].sent - h.start
		backends[n].Shared = slices.ContainsFunc(lasts, func(other int) bool { return last < other && other < missed })
	}
	return backends
}

func (h history) timeline() Timeline {
	t := Timeline{Start: -min(h.start, shownBefore), Step: h.interval}
	shown := h.since(h.start + t.Start)
	length := shown[len(shown)-1].sent - h.start - t.Start
	t.Step *= length/(mostSteps*h.interval) + 1
	t.Good, t.Failed = make([]int64, length/t.Step+1), make([]int64, length/t.Step+1)
	for _, a := range shown {
		if step := (a.sent - h.start - t.Start) / t.Step; a.isGood() {
			t.Good[step]++
		} else {
			t.Failed[step]++
		}
	}
	return t
}
