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
	Describe: func(l diskLoad, p *workload.Description) error {
		if len(l.more) > 0 {
			return fmt.Errorf("the options %q need engine=fio", l.more.String())
		}
		p.ShowsBursts = true
		p.WeighByRequests()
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
	rates := func(prefix record.MetricName, rate float64) {
		o.Set(prefix+record.IOPS, rate)
		o.Set(prefix+record.Bandwidth, rate*float64(t.Load.Block))
	}
	rates("", r.ReadRate+r.WriteRate)
	if isMixed(t.Load) {
		rates(readPrefix, r.ReadRate)
		rates(writePrefix, r.WriteRate)
	}
	o.SetWindow(r.Span, r.PutOff)
	o.SetTimeline(r.Timeline)
	reads, writes, syncs := requestKinds(t.Load)
	o.SetLatencyOf(reads, r.Read)
	o.SetLatencyOf(writes, r.Write)
	o.SetLatencyOf(syncs, r.Sync)
	if r.Operations > 0 {
		o.Set(record.CPUProcess, r.Window.CPU.Seconds()/float64(r.Operations))
	}
	o.Count("reads", r.Read.Count)
	o.Count("writes", r.Write.Count)
	o.Count("window-ns", int64(r.Window.Elapsed))
	o.Work = float64((r.Moved.Read + r.Moved.Written) / t.Load.Block)
	o.Busiest = r.Window.Cores() / float64(t.Load.Jobs)
	return o, evidence{moved: r.Moved, seen: r.Seen}, nil
}
