//go:build unix

package ssh

import "syscall"

// ownSession gives ssh a session of its own. Ctrl-C then reaches only tare, which
// ends the trial first, and a jump host's ssh finds no terminal to ask on.
func ownSession() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }
