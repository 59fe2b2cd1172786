package lab

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"tare/internal/agent/rpc"
	"tare/internal/version"
)

// fdSocketFD is where the init process finds its end of initClient.fdSocket.
const fdSocketFD = 3

// An initProcess serves one lab.
type initProcess struct {
	// mu is held by each operation and by the reaper, so that the reaper never collects a
	// child that an operation is waiting for.
	mu  sync.Mutex
	lab lab
}

// Main runs an init process until its standard input ends. args follow Command.
func Main(args []string) error {
	if slices.Equal(args, []string{tunnelCommand}) && os.Getppid() == 1 {
		return serveTunnel()
	}
	// An init process mounts file systems and signals every process that it can see.
	if len(args) > 0 || os.Getpid() != 1 || !isFDSocket(fdSocketFD) {
		return errors.New(Command + " is started by tare itself, in namespaces of its own; try `tare run`")
	}
	unix.CloseOnExec(fdSocketFD)
	unix.CloseOnExec(agentProgramFD)
	ctx, stop := rpc.SignalContext()
	defer stop()

	p := &initProcess{}
	go p.reap()
	err := rpc.Serve(ctx, os.Stdin, os.Stdout, rpc.Hello{Protocol: protocol.Fingerprint(), Version: version.String()},
		handle(p, opBuild, (*lab).build),
		handle(p, opStartAgent, (*lab).startAgent),
		handle(p, opWatchPath, (*lab).watchPath),
		handle(p, opReadPath, (*lab).readPath),
		handle(p, opAttach, (*lab).attach),
	)
	return errors.Join(err, p.shutDown())
}

func isFDSocket(fd int) bool {
	socketType, err := unix.GetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_TYPE)
	return err == nil && socketType == unix.SOCK_SEQPACKET
}

func handle[Req, Resp any](
	p *initProcess, op rpc.Op[Req, Resp], method func(*lab, context.Context, Req) (Resp, error),
) rpc.Handler {
	return op.Handle(func(ctx context.Context, req Req) (Resp, error) {
		p.mu.Lock()
		defer p.mu.Unlock()
		return method(&p.lab, ctx, req)
	})
}

// reap collects agents and orphans, as a namespace's first process must.
func (p *initProcess) reap() {
	ended := make(chan os.Signal, 1)
	signal.Notify(ended, unix.SIGCHLD)
	for range ended {
		p.mu.Lock()
		childrenLeft()
		p.mu.Unlock()
	}
}

// childrenLeft collects the children that have ended, and reports whether any still runs.
func childrenLeft() bool {
	for {
		if pid, err := unix.Wait4(-1, nil, unix.WNOHANG, nil); pid <= 0 {
			return !errors.Is(err, unix.ECHILD)
		}
	}
}

// shutDown ends every other process of the init process's PID namespace, first gently so
// that agents remove their files, and undoes what would outlive the namespaces.
func (p *initProcess) shutDown() error {
	for _, sig := range []unix.Signal{unix.SIGTERM, unix.SIGKILL} {
		_ = unix.Kill(-1, sig) // There may be none.
		for limit := time.Now().Add(2 * time.Second); childrenLeft() && time.Now().Before(limit); {
			time.Sleep(2 * time.Millisecond)
		}
	}
	if !p.mu.TryLock() {
		// The reaper holds the lock only briefly. A stuck operation must not block the exit.
		time.Sleep(100 * time.Millisecond)
		if !p.mu.TryLock() {
			return errors.New("an operation did not end")
		}
	}
	var errs []error
	for i := len(p.lab.atExit) - 1; i >= 0; i-- {
		errs = append(errs, p.lab.atExit[i]())
	}
	return errors.Join(errs...)
}

// isolateMounts keeps the init process's mounts from the machine, and shows it its own processes.
func isolateMounts(context.Context, *lab) error {
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return explainDenial("keep its mounts private", err)
	}
	if err := unix.Mount("proc", "/proc", "proc", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, ""); err != nil {
		return explainDenial("mount its own /proc", err)
	}
	return nil
}

// receiveFiles takes the two descriptors that were sent for an agent.
func receiveFiles(at stackName) (stream, stderr *os.File, err error) {
	for {
		name, rights := make([]byte, 64), make([]byte, unix.CmsgSpace(2*4))
		n, rightsLen, _, _, err := unix.Recvmsg(fdSocketFD, name, rights, unix.MSG_CMSG_CLOEXEC|unix.MSG_DONTWAIT)
		if err != nil {
			return nil, nil, fmt.Errorf("receive the agent's streams: %w", err)
		}
		var fds []int
		if messages, _ := unix.ParseSocketControlMessage(rights[:rightsLen]); len(messages) == 1 {
			fds, _ = unix.ParseUnixRights(&messages[0]) // Counted next.
		}
		if len(fds) != 2 {
			return nil, nil, fmt.Errorf("receive the agent's streams: got %d descriptors, want 2", len(fds))
		}
		if stackName(name[:n]) == at {
			return os.NewFile(uintptr(fds[0]), "stream"), os.NewFile(uintptr(fds[1]), "stderr"), nil
		}
		_, _ = unix.Close(fds[0]), unix.Close(fds[1])
	}
}
