package disk

import (
	"context"
	"fmt"

	"tare/internal/agent"
	"tare/internal/agent/probe/disk"
	"tare/internal/record"
	"tare/internal/target"
	"tare/internal/workload"
)

var builtinEngine = workload.Engine[diskLoad]{
	Name: workload.Builtin,
	Describe: func(l diskLoad, _ *workload.Description) error {
		if len(l.more) > 0 {
			return fmt.Errorf("the options %q need engine=fio", l.more.String())
		}
		return nil
	},
	Start: func(ctx context.Context, site workload.Site, l diskLoad) (workload.Instance, error) {
		return start(ctx, site.Volume, l, builtinRunner{site.Volume.Endpoint}.measure)
	},
}

type builtinRunner struct{ at *target.Endpoint }

func (b builtinRunner) measure(ctx context.Context, t disk.Trial) (workload.Outcome, evidence, error) {
	var o workload.Outcome
	r, err := agent.LoadDisk.Call(ctx, b.at.Conn, t)
	if err != nil {
		return o, evidence{}, err
	}
	done := r.Reads + r.Writes
	rates := func(prefix record.MetricName, n int64) {
		o.Set(prefix+record.IOPS, float64(n)/r.Window.Elapsed.Seconds())
		o.Set(prefix+record.Bandwidth, float64(n*t.Load.Block)/r.Window.Elapsed.Seconds())
	}
	rates("", done)
	if isMixed(t.Load) {
		rates(readPrefix, r.Reads)
		rates(writePrefix, r.Writes)
	}
	reads, writes, syncs := requestKinds(t.Load)
	o.SetLatencyOf(reads, r.Read)
	o.SetLatencyOf(writes, r.Write)
	o.SetLatencyOf(syncs, r.Sync)
	if done > 0 {
		o.Set(record.CPUProcess, r.Window.CPU.Seconds()/float64(done))
	}
	o.Count("reads", r.Reads)
	o.Count("writes", r.Writes)
	o.Count("window-ns", int64(r.Window.Elapsed))
	o.Work = float64((r.Moved.Read + r.Moved.Written) / t.Load.Block)
	o.Busiest = r.Window.Cores() / float64(t.Load.Jobs)
	return o, evidence{moved: r.Moved, seen: r.Seen}, nil
}
