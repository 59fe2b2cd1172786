//go:build !linux

package machine

// Only tare itself runs here, and it has no probes for children.
func hasStoppedChild() bool { return false }
