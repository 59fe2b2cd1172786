package outage

import (
	"cmp"
	"syscall"

	"golang.org/x/sys/unix"
)

// tune sets the congestion control, and leaves the choice of the local port to connect, which can reuse more of them.
func (c *client) tune(_, _ string, raw syscall.RawConn) (err error) {
	controlErr := raw.Control(func(fd uintptr) {
		_ = unix.SetsockoptInt(int(fd), unix.IPPROTO_IP, unix.IP_BIND_ADDRESS_NO_PORT, 1) // An old kernel lacks it.
		if c.Congestion != "" {
			err = unix.SetsockoptString(int(fd), unix.IPPROTO_TCP, unix.TCP_CONGESTION, c.Congestion)
		}
	})
	return cmp.Or(controlErr, err)
}
