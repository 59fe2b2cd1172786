package network

import (
	"context"
	"time"

	"tare/internal/agent/probe"
	"tare/internal/record"
	"tare/internal/target"
	"tare/internal/tool/sockperf"
	"tare/internal/unit"
	"tare/internal/workload"
	"tare/internal/workload/toolrun"
)

// sockperfEngine runs no streams, because sockperf's throughput mode counts at the sender.
var sockperfEngine = workload.Engine[load]{Name: "sockperf", Describe: describeSockperf, Start: startSockperf}

func describeSockperf(l load, p *workload.Description) error {
	const header = 14
	p.Needs.Programs = []target.Program{{Name: "sockperf", Package: "sockperf"}}
	p.ServerPorts, p.KeepsTo = 1, workload.PacesItself
	p.Least = probe.Slice{Warmup: sockperf.Warmup, Duration: time.Second - sockperf.Warmup}
	p.Overhead, p.IsCoarse = 2*time.Second, true
	if l.streams > 1 {
		return target.Unsupported("sockperf runs one stream; use engine=builtin")
	}
	if l.size < header || l.size > maxDatagram {
		return target.Unsupported("sockperf takes sizes from %d to %d bytes", header, maxDatagram)
	}
	if d := l.given.Duration; d > 0 && d < p.Least.Duration {
		return target.Unsupported("sockperf cannot measure for less than %v", p.Least.Duration)
	}
	return nil
}

func startSockperf(ctx context.Context, site workload.Site, l load) (workload.Instance, error) {
	udp := l.mode == probe.UDPRR
	if !udp {
		if err := toolrun.CheckTCP(ctx, site.Group, "sockperf", l.size); err != nil {
			return nil, err
		}
	}
	return toolrun.StartPair(ctx, site, 1, func(pair *toolrun.Pair) (workload.TrialFunc, error) {
		server := toolrun.ServerOf(sockperf.Server(pair.ServerSpace.Listen(0), udp, l.size))
		server.UDP = udp
		err := pair.Serve(ctx, server, "sockperf", "--version")
		return func(ctx context.Context, slice probe.Slice) (workload.Outcome, error) {
			return l.runSockperf(ctx, pair, slice)
		}, err
	})
}

func (l load) runSockperf(ctx context.Context, pair *toolrun.Pair, slice probe.Slice) (workload.Outcome, error) {
	const cooldown = 50 * time.Millisecond
	client := sockperf.Client{
		From: pair.Client().Addr, To: pair.DialAddr(), UDP: l.mode == probe.UDPRR, Size: l.size,
		MaxRate: unit.Rate(l.pace(pair.Site)),
		// The warm-up is fixed, and must make whole seconds together with the rest.
		Time: toolrun.CeilSecond(sockperf.Warmup + slice.Duration),
	}
	report, err := pair.Benchmark(ctx, client.Args(), client.Time, sockperf.ReadOutput)
	if err != nil {
		return toolrun.Failure(report.Run, err)
	}
	measured := client.Time - sockperf.Warmup - cooldown
	if m := &report.Measurement; m.Paced && client.MaxRate > 0 {
		// The reader gives no rate for a run that spent most of its time waiting.
		m.Set(record.Rate, float64(m.Counts["requests"])/measured.Seconds())
	}
	o, err := l.toolOutcome(report, measured, client.Time)
	l.doubtCap(&o, pair.Site.MaxLoad)
	return o, err
}
