package disk

import (
	"cmp"
	"context"
	"time"

	"tare/internal/agent"
	"tare/internal/agent/probe/disk"
	"tare/internal/record"
	"tare/internal/target"
	"tare/internal/tool/fio"
	"tare/internal/tool/output"
	"tare/internal/workload"
	"tare/internal/workload/toolrun"
)

var fioEngine = workload.Engine[diskLoad]{
	Name: "fio",
	Describe: func(_ diskLoad, p *workload.Description) error {
		p.Needs.Programs = []target.Program{{Name: "fio", Package: "fio"}}
		p.IsCoarse = p.InFlight == 1 // A deeper queue ends many operations in the time of one.
		return nil
	},
	Start: func(ctx context.Context, site workload.Site, l diskLoad) (workload.Instance, error) {
		version, err := toolrun.Version(ctx, site.Volume.Endpoint, "fio", "--version")
		if err != nil {
			return nil, err
		}
		return start(ctx, site.Volume, l, fioRunner{site.Volume.Endpoint, version, l.more}.measure)
	},
}

type fioRunner struct {
	at      *target.Endpoint
	version string
	more    fio.Options
}

// measure runs one slice with fio, on the same file and under the same
// counters as the built-in probe.
func (f fioRunner) measure(ctx context.Context, t disk.Trial) (workload.Outcome, evidence, error) {
	var o workload.Outcome
	_, watch, err := agent.WatchDisk.Start(ctx, f.at.Conn, t)
	if err != nil {
		return o, evidence{}, err
	}
	exit, run, err := toolrun.Run(ctx, f.at, f.version, agent.Program{Args: fio.Args(t, f.more)})
	o.Tool = run
	seen, watchErr := watch.Stop(ctx)
	if err = cmp.Or(err, watchErr); err != nil {
		return o, evidence{}, err
	}
	found, err := fio.ReadOutput(exit.Output())
	if err != nil {
		return o, evidence{}, err
	}
	moved := setFio(&o, t.Load, &found)
	o.Busiest = o.Values[record.CPUProcess] * o.Values[record.IOPS] / float64(t.Load.Jobs)
	// fio takes a while to start, in which the queue is empty.
	seen.Queue *= max(exit.Elapsed.Seconds()/t.Slice.Total().Seconds(), 1)
	return o, evidence{moved: moved, seen: seen}, nil
}

// setFio stores what fio measured, and returns the bytes that it moved after
// its ramp. What it moved before is not reported, so there is no Work.
func setFio(o *workload.Outcome, l disk.Load, m *output.Measurement) disk.Bytes {
	for _, metric := range metricsOf(l) {
		if value, ok := m.Value(metric.Name); ok {
			o.Set(metric.Name, value)
		}
	}
	total := m.Counts["bytes"]
	reads, _ := m.Value(readPrefix + record.Bandwidth)
	writes, _ := m.Value(writePrefix + record.Bandwidth)
	read := int64(float64(total) * reads / (reads + writes))
	moved := disk.Bytes{Read: read, Written: total - read}
	o.Count("reads", moved.Read/l.Block)
	o.Count("writes", moved.Written/l.Block)
	if cpu := time.Duration(m.Counts["cpu-ns"]); cpu > 0 && total > 0 {
		o.Set(record.CPUProcess, cpu.Seconds()/float64(total/l.Block))
	}
	readKind, writeKind, syncKind := requestKinds(l)
	o.WithholdTails(readKind, moved.Read/l.Block)
	o.WithholdTails(writeKind, moved.Written/l.Block)
	o.WithholdTails(syncKind, moved.Written/l.Block)
	return moved
}
