//go:build !linux

package machine

import "time"

// Only tare itself runs here. It has no probes for children, and no account of its wait for a CPU.
type runQueue struct{}

func openRunQueue() runQueue           { return runQueue{} }
func (runQueue) waited() time.Duration { return 0 }
func (runQueue) close()                {}
func hasStoppedChild() bool            { return false }
