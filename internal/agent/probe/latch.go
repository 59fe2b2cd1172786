package probe

import (
	"context"
	"sync/atomic"
	"time"
)

// A Latch lets a side wait until each of some loops has finished its part of the window.
type Latch struct {
	left   atomic.Int32
	opened chan struct{}
}

// NewLatch returns one for so many loops.
func NewLatch(loops int) *Latch {
	l := &Latch{opened: make(chan struct{})}
	l.left.Store(int32(loops) + 1)
	l.CountDown()
	return l
}

// CountDown is called once by each loop.
func (l *Latch) CountDown() {
	if l.left.Add(-1) == 0 {
		close(l.opened)
	}
}

// Wait gives up after a time, since a loop that has stalled is a result and no failure.
func (l *Latch) Wait(ctx context.Context, patience time.Duration) {
	select {
	case <-l.opened:
	case <-time.After(patience):
	case <-ctx.Done():
	}
}
