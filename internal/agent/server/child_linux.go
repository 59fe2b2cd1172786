package server

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"tare/internal/agent"
)

type notInstalled string

func (name notInstalled) Error() string   { return string(name) + " is not installed" }
func (notInstalled) Is(target error) bool { return target == errors.ErrUnsupported }

func lookPath(_ context.Context, name string) (string, error) {
	folders := []string{""}
	if !strings.Contains(name, "/") {
		folders = append(folders, "/usr/local/sbin/", "/usr/local/bin/", "/usr/sbin/", "/usr/bin/", "/sbin/", "/bin/")
	}
	for _, folder := range folders {
		if path, err := exec.LookPath(folder + name); err == nil {
			return path, nil
		}
	}
	return "", notInstalled(name)
}

// A child is a running program. It leads a session of its own, and so has no terminal.
type child struct {
	pid    int
	marker string // in its environment; identifies a daemon that has left the session
	server *agent.Server
	kill   context.CancelCauseFunc
	ended  chan struct{} // exit is set before it closes
	exit   agent.Exit
}

// owns picks the roots of the child's process tree.
func (c *child) owns(p process) bool {
	if p.session == c.pid {
		return true
	}
	if p.parent != os.Getpid() || p.zombie {
		return false
	}
	environ, _ := os.ReadFile(procPath(p.pid, "environ")) // A process that cannot be read has no marker.
	return bytes.Contains(environ, []byte(c.marker))
}

func (s *supervisor) run(ctx context.Context, p agent.Program) (agent.Exit, error) {
	c, err := s.start(ctx, p, nil)
	if err != nil {
		return agent.Exit{}, err
	}
	<-c.ended
	return c.exit, nil
}

// start starts a program, which is killed when ctx ends. server may be nil.
func (s *supervisor) start(ctx context.Context, p agent.Program, server *agent.Server) (*child, error) {
	if len(p.Args) == 0 {
		return nil, errors.New("no program to run")
	}
	path, err := lookPath(ctx, p.Args[0])
	if err != nil {
		return nil, err
	}
	c := &child{marker: "TARE_PROCESS=" + rand.Text(), server: server, ended: make(chan struct{})}
	ctx, c.kill = context.WithCancelCause(ctx)
	cmd := exec.CommandContext(ctx, path, p.Args[1:]...)
	if server != nil {
		cmd.Path = "/proc/self/exe"
		cmd.Args = append([]string{os.Args[0], agent.Command, "--server", "--"}, cmd.Args...)
	}
	cmd.Dir, cmd.SysProcAttr = p.Dir, attributes(p)
	// Other locales change the numbers and messages that are read back.
	cmd.Env = append(append(cmd.Environ(), "LC_ALL=C", c.marker), p.Env...)
	stdout, err := newOutputBuffer()
	if err != nil {
		return nil, err
	}
	stderr, err := newOutputBuffer()
	if err != nil {
		stdout.finish()
		return nil, err
	}
	cmd.Stdout, cmd.Stderr = stdout.sink, stderr.sink
	began := time.Now()
	if err := cmd.Start(); err != nil {
		stdout.finish()
		stderr.finish()
		return nil, fmt.Errorf("start %s: %w", p.Args[0], err)
	}
	c.pid = cmd.Process.Pid
	go func() {
		defer close(c.ended)
		c.wait(ctx, cmd, p.Timeout, began)
		killAll(c.owns)
		c.exit.Stdout, c.exit.Stderr = stdout.finish(), stderr.finish()
		c.exit.Truncated = stdout.lost+stderr.lost > 0
	}()
	return c, nil
}

func (c *child) wait(ctx context.Context, cmd *exec.Cmd, timeout time.Duration, began time.Time) {
	defer c.kill(nil)
	if timeout > 0 {
		defer time.AfterFunc(timeout, func() { c.kill(fmt.Errorf("did not end within %v", timeout)) }).Stop()
	}
	if err := cmd.Wait(); err != nil && ctx.Err() != nil {
		c.exit.Failure = context.Cause(ctx).Error()
	} else if err != nil {
		c.exit.Failure = err.Error()
	}
	c.exit.Elapsed = time.Since(began)
	if state := cmd.ProcessState; state != nil {
		c.exit.CPU = state.UserTime() + state.SystemTime()
	}
	_ = syscall.Kill(-c.pid, syscall.SIGKILL) // The group is usually empty.
}

func attributes(p agent.Program) *syscall.SysProcAttr {
	const nobody = 65534
	attr := &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGKILL}
	if p.NotRoot && os.Geteuid() == 0 {
		attr.Cloneflags = syscall.CLONE_NEWUSER
		attr.UidMappings = []syscall.SysProcIDMap{{ContainerID: nobody, HostID: 0, Size: 1}}
		attr.GidMappings = []syscall.SysProcIDMap{{ContainerID: nobody, HostID: os.Getegid(), Size: 1}}
	}
	return attr
}

// An outputBuffer keeps the start and the end of one output stream. It has a pipe of
// its own, as exec's would hold up the clock until grandchildren close it.
type outputBuffer struct {
	source, sink *os.File
	drained      chan struct{}
	text         []byte
	lost         int
}

func newOutputBuffer() (*outputBuffer, error) {
	source, sink, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	c := &outputBuffer{source: source, sink: sink, drained: make(chan struct{})}
	go func() {
		defer close(c.drained)
		_, _ = io.Copy(c, source) // What was read is all there is.
	}()
	return c, nil
}

func (c *outputBuffer) Write(p []byte) (int, error) {
	c.text = append(c.text, p...)
	if len(c.text) > 2*agent.MaxOutput {
		c.trim()
	}
	return len(p), nil
}

func (c *outputBuffer) trim() {
	if extra := len(c.text) - agent.MaxOutput; extra > 0 {
		c.text = append(c.text[:agent.MaxOutput/2], c.text[agent.MaxOutput/2+extra:]...)
		c.lost += extra
	}
}

// finish returns the text, once the writers have ended.
func (c *outputBuffer) finish() string {
	_ = c.sink.Close()
	_ = c.source.SetReadDeadline(time.Now().Add(2 * time.Second))
	<-c.drained
	_ = c.source.Close()
	c.trim()
	if c.lost == 0 {
		return string(c.text)
	}
	// Whole lines only: half a number would still read as a number.
	head, tail := c.text[:agent.MaxOutput/2], c.text[agent.MaxOutput/2:]
	head = head[:bytes.LastIndexByte(head, '\n')+1]
	_, tail, _ = bytes.Cut(tail, []byte("\n"))
	return string(head) + agent.Gap + string(tail)
}
