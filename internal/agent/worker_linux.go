package agent

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"sync"

	"tare/internal/rpc"
)

// A worker is the child process that runs the probes. It starts on first use,
// and ends as the agent does: when its input closes.
type worker struct {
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
	cmd := exec.Command("/proc/self/exe", Command, "--worker") //nolint:noctx // It outlives the call that starts it.
	cmd.Args[0] = os.Args[0]
	stream, err := rpc.Spawn(cmd)
	if err == nil {
		w.current, err = rpc.Dial(ctx, stream)
	}
	if err != nil {
		return nil, fmt.Errorf("start the probes' process: %w", err)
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
