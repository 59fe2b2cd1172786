package workload

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/netip"
	"time"

	"tare/internal/agent"
	"tare/internal/agent/machine"
	"tare/internal/agent/probe"
	"tare/internal/importer"
	"tare/internal/param"
	"tare/internal/record"
	"tare/internal/target"
)

// toolGrace is how long a tool may overrun its slice. It is within a trial's
// own limit, so that a tool that hangs is reported with its output.
const toolGrace = 20 * time.Second

// A toolPair is an outside server that starts once, and the client that each
// trial runs against it.
type toolPair struct {
	*target.Group
	site    Site
	remote  *workspace // the server's
	local   *workspace // the client's
	server  *daemon
	version string // the client's
}

type toolInstance struct {
	*toolPair
	TrialFunc
}

func (i toolInstance) Close(ctx context.Context) error {
	return errors.Join(i.local.Close(ctx), i.remote.Close(ctx))
}

// startToolPair claims ports for the server, and calls setUp to start it.
func startToolPair(ctx context.Context, site Site, ports int, setUp func(*toolPair) (TrialFunc, error)) (Instance, error) {
	pair := site.Group
	i := toolInstance{toolPair: &toolPair{Group: pair, site: site}}
	var err error
	if i.remote, err = openWorkspace(ctx, pair.Server(), ports); err != nil {
		return nil, err
	}
	if i.local, err = openWorkspace(ctx, pair.Client(), 0); err != nil {
		i.remote.abandon()
		return nil, err
	}
	if i.TrialFunc, err = setUp(i.toolPair); err != nil {
		i.local.abandon()
		i.remote.abandon()
		return nil, err
	}
	return i, nil
}

// begin starts the server, and asks the client for its version.
func (t *toolPair) begin(ctx context.Context, server agent.Server, askVersion ...string) (err error) {
	if t.version, err = toolVersion(ctx, t.Client(), askVersion...); err != nil {
		return err
	}
	t.server, err = t.remote.serve(ctx, server)
	return err
}

func serverOf(args []string) agent.Server { return agent.Server{Program: agent.Program{Args: args}} }

// dial returns where the client finds the server.
func (t *toolPair) dial() netip.AddrPort { return netip.AddrPortFrom(t.Dial, t.remote.Ports[0]) }

// run runs the client once, for about that long.
func (t *toolPair) run(ctx context.Context, args []string, takes time.Duration) (agent.Exit, *record.ToolRun, error) {
	return runTool(ctx, t.Client(), t.version, agent.Program{Args: args, Dir: t.local.Dir, Timeout: takes + toolGrace})
}

// serverCPU returns what the server uses during load. A server that has died
// fails the trial, whatever the client made of it.
func (t *toolPair) serverCPU(ctx context.Context, load func() error) (time.Duration, error) {
	return cpuDuring(ctx, t.server.cpu, load)
}

// cpuDuring is serverCPU for any server whose CPU time so far can be read.
func cpuDuring(ctx context.Context, read func(context.Context) (time.Duration, error), load func() error) (time.Duration, error) {
	before, err := read(ctx)
	if err != nil {
		return 0, err
	}
	loadErr := load()
	after, err := read(ctx)
	if loadErr != nil && err != nil {
		return 0, fmt.Errorf("%w; %w", loadErr, err)
	}
	return max(0, after-before), errors.Join(loadErr, err)
}

// A toolReport is one run of a benchmark, as package foreign read it.
type toolReport struct {
	importer.Measurement
	run                  *record.ToolRun
	clientCPU, serverCPU time.Duration
}

// benchmark runs a client whose output package foreign reads.
func (t *toolPair) benchmark(ctx context.Context, args []string, takes time.Duration) (r toolReport, err error) {
	r.serverCPU, err = t.serverCPU(ctx, func() error {
		exit, run, err := t.run(ctx, args, takes)
		r.run, r.clientCPU = run, exit.CPU
		found, refusal := importer.Parse([]byte(exit.Output()))
		switch {
		case err != nil && refusal != nil && exit.Stderr == "" && exit.Stdout != "":
			// The cause is somewhere in a report, and the reader knows where.
			return fmt.Errorf("%s: %s: %w", args[0], exit.Failure, refusal)
		case err != nil:
			return err
		case refusal != nil:
			return refusal
		case len(found) != 1:
			return fmt.Errorf("%s gave %d results for one test", args[0], len(found))
		}
		r.Measurement = found[0]
		return nil
	})
	return r, err
}

