package probe

import (
	"syscall"

	"golang.org/x/sys/unix"
)

// delayPort leaves the choice of the local port to connect, which can reuse
// ports that bind cannot. A kernel that lacks the option chooses early.
func delayPort(_, _ string, raw syscall.RawConn) error {
	return raw.Control(func(fd uintptr) {
		_ = unix.SetsockoptInt(int(fd), unix.IPPROTO_IP, unix.IP_BIND_ADDRESS_NO_PORT, 1)
	})
}
