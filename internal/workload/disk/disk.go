// Package disk holds the workload disk, with the built-in probe or fio as its engine.
package disk

import (
	"context"
	"errors"
	"slices"
	"time"

	"tare/internal/agent"
	"tare/internal/agent/probe"
	"tare/internal/agent/probe/disk"
	"tare/internal/agent/rpc"
	"tare/internal/param"
	"tare/internal/record"
	"tare/internal/target"
	"tare/internal/tool/fio"
	"tare/internal/unit"
	"tare/internal/workload"
)

// maxBuffers bounds the memory that operations in flight may take.
const maxBuffers = 2 * unit.GiB

var (
	patternKey = param.Choice("pattern", "the order and direction of operations",
		disk.Read, disk.Write, disk.RandRead, disk.RandWrite, disk.RandRW).Default(disk.RandRead)
	readsKey      = param.Fraction("reads", "the fraction of reads with pattern=randrw; 50% if left out")
	blockKey      = param.Size("block", "bytes in each operation", 1, 64*unit.MiB).Default(4 * unit.KiB)
	depthKey      = param.Int("depth", "operations that each job keeps in flight", 1, 4096).Default(1)
	jobsKey       = param.Int("jobs", "threads, which share the file", 1, 256).Default(1)
	sizeKey       = param.Size("size", "size of the file", unit.MiB, 64*unit.TiB).Default(unit.GiB)
	directKey     = param.Switch("direct", "bypass the page cache (O_DIRECT)").Default(true)
	asyncKey      = param.Switch("async", "use the kernel's asynchronous I/O; off is pread and pwrite").Default(true)
	fsyncKey      = param.Switch("fsync", "call fdatasync after each write").Default(false)
	fioOptionsKey = param.New("fio-options", "text", "further options for engine=fio, separated by spaces",
		fio.ParseOptions, func(o fio.Options) param.Value { return param.Text(o.String()) })
)

var engines = workload.Engines[diskLoad]{builtinEngine, fioEngine}

// Kinds lists the disk workload.
func Kinds() []workload.Kind {
	return []workload.Kind{engines.Kind(workload.Kind{
		Name: "disk", Summary: "IOPS, bandwidth and latency of a volume",
		Params: param.List(patternKey, readsKey, blockKey, depthKey, jobsKey, sizeKey, directKey, asyncKey, fsyncKey,
			engines.Key(), fioJobKey, fioSectionKey, fioOptionsKey),
		Expand: expand,
	}, readLoad, describe)}
}

func expand(given param.Values) ([]param.Values, error) {
	all, err := expandFioJobs(given)
	for _, v := range all {
		if _, stated := readsKey.Lookup(v); !stated && patternKey.Of(v) == disk.RandRW {
			readsKey.Set(v, 0.5)
		}
	}
	return all, err
}

// A diskLoad is the workload's parameters, which every engine takes.
type diskLoad struct {
	disk.Load
	more fio.Options
	// hasReads and hasJobFile say whether those parameters were given.
	hasReads, hasJobFile bool
}

func readLoad(v param.Values) diskLoad {
	l := diskLoad{more: fioOptionsKey.Of(v), Load: disk.Load{
		Pattern: patternKey.Of(v), Block: int64(blockKey.Of(v)), Size: int64(sizeKey.Of(v)),
		Depth: depthKey.Of(v), Jobs: jobsKey.Of(v),
		Direct: directKey.Of(v), Async: asyncKey.Of(v), Fsync: fsyncKey.Of(v),
	}}
	l.Reads, l.hasReads = readsKey.Lookup(v)
	_, l.hasJobFile = fioJobKey.Lookup(v)
	if l.Pattern == disk.Read || l.Pattern == disk.RandRead {
		l.Reads = 1
	}
	return l
}

// check refuses the combinations in which a parameter would silently not hold.
func (l diskLoad) check() error {
	inFlight := unit.Size(l.Block) * unit.Size(l.Depth) * unit.Size(l.Jobs)
	switch {
	case l.hasJobFile:
		return errors.New("the job file has not been read")
	case l.hasReads != (l.Pattern == disk.RandRW):
		return errors.New("reads= goes with pattern=randrw, and with no other")
	case l.Depth > 1 && !l.Async:
		return target.Unsupported("synchronous calls have a depth of 1; use jobs= for more at once")
	case l.Depth > 1 && !l.Direct && l.more["ioengine"] == "":
		return target.Unsupported("the kernel does buffered I/O one operation at a time, whatever the depth; " +
			"use depth=1 with jobs=, or direct=on")
	case l.Fsync && l.Reads == 1:
		return target.Unsupported("fsync=on needs a pattern that writes")
	case l.Fsync && l.Depth > 1:
		return target.Unsupported("a sync after each write leaves a depth of 1; use jobs= for more at once")
	case l.Direct && l.Block%512 != 0:
		return target.Unsupported("direct I/O needs a block that is a multiple of 512B; "+
			"for block=%v add direct=off", unit.Size(l.Block))
	case inFlight > maxBuffers:
		return target.Unsupported("block, depth and jobs come to %v of buffers, and the limit is %v",
			inFlight, maxBuffers)
	case inFlight > unit.Size(l.Size):
		return target.Unsupported("block, depth and jobs put %v in flight, which is more than the file's size of %v",
			inFlight, unit.Size(l.Size))
	}
	return nil
}

