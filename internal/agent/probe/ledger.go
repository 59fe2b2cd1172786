package probe

import "time"

// This file keeps the account of a closed loop, in which each request follows the last on its
// connection. Its times count from the start of the slice, and it allocates nothing.

// A Turn is one request.
type Turn struct {
	// Free is when the request before it ended. Began is later only after a wait for the pace.
	Free, Began, Ended time.Duration
	Answered           bool
	// CutOff marks one that was still under way when the trial ended.
	CutOff bool
}

// A Lane is one connection, or one place in a disk's queue. Its window holds whole requests: it opens with
// the first that begins after the warm-up, and closes with the first that ends a duration later.
// Neither edge depends on how long the next request will take, so a stall is as likely to count as any other request.
type Lane struct {
	closes                time.Duration
	started, isOpen, done bool
}

// IsOpen reports whether the next request will count.
func (l *Lane) IsOpen() bool { return l.isOpen }

// Add enters a request in a ledger. It reports whether that is one of the window's, and whether it was the last.
func (l *Lane) Add(slice Slice, t Turn, ledger *Ledger) (counts, last bool) {
	isFirst := !l.started
	if isFirst {
		l.started, l.isOpen, l.closes = true, t.Free >= slice.Warmup, t.Free+slice.Duration
	}
	took := t.Ended - t.Free
	switch {
	case l.isOpen:
		ledger.add(t, took, 1)
	case l.done || t.Ended < slice.Warmup:
		return false, false
	case t.Ended >= slice.Total() && (isFirst || t.CutOff):
		// A connection that hangs from its start, or for good, would hang in any window.
		ledger.add(t, slice.Duration, float64(slice.Duration)/float64(took))
		l.closes = t.Ended
	default:
		l.isOpen, l.closes = true, t.Ended+slice.Duration
		ledger.PutOff = max(ledger.PutOff, t.Ended-slice.Warmup)
		return false, false
	}
	l.done = t.Ended >= l.closes
	l.isOpen = !l.done
	return true, l.done
}

// A Ledger sums up the windows of some lanes.
type Ledger struct {
	// Answered counts the requests that got the right reply.
	Answered float64
	// Time sums the windows, and Waited the latencies of what was Answered.
	Time, Waited time.Duration
	// PutOff is the longest that a request of the warm-up kept a window from opening.
	PutOff time.Duration
}

func (l *Ledger) add(t Turn, counted time.Duration, part float64) {
	l.Time += counted
	if t.Answered {
		l.Answered += part
		l.Waited += time.Duration(part * float64(t.Ended-t.Began))
	}
}

// Merge adds the account of other lanes.
func (l *Ledger) Merge(other Ledger) {
	l.Answered, l.Time, l.Waited = l.Answered+other.Answered, l.Time+other.Time, l.Waited+other.Waited
	l.PutOff = max(l.PutOff, other.PutOff)
}

// Window is the mean window of the ledger's lanes, which are so many.
func (l Ledger) Window(lanes int) time.Duration { return l.Time / time.Duration(lanes) }

// Rate is the requests that so many lanes together got answered in each second.
func (l Ledger) Rate(lanes int) float64 {
	if l.Answered == 0 {
		return 0
	}
	return l.Answered / l.Window(lanes).Seconds()
}

// WithMean returns the latencies with the ledger's mean, which weighs each request as the rate does.
func (l Ledger) WithMean(latency Latency) Latency {
	if l.Answered > 0 {
		latency.Mean = time.Duration(float64(l.Waited) / l.Answered)
	}
	return latency
}
