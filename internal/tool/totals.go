package tool

import (
	"fmt"
	"time"

	"tare/internal/unit"
)

// A Transfer is a client's account of one download.
type Transfer struct {
	Bytes unit.Size
	// Elapsed leaves out starting the program, connecting and logging in.
	Elapsed time.Duration
}

// NewTransfer refuses a time that no download can have taken.
func NewTransfer(size unit.Size, elapsed unit.Seconds) (Transfer, error) {
	if elapsed >= 1e-6 && elapsed < 1e9 {
		return Transfer{Bytes: size, Elapsed: elapsed.Duration()}, nil
	}
	return Transfer{}, fmt.Errorf("a transfer of %d bytes in %g seconds is no measurement", size, elapsed)
}

// Requests is a load generator's account of its whole run.
type Requests struct {
	Elapsed time.Duration
	// Good replies have the status that was wanted, and Failed ones another.
	Good, Failed int64
	// Unanswered requests got no reply at all.
	Unanswered int64
	// Bytes were received; 0 is not known.
	Bytes int64
}

// Check refuses totals that the named tool cannot have measured.
func (r Requests) Check(tool string) error {
	if r.Elapsed <= 0 || min(r.Good, r.Failed, r.Unanswered, r.Bytes) < 0 {
		return fmt.Errorf("the totals of %s do not add up", tool)
	}
	return nil
}
