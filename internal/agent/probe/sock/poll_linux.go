package sock

import (
	"fmt"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// What a Poller can watch a socket for.
const (
	// Readable is reported for as long as something can be read.
	Readable = unix.EPOLLIN
	// Changes is reported once each time the socket gets data, room or an end.
	Changes = unix.EPOLLIN | unix.EPOLLOUT | unix.EPOLLRDHUP | unix.EPOLLET
)

// Alarm is the number in the event of a Poller's own alarm.
const Alarm = -1

// A Poller lets one thread wait for many non-blocking sockets.
type Poller struct {
	epoll, timer FD
	events       [256]unix.EpollEvent
}

// NewPoller returns a poller that watches nothing.
func NewPoller() (*Poller, error) {
	epoll, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		return nil, fmt.Errorf("create epoll: %w", err)
	}
	timer, err := unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_CLOEXEC|unix.TFD_NONBLOCK)
	p := &Poller{epoll: FD(epoll), timer: FD(timer)}
	if err == nil {
		err = p.Watch(p.timer, unix.EPOLLIN|unix.EPOLLET, Alarm)
	}
	if err != nil {
		p.Close()
		return nil, fmt.Errorf("create timer: %w", err)
	}
	return p, nil
}

// Watch adds a socket until it is closed. Its events carry number as their Fd.
func (p *Poller) Watch(fd FD, events uint32, number int) error {
	return unix.EpollCtl(int(p.epoll), unix.EPOLL_CTL_ADD, int(fd), &unix.EpollEvent{Events: events, Fd: int32(number)})
}

// Forget ends the events of a socket that stays open.
func (p *Poller) Forget(fd FD) {
	_ = unix.EpollCtl(int(p.epoll), unix.EPOLL_CTL_DEL, int(fd), nil) // It fails only for one that was not watched.
}

// SetAlarm ends a Wait after d, in place of any earlier alarm. Unlike epoll's
// own time-out it is not rounded. It may be called from any goroutine.
func (p *Poller) SetAlarm(d time.Duration) {
	when := unix.ItimerSpec{Value: unix.NsecToTimespec(int64(max(d, 1)))}
	// It fails only on bad arguments.
	_, _, _ = syscall.RawSyscall6(unix.SYS_TIMERFD_SETTIME, uintptr(p.timer), 0,
		uintptr(unsafe.Pointer(&when)), 0, 0, 0)
}

// Wait blocks for at most Tick. The events are valid until the next call.
func (p *Poller) Wait() []unix.EpollEvent {
	n, _, errno := syscall.RawSyscall6(unix.SYS_EPOLL_PWAIT, uintptr(p.epoll), uintptr(unsafe.Pointer(&p.events[0])),
		uintptr(len(p.events)), uintptr(Tick.Milliseconds()), 0, 0)
	if errno != 0 || n == 0 {
		Again(unix.EINTR)
		return nil
	}
	return p.events[:n]
}

// Close releases the poller but not the sockets.
func (p *Poller) Close() {
	p.timer.Close()
	p.epoll.Close()
}

// HungUp reports whether the peer had closed by the time of an event.
func HungUp(e unix.EpollEvent) bool {
	return e.Events&(unix.EPOLLRDHUP|unix.EPOLLHUP|unix.EPOLLERR) != 0
}

// OpenPolled makes a non-blocking socket for an address's family.
func (a *Address) OpenPolled(kind int) (FD, error) {
	fd, err := unix.Socket(int(a.raw.Family), kind|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, 0)
	return FD(fd), err
}

// AcceptPolled takes a connection as a non-blocking socket.
func (fd FD) AcceptPolled() (FD, syscall.Errno) {
	const flags = unix.SOCK_CLOEXEC | unix.SOCK_NONBLOCK
	conn, _, errno := syscall.RawSyscall6(unix.SYS_ACCEPT4, uintptr(fd), 0, 0, flags, 0, 0)
	return FD(conn), errno
}
