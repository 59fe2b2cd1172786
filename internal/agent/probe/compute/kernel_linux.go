package compute

import (
	"fmt"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// newSyscall calls getppid, which does next to nothing between entry and return.
func newSyscall(Trial) (stepper, error) {
	const calls = 256
	parent := uintptr(os.Getppid())
	return stepper{operations: calls, step: func() error {
		var sum uintptr
		for range calls {
			id, _ := unix.RawSyscallNoError(unix.SYS_GETPPID, 0, 0, 0)
			sum += id
		}
		return check("the sum of the parent's ids", sum, calls*parent)
	}}, nil
}

// newPageFault touches fresh anonymous pages and gives them back. An operation
// is one page: its fault, its zeroing and its release.
func newPageFault(Trial) (stepper, error) {
	const pages = 256
	page := os.Getpagesize() / 8
	words, unmap, err := smallPages(pages * int64(page) * 8)
	turn := 0
	return stepper{operations: pages, close: unmap, step: func() error {
		// Two words take turns, so a page that was not fresh shows the last step's mark.
		turn ^= 1
		var stale uint64
		for at := 0; at < len(words); at += page {
			words[at+turn] = 1
			stale += words[at+(turn^1)]
		}
		if err := unix.Madvise(bytesOf(words), unix.MADV_DONTNEED); err != nil {
			return os.NewSyscallError("madvise", err)
		}
		return check("the count of pages that were not fresh", stale, 0)
	}}, err
}

// newSpawn starts a program that does nothing, and waits for it: one fork, exec, exit and wait.
func newSpawn(Trial) (stepper, error) {
	program, err := newEcho()
	if err != nil {
		return stepper{}, err
	}
	return stepper{operations: 1, close: program.close, step: func() error {
		pid, err := program.start(closed, closed)
		if err != nil {
			return err
		}
		return awaitEcho(pid)
	}}, nil
}

// A pingPong passes a counter to another process and back, through two pipes.
type pingPong struct {
	program *echo
	pid     int
	to      [2]int // read end and write end
	from    [2]int
	count   uint64
	answer  uint64
}

// newContextSwitch counts switches between two processes on one processor, two
// for each round trip. Threads would not do: several mitigations act only when
// the address space changes.
func newContextSwitch(Trial) (stepper, error) {
	program, err := newEcho()
	if err != nil {
		return stepper{}, err
	}
	p := &pingPong{program: program, to: [2]int{closed, closed}, from: [2]int{closed, closed}}
	return stepper{operations: 2, enter: p.enter, step: p.step, close: p.close}, nil
}

// enter keeps this thread, and so its child, on the processor where it is. Apart
// they would time how fast an idle processor wakes.
func (p *pingPong) enter() error {
	var cpu uint32
	if _, _, errno := unix.RawSyscall(unix.SYS_GETCPU, uintptr(unsafe.Pointer(&cpu)), 0, 0); errno != 0 {
		return os.NewSyscallError("getcpu", errno)
	}
	var only unix.CPUSet
	only.Set(int(cpu))
	if err := unix.SchedSetaffinity(0, &only); err != nil {
		return fmt.Errorf("stay on CPU %d: %w", cpu, err)
	}
	for _, pipe := range [][]int{p.to[:], p.from[:]} {
		if err := unix.Pipe2(pipe, unix.O_CLOEXEC); err != nil {
			return os.NewSyscallError("pipe", err)
		}
	}
	var err error
	p.pid, err = p.program.start(p.to[0], p.from[1])
	closeAll(&p.to[0], &p.from[1])
	return err
}

func (p *pingPong) step() error {
	p.count++
	if err := pass(unix.SYS_WRITE, p.to[1], &p.count); err != nil {
		return err
	}
	if err := pass(unix.SYS_READ, p.from[0], &p.answer); err != nil {
		return err
	}
	return check("the echo", p.answer, p.count)
}

func pass(call uintptr, fd int, word *uint64) error {
	for {
		switch _, _, errno := unix.RawSyscall(call, uintptr(fd), uintptr(unsafe.Pointer(word)), 8); errno {
		case 0:
			return nil
		case unix.EINTR:
		default:
			return fmt.Errorf("pass a word through a pipe: %w", errno)
		}
	}
}

func (p *pingPong) close() {
	closeAll(&p.to[0], &p.to[1], &p.from[0], &p.from[1])
	if p.pid != 0 {
		_ = awaitEcho(p.pid) // Its answers have been checked.
	}
	p.program.close()
}

func closeAll(fds ...*int) {
	for _, fd := range fds {
		if *fd != closed {
			_ = unix.Close(*fd)
			*fd = closed
		}
	}
}
