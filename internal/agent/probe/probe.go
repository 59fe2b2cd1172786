// Package probe holds the built-in load generators and their servers. A probe
// takes a plain request, loads for a bounded time and returns raw counts. It
// knows nothing of where it runs, or of metrics and statistics.
package probe

import (
	"crypto/rand"
	"fmt"
	"net/netip"
	"time"
)

// A Slice is the timing of one trial: load for Warmup, then measure for Duration.
type Slice struct{ Warmup, Duration time.Duration }

// Total is how long the load lasts.
func (s Slice) Total() time.Duration { return s.Warmup + s.Duration }

// A Token is a run's secret. Listeners serve only peers that show it.
type Token [16]byte

// NewToken returns a random token.
func NewToken() Token {
	var t Token
	_, _ = rand.Read(t[:]) // It never fails.
	return t
}

// A PortRange includes both its ends.
type PortRange struct{ First, Last uint16 }

// Count returns how many ports it has.
func (r PortRange) Count() int { return int(r.Last) - int(r.First) + 1 }

func (r PortRange) String() string { return fmt.Sprintf("%d-%d", r.First, r.Last) }

// Listen tells a server where to wait: on the first free port of the range.
type Listen struct {
	Addr  netip.Addr
	Ports PortRange
	Token Token
}

// Dial tells a client where its server is.
type Dial struct {
	From  netip.Addr
	To    netip.AddrPort
	Token Token
}

// A Window is one side's account of the measured part of a slice.
type Window struct {
	Elapsed time.Duration
	CPU     time.Duration // of the process, or of the threads that made the load
}

// Cores returns the CPU seconds used in each second.
func (w Window) Cores() float64 {
	if w.Elapsed <= 0 {
		return 0
	}
	return w.CPU.Seconds() / w.Elapsed.Seconds()
}
