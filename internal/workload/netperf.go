package workload

import (
	"cmp"
	"context"
	"time"

	"tare/internal/agent/probe"
	"tare/internal/target"
	"tare/internal/tool"
)

var netperfTests = map[probe.Mode]string{
	probe.TCPStream: "TCP_STREAM", probe.UDPStream: "UDP_STREAM",
	probe.TCPRR: "TCP_RR", probe.UDPRR: "UDP_RR", probe.TCPCRR: "TCP_CRR",
}

var netperf = engine{
	name:  "netperf",
	modes: []probe.Mode{probe.TCPStream, probe.UDPStream, probe.TCPRR, probe.UDPRR, probe.TCPCRR},
	describe: func(load netLoad, p *Profile) error {
		p.askFor(probe.Slice{Duration: time.Second},
			target.Program{Name: "netperf", Package: "netperf", Only: target.ClientRole},
			target.Program{Name: "netserver", Package: "netperf", Only: target.ServerRole})
		if load.mode == probe.TCPCRR {
			p.Overhead = 4 * time.Second
		}
		switch {
		case load.streams > 1 || load.direction == Both:
			return target.Unsupported("netperf runs one stream in one direction; use engine=iperf3")
		case load.offered > 0:
			return target.Unsupported("netperf cannot offer a fixed rate; use engine=iperf3")
		}
		return wholeSeconds("netperf", "duration", load.given.Duration)
	},
	start: func(ctx context.Context, site Site, load netLoad) (Instance, error) {
		if err := netperfFits(ctx, site, load); err != nil {
			return nil, err
		}
		return startToolPair(ctx, site, 2, func(t *toolPair) (TrialFunc, error) {
			return func(ctx context.Context, slice probe.Slice) (Outcome, error) {
				return netperfTrial(ctx, t, load, upToSecond(slice.Duration))
			}, t.begin(ctx, serverOf(tool.Netserver(t.remote.listen(0))), "netperf", "-V")
		})
	},
}

func netperfFits(ctx context.Context, site Site, load netLoad) error {
	pair := site.Group
	switch load.mode {
	case probe.TCPStream:
		return cmp.Or(uncapped(site, "netperf"), fitInFlight(pair, "netperf", -1), inheritCongestion(ctx, pair, "netperf"))
	case probe.UDPStream:
		return uncapped(site, "netperf")
	case probe.UDPRR:
		return nil
	default:
		return cmp.Or(fitInFlight(pair, "netperf", int64(load.size)), inheritCongestion(ctx, pair, "netperf"))
	}
}

func netperfTrial(ctx context.Context, t *toolPair, load netLoad, duration time.Duration) (Outcome, error) {
	test := tool.Netperf{
		From: t.Client().Addr, To: t.dial(), Direct: t.Dial == t.Server().Addr, DataPort: t.remote.Ports[1],
		Test: netperfTests[load.mode], Size: load.size, Duration: duration,
	}
	if load.direction == Reverse {
		test.Test = "TCP_MAERTS"
	}
	report, err := t.benchmark(ctx, test.Args(), duration)
	switch {
	case err != nil:
		return report.failure(err)
	case load.mode == probe.TCPStream || load.mode == probe.UDPStream:
		return load.streamOutcome(report, duration, duration)
	}
	return load.requestOutcome(report, duration, duration)
}
