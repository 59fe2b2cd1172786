package lab

import (
	"context"
	"errors"
	"os/exec"
	"syscall"

	"tare/internal/agent/machine"
	"tare/internal/agent/rpc"
	"tare/internal/target"
)

func chooseCPUs(_ context.Context, l *lab) error {
	numbers, err := machine.AllowedCPUs()
	if err != nil {
		return err
	}
	allowed := machine.CPUs("/", numbers)
	l.cpus, err = cpuKey.Of(l.Options).choose(allowed)
	l.layout.CPUs, l.spareCPU = l.cpus, anyCPU
	if spare, ok := bestCPU(allowed, l.cpus[:]...); ok && l.cpus[0] != anyCPU {
		l.spareCPU = spare
	}
	return err
}

// pinThread holds the calling thread to a CPU, and with it all that it starts.
func pinThread(cpu int) error {
	if cpu == anyCPU {
		return nil
	}
	return machine.PinThread(cpu)
}

// start runs a process in a stack's namespace and on its CPU, and leaves it to the reaper.
func (st *stack) start(cmd *exec.Cmd) (pid int, err error) {
	if st.cgroup != nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{UseCgroupFD: true, CgroupFD: int(st.cgroup.Fd())}
	}
	err = st.Do(func() error {
		if err := pinThread(st.cpu); err != nil {
			return err
		}
		return cmd.Start()
	})
	if err != nil {
		return 0, err
	}
	pid = cmd.Process.Pid
	return pid, cmd.Process.Release()
}

func (l *lab) startAgent(_ context.Context, at stackName) (rpc.None, error) {
	stream, stderr, err := receiveFiles(at)
	if err != nil {
		return rpc.None{}, err
	}
	defer stream.Close()
	defer stderr.Close()
	st := l.stacks[at]
	if st == nil {
		return rpc.None{}, errors.New("the lab has no such namespace")
	}
	cmd := agentCommand(target.AgentArgs(l.Options)...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = stream, stream, stderr
	_, err = st.start(cmd)
	return rpc.None{}, err
}
