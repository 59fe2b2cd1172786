package workload

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"tare/internal/agent"
	"tare/internal/agent/probe"
	"tare/internal/agent/probe/disk"
	"tare/internal/agent/rpc"
	"tare/internal/param"
	"tare/internal/record"
	"tare/internal/target"
	"tare/internal/tool"
	"tare/internal/unit"
)

const (
	fioEngine = "fio"
	// maxBuffers bounds the memory that operations in flight may take.
	maxBuffers = 2 * unit.GiB
)

var (
	patternKey = param.Choice("pattern", "the order and direction of operations",
		disk.Read, disk.Write, disk.RandRead, disk.RandWrite, disk.RandRW).Default(disk.RandRead)
	readShareKey  = param.Fraction("reads", "the share of reads with pattern=randrw; 50% if left out")
	blockKey      = param.Size("block", "bytes in each operation", 1, 64*unit.MiB).Default(4 * unit.KiB)
	depthKey      = param.Int("depth", "operations that each job keeps in flight", 1, 4096).Default(1)
	diskJobsKey   = param.Int("jobs", "threads, which share the file", 1, 256).Default(1)
	dataSizeKey   = param.Size("size", "size of the file", unit.MiB, 64*unit.TiB).Default(unit.GiB)
	directKey     = param.Switch("direct", "bypass the page cache (O_DIRECT)").Default(true)
	asyncKey      = param.Switch("async", "use the kernel's asynchronous I/O; off is pread and pwrite").Default(true)
	fsyncKey      = param.Switch("fsync", "call fdatasync after each write").Default(false)
	diskEngineKey = param.Choice("engine", "what makes the load", builtin.name, fioEngine).Default(builtin.name).About(param.Engine)
	fioOptionsKey = param.New("fio-options", "text", "further options for engine=fio, separated by spaces",
		tool.ParseFioOptions, func(o tool.FioOptions) param.Value { return param.Text(o.String()) })
)

var diskKind = Kind{
	Name: "disk", Summary: "IOPS, bandwidth and latency of a volume",
	Params: param.List(patternKey, readShareKey, blockKey, depthKey, diskJobsKey, dataSizeKey, directKey, asyncKey, fsyncKey,
		diskEngineKey, fioJobKey, fioSectionKey, fioOptionsKey),
	Expand: expandDisk, Describe: describeDisk, Start: startDisk,
}

func expandDisk(given param.Values) ([]param.Values, error) {
	all, err := expandFioJobs(given)
	for _, v := range all {
		if _, stated := readShareKey.Lookup(v); !stated && patternKey.Of(v) == disk.RandRW {
			readShareKey.Set(v, 0.5)
		}
	}
	return all, err
}

func diskLoad(v param.Values) disk.Load {
	l := disk.Load{
		Pattern: patternKey.Of(v), Reads: readShareKey.Of(v), Block: int64(blockKey.Of(v)), Size: int64(dataSizeKey.Of(v)),
		Depth: depthKey.Of(v), Jobs: diskJobsKey.Of(v), Direct: directKey.Of(v), Async: asyncKey.Of(v), Fsync: fsyncKey.Of(v),
	}
	if l.Pattern == disk.Read || l.Pattern == disk.RandRead {
		l.Reads = 1
	}
	return l
}

