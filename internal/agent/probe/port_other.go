//go:build !linux

package probe

import "syscall"

func delayPort(string, string, syscall.RawConn) error { return nil }
