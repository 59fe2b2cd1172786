package workload

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"path"
	"slices"
	"time"

	"tare/internal/agent"
	"tare/internal/agent/rpc"
	"tare/internal/record"
	"tare/internal/target"
	"tare/internal/tool"
	"tare/internal/unit"
)

// A workspace is a private folder, some ports and the servers that use them,
// on one endpoint. Close removes them all.
type workspace struct {
	agent.Claimed
	at      *target.Endpoint
	claim   *rpc.Running[rpc.None]
	servers []*daemon
}

// openWorkspace claims a folder and that many of target.Ports.
func openWorkspace(ctx context.Context, at *target.Endpoint, ports int) (*workspace, error) {
	claimed, claim, err := agent.Claim.Start(ctx, at.Conn, agent.Wanted{Addr: at.Addr, Range: target.Ports, Count: ports})
	if err != nil {
		return nil, err
	}
	return &workspace{Claimed: claimed, at: at, claim: claim}, nil
}

// listen returns the endpoint's address with the ith claimed port.
func (w *workspace) listen(i int) netip.AddrPort { return netip.AddrPortFrom(w.at.Addr, w.Ports[i]) }

// path returns where the endpoint sees a file of the workspace.
func (w *workspace) path(name string) string { return path.Join(w.Dir, name) }

// write makes a file that only the agent's user can read.
func (w *workspace) write(ctx context.Context, name, text string) error {
	_, err := agent.WriteFile.Call(ctx, w.at.Conn, agent.File{Path: w.path(name), Data: []byte(text)})
	return err
}

// writeAll makes several files, given by name.
func (w *workspace) writeAll(ctx context.Context, files map[string]string) error {
	for name, text := range files {
		if err := w.write(ctx, name, text); err != nil {
			return err
		}
	}
	return nil
}

// writeRandom makes an incompressible file.
func (w *workspace) writeRandom(ctx context.Context, name string, size unit.Size) error {
	_, err := agent.WriteFile.Call(ctx, w.at.Conn, agent.File{Path: w.path(name), Random: size})
	return err
}

// serve starts a server in the workspace's folder and waits until it listens,
// on the first claimed port unless s says otherwise.
func (w *workspace) serve(ctx context.Context, s agent.Server) (*daemon, error) {
	s.Program.Dir = cmp.Or(s.Program.Dir, w.Dir)
	if !s.Listen.IsValid() {
		s.Listen = w.listen(0)
	}
	pid, job, err := agent.Serve.Start(ctx, w.at.Conn, s)
	if err != nil {
		return nil, err
	}
	d := &daemon{name: s.Program.Args[0], conn: w.at.Conn, pid: pid, job: job}
	w.servers = append(w.servers, d)
	return d, nil
}

// Close stops the servers and removes the folder. An agent that has gone took
// them with it.
func (w *workspace) Close(ctx context.Context) error {
	var errs []error
	for _, d := range slices.Backward(w.servers) {
		_, err := d.job.Stop(ctx)
		errs = append(errs, err)
	}
	_, err := w.claim.Stop(ctx)
	if w.at.Err() != nil {
		return nil //nolint:nilerr // Nothing is left to remove.
	}
	return errors.Join(append(errs, err)...)
}

// A daemon is a running server.
type daemon struct {
	name string
	conn *rpc.Conn
	pid  int
	job  *rpc.Running[agent.Exit]
}

// cpu waits until the server listens and returns the CPU time that it has used
// so far. If it has died, the error holds its last words.
func (d *daemon) cpu(ctx context.Context) (time.Duration, error) {
	used, err := agent.ServerCPU.Call(ctx, d.conn, d.pid)
	if err == nil {
		return used, nil
	}
	select {
	case <-d.job.Done():
		if exit, waitErr := d.job.Wait(ctx); waitErr == nil {
			return 0, fmt.Errorf("the server %s died (%s): %s", d.name, cmp.Or(exit.Failure, "exit status 0"), exit.LastWords())
		}
	case <-time.After(time.Second):
	case <-ctx.Done():
	}
	return 0, fmt.Errorf("server %s: %w", d.name, err)
}

// runTool runs a program to its end. The record of the run is there even with
// an error, which a failed exit is too.
func runTool(ctx context.Context, at *target.Endpoint, version string, p agent.Program) (agent.Exit, *record.ToolRun, error) {
	run := &record.ToolRun{Name: path.Base(p.Args[0]), Version: version, Command: p.Args}
	exit, err := agent.Run.Call(ctx, at.Conn, p)
	if err != nil {
		return exit, run, err
	}
	run.Output = exit.Output()
	return exit, run, exit.Err(run.Name)
}

// toolVersion runs a command that prints a version, such as iperf3 --version.
// Its exit status is ignored, as some tools fail after printing it.
func toolVersion(ctx context.Context, at *target.Endpoint, args ...string) (string, error) {
	exit, err := agent.Run.Call(ctx, at.Conn, agent.Program{Args: args, Timeout: 20 * time.Second})
	return tool.Version(exit.Output()), err
}

// abandon is Close without waiting, for a set-up that has failed or run out of time.
func (w *workspace) abandon() {
	for _, d := range w.servers {
		d.job.Cancel()
	}
	w.claim.Cancel()
}
