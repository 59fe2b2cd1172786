package server_test

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"tare/internal/agent"
	"tare/internal/agent/probe"
	"tare/internal/agent/rpc"
	"tare/internal/agent/server"
)

// The test binary also plays the agent and a server.
func init() {
	switch {
	case len(os.Args) > 1 && os.Args[1] == agent.Command:
		if err := server.Main(os.Args[2:], os.Stdin, os.Stdout); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		os.Exit(0)
	case len(os.Args) == 3 && os.Args[1] == "busy-server":
		for used := new(syscall.Rusage); used.Utime.Nano()+used.Stime.Nano() < 1e8; {
			_ = syscall.Getrusage(syscall.RUSAGE_SELF, used)
		}
		l, err := net.ListenTCP("tcp", net.TCPAddrFromAddrPort(netip.MustParseAddrPort(os.Args[2])))
		if err == nil {
			_, err = l.Accept()
		}
		fmt.Fprintln(os.Stderr, "disturbed:", err)
		os.Exit(1)
	}
}

type testAgent struct {
	*rpc.Conn
	cmd *exec.Cmd
	tmp string
}

func startAgent(t *testing.T, flags ...string) testAgent {
	t.Helper()
	args := append([]string{agent.Command}, flags...)
	cmd := exec.Command(os.Args[0], args...) //nolint:noctx // Closing its input ends it.
	a := testAgent{cmd: cmd, tmp: t.TempDir()}
	// A race must end the agent, because nobody reads its standard error while it lives.
	a.cmd.Env = append(os.Environ(), "TMPDIR="+a.tmp, "GORACE=halt_on_error=1 "+os.Getenv("GORACE"))
	stream, err := rpc.Spawn(a.cmd)
	if err != nil {
		t.Fatal(err)
	}
	client, err := agent.Connect(t.Context(), stream)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = client.Close() })
	a.Conn = client.Conn
	return a
}

// loopback is an address of this process's own, so that no other test competes for its ports.
var loopback = netip.AddrFrom4([4]byte{127, byte(1 + os.Getpid()>>16), byte(os.Getpid() >> 8), byte(os.Getpid())})

func (a testAgent) claim(t *testing.T, ports int) agent.Claimed {
	t.Helper()
	claimed, _, err := agent.Claim.Start(t.Context(), a.Conn, agent.ClaimRequest{
		Addr: loopback, Range: probe.PortRange{First: 27200, Last: 27231}, Count: ports,
	})
	if err != nil {
		t.Fatal(err)
	}
	return claimed
}

func await(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting for", what)
		}
	}
}

func processEnded(pid string) bool {
	stat, err := os.ReadFile("/proc/" + pid + "/stat")
	return err != nil || strings.Contains(string(stat), ") Z ")
}

func TestRunProgram(t *testing.T) {
	a := startAgent(t)
	run := func(p agent.Program) agent.Exit {
		t.Helper()
		exit, err := agent.Run.Call(t.Context(), a.Conn, p)
		if err != nil {
			t.Fatal(err)
		}
		return exit
	}
	exit := run(agent.Program{Args: []string{"echo", "$HOME; *"}})
	if exit.Stdout != "$HOME; *\n" || exit.Err("echo") != nil {
		t.Errorf("arguments were not passed as they are: %+v", exit)
	}
	exit = run(agent.Program{Args: []string{"sh", "-c", "echo $WORD >&2; exit 3"}, Env: []string{"WORD=sorry"}})
	if got := fmt.Sprint(exit.Err("sh")); got != "sh: exit status 3: sorry" {
		t.Errorf("failure reads %q", got)
	}
	exit = run(agent.Program{Args: []string{"sleep", "100"}, Timeout: 50 * time.Millisecond})
	if exit.Failure != "did not end within 50ms" {
		t.Errorf("a hang gives %+v", exit)
	}
	exit = run(agent.Program{Args: []string{"seq", "500000"}})
	if !exit.Truncated || len(exit.Stdout) > agent.MaxOutput+100 || !strings.HasPrefix(exit.Stdout, "1\n") ||
		!strings.HasSuffix(exit.Stdout, "\n500000\n") {
		t.Errorf("long output: kept %d bytes, truncated %v", len(exit.Stdout), exit.Truncated)
	}
	exit = run(agent.Program{Args: []string{"sh", "-c", "sleep 100 & echo $!; setsid sleep 100 & echo $!; sleep 0.2"}})
	for pid := range strings.FieldsSeq(exit.Stdout) {
		await(t, "the end of leftover "+pid, func() bool { return processEnded(pid) })
	}
	_, err := agent.LookPath.Call(t.Context(), a.Conn, "tare-no-such-program")
	if !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("a missing program gives %v", err)
	}
}

