package disk

import (
	"errors"
	"fmt"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A queue is a context of the kernel's asynchronous I/O, the interface behind
// libaio. Container runtimes' default seccomp profiles allow it, and not io_uring.
type queue struct {
	id      uintptr
	request *request // the kernel copies it during io_submit
	events  []event
}

// A request is struct iocb of linux/aio_abi.h.
type request struct {
	slot           uint64
	_              [2]uint32
	opcode         uint16
	_              int16
	fd             uint32
	buffer, length uint64
	offset         int64
	_              [2]uint64
}

// An event is struct io_event.
type event struct {
	slot, _   uint64
	result, _ int64
}

const (
	opcodeRead  = 0 // IOCB_CMD_PREAD
	opcodeWrite = 1 // IOCB_CMD_PWRITE
)

func newQueue(depth int) (*queue, error) {
	q := &queue{request: new(request), events: make([]event, depth)}
	_, _, errno := unix.Syscall(unix.SYS_IO_SETUP, uintptr(depth), uintptr(unsafe.Pointer(&q.id)), 0)
	switch errno {
	case 0:
		return q, nil
	case unix.EAGAIN:
		return nil, fmt.Errorf("set up a queue of depth %d: the machine's limit fs.aio-max-nr is used up; "+
			"lower depth= or jobs=", depth)
	case unix.ENOSYS, unix.EPERM:
		return nil, fmt.Errorf("asynchronous I/O is not allowed here (%w), so try async=off with jobs=: %w",
			errno, errors.ErrUnsupported)
	}
	return nil, os.NewSyscallError("io_setup", errno)
}

func (q *queue) submit(fd, slot int, op *operation) error {
	*q.request = request{
		slot: uint64(slot), opcode: opcodeRead, fd: uint32(fd), offset: op.offset,
		buffer: uint64(uintptr(unsafe.Pointer(&op.buffer[0]))), length: uint64(len(op.buffer)),
	}
	if op.write {
		q.request.opcode = opcodeWrite
	}
	if _, _, errno := unix.RawSyscall(unix.SYS_IO_SUBMIT, q.id, 1, uintptr(unsafe.Pointer(&q.request))); errno != 0 {
		return os.NewSyscallError("io_submit", errno)
	}
	return nil
}

// wait returns the operations that have ended, and none if a signal came first.
func (q *queue) wait() ([]event, error) {
	n, _, errno := unix.RawSyscall6(unix.SYS_IO_GETEVENTS, q.id, 1, uintptr(len(q.events)),
		uintptr(unsafe.Pointer(&q.events[0])), 0, 0)
	switch errno {
	case 0:
		return q.events[:n], nil
	case unix.EINTR:
		return nil, nil
	}
	return nil, os.NewSyscallError("io_getevents", errno)
}

func (q *queue) close() { _, _, _ = unix.Syscall(unix.SYS_IO_DESTROY, q.id, 0, 0) }
