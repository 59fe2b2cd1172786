package server

import (
	"context"
	"fmt"
	"io"
	"os"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"tare/internal/agent"
	"tare/internal/agent/probe/disk"
	"tare/internal/agent/rpc"
	"tare/internal/agent/scratch"
)

// A supervisor is the child of the agent that runs outside programs and owns their
// files. A signal on the parent's death would not do its job: that misses
// grandchildren, and is forgotten by a program that changes user. Instead both
// the supervisor and the agent adopt orphans, and whichever outlives the other
// kills them all and removes the scratch folder. If both are killed, it is left to scratch.Sweep.
type supervisor struct {
	scratch string
	running sync.Map // of process ids to *child

	mu          sync.Mutex
	scratchLock io.Closer // nil until the folder is made
}

func (s *supervisor) makeScratch() (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, missing := os.Stat(s.scratch); missing != nil {
		s.scratchLock, err = scratch.Make(s.scratch)
	}
	return err
}

func (s *supervisor) handlers() []rpc.Handler {
	return []rpc.Handler{
		agent.Run.Handle(s.run),
		agent.Serve.Handle(s.serve),
		agent.ServerCPU.Handle(s.serverCPU),
		agent.Claim.Handle(s.claim),
		agent.WriteFile.Handle(s.writeFile),
		agent.WatchDisk.Handle(disk.Watch),
	}
}

func adoptOrphans() error {
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return fmt.Errorf("adopt orphaned processes: %w", err)
	}
	return nil
}

// cleanUp kills all that descends from this process and removes the scratch folder.
func cleanUp(folder string) {
	killAll(func(p process) bool { return p.parent == os.Getpid() })
	_ = os.RemoveAll(folder) // Nobody is left to report a failure to.
}

// A supervisorClient is the agent's connection to its supervisor, which starts on first use.
type supervisorClient struct {
	process subprocess
	scratch string
	used    atomic.Bool
}

func newSupervisorClient() *supervisorClient {
	folder := scratch.NewPath()
	return &supervisorClient{process: subprocess{flag: "--supervisor=" + folder, ownSession: true}, scratch: folder}
}

// handlers pass the supervisor's operations on to it.
func (c *supervisorClient) handlers() []rpc.Handler {
	handlers := new(supervisor).handlers()
	for i, h := range handlers {
		handlers[i] = h.Forward(c.conn)
	}
	return handlers
}

func (c *supervisorClient) conn(ctx context.Context, _ int) (*rpc.Conn, error) {
	if !c.used.Swap(true) {
		if err := adoptOrphans(); err != nil {
			return nil, err
		}
	}
	return c.process.conn(ctx)
}

func (c *supervisorClient) stop() {
	if c.used.Load() {
		c.process.stop()
		cleanUp(c.scratch)
	}
}
