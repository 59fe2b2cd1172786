package sock

import (
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// CountDrops makes the socket tell its Reader how many datagrams it has had no room for.
func (fd FD) CountDrops() error { return fd.Set(unix.SOL_SOCKET, unix.SO_RXQ_OVFL, 1) }

// A Reader receives datagrams into a buffer of its own.
type Reader struct {
	fd      FD
	buffer  []byte
	message unix.Msghdr
	vector  unix.Iovec
	control struct {
		unix.Cmsghdr
		dropped, _ uint32
	}
}

// NewReader returns a reader of datagrams up to a size.
func (fd FD) NewReader(size int) *Reader {
	r := &Reader{fd: fd, buffer: make([]byte, size)}
	r.vector.Base = &r.buffer[0]
	r.vector.SetLen(size)
	r.message.Iov, r.message.Control = &r.vector, (*byte)(unsafe.Pointer(&r.control))
	r.message.SetIovlen(1)
	return r
}

// Read returns the next datagram, and how many the socket had dropped by the time that it came.
func (r *Reader) Read() (datagram []byte, dropped uint32, errno syscall.Errno) {
	r.message.SetControllen(int(unsafe.Sizeof(r.control)))
	n, _, errno := syscall.RawSyscall(unix.SYS_RECVMSG, uintptr(r.fd), uintptr(unsafe.Pointer(&r.message)), 0)
	// The kernel writes no count until there has been a drop.
	return r.buffer[:max(int(n), 0)], r.control.dropped, errno
}
