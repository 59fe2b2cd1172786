package machine

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"tare/internal/unit"
)

func TestFreeMemoryHeedsTheTightestLimit(t *testing.T) {
	root := t.TempDir()
	if _, known := FreeMemory(root); known {
		t.Error("an empty machine has a known amount")
	}
	for _, step := range []struct {
		file, content string
		want          unit.Size
	}{
		{"proc/meminfo", "MemAvailable:  1024 kB\n", unit.MiB},
		{"proc/self/cgroup", "4:memory:/old\n0::/pod/box\n", unit.MiB},
		{"sys/fs/cgroup/pod/box/memory.max", "max\n", unit.MiB},
		{"sys/fs/cgroup/pod/memory.max", "9000\n", 9000},
		{"sys/fs/cgroup/pod/memory.stat", "anon 1000\nfile 7000\n", 8000},
		{"sys/fs/cgroup/memory/memory.limit_in_bytes", "500\n", 500},
	} {
		path := filepath.Join(root, step.file)
		err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(step.content), 0o600))
		if err != nil {
			t.Fatal(err)
		}
		if got, known := FreeMemory(root); got != step.want || !known {
			t.Errorf("with %s: got %v, want %v", step.file, got, step.want)
		}
	}
}
