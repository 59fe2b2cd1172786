package disk

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"os"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"tare/internal/agent/probe"
	"tare/internal/unit"
)

// A tally counts one kind of operation.
type tally struct {
	all     int64
	ledger  probe.Ledger
	latency *probe.Recorder
}

// An operation is one slot of a job's queue, with a buffer of its own.
type operation struct {
	buffer []byte
	write  bool
	offset int64
	began  time.Duration
	lane   probe.Lane
}

// A job is one thread's load. It goes on until the windows of all slots have closed.
type job struct {
	Load
	slice                probe.Slice
	clock                *probe.Clock
	finished             *probe.Latch
	timeline             probe.Timeline
	fd                   int
	memory               []byte
	slots                []operation
	queue                *queue // nil for synchronous calls
	order                order
	stamp                uint64
	measured             int64
	reads, writes, syncs tally
}

func newJob(t Trial, index int, finished *probe.Latch) (*job, error) {
	j := &job{
		Load: t.Load, order: newOrder(t.Load, index), stamp: rand.Uint64(), slots: make([]operation, t.Load.Depth),
		slice: t.Slice, finished: finished, timeline: probe.NewTimeline(t.Slice),
	}
	for _, kind := range []*tally{&j.reads, &j.writes, &j.syncs} {
		kind.latency = probe.NewRecorder()
	}
	flags, advice := unix.O_RDWR|unix.O_CLOEXEC, unix.FADV_SEQUENTIAL
	if j.Direct {
		flags |= unix.O_DIRECT
	}
	if j.Pattern.Random() {
		advice = unix.FADV_RANDOM
	}
	var err error
	if j.fd, err = unix.Open(t.File.Path, flags, 0); err != nil {
		return nil, &os.PathError{Op: "open", Path: t.File.Path, Err: err}
	}
	_ = unix.Fadvise(j.fd, 0, 0, advice) // It is only advice.
	if j.memory, err = aligned(j.Block * int64(j.Depth)); err == nil && j.Async {
		j.queue, err = newQueue(j.Depth)
	}
	if err != nil {
		j.close()
		return nil, err
	}
	if j.Reads < 1 {
		newNoise().XORKeyStream(j.memory, j.memory)
	}
	for i := range j.slots {
		j.slots[i].buffer = j.memory[int64(i)*j.Block:][:j.Block]
	}
	return j, nil
}

// close waits for what is in flight before it frees the buffers.
func (j *job) close() {
	if j.queue != nil {
		j.queue.close()
	}
	if j.memory != nil {
		unmap(j.memory)
	}
	_ = unix.Close(j.fd)
}

func (j *job) run(clock *probe.Clock) error {
	j.clock = clock
	if j.queue != nil {
		return j.runAsync()
	}
	op := &j.slots[0]
	for now := j.clock.Now(); !j.clock.Stopped(); {
		j.begin(op, now)
		call := uintptr(unix.SYS_PREAD64)
		if op.write {
			call = unix.SYS_PWRITE64
		}
		n, errno := uintptr(0), unix.EINTR
		for errno == unix.EINTR {
			n, _, errno = unix.RawSyscall6(call, uintptr(j.fd), uintptr(unsafe.Pointer(&op.buffer[0])),
				uintptr(j.Block), uintptr(op.offset), 0, 0)
		}
		result := int64(n)
		if errno != 0 {
			result = -int64(errno)
		}
		var err error
		if now, err = j.end(op, result); err != nil {
			return err
		}
	}
	return nil
}

// runAsync hands the kernel each operation in a call of its own, as fio does.
// A batch would let it merge neighbours, and ring the device once for all.
func (j *job) runAsync() error {
	inFlight := 0
	for slot := range j.slots {
		if err := j.submit(slot, j.clock.Now()); err != nil {
			return err
		}
		inFlight++
	}
	for inFlight > 0 {
		events, err := j.queue.wait()
		if err != nil {
			return err
		}
		for _, event := range events {
			now, err := j.end(&j.slots[event.slot], event.result)
			if err == nil && !j.clock.Stopped() {
				err = j.submit(int(event.slot), now)
			} else {
				inFlight--
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func (j *job) submit(slot int, now time.Duration) error {
	j.begin(&j.slots[slot], now)
	return j.queue.submit(j.fd, slot, &j.slots[slot])
}

// begin chooses the next operation. No two pages that are written are equal, so
// that a volume which stores duplicates once gains nothing.
func (j *job) begin(op *operation, now time.Duration) {
	const page = 4 << 10
	op.began, op.offset = now, j.order.next()
	op.write = j.Reads == 0 || j.Reads < 1 && rand.Float64() >= j.Reads
	if op.write {
		for at := 0; at+8 <= len(op.buffer); at += page {
			j.stamp++
			binary.LittleEndian.PutUint64(op.buffer[at:], j.stamp)
		}
	}
}

// end takes an operation's result, a byte count or a negated error number, and
// returns the time.
func (j *job) end(op *operation, result int64) (time.Duration, error) {
	moved := j.clock.Now()
	if result != j.Block {
		return moved, j.failure(op, result)
	}
	kind, ended, syncs := &j.reads, moved, op.write && j.Fsync
	if op.write {
		kind = &j.writes
	}
	if syncs {
		errno := unix.EINTR
		for errno == unix.EINTR {
			_, _, errno = unix.RawSyscall(unix.SYS_FDATASYNC, uintptr(j.fd), 0, 0)
		}
		if ended = j.clock.Now(); errno != 0 {
			return ended, os.NewSyscallError("fdatasync", errno)
		}
	}
	kind.all++
	j.timeline.Add(ended, 1)
	if j.clock.Measuring() {
		j.measured++
	}
	turn := probe.Turn{Free: op.began, Began: op.began, Ended: ended, Answered: true}
	timed, last := op.lane.Add(j.slice, turn, &kind.ledger)
	if timed {
		kind.latency.Add(moved - op.began)
		if syncs {
			j.syncs.latency.Add(ended - moved)
		}
	}
	if last {
		j.finished.CountDown()
	}
	return ended, nil
}

func (j *job) failure(op *operation, result int64) error {
	verb := "read"
	if op.write {
		verb = "write"
	}
	if result < 0 {
		return fmt.Errorf("%s %v at offset %d: %w", verb, unit.Size(j.Block), op.offset, unix.Errno(-result))
	}
	return fmt.Errorf("%s %v at offset %d: only %d bytes moved", verb, unit.Size(j.Block), op.offset, result)
}
