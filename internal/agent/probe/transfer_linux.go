package probe

import (
	"crypto/rand"
	"errors"
	"fmt"
	"syscall"
	"time"

	"tare/internal/agent/probe/sock"
)

// errStopped ends a loop whose trial is over. Nobody sees it.
var errStopped = errors.New("stopped")

// payload returns bytes that no layer can compress.
func payload(size int) []byte {
	p := make([]byte, size)
	_, _ = rand.Read(p) // It never fails.
	return p
}

// sendAll writes the whole of p.
func sendAll(clock *Clock, fd sock.FD, p []byte) error {
	for len(p) > 0 {
		n, errno := fd.Send(p)
		switch {
		case clock.Stopped():
			return errStopped
		case errno != 0 && !sock.Again(errno):
			return fmt.Errorf("send: %w", errno)
		}
		p = p[n:]
	}
	return nil
}

// receiveSome reads at least one byte, or one datagram.
func receiveSome(clock *Clock, fd sock.FD, p []byte) (int, error) {
	for {
		n, errno := fd.Receive(p, 0)
		switch err := receiveError(clock, errno); {
		case err != nil:
			return 0, err
		case n > 0:
			return n, nil
		case errno == 0:
			return 0, errPeerClosed
		}
	}
}

// receiveError returns what ends a loop after a call to receive, if anything does.
func receiveError(clock *Clock, errno syscall.Errno) error {
	switch {
	case clock.Stopped():
		return errStopped
	case errno != 0 && !sock.Again(errno):
		return fmt.Errorf("receive: %w", errno)
	}
	return nil
}

// receiveAll fills p.
func receiveAll(clock *Clock, fd sock.FD, p []byte) error {
	for len(p) > 0 {
		n, err := receiveSome(clock, fd, p)
		if err != nil {
			return err
		}
		p = p[n:]
	}
	return nil
}

// await sleeps until the next unit is due.
func (p Pace) await(clock *Clock, done int64) {
	if p > 0 {
		sleepUntil(clock, p.Due(done))
	}
}

// sleepUntil returns the time at which it woke, which is early only if the trial has stopped.
func sleepUntil(clock *Clock, due time.Duration) time.Duration {
	now := clock.Now()
	for now < due && !clock.Stopped() {
		sock.Sleep(due - now)
		now = clock.Now()
	}
	return now
}
