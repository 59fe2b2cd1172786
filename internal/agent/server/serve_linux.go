package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"syscall"
	"time"

	"tare/internal/agent"
)

func (s *supervisor) serve(ctx context.Context, server agent.Server, ready func(int)) (agent.Exit, error) {
	c, err := s.start(ctx, server.Program, &server)
	if err != nil {
		return agent.Exit{}, err
	}
	if err := c.awaitListening(); err != nil {
		return agent.Exit{}, err
	}
	s.running.Store(c.pid, c)
	defer s.running.Delete(c.pid)
	ready(c.pid)
	<-c.ended
	return c.exit.Without(server.Secrets), nil
}

// execServer runs a server that adopts its own orphans, so that their CPU
// time stays its own: sshd does not wait for the process that does the work.
// Only a process itself can ask for that, and it lasts through exec.
func execServer(args []string) error {
	if err := adoptOrphans(); err != nil || len(args) == 0 {
		return err
	}
	return fmt.Errorf("start %s: %w", args[0], syscall.Exec(args[0], args, os.Environ()))
}

func (s *supervisor) serverCPU(_ context.Context, pid int) (time.Duration, error) {
	found, ok := s.running.Load(pid)
	if !ok {
		return 0, errors.New("the server has ended")
	}
	c := found.(*child)
	if err := c.awaitListening(); err != nil {
		return 0, err
	}
	return treeCPU(c.owns)
}

// awaitListening kills a server that takes too long.
func (c *child) awaitListening() error {
	s := c.server
	timeout := cmp.Or(s.ListenTimeout, 20*time.Second)
	deadline := time.Now().Add(timeout)
	for pause := time.Millisecond; ; pause = min(2*pause, 50*time.Millisecond) {
		listens, err := c.listens()
		switch {
		case listens:
			return nil
		case err != nil:
			c.kill(fmt.Errorf("cannot tell whether it listens: %w", err))
		case time.Now().After(deadline):
			c.kill(fmt.Errorf("did not listen on %v within %v", s.Listen, timeout))
		}
		select {
		case <-c.ended:
			exit := c.exit.Without(s.Secrets)
			exit.Failure = cmp.Or(exit.Failure, fmt.Sprintf("exited instead of listening on %v", s.Listen))
			return exit.Err(s.Program.Args[0])
		case <-time.After(pause):
		}
	}
}

// listens reports whether the server itself, and no other process, has the port.
func (c *child) listens() (bool, error) {
	sockets, err := listeners(c.server.Listen, c.server.UDP)
	if err != nil || len(sockets) == 0 {
		return false, err
	}
	tree, err := processTree(c.owns)
	return slices.ContainsFunc(tree, func(p process) bool { return !p.zombie && holds(p.pid, sockets) }), err
}

// holds is also true of a process that hides its
// descriptors, as one does that has changed user.
func holds(pid int, sockets []string) bool {
	entries, err := os.ReadDir(procPath(pid, "fd"))
	return errors.Is(err, fs.ErrPermission) || slices.ContainsFunc(entries, func(fd fs.DirEntry) bool {
		link, err := os.Readlink(procPath(pid, "fd/"+fd.Name()))
		return errors.Is(err, fs.ErrPermission) || slices.Contains(sockets, link)
	})
}
