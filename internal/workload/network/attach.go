package network

import (
	"context"
	"time"

	"tare/internal/agent/probe"
	"tare/internal/param"
	"tare/internal/record"
	"tare/internal/target"
	"tare/internal/unit"
	"tare/internal/vocab"
	"tare/internal/workload"
)

// The metrics of attach. The first packet is timed from the start of ADD.
const (
	attachAdd         record.MetricName = "add"
	attachFirstPacket record.MetricName = "first-packet"
	attachDel         record.MetricName = "del"
)

var attach = workload.Kind{
	Name:    "attach",
	Summary: "time for a CNI plugin to add a pod, carry its first packet and delete it",
	Describe: func(param.Values) (workload.Description, error) {
		return workload.Description{
			Metrics: []record.Metric{
				{Name: attachAdd, Unit: unit.Second, Better: vocab.Lower, Primary: true},
				{Name: attachFirstPacket, Unit: unit.Second, Better: vocab.Lower, Primary: true},
				{Name: attachDel, Unit: unit.Second, Better: vocab.Lower},
			},
			Needs:   target.Needs{Capabilities: []target.Capability{target.HasAttach}},
			Untimed: 100 * time.Millisecond,
			// The subject bounds each call of a plugin, and knows better what went wrong.
			Timeout: 5 * time.Minute,
		}, nil
	},
	Start: func(_ context.Context, site workload.Site, _ param.Values) (workload.Instance, error) {
		attacher, ok := site.Subject.(target.Attacher)
		if !ok {
			return nil, target.Unsupported("the subject has no %s", target.HasAttach)
		}
		return workload.TrialFunc(func(ctx context.Context, _ probe.Slice) (o workload.Outcome, err error) {
			times, err := attacher.Attach(ctx)
			if err != nil {
				return o, err
			}
			o.Set(attachAdd, times.Add.Seconds())
			o.Set(attachFirstPacket, times.FirstPacket.Seconds())
			o.Set(attachDel, times.Del.Seconds())
			return o, nil
		}), nil
	},
}
