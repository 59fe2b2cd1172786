//go:build !unix

package local

import (
	"os"
	"syscall"
)

// OwnSession does nothing on a system that has no sessions.
func OwnSession() *syscall.SysProcAttr { return nil }

func signalAll(p *os.Process, _ syscall.Signal) error { return p.Kill() }
