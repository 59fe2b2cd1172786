package lab

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"tare/internal/agent"
	"tare/internal/agent/rpc"
	"tare/internal/target"
)

// An initClient is the command line's connection to one init process.
type initClient struct {
	*rpc.Conn
	// fdSocket is a socket that carries descriptors to the init process.
	fdSocket *os.File
}

// launch starts an init process, in a user namespace unless this process has the rights itself.
func launch(ctx context.Context) (*initClient, error) {
	if os.Geteuid() == 0 {
		if c, err := launchAs(ctx, false); !errors.Is(err, errors.ErrUnsupported) {
			return c, err
		}
	}
	return launchAs(ctx, true)
}

func launchAs(ctx context.Context, rootless bool) (*initClient, error) {
	program, err := agentProgram()
	if err != nil {
		return nil, err
	}
	fdSocket, theirs, err := socketPair(unix.SOCK_SEQPACKET)
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	cmd := self(Command)
	cmd.ExtraFiles, cmd.SysProcAttr = []*os.File{theirs, program}, isolation(rootless)
	stream, err := rpc.Spawn(cmd)
	if err != nil {
		return nil, errors.Join(explainDenial("create namespaces", err), fdSocket.Close())
	}
	conn, err := rpc.Dial(ctx, stream)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("start the lab's init process: %w", err), fdSocket.Close())
	}
	return &initClient{conn, fdSocket}, nil
}

// isolation gives the init process its namespaces, and a session of its own so that
// Ctrl-C reaches only the command line.
func isolation(rootless bool) *syscall.SysProcAttr {
	attr := &syscall.SysProcAttr{Setsid: true, Cloneflags: unix.CLONE_NEWNET | unix.CLONE_NEWNS | unix.CLONE_NEWPID}
	if rootless {
		// The user keeps their own id and gains capabilities. Servers that find
		// themselves to be root try to become another user, and none is mapped.
		attr.Cloneflags |= unix.CLONE_NEWUSER
		attr.UidMappings = []syscall.SysProcIDMap{{ContainerID: os.Geteuid(), HostID: os.Geteuid(), Size: 1}}
		attr.GidMappings = []syscall.SysProcIDMap{{ContainerID: os.Getegid(), HostID: os.Getegid(), Size: 1}}
		attr.AmbientCaps = []uintptr{
			unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN, unix.CAP_NET_RAW, unix.CAP_NET_BIND_SERVICE,
		}
	}
	return attr
}

// explainDenial explains a failure to make or use the init process's namespaces.
func explainDenial(action string, err error) error {
	if !isAny(err, unix.EPERM, unix.EACCES, unix.ENOSPC, unix.EINVAL, unix.EROFS) {
		return fmt.Errorf("%s: %w", action, err)
	}
	return target.Unsupported("the lab may not %s: %w; %s", action, err, namespaceRemedy("/proc/sys"))
}

// namespaceRemedy says how to get namespaces on a machine with these sysctls.
func namespaceRemedy(sysctls string) string {
	for _, limit := range []struct{ name, blocking, cause, allowing string }{
		{
			"kernel.apparmor_restrict_unprivileged_userns", "1",
			"AppArmor limits user namespaces here, as on Ubuntu 23.10 and later", "0",
		},
		{"kernel.unprivileged_userns_clone", "0", "user namespaces are kept for root here", "1"},
		{"user.max_user_namespaces", "0", "user namespaces are switched off here", "15000"},
	} {
		value, _ := os.ReadFile(sysctls + "/" + strings.Replace(limit.name, ".", "/", 1)) // Few kernels have them all.
		if strings.TrimSpace(string(value)) == limit.blocking {
			return fmt.Sprintf("%s: run tare with sudo, or lift the limit with `sudo sysctl %s=%s`",
				limit.cause, limit.name, limit.allowing)
		}
	}
	return "run tare with sudo, or in a container that was started with --privileged"
}

func socketPair(socketType int) (a, b *os.File, err error) {
	fds, err := unix.Socketpair(unix.AF_UNIX, socketType|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, nil, fmt.Errorf("create socket pair: %w", err)
	}
	return os.NewFile(uintptr(fds[0]), "socket"), os.NewFile(uintptr(fds[1]), "socket"), nil
}

// Close ends the init process and waits until all its processes have gone.
func (c *initClient) Close() error { return errors.Join(c.Conn.Close(), c.fdSocket.Close()) }

// startAgent returns a new agent, whose messages do not pass through the init process.
func (c *initClient) startAgent(ctx context.Context, at stackName) (*agent.Client, error) {
	stream, theirs, err := newAgentStream()
	if err != nil {
		return nil, err
	}
	// The name lets the init process drop descriptors whose call was cancelled.
	err = unix.Sendmsg(int(c.fdSocket.Fd()), []byte(at), unix.UnixRights(int(theirs[0].Fd()), int(theirs[1].Fd())), nil,
		unix.MSG_NOSIGNAL)
	if err = errors.Join(err, theirs[0].Close(), theirs[1].Close()); err == nil {
		_, err = opStartAgent.Call(ctx, c.Conn, at)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("start agent in %s: %w", at, err), stream.Close())
	}
	return agent.Connect(ctx, stream)
}

// An agentStream ends with what the agent wrote to standard error, if anything.
type agentStream struct {
	net.Conn
	stderr       rpc.Tail
	stderrClosed chan struct{} // closed when its standard error is
}

// newAgentStream also returns the agent's descriptors: its stream and its standard error.
func newAgentStream() (*agentStream, [2]*os.File, error) {
	ours, theirs, err := socketPair(unix.SOCK_STREAM)
	if err != nil {
		return nil, [2]*os.File{}, err
	}
	defer ours.Close()
	conn, err := net.FileConn(ours)
	if err != nil {
		return nil, [2]*os.File{}, errors.Join(err, theirs.Close())
	}
	stderr, agentStderr, err := os.Pipe()
	if err != nil {
		return nil, [2]*os.File{}, errors.Join(err, theirs.Close(), conn.Close())
	}
	s := &agentStream{Conn: conn, stderrClosed: make(chan struct{})}
	go func() {
		defer close(s.stderrClosed)
		defer stderr.Close()
		_, _ = io.Copy(&s.stderr, stderr) // The text only adds to another error.
	}()
	return s, [2]*os.File{theirs, agentStderr}, nil
}

func (s *agentStream) Read(b []byte) (int, error) {
	n, err := s.Conn.Read(b)
	if errors.Is(err, io.EOF) {
		s.await(time.Second)
		if stderr := s.stderr.String(); stderr != "" {
			err = errors.New(stderr)
		}
	}
	return n, err
}

// Close gives the agent time to remove its files.
func (s *agentStream) Close() error {
	err := s.Conn.Close()
	s.await(6 * time.Second)
	return err
}

func (s *agentStream) await(timeout time.Duration) {
	select {
	case <-s.stderrClosed:
	case <-time.After(timeout):
	}
}
