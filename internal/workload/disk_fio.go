package workload

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"tare/internal/agent"
	"tare/internal/agent/probe/disk"
	"tare/internal/importer"
	"tare/internal/record"
	"tare/internal/tool"
)

// runFio measures one slice with fio, on the same file and under the same
// counters as the built-in probe.
func (d *diskInstance) runFio(ctx context.Context, t disk.Trial) (Outcome, diskEvidence, error) {
	var o Outcome
	_, watch, err := agent.WatchDisk.Start(ctx, d.at.Conn, t)
	if err != nil {
		return o, diskEvidence{}, err
	}
	exit, run, err := runTool(ctx, d.at, d.fioVersion, agent.Program{Args: tool.Fio(t, d.more)})
	o.Tool = run
	seen, watchErr := watch.Stop(ctx)
	if err = cmp.Or(err, watchErr); err != nil {
		return o, diskEvidence{}, err
	}
	found, err := importer.Parse([]byte(exit.Output()))
	if err != nil {
		return o, diskEvidence{}, err
	}
	if len(found) != 1 {
		return o, diskEvidence{}, fmt.Errorf("fio gave %d results for one job", len(found))
	}
	return o, diskEvidence{moved: o.setFio(t.Load, &found[0]), seen: seen}, nil
}

// setFio stores what fio measured, and returns the bytes that it moved after
// its ramp. What it moved before is not reported, so there is no Work.
func (o *Outcome) setFio(l disk.Load, m *importer.Measurement) disk.Bytes {
	for _, metric := range diskMetrics(l) {
		if value, ok := m.Value(metric.Name); ok {
			o.Set(metric.Name, value)
		}
	}
	total := m.Counts["bytes"]
	reads, _ := m.Value(ofReads + record.Bandwidth)
	writes, _ := m.Value(ofWrites + record.Bandwidth)
	read := int64(float64(total) * reads / (reads + writes))
	moved := disk.Bytes{Read: read, Written: total - read}
	o.Count("reads", moved.Read/l.Block)
	o.Count("writes", moved.Written/l.Block)
	if cpu := time.Duration(m.Counts["cpu-ns"]); cpu > 0 && total > 0 {
		o.Set(record.CPUProcess, cpu.Seconds()/float64(total/l.Block))
	}
	for prefix, bytes := range map[record.MetricName]int64{ofReads: moved.Read, ofWrites: moved.Written, ofSyncs: moved.Written} {
		o.withholdTails(prefix, bytes/l.Block)
	}
	return moved
}
