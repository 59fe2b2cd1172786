package lab

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"runtime"
	"sync"

	"golang.org/x/sys/unix"

	"tare/internal/agent/embed"
)

// agentProgramFD is where the init process finds agentProgram.
const agentProgramFD = 4

// self runs this program again. /proc/self/exe leads to it in every namespace, and
// after its file has been removed.
func self(args ...string) *exec.Cmd { return command("/proc/self/exe", args) }

// agentCommand runs the agent from the init process.
func agentCommand(args ...string) *exec.Cmd {
	return command(fmt.Sprintf("/proc/self/fd/%d", agentProgramFD), args)
}

func command(path string, args []string) *exec.Cmd {
	cmd := exec.Command(path, args...) //nolint:noctx // It outlives the call that starts it.
	cmd.Args[0] = os.Args[0]
	return cmd
}

// agentProgram is the program that holds the lab's agents. The embedded one has the same code as
// tare's own, and without the Kubernetes client it starts several times faster, which every batch pays for.
var agentProgram = sync.OnceValues(func() (*os.File, error) {
	program, err := embeddedAgent()
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
		return os.OpenFile("/proc/self/exe", unix.O_PATH, 0)
	}
	return program, err
})

// embeddedAgent fails with fs.ErrNotExist where this build has none, and with
// fs.ErrPermission where the machine runs no program from memory (vm.memfd_noexec).
func embeddedAgent() (*os.File, error) {
	data, err := embed.Embedded(runtime.GOARCH)
	if err != nil {
		return nil, err
	}
	fd, err := unix.MemfdCreate("tare-agent", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, fmt.Errorf("unpack the agent: %w", err)
	}
	program := os.NewFile(uintptr(fd), "tare-agent")
	if err = program.Chmod(0o555); err == nil {
		_, err = program.Write(data)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("unpack the agent: %w", err), program.Close())
	}
	return program, nil
}
