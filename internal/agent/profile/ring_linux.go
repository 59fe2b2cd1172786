package profile

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// ringSize is what the kernel lets anyone lock for each CPU. It holds about a second.
const ringSize = 512 << 10

// A ring is the buffer into which the kernel writes one CPU's samples.
type ring struct {
	fd     int
	mapped []byte
}

var errNoMemory = errors.New("the kernel refuses to lock the profile's buffers")

// openRing samples by a timer, which unlike a hardware counter works in every virtual machine.
func openRing(cpu int, period time.Duration) (*ring, error) {
	attr := unix.PerfEventAttr{
		Type: unix.PERF_TYPE_SOFTWARE, Config: unix.PERF_COUNT_SW_CPU_CLOCK, Sample: uint64(period),
		Sample_type: unix.PERF_SAMPLE_TID | unix.PERF_SAMPLE_CALLCHAIN,
		Bits:        unix.PerfBitExcludeCallchainUser,
	}
	attr.Size = uint32(unsafe.Sizeof(attr))
	fd, err := unix.PerfEventOpen(&attr, -1, cpu, -1, unix.PERF_FLAG_FD_CLOEXEC)
	if err != nil {
		return nil, err
	}
	mapped, err := unix.Mmap(fd, 0, os.Getpagesize()+ringSize, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%w: %w", errNoMemory, err), unix.Close(fd))
	}
	return &ring{fd, mapped}, nil
}

// drain passes on each record that has come since the last time. The body is valid only during the call.
func (r *ring) drain(each func(kind uint32, body []byte)) {
	const headerSize = 8
	page, data := (*unix.PerfEventMmapPage)(unsafe.Pointer(&r.mapped[0])), r.mapped[os.Getpagesize():]
	head := atomic.LoadUint64(&page.Data_head)
	for tail := page.Data_tail; tail < head; {
		// Records are aligned to the size of their header, so only a body can wrap around.
		rest := data[tail%ringSize:]
		kind, size := binary.NativeEndian.Uint32(rest), int(binary.NativeEndian.Uint16(rest[6:]))
		if size > len(rest) {
			rest = append(rest[:len(rest):len(rest)], data[:size-len(rest)]...)
		}
		each(kind, rest[headerSize:size])
		tail += uint64(size)
	}
	atomic.StoreUint64(&page.Data_tail, head)
}

func (r *ring) close() { _, _ = unix.Munmap(r.mapped), unix.Close(r.fd) }
