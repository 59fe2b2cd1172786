package disk

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"sync"

	"golang.org/x/sys/unix"

	"tare/internal/agent/rpc"
	"tare/internal/unit"
)

// Files are the data files of one process, which must outlive the probes. The
// loads in one folder share a file as long as the longest needs: all write
// incompressible data over incompressible data, so none spoils it for another.
// Only a load that appends gets a file of its own.
type Files struct {
	mu     sync.Mutex
	shared map[string]*file // by folder
}

// A file is removed when its last user has gone.
type file struct {
	*os.File
	path   string
	named  bool
	filled int64
	users  int
}

// Hold lays out a file, calls ready, and keeps the file until ctx ends.
func (fs *Files) Hold(ctx context.Context, want Layout, ready func(File)) (rpc.None, error) {
	f, backing, err := fs.acquire(ctx, want)
	if f != nil {
		defer fs.release(want.Dir, f)
	}
	if err != nil {
		return rpc.None{}, fmt.Errorf("lay out a file of %v in %s: %w", unit.Size(want.Load.Size), want.Dir, err)
	}
	ready(File{f.path, backing})
	<-ctx.Done()
	return rpc.None{}, nil
}

// acquire returns any file that it took even with an error, to be released.
func (fs *Files) acquire(ctx context.Context, want Layout) (*file, Backing, error) {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	f := fs.shared[want.Dir]
	if f == nil || want.Load.Appends() {
		var err error
		if f, err = create(want.Dir); err != nil {
			return nil, Backing{}, err
		}
	}
	f.users++
	if !want.Load.Appends() {
		if fs.shared == nil {
			fs.shared = map[string]*file{}
		}
		fs.shared[want.Dir] = f
	}
	backing, err := f.layOut(ctx, want.Load)
	return f, backing, err
}

func (fs *Files) release(dir string, f *file) {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	f.users--
	if f.users > 0 {
		return
	}
	if fs.shared[dir] == f {
		delete(fs.shared, dir)
	}
	if f.named {
		_ = os.Remove(f.path) // Sweep gets another chance.
	}
	_ = f.Close()
}

// ownName matches the names that create gives.
var ownName = regexp.MustCompile(`^tare-[A-Z2-7]{26}\.data$`)

// create makes an empty file. Where that changes nothing it is unlinked at
// once, so that not even kill -9 leaves it behind. Elsewhere it keeps its name:
// btrfs and ZFS skip the work of a sync for an unlinked file, and some remote
// filesystems cannot open one again.
func create(dir string) (*file, error) {
	if _, err := Sweep(dir); err != nil {
		return nil, err
	}
	name := filepath.Join(dir, "tare-"+rand.Text()[:26]+".data")
	opened, err := os.OpenFile(name, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return nil, err
	}
	f := &file{File: opened, path: name, named: true}
	_ = unix.Flock(int(f.Fd()), unix.LOCK_EX) // Where this fails, so does Sweep's, which then spares the file.
	self, _ := os.Readlink("/proc/self")      // Our id as this /proc knows it.
	if self != "" && slices.Contains([]string{"ext4", "xfs", "tmpfs"}, filesystemOf(opened)) && os.Remove(name) == nil {
		f.path, f.named = fmt.Sprintf("/proc/%s/fd/%d", self, f.Fd()), false
	}
	return f, nil
}

// Sweep removes the data files that killed agents left in a folder, and returns
// their paths. It spares a file that is locked, as a live agent's is.
func Sweep(dir string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, os.ErrPermission) {
		return nil, nil // A folder may take files without showing them.
	} else if err != nil {
		return nil, err
	}
	var removed []string
	for _, entry := range entries {
		if !ownName.MatchString(entry.Name()) || !entry.Type().IsRegular() {
			continue
		}
		path := filepath.Join(dir, entry.Name())
		f, err := os.OpenFile(path, os.O_RDWR|unix.O_NOFOLLOW, 0)
		if err != nil {
			continue
		}
		if unix.Flock(int(f.Fd()), unix.LOCK_EX|unix.LOCK_NB) == nil && os.Remove(path) == nil {
			removed = append(removed, path)
		}
		_ = f.Close()
	}
	return removed, nil
}
