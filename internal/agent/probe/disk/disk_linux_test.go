package disk

import (
	"bytes"
	"compress/flate"
	"context"
	"errors"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"tare/internal/agent/probe"
	"tare/internal/testenv"
)

var small = Load{Pattern: RandRead, Reads: 1, Block: 4096, Size: 4 << 20, Depth: 1, Jobs: 1, Direct: true, Async: true}

// hold lays out a file, which lasts until release or the end of the test.
func hold(t *testing.T, files *Files, dir string, l Load) (file File, release func()) {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	ready, ended := make(chan File), make(chan struct{})
	var err error
	go func() {
		defer close(ended)
		_, err = files.Hold(ctx, Layout{dir, l}, func(f File) { ready <- f })
	}()
	release = func() { cancel(); <-ended }
	t.Cleanup(release)
	select {
	case file = <-ready:
	case <-ended:
		if errors.Is(err, errors.ErrUnsupported) {
			testenv.Lack(t, "direct-io", err.Error())
		}
		t.Fatal(err)
	}
	return file, release
}

// run lengthens the slice until a busy machine has done that many operations in it.
func run(t *testing.T, f File, l Load, least int64) Result {
	t.Helper()
	for slice := (probe.Slice{Warmup: 5 * time.Millisecond, Duration: 40 * time.Millisecond}); ; slice.Duration *= 3 {
		r, err := Run(t.Context(), Trial{f, l, slice})
		if err != nil {
			t.Fatal(err)
		}
		if r.Read.Count+r.Write.Count >= least || slice.Duration > 20*time.Second {
			return r
		}
	}
}

func TestCountsAgreeWithTheKernel(t *testing.T) {
	dir, files := t.TempDir(), new(Files)
	for name, change := range map[string]func(*Load){
		"async":     func(l *Load) { l.Depth, l.Jobs = 8, 2 },
		"sync":      func(l *Load) { l.Async, l.Jobs = false, 3 },
		"write":     func(l *Load) { l.Pattern, l.Reads, l.Block, l.Depth = Write, 0, 64<<10, 4 },
		"mixed":     func(l *Load) { l.Pattern, l.Reads, l.Depth = RandRW, 0.7, 16 },
		"with sync": func(l *Load) { l.Pattern, l.Reads, l.Fsync = RandWrite, 0, true },
	} {
		l := small
		change(&l)
		f, _ := hold(t, files, dir, l)
		if f.Backing.Device == "" || f.Backing.Memory+f.Backing.NotDirect != "" {
			testenv.Lack(t, "direct-io", "the temporary folder is not on a plain disk")
		}
		least := int64(1000)
		if l.Fsync {
			least = 4
		}
		r := run(t, f, l, least)
		for _, pair := range [][3]int64{
			{r.Moved.Read, r.Seen.Process.Read, r.Seen.Device.Read},
			{r.Moved.Written, r.Seen.Process.Written, r.Seen.Device.Written},
		} {
			if pair[1] < pair[0] || pair[1] > pair[0]*11/10+1<<20 && !l.Fsync || pair[2] < pair[0] {
				t.Errorf("%s: the probe, the process and the device counted %v bytes", name, pair)
			}
		}
		done := int64(math.Round((r.ReadRate + r.WriteRate) * r.Span.Seconds()))
		if fraction := r.ReadRate / (r.ReadRate + r.WriteRate); math.Abs(fraction-l.Reads) > 0.08 {
			t.Errorf("%s: %v reads and %v writes a second", name, r.ReadRate, r.WriteRate)
		}
		timed, inFlight := r.Read.Count+r.Write.Count, int64(l.Depth*l.Jobs)
		if timed < done-inFlight || timed > done+inFlight || (r.Sync.Count > 0) != l.Fsync {
			t.Errorf("%s: timed %d operations and %d syncs, and counted %d", name, timed, r.Sync.Count, done)
		}
	}
}

func TestBufferedReadsShowTheirCache(t *testing.T) {
	l := small
	l.Direct, l.Size = false, 1<<20
	f, _ := hold(t, new(Files), t.TempDir(), l)
	if r := run(t, f, l, 10_000); r.Seen.Process.Read > r.Moved.Read/4 {
		t.Errorf("read %d bytes of a small file, and %d came from the device", r.Moved.Read, r.Seen.Process.Read)
	}
}

func TestDataStaysIncompressibleAndDistinct(t *testing.T) {
	l := small
	l.Pattern, l.Reads, l.Size = Write, 0, 1<<20
	f, _ := hold(t, new(Files), t.TempDir(), l)
	for _, stage := range []string{"laid out", "overwritten"} {
		data, err := os.ReadFile(f.Path)
		if err != nil || len(data) != 1<<20 {
			t.Fatalf("%s: read %d bytes, %v", stage, len(data), err)
		}
		pages, packed := map[string]bool{}, new(bytes.Buffer)
		w, _ := flate.NewWriter(packed, flate.BestSpeed)
		for ; len(data) > 0; data = data[4096:] {
			pages[string(data[:4096])] = true
			w.Reset(packed)
			_, _ = w.Write(data[:4096])
			_ = w.Close()
		}
		if len(pages) != 256 || packed.Len() < 1<<20 {
			t.Errorf("%s: %d distinct pages, which pack into %d bytes", stage, len(pages), packed.Len())
		}
		run(t, f, l, 256)
	}
}

