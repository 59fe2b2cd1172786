package toolrun

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"time"

	"tare/internal/agent"
	"tare/internal/record"
	"tare/internal/target"
	"tare/internal/tool/output"
	"tare/internal/workload"
)

// A Pair is a server that starts once, and the client that each trial runs against it.
type Pair struct {
	*target.Group
	Site                     workload.Site
	ClientSpace, ServerSpace *Workspace
	// Process is the server's, and Version the client's.
	Process *Process
	Version string
}

type pairInstance struct {
	*Pair
	workload.TrialFunc
}

func (i pairInstance) Close(ctx context.Context) error {
	return errors.Join(i.ClientSpace.Close(ctx), i.ServerSpace.Close(ctx))
}

// StartPair claims ports for the server, and calls setUp to start it. The ports
// must be those that the workload's Description.PortsOn gives.
func StartPair(
	ctx context.Context, site workload.Site, ports int, setUp func(*Pair) (workload.TrialFunc, error),
) (workload.Instance, error) {
	if n := len(site.Group.Clients); n > 1 {
		return nil, target.Unsupported("only the built-in network probes run on %d clients at once", n)
	}
	i := pairInstance{Pair: &Pair{Group: site.Group, Site: site}}
	var err error
	if i.ServerSpace, err = OpenWorkspace(ctx, i.Server(), ports); err != nil {
		return nil, err
	}
	if i.ClientSpace, err = OpenWorkspace(ctx, i.Client(), 0); err != nil {
		i.ServerSpace.abandon()
		return nil, err
	}
	if i.TrialFunc, err = setUp(i.Pair); err != nil {
		i.ClientSpace.abandon()
		i.ServerSpace.abandon()
		return nil, err
	}
	return i, nil
}

// Serve asks the client for its version, and starts the server.
func (p *Pair) Serve(ctx context.Context, server agent.Server, askVersion ...string) (err error) {
	if p.Version, err = Version(ctx, p.Client(), askVersion...); err != nil {
		return err
	}
	p.Process, err = p.ServerSpace.Serve(ctx, server)
	return err
}

// ServerOf describes a TCP server that needs nothing but its command line.
func ServerOf(args []string) agent.Server { return agent.Server{Program: agent.Program{Args: args}} }

// DialAddr returns where the client finds the server.
func (p *Pair) DialAddr() netip.AddrPort { return p.At(p.ServerSpace.Ports[0]) }

// Run runs the client once. It is expected to take that long.
func (p *Pair) Run(ctx context.Context, args []string, takes time.Duration) (agent.Exit, *record.ToolRun, error) {
	return Run(ctx, p.Client(), p.Version, agent.Program{Args: args, Dir: p.ClientSpace.Dir, Timeout: takes + Grace})
}

// ServerCPU returns what the server uses during load. A server that has died
// fails the trial, whatever the client reported.
func (p *Pair) ServerCPU(ctx context.Context, load func() error) (time.Duration, error) {
	return CPUDuring(ctx, p.Process.CPU, load)
}

// A CPUReader returns the CPU time that a server has used so far.
type CPUReader func(context.Context) (time.Duration, error)

// CPUDuring is ServerCPU for any server.
func CPUDuring(ctx context.Context, read CPUReader, load func() error) (time.Duration, error) {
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

// A Report is one run of a benchmark, as the tool's reader understood it.
type Report struct {
	Measurement          output.Measurement
	Run                  *record.ToolRun
	ClientCPU, ServerCPU time.Duration
}

// Benchmark runs the client once and reads its output. The report has its Run even with an error.
func (p *Pair) Benchmark(
	ctx context.Context, args []string, takes time.Duration, read func(string) (output.Measurement, error),
) (r Report, err error) {
	r.ServerCPU, err = p.ServerCPU(ctx, func() error {
		exit, run, runErr := p.Run(ctx, args, takes)
		r.Run, r.ClientCPU = run, exit.CPU
		var readErr error
		r.Measurement, readErr = read(exit.Output())
		switch {
		case runErr == nil:
			return readErr
		case readErr != nil && exit.Stderr == "" && exit.Stdout != "":
			// The cause is somewhere in a report, and the reader knows where.
			return fmt.Errorf("%s: %s: %w", args[0], exit.Failure, readErr)
		}
		return runErr
	})
	return r, err
}

// Outcome keeps those values that are among the workload's metrics.
func (r Report) Outcome(metrics []record.Metric) workload.Outcome {
	var o workload.Outcome
	o.Counts, o.Doubts, o.Tool = r.Measurement.Counts, r.Measurement.Doubts, r.Run
	for _, m := range metrics {
		if value, ok := r.Measurement.Value(m.Name); ok {
			o.Set(m.Name, value)
		}
	}
	return o
}
