//go:build unix

package local

import (
	"os"
	"syscall"
)

// OwnSession gives a program a session of its own. Ctrl-C then reaches only tare, which
// decides what ends first, and the program and its children find no terminal to ask on.
func OwnSession() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

// signalAll reaches a program that has its own session, and its children.
func signalAll(p *os.Process, signal syscall.Signal) error { return syscall.Kill(-p.Pid, signal) }