// checkDisk refuses the combinations in which a parameter would silently not hold.
func checkDisk(v param.Values, l disk.Load) error {
	_, hasShare := readShareKey.Lookup(v)
	_, unread := fioJobKey.Lookup(v)
	switch flying := unit.Size(l.Block) * unit.Size(l.Depth) * unit.Size(l.Jobs); {
	case unread:
		return errors.New("the job file has not been read")
	case hasShare != (l.Pattern == disk.RandRW):
		return errors.New("reads= goes with pattern=randrw, and with no other")
	case len(fioOptionsKey.Of(v)) > 0 && diskEngineKey.Of(v) != fioEngine:
		return fmt.Errorf("the options %q need engine=fio", fioOptionsKey.Of(v).String())
	case l.Depth > 1 && !l.Async:
		return target.Unsupported("synchronous calls have a depth of 1; use jobs= for more at once")
	case l.Depth > 1 && !l.Direct && fioOptionsKey.Of(v)["ioengine"] == "":
		return target.Unsupported("the kernel does buffered I/O one operation at a time, whatever the depth; use depth=1 with jobs=, or direct=on")
	case l.Fsync && l.Reads == 1:
		return target.Unsupported("fsync=on needs a pattern that writes")
	case l.Fsync && l.Depth > 1:
		return target.Unsupported("a sync after each write leaves a depth of 1; use jobs= for more at once")
	case l.Direct && l.Block%512 != 0:
		return target.Unsupported("direct I/O needs a block that is a multiple of 512B; for block=%v add direct=off", unit.Size(l.Block))
	case flying > maxBuffers:
		return target.Unsupported("block, depth and jobs come to %v of buffers, and the limit is %v", flying, maxBuffers)
	case flying > unit.Size(l.Size):
		return target.Unsupported("block, depth and jobs put %v in flight, which is more than the file's size of %v", flying, unit.Size(l.Size))
	}
	return nil
}

func describeDisk(v param.Values) (Profile, error) {
	l := diskLoad(v)
	if err := checkDisk(v, l); err != nil {
		return Profile{}, err
	}
	p := Profile{
		Metrics: diskMetrics(l),
		Needs:   target.Needs{Capabilities: []target.Capability{target.HasStorage}, Volume: unit.Size(l.Size)},
		// A cloud's volume saves up credit while it rests, and would spend a shorter slice on that.
		Least: probe.Slice{Warmup: 250 * time.Millisecond, Duration: time.Second},
		// Writing back after buffered writes can take long.
		Timeout: 5 * time.Minute,
		Paced:   fioOptionsKey.Of(v).Paced(),
	}
	if !l.Appends() {
		p.Needs.Shared = p.Needs.Volume
	}
	if diskEngineKey.Of(v) == fioEngine {
		p.Needs.Programs = []target.Program{{Name: "fio", Package: "fio"}}
	}
	return p, nil
}

// The prefixes of the metrics of each kind of operation.
const (
	ofReads  record.MetricName = "read-"
	ofWrites record.MetricName = "write-"
	ofSyncs  record.MetricName = "sync-"
)

func diskMetrics(l disk.Load) []record.Metric {
	// One is the other times the block, so one primary says it all: the one that volumes are sold by at that size.
	rates := []record.Metric{record.IOPS.Metric(), record.Bandwidth.Metric()}
	rates[1].Limit = record.DiskBandwidthLimit
	metrics := slices.Clone(rates)
	if l.Block < 64<<10 {
		metrics[0].Primary = true
	} else {
		metrics[1].Primary = true
	}
	add := func(applies bool, prefix record.MetricName, plain []record.Metric) {
		for _, m := range plain {
			if applies {
				metrics = append(metrics, m.Renamed(prefix+m.Name))
			}
		}
	}
	mixed := l.Reads > 0 && l.Reads < 1
	add(mixed, ofReads, rates)
	add(mixed, ofWrites, rates)
	add(l.Reads > 0, ofReads, LatencyMetrics())
	add(l.Reads < 1, ofWrites, LatencyMetrics())
	add(l.Fsync, ofSyncs, LatencyMetrics())
	return append(metrics, CPUMetrics(unit.SecondsPerOp)...)
}

// A diskInstance holds a data file. measure is the engine.
type diskInstance struct {
	at         *target.Endpoint
	file       disk.File
	held       *rpc.Running[rpc.None]
	load       disk.Load
	more       tool.FioOptions
	fioVersion string
	measure    func(context.Context, disk.Trial) (Outcome, diskEvidence, error)
}

