//go:build vm

package vm

import (
	"bytes"
	"crypto/rand"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"tare/internal/record"
	"tare/internal/testenv"
)

func awaitInGuest(t *testing.T, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(10 * time.Minute); !condition(); time.Sleep(200 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting for " + what)
		}
	}
}

func globbed(pattern string) []string {
	found, _ := filepath.Glob(pattern)
	return found
}

// startDiskRun returns a run on one lab disk, still going, and its file as of the first trial.
func startDiskRun(t *testing.T, disk string) (*exec.Cmd, *record.Run) {
	t.Helper()
	dir := t.TempDir()
	file := filepath.Join(dir, "run.jsonl")
	cmd := exec.CommandContext(t.Context(), testenv.Binary(t), "run", "--out", file, "--rounds", "1000",
		"--subject", "host,cpu=none,disk="+disk+",dir="+dir, "--workload", "disk,pattern=randrw,size=2MiB,duration=2s")
	cmd.Stderr = struct{ io.Writer }{os.Stderr} // no terminal, so no progress bar
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	var run *record.Run
	awaitInGuest(t, "a trial", func() bool {
		data, _ := os.ReadFile(file)
		run, _ = record.Read(file, bytes.NewReader(data))
		return run != nil && (len(run.Trials) > 0 || run.End != nil)
	})
	if run.End != nil || run.Trials[0].Error != "" {
		t.Fatalf("got %+v and %+v", run.End, run.Trials)
	}
	return cmd, run
}

func TestDiskOnDebiansKernel(t *testing.T) {
	for _, c := range []struct{ disk, encryption, doubt string }{
		{"dm-crypt", "dm-crypt", ""},
		{"ext4", "none", ""},
		{"fscrypt", "fscrypt", "cached"}, // This kernel accepts O_DIRECT there, and buffers.
	} {
		t.Run(c.disk, func(t *testing.T) {
			cmd, run := startDiskRun(t, c.disk)
			var doubts string
			for _, d := range run.Trials[0].Doubts {
				doubts += strings.TrimPrefix(d.Code, "short-slice")
			}
			if got := run.Environments[0].Storage; got.Encryption != c.encryption || doubts != c.doubt {
				t.Errorf("got %+v with the doubts %+v", got, run.Trials[0].Doubts)
			}
			marker, device := markDisk(t)
			if err := cmd.Process.Kill(); err != nil {
				t.Fatal(err)
			}
			_ = cmd.Wait() // It was killed.
			if found := holds(t, device, marker); found != (c.encryption == "none") {
				t.Errorf("the marker is in the image: %v", found)
			}
			awaitInGuest(t, "the devices to go",
				func() bool { return len(globbed("/sys/block/dm-*"))+len(globbed("/sys/block/*/loop")) == 0 })
		})
	}
}

// markDisk writes a marker on the one lab disk, and opens its loop device, which so outlasts the lab.
func markDisk(t *testing.T) ([]byte, *os.File) {
	t.Helper()
	folders, loops := globbed("/proc/[0-9]*/root/proc/fs/tare-disk/data"), globbed("/sys/block/*/loop")
	if len(folders) == 0 || len(loops) != 1 {
		t.Fatalf("found the folders %v and the devices %v", folders, loops)
	}
	marker, file := []byte(rand.Text()), filepath.Join(folders[0], "marked")
	f, err := os.OpenFile(file, os.O_CREATE|os.O_WRONLY|os.O_SYNC, 0o600)
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	if _, err := f.Write(marker); err != nil {
		t.Fatal(err)
	}
	if back, err := os.ReadFile(file); err != nil || !bytes.Equal(back, marker) {
		t.Fatalf("read back %q, %v", back, err)
	}
	device, err := os.Open("/dev/" + filepath.Base(filepath.Dir(loops[0])))
	if err != nil {
		t.Fatal(err)
	}
	return marker, device
}

// holds searches a device and closes it.
func holds(t *testing.T, device *os.File, marker []byte) bool {
	t.Helper()
	defer device.Close()
	// A file starts at a block's start, which spares the emulator a search.
	chunk := make([]byte, 1<<20)
	for at := int64(0); ; at += int64(len(chunk)) {
		n, err := device.ReadAt(chunk, at)
		for block := 0; block < n; block += 4096 {
			if bytes.HasPrefix(chunk[block:], marker) {
				return true
			}
		}
		if err != nil {
			if at < 256<<20 {
				t.Fatalf("read only %d bytes: %v", at, err)
			}
			return false
		}
	}
}