func TestServeProgram(t *testing.T) {
	a := startAgent(t)
	at := netip.AddrPortFrom(loopback, a.claim(t, 1).Ports[0])
	if other := startAgent(t).claim(t, 1); other.Ports[0] == at.Port() {
		t.Error("two agents claimed the same port")
	}
	// The listener is a grandchild, and dies of any connection.
	args := []string{"sh", "-c", `"$0" busy-server "$1"; exit $?`, os.Args[0], at.String()}
	server := agent.Server{Listen: at, Program: agent.Program{Args: args}}
	pid, job, err := agent.Serve.Start(t.Context(), a.Conn, server)
	if err != nil {
		t.Fatal(err)
	}
	cpu, err := agent.ServerCPU.Call(t.Context(), a.Conn, pid)
	if err != nil || cpu < 100*time.Millisecond || cpu > time.Second {
		t.Errorf("100 ms of CPU read as %v, %v", cpu, err)
	}
	_, _, err = agent.Serve.Start(t.Context(), a.Conn, server)
	if err == nil || !strings.Contains(err.Error(), "address already in use") {
		t.Errorf("a server whose port another holds gives %v", err)
	}
	if exit, err := job.Stop(t.Context()); err != nil || exit.Stderr != "" || !processEnded(strconv.Itoa(pid)) {
		t.Errorf("stop gives %+v, %v", exit, err)
	}
	neverListens := agent.Server{
		Listen: at, ListenTimeout: 50 * time.Millisecond, Program: agent.Program{Args: []string{"sleep", "100"}},
	}
	_, _, err = agent.Serve.Start(t.Context(), a.Conn, neverListens)
	if err == nil || !strings.Contains(err.Error(), "did not listen") {
		t.Errorf("a server that never listens gives %v", err)
	}
}

// The kernel sends SIGPIPE for a write to any socket or pipe whose reader has gone.
func TestBrokenPipeDoesNotEndTheAgent(t *testing.T) {
	a := startAgent(t)
	check(t, a.cmd.Process.Signal(syscall.SIGPIPE))
	// Its programs must still die of that signal, as they would anywhere else.
	program := agent.Program{Args: []string{"sh", "-c", "sleep 0.2; kill -PIPE $$"}}
	exit, err := agent.Run.Call(t.Context(), a.Conn, program)
	if err != nil || !strings.Contains(exit.Failure, "broken pipe") {
		t.Errorf("got %+v, %v", exit, err)
	}
}

func TestWriteFile(t *testing.T) {
	a := startAgent(t)
	dir := a.claim(t, 0).Dir
	path := filepath.Join(dir, "sub", "file")
	_, err := agent.WriteFile.Call(t.Context(), a.Conn, agent.File{Path: path, Data: []byte("x"), Random: 3<<20 + 5})
	if err != nil {
		t.Fatal(err)
	}
	if info, err := os.Stat(path); err != nil || info.Size() != 3<<20+6 || info.Mode() != 0o600 {
		t.Errorf("file is %v, %v", info, err)
	}
	if _, err := agent.WriteFile.Call(t.Context(), a.Conn, agent.File{Path: dir + "/../../outside"}); err == nil {
		t.Error("wrote outside the scratch folder")
	}
}

func TestProgramsEndWithAgent(t *testing.T) {
	const script = `sleep 100 & a=$!; setsid env -i sleep 100 >&- 2>&- & b=$!; c=
		if [ $(id -u) = 0 ]; then setpriv --reuid 65534 sleep 100 & c=$!; fi
		echo $PPID $$ $a $b $c > new; mv new pids; wait`
	for _, how := range []string{"closed", "killed", "supervisor killed"} {
		t.Run(how, func(t *testing.T) {
			a := startAgent(t)
			dir := a.claim(t, 0).Dir
			go func() {
				_, _ = agent.Run.Call(t.Context(), a.Conn, agent.Program{Args: []string{"sh", "-c", script}, Dir: dir})
			}()
			var pids []string
			await(t, "the programs", func() bool {
				text, _ := os.ReadFile(filepath.Join(dir, "pids"))
				pids = strings.Fields(string(text))
				return len(pids) >= 4
			})
			switch how {
			case "killed":
				_ = a.cmd.Process.Kill()
			case "supervisor killed":
				supervisor, _ := strconv.Atoi(pids[0])
				_ = syscall.Kill(supervisor, syscall.SIGKILL)
			}
			_ = a.Close()
			for _, pid := range pids {
				await(t, "the end of process "+pid, func() bool { return processEnded(pid) })
			}
			if left, _ := os.ReadDir(a.tmp); len(left) > 0 {
				t.Errorf("left in TMPDIR: %v", left)
			}
		})
	}
}
