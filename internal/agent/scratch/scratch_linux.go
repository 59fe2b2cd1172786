package scratch

import (
	"crypto/rand"
	"errors"
	"io"
	"os"
	"path/filepath"
	"regexp"

	"golang.org/x/sys/unix"
)

var ownName = regexp.MustCompile(`^tare-[A-Z2-7]{12}\.scratch$`)

// NewPath returns a path in TMPDIR that nothing has.
func NewPath() string {
	path := filepath.Join(os.TempDir(), "tare-"+rand.Text()[:12]+".scratch")
	if abs, err := filepath.Abs(path); err == nil {
		return abs
	}
	return path
}

// Make makes the folder, with a lock that shows that its maker lives. It gets its
// name only once it has the lock, so that no Sweep can come between.
func Make(path string) (lock io.Closer, err error) {
	Sweep()
	unnamed := path + ".new"
	if err := os.Mkdir(unnamed, 0o700); err != nil {
		return nil, err
	}
	dir, err := os.Open(unnamed)
	if err == nil {
		_ = unix.Flock(int(dir.Fd()), unix.LOCK_EX) // Where this fails, so does Sweep's, which then spares the folder.
		err = os.Rename(unnamed, path)
	}
	if err != nil {
		return nil, errors.Join(err, os.Remove(unnamed))
	}
	return dir, nil
}

// Sweep removes this user's folders that have no lock, and returns their paths.
func Sweep() (removed []string) {
	entries, _ := os.ReadDir(os.TempDir()) // A folder may take files without showing them.
	for _, entry := range entries {
		if !ownName.MatchString(entry.Name()) {
			continue
		}
		path := filepath.Join(os.TempDir(), entry.Name())
		dir, err := os.OpenFile(path, os.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW, 0)
		if err != nil {
			continue
		}
		var stat unix.Stat_t
		isOwn := unix.Fstat(int(dir.Fd()), &stat) == nil && int(stat.Uid) == os.Geteuid()
		if isOwn && unix.Flock(int(dir.Fd()), unix.LOCK_EX|unix.LOCK_NB) == nil && os.RemoveAll(path) == nil {
			removed = append(removed, path)
		}
		_ = dir.Close()
	}
	return removed
}
