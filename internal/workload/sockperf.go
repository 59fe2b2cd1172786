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
)

// sockperf has no streams here: its throughput mode counts at the sender.
var sockperf = engine{
	name:  "sockperf",
	modes: []probe.Mode{probe.TCPRR, probe.UDPRR},
	describe: func(load netLoad, p *Profile) error {
		const header = 14
		p.askFor(probe.Slice{Warmup: tool.SockperfWarmup, Duration: time.Second - tool.SockperfWarmup},
			target.Program{Name: "sockperf", Package: "sockperf"})
		p.Overhead = 2 * time.Second
		if load.size < header || load.size > maxDatagram {
			return target.Unsupported("sockperf takes sizes from %d to %d bytes", header, maxDatagram)
		}
		if d := load.given.Duration; d > 0 && d < p.Least.Duration {
			return target.Unsupported("sockperf cannot measure for less than %v", p.Least.Duration)
		}
		return nil
	},
	start: func(ctx context.Context, site Site, load netLoad) (Instance, error) {
		udp := load.mode == probe.UDPRR
		if !udp {
			if err := cmp.Or(inheritCongestion(ctx, site.Group, "sockperf"), fitInFlight(site.Group, "sockperf", int64(load.size))); err != nil {
				return nil, err
			}
		}
		return startToolPair(ctx, site, 1, func(t *toolPair) (TrialFunc, error) {
			server := serverOf(tool.SockperfServer(t.remote.listen(0), udp, load.size))
			server.UDP = udp
			return func(ctx context.Context, slice probe.Slice) (Outcome, error) {
				// Its warm-up is fixed, and with the rest must make whole seconds.
				loaded := upToSecond(tool.SockperfWarmup + slice.Duration)
				test := tool.Sockperf{From: t.Client().Addr, To: t.dial(), UDP: udp, Size: load.size, Time: loaded}
				report, err := t.benchmark(ctx, test.Args(), loaded)
				if err != nil {
					return report.failure(err)
				}
				const cooldown = 50 * time.Millisecond
				return load.requestOutcome(report, loaded-tool.SockperfWarmup-cooldown, loaded)
			}, t.begin(ctx, server, "sockperf", "--version")
		})
	},
}

// requestOutcome is as streamOutcome, for requests and responses.
func (l netLoad) requestOutcome(report toolReport, measured, loaded time.Duration) (Outcome, error) {
	o := report.outcome(l.profile().Metrics)
	rate := o.Values[record.Rate]
	if rate == 0 {
		return report.failure(errors.New(report.Tool + " did not say how many requests were answered"))
	}
	o.setWork(rate*loaded.Seconds(), report.clientCPU, report.serverCPU, loaded)
	o.withholdTails("", int64(rate*measured.Seconds()))
	requests := surely(rate * measured.Seconds())
	o.Traffic = target.Traffic{
		Sent: requests * int64(l.size), Returned: requests * int64(l.size), Connections: 1, Datagrams: l.mode == probe.UDPRR,
	}
	if l.mode == probe.TCPCRR {
		o.Traffic.Connections = requests
	}
	return o, nil
}
