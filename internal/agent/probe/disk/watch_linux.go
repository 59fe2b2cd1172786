package disk

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"tare/internal/agent/rpc"
)

// diskstats lists the whole machine's devices, in a container too.
const diskstats = "/proc/diskstats"

// Watch readies the file for a trial by a child of this process, and counts
// until ctx ends. The kernel adds a child's counters to its parent's when it ends.
func Watch(ctx context.Context, t Trial, ready func(rpc.None)) (Seen, error) {
	return watch(t, func() error {
		ready(rpc.None{})
		<-ctx.Done()
		return nil
	})
}

// watch runs load on a file that is out of the page cache, and leaves no
// write-back running that would weigh on the next trial.
func watch(t Trial, load func() error) (Seen, error) {
	f, err := os.OpenFile(t.File.Path, os.O_RDWR, 0)
	if err != nil {
		return Seen{}, fmt.Errorf("open the data file: %w", err)
	}
	defer f.Close()
	if t.Load.Appends() {
		if err := errors.Join(f.Truncate(0), allocate(f, t.Load.Size), f.Sync()); err != nil {
			return Seen{}, fmt.Errorf("empty the log: %w", err)
		}
	}
	dropCache(f)
	before, began := count(t.File.Backing.Device), time.Now()
	err = load()
	after, span := count(t.File.Backing.Device), time.Since(began)
	if !t.Load.Direct || t.File.Backing.NotDirect != "" {
		err = errors.Join(err, flushAndDrop(f))
	}
	return Seen{
		Device: since(before.device, after.device), Process: since(before.process, after.process),
		Queue: (after.queued - before.queued).Seconds() / span.Seconds(),
	}, err
}

func since(before, after *Bytes) *Bytes {
	if before == nil || after == nil {
		return nil
	}
	return &Bytes{after.Read - before.Read, after.Written - before.Written}
}

// totals are the kernel's running ones behind a Seen.
type totals struct {
	device, process *Bytes
	queued          time.Duration
}

func count(device string) totals {
	var seen totals
	seen.device, seen.queued = deviceTotals(text(diskstats), device)
	account := text("/proc/self/io")
	read, readErr := strconv.ParseInt(valueOf(account, "read_bytes"), 10, 64)
	written, writeErr := strconv.ParseInt(valueOf(account, "write_bytes"), 10, 64)
	if readErr == nil && writeErr == nil {
		seen.process = &Bytes{read, written}
	}
	return seen
}

// deviceTotals returns the totals of one device, or of all for no name. One that
// has seen no write, although a file was laid out, keeps no statistics.
func deviceTotals(stats, device string) (moved *Bytes, queued time.Duration) {
	var sum Bytes
	for _, d := range parseDiskstats(stats) {
		if device == "" || d.name == device {
			sum.Read += d.Read
			sum.Written += d.Written
			queued += d.queued
		}
	}
	if sum.Written == 0 {
		return nil, 0
	}
	return &sum, queued
}

type deviceStats struct {
	major, minor uint32
	name         string
	Bytes
	// queued sums the time that each operation was under way.
	queued time.Duration
}

func parseDiskstats(stats string) []deviceStats {
	const sector = 512 // whatever the device's own is
	var devices []deviceStats
	for line := range strings.Lines(stats) {
		var d deviceStats
		var other uint64
		_, err := fmt.Sscan(line, &d.major, &d.minor, &d.name,
			&other, &other, &d.Read, &other, &other, &other, &d.Written, &other, &other, &other, &d.queued)
		if err == nil {
			d.Read, d.Written, d.queued = d.Read*sector, d.Written*sector, d.queued*time.Millisecond
			devices = append(devices, d)
		}
	}
	return devices
}
