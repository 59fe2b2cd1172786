package disk

import (
	"cmp"
	"fmt"
	"slices"

	"tare/internal/agent/probe/disk"
	"tare/internal/record"
	"tare/internal/workload"
)

// The codes of doubts about what was measured.
const (
	// doubtCached marks a figure that is, at least in part, a cache's.
	doubtCached = "cached"
	// doubtUnproven marks a figure for which a cache can be neither shown nor ruled out.
	doubtUnproven = "disk-unproven"
)

// leastReached is the fraction of the load that the device must have seen.
const leastReached = 0.9

var (
	// perProcessFilesystems send I/O in the name of the process that caused it.
	// Its own counters then show a cache even while others use the same device.
	perProcessFilesystems = []string{"ext4", "xfs", "btrfs", "overlay"}
	// stackedFilesystems name no device, but keep their data on this machine's.
	stackedFilesystems = []string{
		"btrfs", "overlay", "zfs", "bcachefs", "ecryptfs",
		"fuse.gocryptfs", "fuse.encfs", "fuse.cryfs", "fuse.fuse-overlayfs", "fuse.bindfs", "fuse.mergerfs",
	}
)

// evidence is all that bears on whether a trial measured a disk.
type evidence struct {
	backing disk.Backing
	// moved is the least that the load is known to have moved.
	moved disk.Bytes
	seen  disk.Seen
	// unsyncedWrites are writes that nothing forces out of the page cache.
	unsyncedWrites bool
}

// addTo stores the counters, and the doubt that they leave.
func (e evidence) addTo(o *workload.Outcome) {
	counters := map[record.Counter]*disk.Bytes{"": &e.moved, "device-": e.seen.Device, "process-": e.seen.Process}
	for prefix, b := range counters {
		if b != nil {
			o.Count(prefix+"bytes-read", b.Read)
			o.Count(prefix+"bytes-written", b.Written)
		}
	}
	if code, message := e.judge(); code != "" {
		o.Doubts = append(o.Doubts, record.Doubt{Code: code, Message: message, Flatters: code == doubtCached})
	}
}

// doubtQueue notes a deep queue that reached the device one operation at a time. Some filesystems
// take direct writes through the page cache, and then wait for each within the call that submits it.
// The kernel merges sequential operations, so their queue says nothing.
func (e evidence) doubtQueue(o *workload.Outcome, l disk.Load) {
	const deep, alone = 4, 1.25
	code, _ := e.judge()
	if code != "" || l.Depth < deep || !l.Pattern.Random() || e.seen.Queue > alone*float64(l.Jobs) {
		return
	}
	o.AddDoubt("shallow-queue", fmt.Sprintf("the device had %.1f operations under way, of the %d that were asked for; "+
		"%s may do them one at a time, or the device answers faster than one thread can ask; "+
		"try jobs= in place of depth=",
		e.seen.Queue, l.Depth*l.Jobs, cmp.Or(e.backing.Filesystem, "the filesystem")))
}

// judge returns no code only for a trial that is shown to have reached a device.
func (e evidence) judge() (code, message string) {
	b := e.backing
	filesystem := cmp.Or(b.Filesystem, "an unknown filesystem")
	switch {
	case b.Memory != "":
		return doubtCached, "this measures memory and no disk: " + b.Memory
	case b.NotDirect != "":
		return doubtCached, fmt.Sprintf("direct I/O on %s is not direct (%s), so the page cache takes part; "+
			"compare with direct=off on every subject, with fsync=on for writes", filesystem, b.NotDirect)
	case e.unsyncedWrites:
		return doubtCached, "buffered writes end in the page cache; use direct=on or fsync=on to measure the disk"
	case b.Device == "" && !slices.Contains(stackedFilesystems, b.Filesystem):
		return doubtUnproven, filesystem + " has no block device on this machine, so a cache cannot be ruled out; " +
			"check the figures against the storage server's own"
	case e.seen.Device == nil:
		return doubtUnproven, "/proc/diskstats counts nothing for this volume, so a cache cannot be ruled out"
	}
	reached, own := *e.seen.Device, e.seen.Process != nil && slices.Contains(perProcessFilesystems, b.Filesystem)
	if own {
		reached.Read = min(reached.Read, e.seen.Process.Read)
		reached.Written = min(reached.Written, e.seen.Process.Written)
	}
	switch {
	case float64(reached.Read) < leastReached*float64(e.moved.Read):
		return doubtCached, fmt.Sprintf("only %d%% of the bytes read came from the device, and the rest from a cache; "+
			"use direct=on, or a larger size=", 100*reached.Read/e.moved.Read)
	case float64(reached.Written) < leastReached*float64(e.moved.Written):
		return doubtCached, fmt.Sprintf("only %d%% of the bytes written reached the device within the trial, "+
			"and a cache took the rest; try fsync=on", 100*reached.Written/e.moved.Written)
	case b.Device == "" && !own:
		return doubtUnproven, "the machine's disks moved enough, but " + filesystem + " names no device, " +
			"so that may have been for others; a cache cannot be ruled out"
	}
	return "", ""
}
