// Package disk is the built-in disk probe. It lays out the files that it and
// fio work on, loads them, and reads the counters that show whether the load
// reached a device. What those counters prove is for its callers to judge.
package disk

import (
	"time"

	"tare/internal/agent/probe"
)

// A Pattern is the order and direction of operations, under fio's names.
type Pattern string

// The patterns.
const (
	Read      Pattern = "read"
	Write     Pattern = "write"
	RandRead  Pattern = "randread"
	RandWrite Pattern = "randwrite"
	RandRW    Pattern = "randrw"
)

// Random reports whether offsets are shuffled.
func (p Pattern) Random() bool { return p != Read && p != Write }

// A Load is what to do to a file. Every engine takes the same.
type Load struct {
	Pattern Pattern
	// Reads is the fraction of operations that read, from 0 to 1.
	Reads float64
	// Block is the size of an operation, and Size that of the file's start
	// that is used. Sequential jobs each take an equal part of it.
	Block, Size int64
	// Depth is how many operations each of the Jobs keeps in flight.
	Depth, Jobs int
	// Direct bypasses the page cache. Async uses the kernel's asynchronous
	// calls. Fsync follows each write with fdatasync.
	Direct, Async, Fsync bool
}

// Appends reports whether the load writes a log, as etcd does. It then gets
// preallocated space that was never written. Overwriting would first read each
// page back, and spare the filesystem the journalling that a real log costs.
func (l Load) Appends() bool { return l.Pattern == Write && l.Fsync && !l.Direct }

// Part is the size of the part of the file that one sequential job takes.
func (l Load) Part() int64 { return l.Size / l.Block / int64(l.Jobs) * l.Block }

// A Layout asks for a file that suits a load.
type Layout struct {
	Dir  string
	Load Load
}

// A File is ready for load.
type File struct {
	// Path leads there for the processes of the same user and machine.
	Path    string
	Backing Backing
}

// Backing says what lies below a file, as far as this machine can tell.
type Backing struct {
	Filesystem string
	// Device is a name in /proc/diskstats, and empty where the filesystem
	// names no block device.
	Device string
	// NotDirect says how O_DIRECT was seen to go through the page cache.
	NotDirect string
	// Memory names a layer below the filesystem that answers from memory.
	Memory string
}

// A Trial is one slice of load on a file.
type Trial struct {
	File  File
	Load  Load
	Slice probe.Slice
}

// Bytes are counted by direction.
type Bytes struct{ Read, Written int64 }

// Seen is what the kernel counted during a trial. Nil is a counter that it
// does not keep.
type Seen struct {
	// Device is what the file's device moved for anyone, or else all devices.
	Device *Bytes
	// Process is what the loading process sent towards any device.
	Process *Bytes
	// Queue is the mean number of operations that the Device had under way.
	Queue float64
}

// A Result is the probe's account of a trial.
type Result struct {
	Window probe.Window
	// Operations ended within the Window.
	Operations int64
	// ReadRate and WriteRate are operations a second, and Span the time that they are of.
	ReadRate, WriteRate float64
	Span                time.Duration
	// PutOff is as in probe.Ledger.
	PutOff time.Duration
	// The latencies are of the operations that began within the window, however late
	// they ended. Those of writes leave out the sync that follows.
	Read, Write, Sync probe.Latency
	// Timeline holds the operations.
	Timeline probe.Timeline
	// Moved and Seen cover the whole trial, warm-up included.
	Moved Bytes
	Seen  Seen
}
