package network

import (
	"context"
	"time"

	"tare/internal/agent/probe"
	"tare/internal/target"
	"tare/internal/tool/netperf"
	"tare/internal/unit"
	"tare/internal/vocab"
	"tare/internal/workload"
	"tare/internal/workload/toolrun"
)

var netperfEngine = workload.Engine[load]{Name: "netperf", Describe: describeNetperf, Start: startNetperf}

var netperfTests = map[probe.Mode]string{
	probe.TCPStream: "TCP_STREAM", probe.UDPStream: "UDP_STREAM",
	probe.TCPRR: "TCP_RR", probe.UDPRR: "UDP_RR", probe.TCPCRR: "TCP_CRR",
}

// netperfPorts are one for control and one for data.
const netperfPorts = 2

func describeNetperf(l load, p *workload.Description) error {
	p.Needs.Programs = []target.Program{
		{Name: "netperf", Package: "netperf", Only: vocab.Client},
		{Name: "netserver", Package: "netperf", Only: vocab.Server},
	}
	p.ServerPorts, p.KeepsTo, p.Paths = netperfPorts, l.netperfKeepsTo, workload.SamePortPaths()
	p.Least.Duration, p.IsCoarse = time.Second, true
	if l.mode == probe.TCPCRR {
		p.Overhead = 4 * time.Second
	}
	switch {
	case l.streams > 1 || l.direction == both:
		return target.Unsupported("netperf runs one stream in one direction; use engine=builtin")
	case l.buffer > 0:
		return target.Unsupported("netperf takes a smaller buffer than it asked for with no error; use engine=iperf3")
	case l.offered > 0:
		return target.Unsupported("netperf cannot offer a fixed rate; use engine=iperf3")
	}
	return toolrun.CheckWholeSeconds("netperf", "duration", l.given.Duration)
}

// netperfKeepsTo lets only small requests run under a cap. netperf cannot pace
// them, but it sends one for each round trip. Where round trips are shorter
// than assumed here and break the cap, the run gives up after the first trial.
func (l load) netperfKeepsTo(maxLoad unit.BitRate) error {
	const roundTrip = 100 * time.Microsecond
	if l.isStream() || 8*float64(l.size)/roundTrip.Seconds() > float64(maxLoad) {
		return target.Unsupported("netperf cannot keep to the subject's cap of %v; use engine=builtin", maxLoad)
	}
	return nil
}

func startNetperf(ctx context.Context, site workload.Site, l load) (workload.Instance, error) {
	if l.mode != probe.UDPStream && l.mode != probe.UDPRR {
		inFlight := l.size
		if l.isStream() {
			inFlight = toolrun.Unbounded
		}
		if err := toolrun.CheckTCP(ctx, site.Group, "netperf", inFlight); err != nil {
			return nil, err
		}
	}
	return toolrun.StartPair(ctx, site, netperfPorts, func(pair *toolrun.Pair) (workload.TrialFunc, error) {
		err := pair.Serve(ctx, toolrun.ServerOf(netperf.Server(pair.ServerSpace.Listen(0))), "netperf", "-V")
		return func(ctx context.Context, slice probe.Slice) (workload.Outcome, error) {
			return l.runNetperf(ctx, pair, toolrun.CeilSecond(slice.Duration))
		}, err
	})
}

func (l load) runNetperf(ctx context.Context, pair *toolrun.Pair, duration time.Duration) (workload.Outcome, error) {
	client := netperf.Client{
		From: pair.Client().Addr, To: pair.DialAddr(), Direct: pair.Dial == pair.Server().Addr,
		DataPort: pair.ServerSpace.Ports[1], Test: netperfTests[l.mode], Size: l.size, Duration: duration,
	}
	if l.direction == reverse {
		client.Test = "TCP_MAERTS"
	}
	report, err := pair.Benchmark(ctx, client.Args(), duration, netperf.ReadOutput)
	if err != nil {
		return toolrun.Failure(report.Run, err)
	}
	return l.toolOutcome(report, duration, duration)
}
