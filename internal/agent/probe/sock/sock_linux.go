package sock

import (
	"errors"
	"net/netip"
	"runtime"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Tick is the longest that one call blocks, unless its socket is given longer.
const Tick = 50 * time.Millisecond

// An FD is a blocking socket.
type FD int

// Again reports whether a call only timed out or was interrupted. The caller
// checks its own deadline before it tries again, as a signal restarts
// the time-out. Again also yields, because a loop of nothing but raw calls has
// no other point at which the runtime could stop it.
func Again(errno syscall.Errno) bool {
	if errno != unix.EAGAIN && errno != unix.EINTR {
		return false
	}
	runtime.Gosched()
	return true
}

// Open makes a socket for an address's family.
func Open(addr netip.Addr, kind int) (FD, error) {
	family := unix.AF_INET
	if addr.Is6() {
		family = unix.AF_INET6
	}
	fd, err := unix.Socket(family, kind|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return -1, err
	}
	return FD(fd).timed()
}

// Take turns a socket of the net package into an FD, and closes the original.
func Take(conn interface {
	syscall.Conn
	Close() error
}) (FD, error) {
	defer conn.Close()
	raw, err := conn.SyscallConn()
	if err != nil {
		return -1, err
	}
	fd := -1
	err = With(raw, func(old FD) (err error) {
		fd, err = unix.FcntlInt(uintptr(old), unix.F_DUPFD_CLOEXEC, 0)
		return err
	})
	if err != nil {
		return -1, err
	}
	if err := unix.SetNonblock(fd, false); err != nil {
		FD(fd).Close()
		return -1, err
	}
	return FD(fd).timed()
}

// timed gives the socket its time-outs, or closes it.
func (fd FD) timed() (FD, error) {
	if err := fd.SetTimeout(Tick); err != nil {
		fd.Close()
		return -1, err
	}
	return fd, nil
}

// SetTimeout sets the longest that one call blocks.
func (fd FD) SetTimeout(d time.Duration) error {
	timeout := unix.NsecToTimeval(int64(d))
	for _, option := range [...]int{unix.SO_RCVTIMEO, unix.SO_SNDTIMEO} {
		if err := unix.SetsockoptTimeval(int(fd), unix.SOL_SOCKET, option, &timeout); err != nil {
			return err
		}
	}
	return nil
}

// Send writes some of p.
func (fd FD) Send(p []byte) (int, syscall.Errno) {
	n, _, errno := syscall.RawSyscall6(unix.SYS_SENDTO, uintptr(fd), uintptr(unsafe.Pointer(&p[0])), uintptr(len(p)),
		unix.MSG_NOSIGNAL, 0, 0)
	return max(int(n), 0), errno
}

// Receive reads into p. It returns 0 and no error at the end of a stream.
func (fd FD) Receive(p []byte, flags uintptr) (int, syscall.Errno) {
	n, _, errno := syscall.RawSyscall6(unix.SYS_RECVFROM, uintptr(fd), uintptr(unsafe.Pointer(&p[0])),
		uintptr(len(p)), flags, 0, 0)
	return max(int(n), 0), errno
}

// Accept takes a connection, which inherits the time-outs.
func (fd FD) Accept() (FD, syscall.Errno) {
	conn, _, errno := syscall.RawSyscall6(unix.SYS_ACCEPT4, uintptr(fd), 0, 0, unix.SOCK_CLOEXEC, 0, 0)
	return FD(conn), errno
}

// An Address is a socket address in the kernel's form.
type Address struct {
	raw  unix.RawSockaddrInet6 // or an IPv4 one in its first bytes
	size uintptr
}

// AddressOf converts an address once, so that a loop need not.
func AddressOf(ap netip.AddrPort) *Address {
	a := &Address{size: unix.SizeofSockaddrInet6}
	a.raw.Family, a.raw.Addr = unix.AF_INET6, ap.Addr().As16()
	if ap.Addr().Is4() {
		a.size = unix.SizeofSockaddrInet4
		raw4 := (*unix.RawSockaddrInet4)(unsafe.Pointer(&a.raw))
		*raw4 = unix.RawSockaddrInet4{Family: unix.AF_INET, Addr: ap.Addr().As4()}
	}
	*(*[2]byte)(unsafe.Pointer(&a.raw.Port)) = [2]byte{byte(ap.Port() >> 8), byte(ap.Port())}
	return a
}

// Bind sets the local address.
func (fd FD) Bind(a *Address) syscall.Errno {
	_, _, errno := syscall.RawSyscall(unix.SYS_BIND, uintptr(fd), uintptr(unsafe.Pointer(&a.raw)), a.size)
	return errno
}

// Connect starts or goes on connecting. While the handshake lasts it returns
// an error that Again accepts.
func (fd FD) Connect(a *Address) syscall.Errno {
	_, _, errno := syscall.RawSyscall(unix.SYS_CONNECT, uintptr(fd), uintptr(unsafe.Pointer(&a.raw)), a.size)
	switch errno {
	case unix.EINPROGRESS, unix.EALREADY:
		return unix.EAGAIN
	case unix.EISCONN:
		return 0
	default:
		return errno
	}
}

// Set sets a numeric option.
func (fd FD) Set(level, option, value int) error {
	return unix.SetsockoptInt(int(fd), level, option, value)
}

// SetCongestion chooses TCP's congestion control. An empty name changes nothing.
func (fd FD) SetCongestion(name []byte) error {
	if len(name) == 0 {
		return nil
	}
	_, _, errno := syscall.RawSyscall6(unix.SYS_SETSOCKOPT, uintptr(fd), unix.IPPROTO_TCP, unix.TCP_CONGESTION,
		uintptr(unsafe.Pointer(&name[0])), uintptr(len(name)), 0)
	if errno != 0 {
		return errno
	}
	return nil
}

// Info returns TCP's own account of a connection, and whether it keeps one. gVisor
// answers with zeros for what it does not count, and any connection has sent a segment.
func (fd FD) Info() (*unix.TCPInfo, bool) {
	info, err := unix.GetsockoptTCPInfo(int(fd), unix.IPPROTO_TCP, unix.TCP_INFO)
	return info, err == nil && info.Segs_out > 0
}

// With calls use with a socket of the net package.
func With(raw syscall.RawConn, use func(FD) error) error {
	var useErr error
	err := raw.Control(func(fd uintptr) { useErr = use(FD(fd)) })
	return errors.Join(err, useErr)
}

// Wake ends the calls that block on the socket, and all later ones.
func (fd FD) Wake() { _ = unix.Shutdown(int(fd), unix.SHUT_RDWR) }

// Close releases the socket. What it has not yet sent still goes out.
func (fd FD) Close() { _, _, _ = syscall.RawSyscall(unix.SYS_CLOSE, uintptr(fd), 0, 0) }

// Abort releases the socket and drops what it has not yet sent, which would
// otherwise load the link during the next trial.
func (fd FD) Abort() {
	_ = unix.SetsockoptLinger(int(fd), unix.SOL_SOCKET, unix.SO_LINGER, &unix.Linger{Onoff: 1})
	fd.Close()
}

// Sleep blocks the thread for d, or at most for Tick.
func Sleep(d time.Duration) {
	span := unix.NsecToTimespec(int64(min(d, Tick)))
	_, _, errno := syscall.RawSyscall(unix.SYS_NANOSLEEP, uintptr(unsafe.Pointer(&span)), 0, 0)
	Again(errno)
}
