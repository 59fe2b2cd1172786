package http

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"time"

	"tare/internal/agent"
	"tare/internal/agent/probe"
	"tare/internal/agent/probe/httpload"
	"tare/internal/agent/probe/outage"
	"tare/internal/agent/rpc"
	"tare/internal/local"
	"tare/internal/param"
	"tare/internal/record"
	"tare/internal/target"
	"tare/internal/unit"
	"tare/internal/workload"
	"tare/internal/workload/requests"
	"tare/internal/workload/toolrun"
)

// This file is http with during=: each trial is one run of the user's program, under requests at a fixed rate.

var (
	duringKey = param.Program("during", "a program to run in each trial, on this machine, while requests are sent",
		"[./upgrade.sh]").Examples(`["true"]`)
	duringTimeoutKey = param.Duration("during-timeout", "when that program counts as hung (10m if left out)",
		time.Millisecond, 24*time.Hour)
	replyTimeoutKey = param.Duration("reply-timeout", "with during=, when a request counts as failed (1s if left out)",
		10*time.Millisecond, time.Minute)
)

const (
	// modestWatchRate is the default for the user's own server. It times a gap to 5 ms.
	modestWatchRate unit.Rate = 200
	// mostWatched bounds the requests of one trial, of each of which the client keeps a record.
	mostWatched = 4e6
)

// A during is the workload's parameters where it has a program.
type during struct {
	load
	program               []string
	timeout, replyTimeout time.Duration
	before, after         outage.Calm
}

func readDuring(v param.Values) (d during, given bool) {
	d = during{
		load:         readLoad(v),
		timeout:      cmp.Or(duringTimeoutKey.Of(v), 10*time.Minute),
		replyTimeout: cmp.Or(replyTimeoutKey.Of(v), time.Second),
	}
	d.program, given = duringKey.Lookup(v)
	d.before, d.after = requests.CalmsFor(d.Given, d.Offered)
	return d, given
}

// withDuring lets a kind run a program under its load, whichever server it has.
func withDuring(kind workload.Kind) workload.Kind {
	expand, describePlain, startPlain := kind.Expand, kind.Describe, kind.Start
	kind.Params = slices.Concat(kind.Params, param.List(duringKey, duringTimeoutKey, replyTimeoutKey))
	kind.Expand = func(given param.Values) ([]param.Values, error) {
		given, err := expandDuring(given)
		if err != nil {
			return nil, err
		}
		return expand(given)
	}
	kind.Describe = func(v param.Values) (workload.Description, error) {
		p, err := describePlain(v)
		if d, given := readDuring(v); given && err == nil {
			return d.describe(p)
		}
		return p, err
	}
	kind.Start = func(ctx context.Context, site workload.Site, v param.Values) (workload.Instance, error) {
		switch d, given := readDuring(v); {
		case !given:
			return startPlain(ctx, site, v)
		case hasURL(v):
			return d.startAtURL(ctx, site, v)
		default:
			return start(ctx, site, d.load, func(c *cell) (client, error) { return d.clientOf(c), nil })
		}
	}
	return kind
}

// expandDuring gives the load its fixed rate, and refuses the parameters that would have no effect.
func expandDuring(given param.Values) (param.Values, error) {
	if _, has := given[duringKey.Name()]; !has {
		for _, decl := range param.List(duringTimeoutKey, replyTimeoutKey) {
			if _, has := given[decl.Name]; has {
				return nil, fmt.Errorf("%s= needs during=[PROGRAM, ARGUMENT...]", decl.Name)
			}
		}
		return given, nil
	}
	if engine, chosen := engines.Key().Lookup(given); chosen && engine != workload.Builtin {
		return nil, fmt.Errorf("only the built-in client takes during=, and not %s", engine)
	}
	offered, chosen := offeredKey.Lookup(given)
	if !chosen {
		if offered = requests.WatchRate; hasURL(given) {
			offered = modestWatchRate
		}
		given = maps.Clone(given)
		offeredKey.Set(given, offered)
	}
	if err := requests.CheckWatchRate(offered); err != nil {
		return nil, fmt.Errorf("offered=%v with during=: %w", given[offeredKey.Name()], err)
	}
	return given, nil
}

