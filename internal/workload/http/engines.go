package http

import (
	"context"
	"fmt"
	"net/netip"
	"strconv"

	"tare/internal/agent"
	"tare/internal/agent/probe"
	"tare/internal/agent/probe/ask"
	"tare/internal/agent/probe/httpload"
	"tare/internal/target"
	"tare/internal/tool/wrk"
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

func (c *cell) runBuiltin(
	ctx context.Context, to netip.AddrPort, slice probe.Slice, used *usage,
) (o workload.Outcome, err error) {
	var tally ask.Tally
	ready, prepareErr := requests.Prepare(ctx, c.Load, c.Group, to, slice, agent.RunHTTP,
		func(spec ask.Spec) httpload.ClientRequest {
			return httpload.ClientRequest{
				Spec: spec, Token: c.Site.Token,
				Size: int64(c.size), KeepAlive: c.keepAlive, Certificate: c.identity.Certificate,
			}
		})
	defer ready.Cancel()
	// A client that could not connect is metered too, because that finds a server that has died.
	err = c.meter(ctx, used, func() error {
		if prepareErr != nil {
			return prepareErr
		}
		tally, err = ready.Run(ctx)
		return err
	})
	if err != nil {
		return o, err
	}
	used.client, used.loaded = tally.CPU, tally.Elapsed
	c.SetTally(&o, tally)
	err = requests.CountsOf(tally, func(code ask.Code) string { return "status-" + strconv.Itoa(int(code)) }).AddTo(&o)
	return o, err
}

var wrkEngine = workload.Engine[load]{
	Name: "wrk",
	Describe: func(l load, p *workload.Description) error {
		if l.Connections%l.Threads != 0 {
			return target.Unsupported("wrk gives each thread as many connections, so threads= must divide connections=")
		}
		return l.DescribeTool("wrk", p)
	},
	Start: func(ctx context.Context, site workload.Site, l load) (workload.Instance, error) {
		if err := toolrun.CheckCongestion(ctx, site.Group, "wrk"); err != nil {
			return nil, err
		}
		return start(ctx, site, l, func(c *cell) (_ client, err error) {
			if c.Version, err = toolrun.Version(ctx, c.Client(), "wrk", "--version"); err != nil {
				return nil, err
			}
			return c.runWrk, c.ClientSpace.Write(ctx, wrk.ScriptFile, c.wrk(netip.AddrPort{}).Script())
		})
	},
}

func (c *cell) wrk(to netip.AddrPort) wrk.Client {
	return wrk.Client{
		To: to, Host: httpload.Host, File: c.file(),
		Connections: c.Connections, Threads: c.Threads, KeepAlive: c.keepAlive, TLS: c.tls,
	}
}

func (c *cell) runWrk(
	ctx context.Context, to netip.AddrPort, slice probe.Slice, used *usage,
) (o workload.Outcome, err error) {
	duration := toolrun.CeilSecond(slice.Duration)
	program := c.program(c.ClientSpace, c.wrk(to).Args(duration))
	program.Timeout = duration + toolrun.Grace
	var exit agent.Exit
	err = c.meter(ctx, used, func() (err error) {
		exit, o.Tool, err = toolrun.Run(ctx, c.Client(), c.Version, program)
		return err
	})
	if err != nil {
		return o, err
	}
	r, err := wrk.Read(exit.Stdout)
	if err != nil {
		return o, err
	}
	if r.Bytes < r.Good*int64(c.size) {
		return o, fmt.Errorf("wrk received %d bytes, too few for %d replies of %v", r.Bytes, r.Good, c.size)
	}
	used.client, used.loaded = exit.CPU, r.Elapsed
	requests.SetToolTotals(&o, r)
	err = requests.Counts{
		Asked: r.Good + r.Failed + r.Unanswered, Good: r.Good,
		ByResult: map[string]int64{"status-error": r.Failed, "broken": r.Unanswered},
	}.AddTo(&o)
	return o, err
}
