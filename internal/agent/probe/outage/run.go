package outage

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"
)

// longestLag is how late a request may be sent. After a longer pause those that were due are left out,
// as a burst of them would all meet the same moment.
const longestLag = 25 * time.Millisecond

// An attempt is one request. Its times count from the start of the load.
type attempt struct {
	// done is 0 while it is under way.
	sent, done time.Duration
	// paused is for how long the client had not been running when it was sent.
	paused  time.Duration
	failure Failure
	backend string
}

type ending struct {
	reply
	index int
	done  time.Duration
}

// A load is the state of Run, and belongs to its goroutine.
type load struct {
	Request
	client  *client
	began   time.Time
	endings chan ending

	attempts []attempt
	// settled is how many attempts at the front have all ended.
	settled int
	// due is when the next request is, and paused as in an attempt.
	due, paused time.Duration
	// troubled is when the last of the settled requests that failed was sent.
	troubled  time.Duration
	backends  map[string]bool
	lastError error
}

// Run sends requests until they are calm, and then calls hold, which marks the start of the change and returns at its
// end. It goes on until they are calm again. It fails if no request succeeds before the change.
func Run(ctx context.Context, r Request, hold func() error) (Tally, error) {
	if r.Pace <= 0 || r.Timeout <= 0 {
		return Tally{}, errors.New("the rate and the timeout must be above zero")
	}
	c, err := newClient(r)
	if err != nil {
		return Tally{}, err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil) // That closes the connections.
	l := &load{Request: r, client: c, began: time.Now(), endings: make(chan ending, 256), backends: map[string]bool{}}

	wasCalm, err := l.awaitCalm(ctx, r.Before)
	if err != nil {
		return Tally{}, err
	}
	if !slices.ContainsFunc(l.attempts, attempt.isGood) {
		return Tally{}, fmt.Errorf("no request to %s succeeded before the change, in %v: %w",
			r.To, l.now().Round(100*time.Millisecond), l.lastError)
	}
	changing, changed := context.WithCancel(ctx)
	start := l.now()
	go func() {
		defer changed()
		if err := hold(); err != nil {
			cancel(err)
		}
	}()
	if err := l.sendUntil(ctx, func() bool { return changing.Err() != nil }); err != nil {
		return Tally{}, err
	}
	isCalm, err := l.awaitCalm(ctx, r.After)
	for err == nil && l.settled < len(l.attempts) {
		err = l.wait(ctx, nil)
	}
	if err != nil {
		return Tally{}, err
	}
	t, err := history{l.attempts, start, r.Pace.Due(1), r.Timeout, r.LeastWait}.tally()
	t.WasCalm, t.IsCalm, t.Sent, t.Received = wasCalm, isCalm, c.sent.Load(), c.received.Load()
	return t, err
}

func (a attempt) isGood() bool { return a.done > 0 && a.failure == "" }

func (l *load) now() time.Duration { return time.Since(l.began) }

// awaitCalm sends requests until they are calm, or its patience ends.
func (l *load) awaitCalm(ctx context.Context, want Calm) (isCalm bool, err error) {
	since := l.now()
	err = l.sendUntil(ctx, func() bool {
		if l.settled == 0 {
			return false
		}
		last := l.attempts[l.settled-1]
		isCalm = last.isGood() && last.sent-max(since, l.troubled) >= want.Span && len(l.backends) >= want.Backends
		return isCalm || last.sent-since > want.Span+want.Patience
	})
	return isCalm, err
}

func (l *load) sendUntil(ctx context.Context, enough func() bool) error {
	timer := time.NewTimer(0)
	defer timer.Stop()
	for ctx.Err() == nil && !enough() {
		if now := l.now(); now >= l.due {
			l.send(ctx, now)
		}
		timer.Reset(l.due - l.now())
		if err := l.wait(ctx, timer.C); err != nil {
			return err
		}
	}
	return context.Cause(ctx)
}

func (l *load) send(ctx context.Context, now time.Duration) {
	if lag := now - l.due; lag > longestLag {
		l.due, l.paused = now, l.paused+lag
	}
	l.due += l.Pace.Due(1)
	index := len(l.attempts)
	l.attempts = append(l.attempts, attempt{sent: now, paused: l.paused})
	go func() {
		got := l.client.ask(ctx)
		select {
		case l.endings <- ending{got, index, l.now()}:
		case <-ctx.Done():
		}
	}()
}

// wait returns at the alarm, or when it has noted how a request ended.
func (l *load) wait(ctx context.Context, alarm <-chan time.Time) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-alarm:
		return nil
	case e := <-l.endings:
		return l.note(e)
	}
}

func (l *load) note(e ending) error {
	if isOwnFault(e.err) {
		return fmt.Errorf("the client ran out of sockets or ports, so try a lower offered=: %w", e.err)
	}
	a := &l.attempts[e.index]
	a.done, a.backend = e.done, e.backend
	if e.err != nil {
		a.failure, l.lastError = failureOf(e.err), e.err
	} else if e.backend != "" {
		l.backends[e.backend] = true
	}
	for ; l.settled < len(l.attempts) && l.attempts[l.settled].done > 0; l.settled++ {
		if settled := l.attempts[l.settled]; !settled.isGood() {
			l.troubled = settled.sent
		}
	}
	return nil
}
