package server

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"sync"
	"syscall"

	"tare/internal/agent"
	"tare/internal/agent/rpc"
)

// A worker is the child process that runs the probes. It starts on first use,
// and ends as the agent does: when its input closes.
type worker struct {
	role       string // the flag that it starts with, where not --worker
	ownSession bool   // spares it from signals to the agent's process group

	mu      sync.Mutex
	current *rpc.Conn
}

func (w *worker) conn(ctx context.Context) (*rpc.Conn, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.current != nil && w.current.Err() == nil {
		return w.current, nil
	}
	// The link still leads to this program after its file has been removed.
	cmd := exec.Command("/proc/self/exe", agent.Command, cmp.Or(w.role, "--worker")) //nolint:noctx // It outlives the call that starts it.
	cmd.Args[0] = os.Args[0]
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: w.ownSession}
	stream, err := rpc.Spawn(cmd)
	if err == nil {
		w.current, err = rpc.Dial(ctx, stream)
	}
	if err != nil {
		return nil, fmt.Errorf("start the agent's child process: %w", err)
	}
	return w.current, nil
}

func (w *worker) renew(ctx context.Context, _ rpc.None) (rpc.None, error) {
	w.stop()
	_, err := w.conn(ctx)
	return rpc.None{}, err
}

func (w *worker) stop() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.current != nil {
		_ = w.current.Close() // It has ended either way.
		w.current = nil
	}
}
