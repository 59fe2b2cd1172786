//go:build !linux

package outage

import "syscall"

// tune does nothing where no agent runs.
func (c *client) tune(_, _ string, _ syscall.RawConn) error { return nil }
