package server

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"tare/internal/agent"
	"tare/internal/agent/probe/disk"
	"tare/internal/agent/rpc"
)

// A keeper is the child of the agent that runs outside programs and owns their
// files. A signal on the parent's death would not do its job: that misses
// grandchildren, and is forgotten by a program that changes user. Instead both
// the keeper and the agent adopt orphans, and whichever outlives the other
// kills them all and removes the scratch folder.
type keeper struct {
	scratch string
	running sync.Map // of process ids to *child
}

func (k *keeper) handlers() []rpc.Handler {
	return []rpc.Handler{
		agent.Run.Handle(k.run),
		agent.Serve.Handle(k.serve),
		agent.ServerCPU.Handle(k.serverCPU),
		agent.Claim.Handle(k.claim),
		agent.WriteFile.Handle(k.writeFile),
		agent.WatchDisk.Handle(disk.Watch),
	}
}

func adoptOrphans() error {
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return fmt.Errorf("adopt orphaned processes: %w", err)
	}
	return nil
}

// sweep kills all that descends from this process and removes the scratch folder.
func sweep(scratch string) {
	killAll(func(p process) bool { return p.parent == os.Getpid() })
	_ = os.RemoveAll(scratch) // Nobody is left to tell.
}

// A keeperLink is the agent's end of its keeper, which starts on first use.
type keeperLink struct {
	process subprocess
	scratch string
	used    atomic.Bool
}

func newKeeperLink() *keeperLink {
	scratch := filepath.Join(os.TempDir(), "tare-"+rand.Text()[:12])
	if abs, err := filepath.Abs(scratch); err == nil {
		scratch = abs
	}
	return &keeperLink{process: subprocess{flag: "--keeper=" + scratch, ownSession: true}, scratch: scratch}
}

// handlers pass the keeper's operations on to it.
func (l *keeperLink) handlers() []rpc.Handler {
	handlers := new(keeper).handlers()
	for i, h := range handlers {
		handlers[i] = h.Forward(l.conn)
	}
	return handlers
}

func (l *keeperLink) conn(ctx context.Context, _ int) (*rpc.Conn, error) {
	if !l.used.Swap(true) {
		if err := adoptOrphans(); err != nil {
			return nil, err
		}
	}
	return l.process.conn(ctx)
}

func (l *keeperLink) stop() {
	if l.used.Load() {
		l.process.stop()
		sweep(l.scratch)
	}
}
