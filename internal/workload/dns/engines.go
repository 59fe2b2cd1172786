package dns

import (
	"context"

	"tare/internal/agent"
	"tare/internal/agent/probe"
	"tare/internal/agent/probe/ask"
	"tare/internal/agent/probe/dnsload"
	"tare/internal/record"
	"tare/internal/target"
	"tare/internal/tool/dnsperf"
	"tare/internal/workload"
	"tare/internal/workload/requests"
	"tare/internal/workload/toolrun"
)

var builtinEngine = workload.Engine[load]{
	Name:     workload.Builtin,
	Describe: load.DescribeBuiltin,
	Start: func(ctx context.Context, site workload.Site, l load) (workload.Instance, error) {
		return start(ctx, site, l, func(c *cell) (client, error) { return c.runBuiltin, nil })
	},
}

func (c *cell) query(ctx context.Context, l requests.Load, slice probe.Slice) (ask.Tally, error) {
	ready, err := requests.Prepare(ctx, l, c.Group, c.server.at, slice, agent.RunDNS,
		func(spec ask.Spec) dnsload.Request {
			return dnsload.Request{Spec: spec, Question: c.question(), TCP: c.tcp}
		})
	if err != nil {
		return ask.Tally{}, err
	}
	return ready.Run(ctx)
}

func (c *cell) runBuiltin(ctx context.Context, slice probe.Slice, o *workload.Outcome) (answered int64, err error) {
	tally, err := c.query(ctx, c.Load, slice)
	if err != nil {
		return 0, err
	}
	c.SetTally(o, tally)
	return tally.AllAnswered, c.setCounts(o, requests.CountsOf(tally, dnsload.CodeName), tally.Window)
}

var dnsperfEngine = workload.Engine[load]{
	Name: "dnsperf",
	Describe: func(l load, p *workload.Description) error {
		if l.tcp {
			return target.Unsupported(
				"dnsperf loses the queries on a connection that the server closes, so it takes only transport=udp")
		}
		return l.DescribeTool("dnsperf", p)
	},
	Start: func(ctx context.Context, site workload.Site, l load) (workload.Instance, error) {
		return start(ctx, site, l, func(c *cell) (_ client, err error) {
			if c.Version, err = toolrun.Version(ctx, c.Client(), "dnsperf", "-h"); err != nil {
				return nil, err
			}
			return c.runDnsperf, c.ClientSpace.Write(ctx, dnsperf.QueriesFile, c.dnsperf().Queries())
		})
	},
}

func (c *cell) dnsperf() dnsperf.Client {
	return dnsperf.Client{
		To: c.server.at, Name: c.question().Name, IPv6: c.Dial.Is6(),
		Connections: c.Connections, Threads: c.Threads, Timeout: dnsload.Timeout,
	}
}

func (c *cell) runDnsperf(ctx context.Context, slice probe.Slice, o *workload.Outcome) (answered int64, err error) {
	duration := toolrun.CeilSecond(slice.Duration)
	exit, run, err := c.Run(ctx, c.dnsperf().Args(duration), duration)
	o.Tool = run
	if err != nil {
		return 0, err
	}
	r, codes, err := dnsperf.Read(exit.Stdout, dnsload.CodeName(c.question().Right()))
	if err != nil {
		return 0, err
	}
	answered, codes["lost"] = r.Good+r.Failed, r.Unanswered
	r.Bytes = answered * int64(len(c.question().Name)) // Each answer repeats the name.
	requests.SetToolTotals(o, r)
	counts := requests.Counts{Asked: answered + r.Unanswered, Good: r.Good, Lost: r.Unanswered, ByResult: codes}
	return answered, c.setCounts(o, counts, probe.Window{Elapsed: r.Elapsed, CPU: exit.CPU})
}

// setCounts stores what every engine gives.
func (c *cell) setCounts(o *workload.Outcome, counts requests.Counts, client probe.Window) error {
	if err := counts.AddTo(o); err != nil {
		return err
	}
	if !c.tcp {
		o.Traffic.Datagrams = true
		o.Set(record.Loss, float64(counts.Lost)/float64(counts.Asked))
	}
	o.Count("client-cpu-ns", int64(client.CPU))
	requests.SetCPU(o, requests.CPUClient, client.CPU)
	o.Busiest = min(1, client.Cores()/float64(c.Threads))
	return nil
}
