package workload

import (
	"cmp"
	"context"
	"errors"
	"time"

	"tare/internal/agent/probe"
	"tare/internal/record"
	"tare/internal/target"
	"tare/internal/tool"
	"tare/internal/unit"
)

var iperf3 = engine{
	name:  "iperf3",
	modes: []probe.Mode{probe.TCPStream, probe.UDPStream},
	describe: func(load netLoad, p *Profile) error {
		least := probe.Slice{Duration: time.Second}
		if load.mode == probe.TCPStream {
			least.Warmup = time.Second
		}
		p.askFor(least, target.Program{Name: "iperf3", Package: "iperf3"})
		if load.size > unit.MiB {
			return target.Unsupported("iperf3 writes at most 1MiB at a time")
		}
		return cmp.Or(wholeSeconds("iperf3", "duration", load.given.Duration), wholeSeconds("iperf3", "warmup", load.given.Warmup))
	},
	start: func(ctx context.Context, site Site, load netLoad) (Instance, error) {
		if load.mode == probe.TCPStream {
			if err := fitInFlight(site.Group, "iperf3", -1); err != nil {
				return nil, err
			}
		}
		return startToolPair(ctx, site, 1, func(t *toolPair) (TrialFunc, error) {
			return func(ctx context.Context, slice probe.Slice) (Outcome, error) {
				return iperf3Trial(ctx, t, load, slice)
			}, t.begin(ctx, serverOf(tool.Iperf3Server(t.remote.listen(0))), "iperf3", "--version")
		})
	},
}

func iperf3Trial(ctx context.Context, t *toolPair, load netLoad, slice probe.Slice) (Outcome, error) {
	spec := load.spec(t.site, slice)
	test := tool.Iperf3{
		From: t.Client().Addr, To: t.dial(), Size: load.size, Duration: upToSecond(slice.Duration), Congestion: t.Congestion,
		Streams: load.streams, Reverse: load.direction == Reverse, Both: load.direction == Both,
		Rate: unit.BitRate(8 * spec.Pace), Omit: upToSecond(slice.Warmup),
	}
	if load.mode == probe.UDPStream {
		// UDP has no slow start to sit out, and before 3.14 --omit spoils the count of loss.
		test.UDP, test.Omit, test.Rate = true, 0, test.Rate*unit.BitRate(load.size)
	}
	loaded := test.Omit + test.Duration
	report, err := t.benchmark(ctx, test.Args(), loaded)
	if err != nil {
		return report.failure(err)
	}
	return load.streamOutcome(report, test.Duration, loaded)
}

// streamOutcome is the outcome of a tool that measured for the last part of
// the time that it was loaded. Its earlier work is taken to go at the same rate.
func (l netLoad) streamOutcome(report toolReport, measured, loaded time.Duration) (Outcome, error) {
	o := report.outcome(l.profile().Metrics)
	bytesPerSecond := o.Values[record.Throughput] / 8
	if bytesPerSecond == 0 {
		return report.failure(errors.New(report.Tool + " did not say what was received"))
	}
	o.setWork(bytesPerSecond*loaded.Seconds(), report.clientCPU, report.serverCPU, loaded)
	carried := func(name record.MetricName) int64 { return surely(o.Values[name] / 8 * measured.Seconds()) }
	o.Traffic.Connections = int64(l.streams)
	switch {
	case l.mode == probe.UDPStream:
		o.Set(record.PacketRate, bytesPerSecond/float64(l.size))
		o.Traffic = target.Traffic{Sent: carried(record.Throughput), Connections: 1, Datagrams: true}
	case l.direction == Both:
		o.Traffic.Sent, o.Traffic.Returned = carried(throughputForward), carried(throughputReverse)
	case l.direction == Reverse:
		o.Traffic.Returned = carried(record.Throughput)
	default:
		o.Traffic.Sent = carried(record.Throughput)
	}
	return o, nil
}