func startDisk(ctx context.Context, site Site, v param.Values) (Instance, error) {
	d := &diskInstance{at: site.Volume.Endpoint, load: diskLoad(v), more: fioOptionsKey.Of(v)}
	d.measure = d.runProbe
	var err error
	if diskEngineKey.Of(v) == fioEngine {
		d.measure = d.runFio
		if d.fioVersion, err = toolVersion(ctx, d.at, "fio", "--version"); err != nil {
			return nil, err
		}
	}
	if d.file, d.held, err = agent.HoldFile.Start(ctx, d.at.Conn, disk.Layout{Dir: site.Volume.Dir, Load: d.load}); err != nil {
		return nil, err
	}
	return d, nil
}

func (d *diskInstance) Trial(ctx context.Context, slice probe.Slice) (Outcome, error) {
	o, evidence, err := d.measure(ctx, disk.Trial{File: d.file, Load: d.load, Slice: slice})
	if err != nil {
		return o, err
	}
	evidence.backing = d.file.Backing
	evidence.lazyWrites = d.load.Reads < 1 && !d.load.Direct && !d.load.Fsync && !d.more.Syncs()
	evidence.addTo(&o)
	if done, flying := o.Values[record.IOPS]*slice.Duration.Seconds(), d.load.Depth*d.load.Jobs; done < 4*float64(flying) && !d.more.Paced() {
		o.Doubts = append(o.Doubts, record.Doubt{Code: "short-slice", Message: fmt.Sprintf(
			"the queue of %d operations turned over fewer than four times in a slice of %v; raise duration= and warmup=", flying, slice.Duration)})
	}
	return o, nil
}

// Close removes the file, unless another load shares it. An agent that has gone took it along.
func (d *diskInstance) Close(ctx context.Context) error {
	if _, err := d.held.Stop(ctx); !errors.Is(err, rpc.ErrLost) {
		return err
	}
	return nil
}

func (d *diskInstance) runProbe(ctx context.Context, t disk.Trial) (Outcome, diskEvidence, error) {
	var o Outcome
	r, err := agent.LoadDisk.Call(ctx, d.at.Conn, t)
	if err != nil {
		return o, diskEvidence{}, err
	}
	done := r.Reads + r.Writes
	if done == 0 {
		return o, diskEvidence{}, fmt.Errorf("no operation ended within the slice of %v; raise duration=", t.Slice.Duration)
	}
	rates := func(prefix record.MetricName, n int64) {
		o.Set(prefix+record.IOPS, perSecond(n, r.Window))
		o.Set(prefix+record.Bandwidth, perSecond(n*t.Load.Block, r.Window))
	}
	rates("", done)
	if r.Reads > 0 && r.Writes > 0 {
		rates(ofReads, r.Reads)
		rates(ofWrites, r.Writes)
	}
	o.SetLatencyAs(ofReads, r.Read)
	o.SetLatencyAs(ofWrites, r.Write)
	o.SetLatencyAs(ofSyncs, r.Sync)
	// A trial has room for one histogram: that of the sync where there is one, and none of a mix.
	switch {
	case t.Load.Fsync:
		o.Latency = r.Sync.Histogram
	case t.Load.Reads == 1:
		o.Latency = r.Read.Histogram
	case t.Load.Reads == 0:
		o.Latency = r.Write.Histogram
	}
	o.Set(record.CPUProcess, r.Window.CPU.Seconds()/float64(done))
	o.Count("reads", r.Reads)
	o.Count("writes", r.Writes)
	o.Count("window-ns", int64(r.Window.Elapsed))
	o.Work = float64((r.Moved.Read + r.Moved.Written) / t.Load.Block)
	o.Busiest = r.Window.Cores() / float64(t.Load.Jobs)
	return o, diskEvidence{moved: r.Moved, seen: r.Seen}, nil
}
