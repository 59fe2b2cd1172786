package toolrun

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
	"tare/internal/target"
	"tare/internal/unit"
)

// A Workspace is a private folder, some ports and the servers that use them,
// on one endpoint. Close removes them all.
type Workspace struct {
	agent.Claimed
	at      *target.Endpoint
	claim   *rpc.Running[rpc.None]
	servers []*Process
}

// OpenWorkspace claims a folder and that many of the endpoint's ports.
func OpenWorkspace(ctx context.Context, at *target.Endpoint, ports int) (*Workspace, error) {
	wanted := agent.ClaimRequest{Addr: at.Addr, Range: at.Ports, Count: ports}
	claimed, claim, err := agent.Claim.Start(ctx, at.Conn, wanted)
	if err != nil {
		return nil, err
	}
	return &Workspace{Claimed: claimed, at: at, claim: claim}, nil
}

// Listen returns the endpoint's address with the ith claimed port.
func (w *Workspace) Listen(i int) netip.AddrPort { return netip.AddrPortFrom(w.at.Addr, w.Ports[i]) }

// Path returns where the endpoint sees a file of the workspace.
func (w *Workspace) Path(name string) string { return path.Join(w.Dir, name) }

// Write makes a file that only the agent's user can read.
func (w *Workspace) Write(ctx context.Context, name, text string) error {
	_, err := agent.WriteFile.Call(ctx, w.at.Conn, agent.File{Path: w.Path(name), Data: []byte(text)})
	return err
}

// WriteAll makes several files, given by name.
func (w *Workspace) WriteAll(ctx context.Context, files map[string]string) error {
	for name, text := range files {
		if err := w.Write(ctx, name, text); err != nil {
			return err
		}
	}
	return nil
}

// WriteRandom makes an incompressible file.
func (w *Workspace) WriteRandom(ctx context.Context, name string, size unit.Size) error {
	_, err := agent.WriteFile.Call(ctx, w.at.Conn, agent.File{Path: w.Path(name), Random: size})
	return err
}

// Serve starts a server in the workspace's folder and waits until it listens,
// on the first claimed port unless s says otherwise.
func (w *Workspace) Serve(ctx context.Context, s agent.Server) (*Process, error) {
	s.Program.Dir = cmp.Or(s.Program.Dir, w.Dir)
	if !s.Listen.IsValid() {
		s.Listen = w.Listen(0)
	}
	pid, job, err := agent.Serve.Start(ctx, w.at.Conn, s)
	if err != nil {
		return nil, err
	}
	p := &Process{name: s.Program.Args[0], conn: w.at.Conn, pid: pid, job: job}
	w.servers = append(w.servers, p)
	return p, nil
}

// Close stops the servers and removes the folder. An agent that has gone took
// them with it.
func (w *Workspace) Close(ctx context.Context) error {
	var errs []error
	for _, p := range slices.Backward(w.servers) {
		_, err := p.job.Stop(ctx)
		errs = append(errs, err)
	}
	_, err := w.claim.Stop(ctx)
	if w.at.Err() != nil {
		return nil //nolint:nilerr // Nothing is left to remove.
	}
	return errors.Join(append(errs, err)...)
}

// A Process is a running server.
type Process struct {
	name string
	conn *rpc.Conn
	pid  int
	job  *rpc.Running[agent.Exit]
}

// CPU waits until the server listens and returns the CPU time that it has used
// so far. If it has died, the error holds the end of its output.
func (p *Process) CPU(ctx context.Context) (time.Duration, error) {
	used, err := agent.ServerCPU.Call(ctx, p.conn, p.pid)
	if err == nil {
		return used, nil
	}
	select {
	case <-p.job.Done():
		if exit, waitErr := p.job.Wait(ctx); waitErr == nil {
			failure := cmp.Or(exit.Failure, "exit status 0")
			return 0, fmt.Errorf("the server %s died (%s): %s", p.name, failure, exit.OutputTail())
		}
	case <-time.After(time.Second):
	case <-ctx.Done():
	}
	return 0, fmt.Errorf("server %s: %w", p.name, err)
}

// abandon is Close without waiting, for a set-up that has failed or run out of time.
func (w *Workspace) abandon() {
	for _, p := range w.servers {
		p.job.Cancel()
	}
	w.claim.Cancel()
}
