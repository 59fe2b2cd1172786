package disk

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"

	"tare/internal/unit"
)

const (
	// chunk is the size of one write of the layout, and the step of a file's size.
	chunk = 1 << 20
	// reserve is the space that a layout leaves to others, at the least.
	reserve = 16 << 20
)

// layOut makes the file fit the load, and finds out what lies below it.
func (f *file) layOut(ctx context.Context, l Load) (Backing, error) {
	size := (l.Size + chunk - 1) / chunk * chunk
	if size > f.filled {
		if err := checkSpace(f.File, size-f.filled); err != nil {
			return Backing{}, err
		}
		if err := allocate(f.File, size); err != nil {
			return Backing{}, err
		}
		if l.Appends() {
			size = chunk // Each trial empties it anyway.
		}
		if err := f.fill(ctx, size); err != nil {
			return Backing{}, err
		}
	}
	backing := backingOf(f.File)
	var err error
	if l.Direct {
		backing.NotDirect, err = f.tryDirect(l.Block)
	}
	return backing, err
}

func checkSpace(f *os.File, more int64) error {
	var stat unix.Statfs_t
	if err := unix.Fstatfs(int(f.Fd()), &stat); err != nil {
		return fmt.Errorf("read the free space: %w", err)
	}
	free := int64(stat.Bavail) * blockSize(stat)
	// A filesystem that states no size, as ramfs does, is left to fail by itself.
	if needed := more + max(reserve, more/50); stat.Blocks > 0 && free < needed {
		return fmt.Errorf("not enough free space: %s are free, and %s are needed; lower size=",
			unit.Format(unit.Byte, float64(free)), unit.Format(unit.Byte, float64(needed)))
	}
	return nil
}

func blockSize(stat unix.Statfs_t) int64 {
	return int64(stat.Frsize) //nolint:unconvert // Its type depends on the architecture.
}

// allocate gives the file its size, in few extents where the filesystem can.
func allocate(f *os.File, size int64) error {
	err := unix.Fallocate(int(f.Fd()), 0, 0, size)
	if errors.Is(err, errors.ErrUnsupported) {
		return f.Truncate(size)
	}
	return os.NewSyscallError("fallocate", err)
}

// fill writes incompressible data up to size. A read of space that was never
// written is answered without the device, and zeros may be by the device's firmware.
func (f *file) fill(ctx context.Context, size int64) error {
	out := f.File
	if direct, err := os.OpenFile(f.path, os.O_WRONLY|unix.O_DIRECT, 0); err == nil {
		defer direct.Close()
		out = direct
	}
	buffer, err := aligned(4 * chunk)
	if err != nil {
		return err
	}
	defer unmap(buffer)
	stream := newNoise()
	for at := f.filled; at < size; at += int64(len(buffer)) {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		data := buffer[:min(int64(len(buffer)), size-at)]
		stream.XORKeyStream(data, data)
		if _, err := out.WriteAt(data, at); err != nil {
			return err
		}
	}
	if err := flushAndDrop(f.File); err != nil {
		return err
	}
	f.filled = size
	return nil
}

// newNoise returns an endless source of incompressible bytes that is faster than a disk.
func newNoise() cipher.Stream {
	var seed [2 * aes.BlockSize]byte
	_, _ = rand.Read(seed[:])                       // It never fails.
	block, _ := aes.NewCipher(seed[:aes.BlockSize]) // The key has a valid length.
	return cipher.NewCTR(block, seed[aes.BlockSize:])
}

// aligned returns memory that suits direct I/O and that the collector never sees. A large one is asked for in
// huge pages. In small ones a block is a scatter of pieces, each of which costs the device a descriptor,
// and how scattered they happen to be can set the speed.
func aligned(size int64) ([]byte, error) {
	const hugePage = 2 << 20
	mapped := size
	if size >= hugePage/2 {
		mapped = (size + hugePage - 1) / hugePage * hugePage
	}
	memory, err := unix.Mmap(-1, 0, int(mapped), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
	if err != nil {
		return nil, fmt.Errorf("get %v of buffers: %w", unit.Size(size), err)
	}
	_ = unix.Madvise(memory, unix.MADV_HUGEPAGE) // A kernel that refuses has none.
	clear(memory)                                // This takes the page faults before the load.
	return memory[:size], nil
}

// unmap fails only for memory that is not mapped.
func unmap(memory []byte) { _ = unix.Munmap(memory[:cap(memory)]) }

// flushAndDrop writes the file back and takes it out of the page cache.
func flushAndDrop(f *os.File) error {
	if err := f.Sync(); err != nil {
		return err
	}
	dropCache(f)
	return nil
}

func dropCache(f *os.File) {
	_ = unix.Fadvise(int(f.Fd()), 0, 0, unix.FADV_DONTNEED) // What stays cached shows in the counters.
}

// tryDirect reads one block with O_DIRECT, and says how it went through the
// page cache, if it did. Several filesystems accept the flag and ignore it.
func (f *file) tryDirect(block int64) (string, error) {
	direct, err := os.OpenFile(f.path, os.O_RDONLY|unix.O_DIRECT, 0)
	if errors.Is(err, unix.EINVAL) {
		return "", fmt.Errorf("this filesystem refuses direct I/O, "+
			"and direct=off measures it through the page cache: %w", errors.ErrUnsupported)
	} else if err != nil {
		return "", err
	}
	defer direct.Close()
	var stat unix.Statx_t
	if unix.Statx(int(direct.Fd()), "", unix.AT_EMPTY_PATH, unix.STATX_DIOALIGN, &stat) == nil &&
		stat.Mask&unix.STATX_DIOALIGN != 0 {
		switch align := int64(stat.Dio_offset_align); {
		case align == 0:
			return "the kernel says that this file has no direct I/O", nil
		case block%align != 0:
			return "", fmt.Errorf("direct I/O here needs a block that is a multiple of %v: %w",
				unit.Size(align), errors.ErrUnsupported)
		}
	}
	buffer, err := aligned(block)
	if err != nil {
		return "", err
	}
	defer unmap(buffer)
	dropCache(f.File)
	if _, err := direct.ReadAt(buffer, 0); err != nil {
		return "", fmt.Errorf("read a block of %v with direct I/O: %w", unit.Size(block), err)
	}
	if startIsCached(f.File) {
		return "a direct read left its page in the page cache", nil
	}
	return "", nil
}