// describe keeps what the plain load says of its servers, paths and cap.
func (d during) describe(p workload.Description) (workload.Description, error) {
	if p.HasBackground {
		return p, target.Unsupported("background= fills the path for a slice, and with during= a trial has none")
	}
	longest := d.before.Span + d.before.Patience + d.timeout + d.after.Span + d.after.Patience + 2*d.replyTimeout
	if float64(d.Offered)*longest.Seconds() > mostWatched {
		return p, fmt.Errorf("at %v a trial that may last %v could hold over %.0f requests; "+
			"lower offered=, during-timeout= or duration=", d.Offered, longest, mostWatched)
	}
	metrics := []record.Metric{requests.FailedRequests.AsPrimary(), requests.LongestGap.AsPrimary()}
	for _, m := range p.Metrics {
		// The rate is the one that was offered, and the machines' CPU time would be that of the change too.
		if !m.IsRate() && m.Unit != unit.SecondsPerOp {
			m.Primary = false
			metrics = append(metrics, m)
		}
	}
	p.Metrics, p.Allow, p.Runs = metrics, target.Disruptive, d.program
	p.Least, p.FillsPath = probe.Slice{}, false
	p.Untimed = (d.before.Span + d.after.Span + 100*time.Millisecond).Round(100 * time.Millisecond)
	p.Timeout = longest + time.Minute
	return p, nil
}

// clientOf returns the client against tare's own server.
func (d during) clientOf(c *cell) client {
	asked := httpload.Target{
		Secure: c.tls, Host: httpload.Host, Method: "GET", Path: "/" + c.file(), CA: c.identity.Certificate,
	}
	readCPU := func(ctx context.Context) (time.Duration, error) {
		return agent.ProbeCPU.Call(ctx, c.Client().Conn, rpc.None{})
	}
	return func(ctx context.Context, to netip.AddrPort, _ probe.Slice, used *usage) (o workload.Outcome, err error) {
		asked.Port = to.Port()
		r := outage.Request{Target: asked, From: c.Client().Addr, To: to, Congestion: c.Congestion}
		began := time.Now()
		// The meter also finds a server that has died, which is no outage of the subject's.
		err = c.meter(ctx, used, func() (err error) {
			used.client, err = toolrun.CPUDuring(ctx, readCPU, func() (err error) {
				o, err = d.trial(ctx, c.Site, c.Client(), r)
				return err
			})
			return err
		})
		used.loaded = time.Since(began)
		return o, err
	}
}

func (d during) startAtURL(ctx context.Context, site workload.Site, v param.Values) (workload.Instance, error) {
	l, err := readURLLoad(v)
	if err != nil {
		return nil, err
	}
	c, err := l.open(ctx, site)
	if err != nil {
		return nil, err
	}
	return workload.TrialFunc(func(ctx context.Context, _ probe.Slice) (workload.Outcome, error) {
		o, err := d.trial(ctx, site, site.Endpoint, outage.Request{Target: l.request.Target, To: c.found.To})
		c.doubtAddress(&o)
		return o, l.request.scrub(err)
	}), nil
}

// trial adds the load's pace to a request that says what to ask of whom.
func (d during) trial(
	ctx context.Context, site workload.Site, from *target.Endpoint, r outage.Request,
) (workload.Outcome, error) {
	r.Pace, r.Timeout, r.Before, r.After = probe.Pace(d.Offered), d.replyTimeout, d.before, d.after
	if d.keepAlive {
		r.Kept = d.Connections
	}
	change, err := requests.Watch(ctx, from, r, func(ctx context.Context) error { return d.run(ctx, site, from) })
	o := change.Outcome()
	if o.Asked > 0 {
		o.Set(requests.Errors, float64(change.Failed())/float64(o.Asked))
	}
	return o, err
}

// run ends the whole run where the program fails, as that may have left its change half made.
func (d during) run(ctx context.Context, site workload.Site, from *target.Endpoint) error {
	env := []string{"TARE_SUBJECT=" + site.Name, "TARE_CLIENT_NODE=" + from.Node}
	if site.Group != nil {
		env = append(env, "TARE_SERVER_NODE="+site.Group.Server().Node)
	}
	bounded, cancel := context.WithTimeoutCause(ctx, d.timeout,
		fmt.Errorf("it did not end within during-timeout=%v", d.timeout))
	defer cancel()
	if err := local.RunWith(bounded, d.program, env); err != nil {
		return target.Abort("during: %v", err)
	}
	return nil
}
