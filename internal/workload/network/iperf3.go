package network

import (
	"cmp"
	"context"
	"time"

	"tare/internal/agent/probe"
	"tare/internal/target"
	"tare/internal/tool/iperf3"
	"tare/internal/unit"
	"tare/internal/workload"
	"tare/internal/workload/toolrun"
)

var iperf3Engine = workload.Engine[load]{Name: "iperf3", Describe: describeIperf3, Start: startIperf3}

func describeIperf3(l load, p *workload.Description) error {
	p.Needs.Programs = []target.Program{{Name: "iperf3", Package: "iperf3"}}
	p.ServerPorts, p.KeepsTo = 1, workload.PacesItself
	p.Least.Duration = time.Second
	if l.mode == probe.TCPStream {
		p.Least.Warmup = time.Second
	}
	if l.size > unit.MiB {
		return target.Unsupported("iperf3 writes at most 1MiB at a time")
	}
	return cmp.Or(
		toolrun.CheckWholeSeconds("iperf3", "duration", l.given.Duration),
		toolrun.CheckWholeSeconds("iperf3", "warmup", l.given.Warmup))
}

func startIperf3(ctx context.Context, site workload.Site, l load) (workload.Instance, error) {
	if l.mode == probe.TCPStream {
		if err := toolrun.CheckInFlight(site.Group, "iperf3", toolrun.Unbounded); err != nil {
			return nil, err
		}
	}
	return toolrun.StartPair(ctx, site, 1, func(pair *toolrun.Pair) (workload.TrialFunc, error) {
		err := pair.Serve(ctx, toolrun.ServerOf(iperf3.Server(pair.ServerSpace.Listen(0))), "iperf3", "--version")
		return func(ctx context.Context, slice probe.Slice) (workload.Outcome, error) {
			return l.runIperf3(ctx, pair, slice)
		}, err
	})
}

func (l load) runIperf3(ctx context.Context, pair *toolrun.Pair, slice probe.Slice) (workload.Outcome, error) {
	client := iperf3.Client{
		From: pair.Client().Addr, To: pair.DialAddr(), Congestion: pair.Congestion,
		Size: l.size, Buffer: l.buffer, Streams: l.streams, Reverse: l.direction == reverse, Both: l.direction == both,
		Rate: unit.BitRate(8 * l.pace(pair.Site)),
		Omit: toolrun.CeilSecond(slice.Warmup), Duration: toolrun.CeilSecond(slice.Duration),
	}
	if l.mode == probe.UDPStream {
		// UDP has no slow start to wait for, and before 3.14 --omit spoils the count of loss.
		client.UDP, client.Omit, client.Rate = true, 0, client.Rate*unit.BitRate(l.size)
	}
	loaded := client.Omit + client.Duration
	report, err := pair.Benchmark(ctx, client.Args(), loaded, iperf3.ReadOutput)
	if err != nil {
		return toolrun.Failure(report.Run, err)
	}
	o, err := l.toolOutcome(report, client.Duration, loaded)
	if iperf3.HasThreads(pair.Version) {
		sent, received := l.streamCounts()
		o.Busiest = min(1, max(report.ClientCPU, report.ServerCPU).Seconds()/loaded.Seconds()/float64(sent+received))
	}
	return o, err
}
