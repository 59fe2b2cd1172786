package cgroup

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// prefix starts the name of each cgroup that the lab makes.
const prefix = "tare-lab-"

// ErrNoHierarchy says that this process is in no mounted cgroup v2 hierarchy.
var ErrNoHierarchy = errors.New("no cgroup2 file system is mounted")

// A Group is a cgroup with no controllers of its own, so its processes keep
// their parent's limits. A lock on its folder shows that its maker lives.
type Group struct{ *os.File }

// New makes a child of this process's cgroup.
func New() (*Group, error) {
	_, own, err := locate()
	if err != nil {
		return nil, err
	}
	path, err := os.MkdirTemp(own, prefix)
	if err != nil {
		return nil, fmt.Errorf("create cgroup: %w", err)
	}
	dir, err := lock(path)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("lock cgroup: %w", err), Remove(path))
	}
	return &Group{dir}, nil
}

func lock(path string) (*os.File, error) {
	dir, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	if err := unix.Flock(int(dir.Fd()), unix.LOCK_EX|unix.LOCK_NB); err != nil {
		return nil, errors.Join(err, dir.Close())
	}
	return dir, nil
}

// locate returns the hierarchy's mount point and this process's folder in it.
func locate() (mount, own string, err error) {
	memberships, err := os.ReadFile("/proc/self/cgroup")
	if err != nil {
		return "", "", ErrNoHierarchy
	}
	_, path, _ := strings.Cut("\n"+string(memberships), "\n0::")
	path, _, _ = strings.Cut(path, "\n")
	mounts, err := procfs.GetMounts()
	if err != nil {
		return "", "", fmt.Errorf("list mounts: %w", err)
	}
	for _, m := range mounts {
		if below, err := filepath.Rel(m.Root, path); m.FSType == "cgroup2" && err == nil && filepath.IsLocal(below) {
			return m.MountPoint, filepath.Join(m.MountPoint, below), nil
		}
	}
	return "", "", ErrNoHierarchy
}

// Remove removes a cgroup, waiting briefly for its processes to finish dying.
// One that has gone already counts as removed.
func Remove(path string) error {
	err := os.Remove(path)
	deadline := time.Now().Add(2 * time.Second)
	for errors.Is(err, unix.EBUSY) && time.Now().Before(deadline) {
		time.Sleep(5 * time.Millisecond)
		err = os.Remove(path)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// Sweep removes the lab's cgroups whose makers have died, and returns a line on each that it found.
func Sweep() ([]string, error) {
	mount, _, err := locate()
	if errors.Is(err, ErrNoHierarchy) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	var lines []string
	var errs []error
	// The walk goes on past other users' cgroups and those that vanish, so it cannot fail.
	_ = filepath.WalkDir(mount, func(path string, entry fs.DirEntry, _ error) error {
		if entry == nil || !entry.IsDir() || !strings.HasPrefix(entry.Name(), prefix) {
			return nil
		}
		line, err := sweep(path)
		if line != "" {
			lines = append(lines, line)
		}
		errs = append(errs, err)
		return fs.SkipDir
	})
	return lines, errors.Join(errs...)
}

func sweep(path string) (string, error) {
	dir, err := lock(path)
	if err == nil {
		defer dir.Close()
		err = Remove(path)
	}
	switch {
	case err == nil:
		return "removed cgroup " + path, nil
	case errors.Is(err, fs.ErrNotExist):
		return "", nil
	case errors.Is(err, unix.EWOULDBLOCK):
		return "spared cgroup " + path + ": its run is alive", nil
	case errors.Is(err, fs.ErrPermission):
		return "spared cgroup " + path + ": only root may remove it", nil
	}
	return "", err
}
