//go:build !unix

package ssh

import "syscall"

func apart() *syscall.SysProcAttr { return nil }
