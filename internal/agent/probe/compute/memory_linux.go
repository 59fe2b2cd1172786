package compute

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"

	"tare/internal/agent/machine"
	"tare/internal/unit"
)

// smallPages maps memory that never gets huge pages. Whether it would depends on
// a setting and on luck, and would change the results more than most layers do.
func smallPages(size int64) (words []uint64, unmap func(), err error) {
	memory, err := unix.Mmap(-1, 0, int(size), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
	if err != nil {
		return nil, nil, fmt.Errorf("map %v: %w", unit.Size(size), err)
	}
	_ = unix.Madvise(memory, unix.MADV_NOHUGEPAGE) // A kernel that refuses has none.
	return unsafe.Slice((*uint64)(unsafe.Pointer(&memory[0])), size/8), func() { _ = unix.Munmap(memory) }, nil
}

func bytesOf(words []uint64) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(&words[0])), len(words)*8)
}

// workingSet maps a large set, unless the out-of-memory killer would answer.
func workingSet(size int64) ([]uint64, func(), error) {
	if free, known := machine.FreeMemory("/"); known && unit.Size(size) > free/10*9 {
		return nil, nil, fmt.Errorf("needs another %v of memory, and %s are free within this machine or its limit; "+
			"lower size= or threads=",
			unit.Size(size), unit.Format(unit.Byte, float64(free)))
	}
	words, unmap, err := smallPages(size)
	if err == nil {
		_ = unix.Madvise(bytesOf(words), unix.MADV_POPULATE_WRITE) // It is only quicker than the writes that follow.
	}
	return words, unmap, err
}

// newBandwidth copies one half of the memory to the other, over and over. An
// operation is one byte read or written, as STREAM counts them.
func newBandwidth(t Trial) (stepper, error) {
	words, unmap, err := workingSet(t.Size)
	if err != nil {
		return stepper{}, err
	}
	for i := range words {
		words[i] = uint64(i)
	}
	const chunk = 256 << 10 / 8
	from, to := words[:len(words)/2], words[len(words)/2:]
	at, stamp := 0, uint64(0)
	return stepper{operations: 2 * 8 * chunk, close: unmap, step: func() error {
		stamp++
		last := at + chunk - 1
		from[last] = stamp
		copy(to[at:], from[at:at+chunk])
		at = (at + chunk) % len(from)
		return check("the last word copied", to[last], stamp)
	}}, nil
}

// An lcg is the linear congruential generator x -> times*x + plus. With times 1 modulo 4 and plus odd, it runs
// through all numbers below any power of two in one cycle (Hull and Dobell).
type lcg struct{ times, plus uint64 }

// chain has the constants of Knuth's MMIX.
var chain = lcg{6364136223846793005, 1442695040888963407}

func (s lcg) of(x uint64) uint64 { return s.times*x + s.plus }

// twice returns the generator that goes two steps at once.
func (s lcg) twice() lcg { return lcg{s.times * s.times, s.of(s.plus)} }

// newLatency follows a chain through every cache line of the memory, in an order
// that no prefetcher guesses. An operation is one load, which needs the one before.
func newLatency(t Trial) (stepper, error) {
	words, unmap, err := workingSet(t.Size)
	if err != nil {
		return stepper{}, err
	}
	const line, doublings = 64 / 8, 10
	mask := uint64(len(words)/line - 1)
	for i := range mask + 1 {
		words[i*line] = (chain.of(i) & mask) * line
	}
	leap := chain
	for range doublings {
		leap = leap.twice()
	}
	var at uint64
	return stepper{operations: 1 << doublings, close: unmap, step: func() error {
		want := (leap.of(at/line) & mask) * line
		at = chase(words, at, 1<<doublings)
		return check("the end of the chain", at, want)
	}}, nil
}

//go:noinline
func chase(words []uint64, at uint64, steps int) uint64 {
	for range steps {
		at = words[at]
	}
	return at
}

// largestCache reads a processor's cache folder in sysfs.
func largestCache(dir string) int64 {
	files, _ := filepath.Glob(dir + "/index*/size") // The pattern is valid.
	var largest unit.Size
	for _, file := range files {
		text, _ := os.ReadFile(file)
		if size, err := unit.ParseSize(strings.TrimSpace(string(text)) + "iB"); err == nil {
			largest = max(largest, size)
		}
	}
	return int64(largest)
}
