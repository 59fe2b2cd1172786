package e2e

import (
	"fmt"
	"net"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/prometheus/procfs"

	"tare/internal/target/lab"
	"tare/internal/testenv"
)

// labProcesses returns all that descend from a command.
func labProcesses(t *testing.T, c *command) []procfs.ProcStat {
	t.Helper()
	all, err := procfs.AllProcs()
	if err != nil {
		t.Fatal(err)
	}
	children := map[int][]procfs.ProcStat{}
	for _, p := range all {
		if stat, err := p.Stat(); err == nil {
			children[stat.PPID] = append(children[stat.PPID], stat)
		}
	}
	found := children[c.Process.Pid]
	for i := 0; i < len(found); i++ {
		found = append(found, children[found[i].PID]...)
	}
	if len(found) == 0 {
		t.Fatalf("the run has no processes: %s", c)
	}
	return found
}

// procFile returns nothing for a process that has ended.
func procFile(p procfs.ProcStat, name string) string {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/%s", p.PID, name))
	return string(text)
}

func awaitLabGone(t *testing.T, processes []procfs.ProcStat) {
	t.Helper()
	await(t, func() bool {
		return !slices.ContainsFunc(processes, func(was procfs.ProcStat) bool {
			p, err := procfs.NewProc(was.PID)
			if err != nil {
				return false
			}
			now, err := p.Stat()
			return err == nil && now.Starttime == was.Starttime && now.State != "Z"
		})
	}, "the lab's processes to end")
}

func longLabRun(t *testing.T, plain bool, subjects ...string) *command {
	t.Helper()
	needLab(t)
	args := []string{"run", "--workload", "tcp-rr", "--rounds", "2000"}
	for _, s := range subjects {
		args = append(args, "--subject", s)
	}
	return inLab(t, plain, args...).start().awaitTrials(len(subjects))
}

func TestLabIsIsolatedAndEndsWithAKilledRun(t *testing.T) {
	t.Parallel()
	for _, plain := range []bool{false, true} {
		c := longLabRun(t, plain, "host", "vxlan", "macvlan")
		processes := labProcesses(t, c)
		ownNet, _ := os.Readlink("/proc/self/ns/net")
		for _, p := range processes {
			if ns, _ := os.Readlink(fmt.Sprintf("/proc/%d/ns/net", p.PID)); ns == ownNet {
				t.Errorf("%q runs in the machine's network", procFile(p, "cmdline"))
			}
			if p.PGRP == syscall.Getpgrp() {
				t.Errorf("Ctrl-C would reach %q", procFile(p, "cmdline"))
			}
		}
		addrs, err := net.InterfaceAddrs()
		if text := fmt.Sprint(addrs); err != nil || strings.Contains(text, "198.18.1.") ||
			strings.Contains(text, "198.19.1.") {
			t.Errorf("the machine has the addresses %s (%v)", text, err)
		}
		if err := c.Process.Kill(); err != nil {
			t.Fatal(err)
		}
		c.wait()
		awaitLabGone(t, processes)
	}
}

// podCgroupLeft returns a test for whether the cgroup of the processes' pods exists.
func podCgroupLeft(t *testing.T, processes []procfs.ProcStat) func() bool {
	t.Helper()
	mounts, err := procfs.GetMounts()
	if err != nil {
		t.Fatal(err)
	}
	for _, p := range processes {
		_, path, _ := strings.Cut("\n"+procFile(p, "cgroup"), "\n0::")
		for _, m := range mounts {
			if m.FSType == "cgroup2" && strings.Contains(path, "tare-lab-") {
				dir := m.MountPoint + "/" + strings.TrimPrefix(strings.TrimSpace(path), m.Root)
				left := func() bool { _, err := os.Stat(dir); return err == nil }
				if left() {
					return left
				}
			}
		}
	}
	t.Fatal("no agent runs in a cgroup of the lab's")
	return nil
}

func TestLabRemovesItsCgroupAfterAKilledRun(t *testing.T) {
	t.Parallel()
	testenv.Root(t)
	c := longLabRun(t, false, "ebpf,encrypt=wireguard-go")
	processes := labProcesses(t, c)
	left := podCgroupLeft(t, processes)
	if err := c.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	c.wait()
	awaitLabGone(t, processes)
	if left() {
		t.Error("the cgroup is still there")
	}
}

// Serial, because `tare clean` would remove what other tests expect to go by itself.
func TestCleanRemovesTheCgroupOfAKilledLab(t *testing.T) {
	testenv.Root(t)
	c := longLabRun(t, false, "ebpf")
	tare(t, "clean").exits(0).prints("its run is alive")
	// tare is stopped first, so that it cannot clean up when the lab's process dies.
	if err := c.Process.Signal(syscall.SIGSTOP); err != nil {
		t.Fatal(err)
	}
	processes := labProcesses(t, c)
	left := podCgroupLeft(t, processes)
	for _, p := range processes {
		if p.PPID == c.Process.Pid && strings.Contains(procFile(p, "cmdline"), lab.Command) {
			if err := syscall.Kill(p.PID, syscall.SIGKILL); err != nil {
				t.Error(err)
			}
		}
	}
	if err := c.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	c.wait()
	awaitLabGone(t, processes)
	tare(t, "clean").exits(0)
	if left() {
		t.Error("the cgroup is still there")
	}
}