func describe(l diskLoad) (workload.Description, error) {
	if err := l.check(); err != nil {
		return workload.Description{}, err
	}
	p := workload.Description{
		Metrics: metricsOf(l.Load),
		Needs:   target.Needs{Capabilities: []target.Capability{target.HasStorage}, Volume: unit.Size(l.Size)},
		// A cloud's volume saves up credit while it rests, and would spend a shorter slice on that.
		Least: probe.Slice{Warmup: 250 * time.Millisecond, Duration: time.Second},
		// Writing back after buffered writes can take long.
		Timeout: 5 * time.Minute,
		Paced:   l.more.Paced(),
	}
	if !p.Paced {
		p.InFlight = l.Depth * l.Jobs
	}
	if !l.Appends() {
		p.Needs.Shared = p.Needs.Volume
	}
	return p, nil
}

// The prefixes of the metrics of each kind of operation.
const (
	readPrefix  record.MetricName = "read-"
	writePrefix record.MetricName = "write-"
)

// requestKinds returns the reads, writes and syncs of a load. The main one is the sync
// where there is one, and else the only one; a mix has none.
func requestKinds(l disk.Load) (reads, writes, syncs workload.RequestKind) {
	return workload.RequestKind{Name: "read", IsMain: !l.Fsync && l.Reads == 1},
		workload.RequestKind{Name: "write", IsMain: !l.Fsync && l.Reads == 0},
		workload.RequestKind{Name: "sync", IsMain: l.Fsync}
}

func isMixed(l disk.Load) bool { return l.Reads > 0 && l.Reads < 1 }

func metricsOf(l disk.Load) []record.Metric {
	// Bandwidth is IOPS times the block, so only one is primary: the one that volumes are sold by at that size.
	rates := []record.Metric{record.IOPS.Metric(), record.Bandwidth.Metric()}
	rates[1].Limit = record.DiskBandwidthLimit
	metrics := slices.Clone(rates)
	if l.Block < 64<<10 {
		metrics[0].Primary = true
	} else {
		metrics[1].Primary = true
	}
	if isMixed(l) {
		for _, prefix := range []record.MetricName{readPrefix, writePrefix} {
			metrics = append(metrics, rates[0].Renamed(prefix+record.IOPS), rates[1].Renamed(prefix+record.Bandwidth))
		}
	}
	reads, writes, syncs := requestKinds(l)
	if l.Reads > 0 {
		metrics = append(metrics, reads.Metrics()...)
	}
	if l.Reads < 1 {
		metrics = append(metrics, writes.Metrics()...)
	}
	if l.Fsync {
		metrics = append(metrics, syncs.Metrics()...)
	}
	return append(metrics, workload.CPUMetrics(unit.SecondsPerOp)...)
}

// An instance holds a data file for the trials of one cell.
type instance struct {
	load    diskLoad
	file    disk.File
	held    *rpc.Running[rpc.None]
	measure measureFunc
}

// A measureFunc runs one trial with an engine.
type measureFunc func(context.Context, disk.Trial) (workload.Outcome, evidence, error)

// start lays out the data file.
func start(ctx context.Context, volume *target.Volume, load diskLoad, measure measureFunc) (workload.Instance, error) {
	file, held, err := agent.HoldFile.Start(ctx, volume.Endpoint.Conn, disk.Layout{Dir: volume.Dir, Load: load.Load})
	if err != nil {
		return nil, err
	}
	return &instance{load: load, file: file, held: held, measure: measure}, nil
}

func (d *instance) Trial(ctx context.Context, slice probe.Slice) (workload.Outcome, error) {
	o, seen, err := d.measure(ctx, disk.Trial{File: d.file, Load: d.load.Load, Slice: slice})
	if err != nil {
		return o, err
	}
	seen.backing = d.file.Backing
	seen.unsyncedWrites = d.load.Reads < 1 && !d.load.Direct && !d.load.Fsync && !d.load.more.Syncs()
	seen.addTo(&o)
	if !d.load.more.Paced() {
		seen.doubtQueue(&o, d.load.Load)
	}
	return o, nil
}

// Close removes the file, unless another load shares it. An agent that has gone has removed it.
func (d *instance) Close(ctx context.Context) error {
	if _, err := d.held.Stop(ctx); !errors.Is(err, rpc.ErrLost) {
		return err
	}
	return nil
}
