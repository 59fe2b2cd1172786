package probe

import (
	"crypto/rand"
	"errors"
	"fmt"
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
func sendAll(g *Gate, fd sock.FD, p []byte) error {
	for len(p) > 0 {
		n, errno := fd.Send(p)
		switch {
		case g.Stopped():
			return errStopped
		case errno != 0 && !sock.Again(errno):
			return fmt.Errorf("send: %w", errno)
		}
		p = p[n:]
	}
	return nil
}

// receiveSome reads at least one byte, or one datagram.
func receiveSome(g *Gate, fd sock.FD, p []byte) (int, error) {
	for {
		n, errno := fd.Receive(p, 0)
		switch {
		case g.Stopped():
			return 0, errStopped
		case n > 0:
			return n, nil
		case errno == 0:
			return 0, errHungUp
		case !sock.Again(errno):
			return 0, fmt.Errorf("receive: %w", errno)
		}
	}
}

// receiveAll fills p.
func receiveAll(g *Gate, fd sock.FD, p []byte) error {
	for len(p) > 0 {
		n, err := receiveSome(g, fd, p)
		if err != nil {
			return err
		}
		p = p[n:]
	}
	return nil
}

// await sleeps until the next unit is due.
func (p Pace) await(g *Gate, done int64) {
	if p > 0 {
		sleepUntil(g, p.Due(done))
	}
}

// sleepUntil returns the time at which it woke, which is early only if the trial has stopped.
func sleepUntil(g *Gate, due time.Duration) time.Duration {
	now := g.Now()
	for now < due && !g.Stopped() {
		sock.Sleep(due - now)
		now = g.Now()
	}
	return now
}

// solo is the role of an end that has one loop.
func solo(loop func(*Gate, *Tally) error) role {
	var t Tally
	return role{
		Load{Loops: []func(*Gate) error{func(g *Gate) error { return loop(g, &t) }}},
		func() (Tally, error) { return t, nil },
	}
}
