package sock

import (
	"fmt"

	"golang.org/x/sys/unix"
)

// A Buffer is one of a socket's two.
type Buffer struct {
	option, forced int
	limit          string
}

// The buffers.
var (
	SendBuffer    = Buffer{unix.SO_SNDBUF, unix.SO_SNDBUFFORCE, "net.core.wmem_max"}
	ReceiveBuffer = Buffer{unix.SO_RCVBUF, unix.SO_RCVBUFFORCE, "net.core.rmem_max"}
)

// Size returns a buffer's size with the kernel's overhead, or 0 if it does not say.
func (fd FD) Size(b Buffer) int {
	size, _ := unix.GetsockoptInt(int(fd), unix.SOL_SOCKET, b.option)
	return max(size, 0)
}

// Resize asks for room for so many bytes. Where the machine's limit is lower, the socket
// gets that much, and there is an error. The kernel doubles what it is given, for its overhead.
func (fd FD) Resize(b Buffer, bytes int) error {
	if fd.Set(unix.SOL_SOCKET, b.forced, bytes) != nil {
		if err := fd.Set(unix.SOL_SOCKET, b.option, bytes); err != nil {
			return fmt.Errorf("set a socket's buffer: %w", err)
		}
	}
	if got := fd.Size(b) / 2; got < bytes {
		return fmt.Errorf("a socket's buffer may hold only %d bytes here, and not %d; raise %s, or lower buffer=",
			got, bytes, b.limit)
	}
	return nil
}
