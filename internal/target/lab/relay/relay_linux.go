package relay

import (
	"math/rand/v2"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// A Config says what to do to the frames between two interfaces, in each direction.
type Config struct {
	Interfaces [2]int // their indexes
	MTU        int
	Delay      time.Duration
	Loss       float64
}

// Counts are the running totals of one direction.
type Counts struct {
	// Frames and Bytes were passed on, and Lost were dropped as the Config asks.
	Frames, Bytes, Lost int64
	// Overflowed were dropped because the relay could not keep up.
	Overflowed int64
	// Held sums how long the Frames were held.
	Held time.Duration
}

// A Relay carries both directions on one thread.
type Relay struct {
	Config
	ports [2]*port
	batch batch

	mu     sync.Mutex
	counts [2]Counts
}

const (
	// A ring holds what comes within the delay at mostFrames a second, and a burst besides.
	mostFrames  = 500e3
	burstFrames = 8192
	mostBytes   = 128 << 20
	// spin is how long before a frame is due the relay stops sleeping. A CPU can take that long to wake.
	spin = 150 * time.Microsecond
)

// Open must be called in the interfaces' namespace.
func Open(c Config) (*Relay, error) {
	r, frames := &Relay{Config: c}, burstFrames+int(mostFrames*c.Delay.Seconds())
	for i, index := range c.Interfaces {
		var err error
		if r.ports[i], err = openPort(index, c.MTU, frames, mostBytes); err != nil {
			return nil, err
		}
	}
	return r, nil
}

// Counts returns the totals of the frames that arrived on one of the interfaces.
func (r *Relay) Counts(from int) Counts {
	overflows := r.ports[from].overflows()
	r.mu.Lock()
	defer r.mu.Unlock()
	r.counts[from].Overflowed += overflows
	return r.counts[from]
}

// Run carries frames for as long as the process lives. The caller gives it a thread of its own.
func (r *Relay) Run() {
	_ = unix.Prctl(unix.PR_SET_TIMERSLACK, 1, 0, 0, 0) // Without these two it is only less punctual.
	_ = unix.Setpriority(unix.PRIO_PROCESS, 0, -15)
	for empty := make([]unix.PollFd, 0, len(r.ports)); ; empty = empty[:0] {
		wait := time.Hour
		for from, p := range r.ports {
			if next, waiting := r.forward(from); waiting {
				wait = min(wait, next)
			} else {
				empty = append(empty, unix.PollFd{Fd: int32(p.fd), Events: unix.POLLIN})
			}
		}
		if wait > spin {
			timeout := unix.NsecToTimespec(int64(wait - spin))
			_, _ = unix.Ppoll(empty, &timeout, nil) // The rings say what has come.
		}
	}
}

// forward passes on a batch of the frames that are due. It returns how soon the next is, and whether there is one.
func (r *Relay) forward(from int) (next time.Duration, waiting bool) {
	p, now := r.ports[from], time.Duration(time.Now().UnixNano())
	var done Counts
	taken := 0
	for ; taken < batchSize; taken++ {
		var f frame
		if f, waiting = p.peek(taken); !waiting {
			break
		}
		// A frame from far in the future shows that the clock was set back.
		if next = f.arrived() + r.Delay - now; next > 0 && next < r.Delay+time.Second {
			break
		}
		if next = 0; rand.Float64() < r.Loss {
			done.Lost++
			continue
		}
		r.batch.add(f.data())
		done.Frames, done.Bytes, done.Held = done.Frames+1, done.Bytes+int64(f.Len), done.Held+now-f.arrived()
	}
	if taken > 0 {
		// The counts come first, so that they cover whatever has been delivered.
		r.add(from, done)
		r.add(from, Counts{Overflowed: r.batch.send(r.ports[1-from])})
		p.release(taken)
		return 0, true
	}
	return next, waiting
}

func (r *Relay) add(from int, more Counts) {
	r.mu.Lock()
	defer r.mu.Unlock()
	c := &r.counts[from]
	c.Frames, c.Bytes, c.Lost = c.Frames+more.Frames, c.Bytes+more.Bytes, c.Lost+more.Lost
	c.Overflowed, c.Held = c.Overflowed+more.Overflowed, c.Held+more.Held
}