// failure keeps the tool's output for a trial that failed.
func (r toolReport) failure(err error) (Outcome, error) {
	return Outcome{Outcome: record.Outcome{Tool: r.run}}, err
}

// outcome keeps those values that are among the workload's metrics.
func (r toolReport) outcome(metrics []record.Metric) Outcome {
	o := Outcome{Outcome: record.Outcome{Counts: r.Counts, Doubts: r.Doubts, Tool: r.run}}
	for _, m := range metrics {
		if value, ok := r.Value(m.Name); ok {
			o.Set(m.Name, value)
		}
	}
	return o
}

// setWork stores what the two ends did, at what cost, in how much time under load.
func (o *Outcome) setWork(work float64, clientCPU, serverCPU, loaded time.Duration) {
	o.Count("client-cpu-ns", int64(clientCPU))
	o.Count("server-cpu-ns", int64(serverCPU))
	if o.Work = work; work > 0 {
		o.Set(record.CPUProcess, (clientCPU+serverCPU).Seconds()/work)
	}
	if loaded > 0 {
		o.Busiest = min(1, max(clientCPU, serverCPU).Seconds()/loaded.Seconds())
	}
}

// surely rounds a figure that follows from a tool's rounded ones down to one
// that a path's counters are certain to reach.
func surely(n float64) int64 { return int64(0.9 * n) }

// givenSlice reads the duration and warmup that every kind takes.
func givenSlice(v param.Values) probe.Slice {
	read := func(name string) time.Duration { return param.Duration(name, "", 0, math.MaxInt64).Of(v) }
	return probe.Slice{Warmup: read("warmup"), Duration: read("duration")}
}

// wholeSeconds refuses a time from the user that a tool cannot be given.
func wholeSeconds(tool, name string, d time.Duration) error {
	if d%time.Second != 0 {
		return target.Unsupported("%s counts in whole seconds, and cannot take a %s of %v", tool, name, d)
	}
	return nil
}

// upToSecond rounds up a time that a subject asked for as its least.
func upToSecond(d time.Duration) time.Duration { return (d + time.Second - 1).Truncate(time.Second) }

// askFor makes a profile need programs, and a slice that they can keep to.
func (p *Profile) askFor(least probe.Slice, programs ...target.Program) {
	p.Least = least
	p.Needs.Programs = append(p.Needs.Programs, programs...)
}

// inheritCongestion is for programs that cannot choose a congestion control.
// It refuses a pair whose sockets would not get the one asked for anyway.
func inheritCongestion(ctx context.Context, pair *target.Group, tool string) error {
	if pair.Congestion == "" {
		return nil
	}
	// A service's address need have no route, where a balancer translates it at connect.
	for end, peer := range map[*target.Endpoint]netip.Addr{pair.Client(): pair.Server().Addr, pair.Server(): pair.Client().Addr} {
		route, err := agent.DescribeRoute.Call(ctx, end.Conn, machine.Route{From: end.Addr, To: peer, Port: target.Ports.First})
		if err != nil {
			return err
		}
		if route.Congestion != pair.Congestion {
			return target.Unsupported("%s cannot set the congestion control to %s, and would get %s; ask the subject for that one",
				tool, pair.Congestion, route.Congestion)
		}
	}
	return nil
}

// fitInFlight refuses a path with no back-pressure to a tool that would have
// more bytes on their way than it allows. Negative bytes are without bound.
func fitInFlight(pair *target.Group, tool string, bytes int64) error {
	if pair.InFlight > 0 && (bytes < 0 || bytes > int64(pair.InFlight)) {
		return target.Unsupported("this path has no back-pressure, and %s cannot keep to %v in flight", tool, pair.InFlight)
	}
	return nil
}

// uncapped refuses a pair with a cap on its load to a tool that cannot keep to one.
func uncapped(site Site, tool string) error {
	if site.MaxLoad > 0 {
		return target.Unsupported("%s cannot keep to the subject's cap of %v", tool, site.MaxLoad)
	}
	return nil
}