func TestLoadsShareAFileExceptForALog(t *testing.T) {
	dir, files, larger, log := t.TempDir(), new(Files), small, small
	larger.Size *= 2
	log.Pattern, log.Reads, log.Block, log.Fsync, log.Direct = Write, 0, 2300, true, false
	first, releaseFirst := hold(t, files, dir, small)
	second, releaseSecond := hold(t, files, dir, larger)
	third, releaseThird := hold(t, files, dir, log)
	if first.Path != second.Path || first.Path == third.Path {
		t.Errorf("got the files %s, %s and %s", first.Path, second.Path, third.Path)
	}
	if r := run(t, third, log, 4); r.Seen.Process.Read > r.Moved.Written/2 {
		t.Errorf("appending %d bytes read %d", r.Moved.Written, r.Seen.Process.Read)
	}
	releaseFirst()
	run(t, second, larger, 1)
	releaseSecond()
	releaseThird()
	if left, _ := os.ReadDir(dir); len(left) > 0 || len(files.shared) > 0 {
		t.Errorf("left %v and %v", left, files.shared)
	}
}

func TestTooLittleSpace(t *testing.T) {
	dir, l := t.TempDir(), small
	l.Size = 1 << 50
	_, err := new(Files).Hold(t.Context(), Layout{dir, l}, func(File) { t.Fatal("ready") })
	left, _ := os.ReadDir(dir)
	if err == nil || !strings.Contains(err.Error(), "not enough free space") || len(left) > 0 {
		t.Errorf("got %v, and left %v", err, left)
	}
}

func TestShortReadFailsTheTrial(t *testing.T) {
	f, _ := hold(t, new(Files), t.TempDir(), small)
	if err := os.Truncate(f.Path, 0); err != nil {
		t.Fatal(err)
	}
	for _, async := range []bool{true, false} {
		l := small
		l.Async = async
		_, err := Run(t.Context(), Trial{f, l, probe.Slice{Duration: time.Minute}})
		if err == nil || !strings.Contains(err.Error(), "only 0 bytes") {
			t.Errorf("async %v: got %v", async, err)
		}
	}
}

func TestLoopsAllocateNothing(t *testing.T) {
	l := small
	l.Pattern, l.Reads = RandRW, 0.5
	f, _ := hold(t, new(Files), t.TempDir(), l)
	j, err := newJob(Trial{File: f, Load: l, Slice: probe.Slice{Duration: math.MaxInt64}}, 0, probe.NewLatch(1))
	if err != nil {
		t.Fatal(err)
	}
	defer j.close()
	j.clock = new(probe.Clock)
	if n := testing.AllocsPerRun(50, func() {
		var events []event
		for err = j.submit(0, 0); err == nil && len(events) == 0; {
			events, err = j.queue.wait()
		}
		if err == nil {
			_, err = j.end(&j.slots[0], events[0].result)
		}
	}); n > 0 || err != nil {
		t.Errorf("%v allocations for each operation, %v", n, err)
	}
}

func TestSweepSparesLiveAndForeignFiles(t *testing.T) {
	dir := t.TempDir()
	name := func(letter string) string { return filepath.Join(dir, "tare-"+strings.Repeat(letter, 26)+".data") }
	for _, path := range []string{name("A"), name("B"), filepath.Join(dir, "tare-mine.data")} {
		if err := os.WriteFile(path, nil, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	live, err := os.Open(name("B"))
	if err != nil || unix.Flock(int(live.Fd()), unix.LOCK_EX) != nil {
		t.Fatal("cannot lock", err)
	}
	defer live.Close()
	removed, err := Sweep(dir)
	if left, _ := os.ReadDir(dir); err != nil || len(removed) != 1 || removed[0] != name("A") || len(left) != 2 {
		t.Errorf("removed %v and left %v, %v", removed, left, err)
	}
}

func TestLayersBelowADevice(t *testing.T) {
	sys := t.TempDir()
	for path, content := range map[string]string{
		"dm-1/dm/uuid": "LVM-abc", "dm-1/slaves/dm-0": "", "dm-0/dm/uuid": "CRYPT-LUKS2-abc", "dm-0/slaves/loop0p1": "",
		"loop0/loop/dio": "0", "loop0/loop0p1/partition": "1", "loop1/loop/dio": "1", "zram0/size": "8",
	} {
		path = filepath.Join(sys, path)
		err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o600))
		if err != nil {
			t.Fatal(err)
		}
	}
	if err := os.Symlink("loop0/loop0p1", filepath.Join(sys, "loop0p1")); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		device, memory string
		encrypted      bool
	}{{"dm-1", "loop0", true}, {"loop1", "", false}, {"zram0", "zram0", false}, {"", "", false}} {
		memory, _, _ := strings.Cut(memoryBelow(sys, c.device), " ")
		if encrypted := encryptedBelow(sys, c.device); memory != c.memory || encrypted != c.encrypted {
			t.Errorf("%q: got %q and %v, want %+v", c.device, memory, encrypted, c)
		}
	}
}

func TestDeviceTotals(t *testing.T) {
	const stats = " 254 0 vda 9 9 100 9 9 9 200 9 0 9 7\n 7 0 loop0 9 9 1 9 9 9 2 9 0 9 9\n" +
		" 9 0 md0 0 0 0 0 0 0 0 0 0 0 0\nnonsense\n"
	one, queued := deviceTotals(stats, "vda")
	all, _ := deviceTotals(stats, "")
	if *one != (Bytes{51200, 102400}) || queued != 7*time.Millisecond || *all != (Bytes{51712, 103424}) {
		t.Errorf("got %v and %v", one, all)
	}
	silent, _ := deviceTotals(stats, "md0")
	if absent, _ := deviceTotals(stats, "sda"); silent != nil || absent != nil {
		t.Errorf("got %v and %v for devices without statistics", silent, absent)
	}
}
