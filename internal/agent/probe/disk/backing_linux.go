package disk

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"

	"tare/internal/record"
	"tare/internal/unit"
)

const sysBlock = "/sys/class/block"

func backingOf(f *os.File) Backing {
	b := Backing{Filesystem: filesystemOf(f), Device: deviceOf(f)}
	b.Memory = memoryBelow(sysBlock, b.Device)
	if b.Filesystem == "tmpfs" || b.Filesystem == "ramfs" || b.Filesystem == "rootfs" || b.Filesystem == "devtmpfs" {
		b.Memory = b.Filesystem + " keeps its files in memory"
	}
	return b
}

// Describe says what a folder lies on. It fails if there is no such folder, or
// if this user cannot write there.
func Describe(_ context.Context, dir string) (record.Storage, error) {
	f, err := os.OpenFile(dir, unix.O_PATH|unix.O_DIRECTORY, 0)
	if err != nil {
		return record.Storage{}, err
	}
	defer f.Close()
	if err := unix.Access(dir, unix.W_OK|unix.X_OK); err != nil {
		return record.Storage{}, fmt.Errorf("write to %s: %w", dir, err)
	}
	s := record.Storage{Filesystem: filesystemOf(f), Device: deviceOf(f)}
	s.MountOptions, s.Scheduler = publicOptions(mountOf(f).options), schedulerBelow(sysBlock, s.Device)
	var space unix.Statfs_t
	if unix.Fstatfs(int(f.Fd()), &space) == nil {
		s.Size = unit.Size(int64(space.Blocks) * blockSize(space))
	}
	// No sign of encryption is not "none": a drive or a cloud may do it unseen.
	var stat unix.Statx_t
	switch {
	case unix.Statx(int(f.Fd()), "", unix.AT_EMPTY_PATH, 0, &stat) == nil &&
		stat.Attributes&unix.STATX_ATTR_ENCRYPTED != 0:
		s.Encryption = "fscrypt"
	case encryptedBelow(sysBlock, s.Device):
		s.Encryption = "dm-crypt"
	}
	return s, nil
}

func deviceOf(f *os.File) string {
	var stat unix.Stat_t
	if unix.Fstat(int(f.Fd()), &stat) != nil {
		return ""
	}
	for _, d := range parseDiskstats(text(diskstats)) {
		if unix.Mkdev(d.major, d.minor) == stat.Dev {
			return d.name
		}
	}
	return ""
}

// stack returns the sysfs folders of a device and of all that it is built on.
func stack(sys, device string) []string {
	dir, err := filepath.EvalSymlinks(filepath.Join(sys, device))
	if device == "" || err != nil {
		return nil
	}
	if text(dir+"/partition") != "" {
		dir = filepath.Dir(dir)
	}
	dirs := []string{dir}
	below, _ := os.ReadDir(dir + "/slaves") // Most devices have none.
	for _, entry := range below {
		dirs = append(dirs, stack(sys, entry.Name())...)
	}
	return dirs
}

func encryptedBelow(sys, device string) bool {
	return slices.ContainsFunc(stack(sys, device), func(dir string) bool {
		return strings.HasPrefix(text(dir+"/dm/uuid"), "CRYPT-")
	})
}

// schedulerBelow names the I/O schedulers of the devices that are built on no other.
func schedulerBelow(sys, device string) string {
	var names []string
	for _, dir := range stack(sys, device) {
		if below, _ := os.ReadDir(dir + "/slaves"); len(below) == 0 {
			choices := text(dir + "/queue/scheduler")
			name, _, _ := strings.Cut(choices[strings.Index(choices, "[")+1:], "]")
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return strings.Join(slices.Compact(names), " ")
}

// memoryBelow names a device whose sectors move although no disk does.
func memoryBelow(sys, device string) string {
	for _, dir := range stack(sys, device) {
		var space unix.Statfs_t
		switch name, image := filepath.Base(dir), text(dir+"/loop/backing_file"); {
		case strings.HasPrefix(name, "ram") || strings.HasPrefix(name, "zram"):
			return name + " is a disk in memory"
		case text(dir+"/loop/dio") == "0":
			return name + " keeps its backing file in the page cache (attach it with losetup --direct-io=on)"
		case image != "" && unix.Statfs(filepath.Dir(image), &space) == nil && space.Type == unix.TMPFS_MAGIC:
			return name + " has its backing file in memory, on tmpfs"
		}
	}
	return ""
}

// startIsCached reports whether the file's first page is known to be in the page cache.
func startIsCached(f *os.File) bool {
	page, err := unix.Mmap(int(f.Fd()), 0, os.Getpagesize(), unix.PROT_READ, unix.MAP_SHARED)
	if err != nil {
		return false
	}
	defer unmap(page)
	var resident byte
	_, _, errno := unix.Syscall(unix.SYS_MINCORE, uintptr(unsafe.Pointer(&page[0])), uintptr(len(page)),
		uintptr(unsafe.Pointer(&resident)))
	return errno == 0 && resident&1 != 0
}

// text returns a small file's content, or nothing.
func text(path string) string {
	data, _ := os.ReadFile(path)
	return strings.TrimSpace(string(data))
}

// valueOf returns the value of the line "name: value".
func valueOf(content, name string) string {
	for line := range strings.Lines(content) {
		if value, ok := strings.CutPrefix(line, name+":"); ok {
			return strings.TrimSpace(value)
		}
	}
	return ""
}
