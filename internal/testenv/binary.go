package testenv

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
	"testing"
)

// Binary returns the path of the built tare: the one that TARE_TEST_BINARY
// names, else a static one, built from this checkout on first use.
func Binary(t testing.TB) string {
	t.Helper()
	if path := os.Getenv("TARE_TEST_BINARY"); path != "" {
		return path
	}
	return built(t, "tare")
}

// Agent returns the path of a static tare-agent, built from this checkout on first use.
func Agent(t testing.TB) string {
	t.Helper()
	return built(t, "tare-agent")
}

// builds maps the name of a command to the function that builds it once.
var builds sync.Map

func built(t testing.TB, command string) string {
	t.Helper()
	root := ModuleRoot(t)
	// A lasting place lets Go skip the link when nothing has changed.
	path := filepath.Join(root, "bin", "test", command)
	build, _ := builds.LoadOrStore(command, sync.OnceValue(func() error {
		// The tests of other packages may be building the same file.
		lock, err := os.Open(root)
		if err != nil {
			return err
		}
		defer lock.Close()
		if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
			return fmt.Errorf("lock %s: %w", root, err)
		}
		cmd := exec.Command("go", "build", "-C", root, "-trimpath", "-ldflags=-s -w", "-o", path, "./cmd/"+command)
		cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
		if out, err := cmd.CombinedOutput(); err != nil {
			return fmt.Errorf("build %s: %w\n%s", command, err, out)
		}
		return nil
	}))
	if err := build.(func() error)(); err != nil {
		t.Fatal(err)
	}
	return path
}
