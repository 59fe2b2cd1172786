package server

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"sync"
	"syscall"

	"golang.org/x/sync/errgroup"

	"tare/internal/agent"
	"tare/internal/agent/rpc"
)

// workerFlag makes an agent the worker of another.
const workerFlag = "--worker"

// A subprocess is a child of the agent that serves some of its operations. It
// starts on first use, and ends as the agent does: when its input closes.
type subprocess struct {
	flag       string // gives it its role
	ownSession bool   // spares it from signals to the agent's process group

	mu      sync.Mutex
	current *rpc.Conn
}

func (p *subprocess) conn(ctx context.Context) (*rpc.Conn, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.current != nil && p.current.Err() == nil {
		return p.current, nil
	}
	// /proc/self/exe still leads to this program after its file has been removed.
	cmd := exec.Command("/proc/self/exe", agent.Command, p.flag) //nolint:noctx // It outlives the call that starts it.
	cmd.Args[0] = os.Args[0]
	if p.flag == workerFlag {
		// Go takes a probe's blocked call for a long computation, and would send it a signal
		// every 10 ms. That costs CPU, and cancels a read that waits on FUSE or NFS.
		cmd.Env = append(os.Environ(), "GODEBUG="+os.Getenv("GODEBUG")+",asyncpreemptoff=1")
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: p.ownSession}
	stream, err := rpc.Spawn(cmd)
	if err == nil {
		p.current, err = rpc.Dial(ctx, stream)
	}
	if err != nil {
		return nil, fmt.Errorf("start the agent's child process: %w", err)
	}
	return p.current, nil
}

func (p *subprocess) stop() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.current != nil {
		_ = p.current.Close() // It has ended either way.
		p.current = nil
	}
}

// workers are the subprocesses that run the probes. Each inherits the agent's
// CPUs, cgroup and mitigations, and has a CPU account of its own.
type workers struct {
	mu       sync.Mutex
	byNumber map[int]*subprocess
}

func newWorkers() *workers { return &workers{byNumber: map[int]*subprocess{0: {flag: workerFlag}}} }

func (w *workers) conn(ctx context.Context, number int) (*rpc.Conn, error) {
	w.mu.Lock()
	worker := w.byNumber[number]
	if worker == nil {
		worker = &subprocess{flag: workerFlag}
		w.byNumber[number] = worker
	}
	w.mu.Unlock()
	return worker.conn(ctx)
}

// each calls do for all the workers side by side.
func (w *workers) each(do func(*subprocess) error) error {
	var group errgroup.Group
	w.mu.Lock()
	for _, worker := range w.byNumber {
		group.Go(func() error { return do(worker) })
	}
	w.mu.Unlock()
	return group.Wait()
}

// renew starts the new workers at once, so that no trial pays for their start.
func (w *workers) renew(ctx context.Context, _ rpc.None) (rpc.None, error) {
	return rpc.None{}, w.each(func(worker *subprocess) error {
		worker.stop()
		_, err := worker.conn(ctx)
		return err
	})
}

func (w *workers) stop() {
	_ = w.each(func(worker *subprocess) error {
		worker.stop()
		return nil
	})
}
