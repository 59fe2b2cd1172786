package agent

import (
	"fmt"
	"net/netip"
	"strings"
	"time"

	"tare/internal/agent/probe"
	"tare/internal/agent/rpc"
	"tare/internal/unit"
)

// The operations on outside programs and their files. A program has the
// agent's network, CPUs and cgroup, and none outlives the agent.
var (
	// LookPath finds a program in PATH or the sbin folders. Its error is
	// errors.ErrUnsupported when there is none.
	LookPath = rpc.NewOp[string, string](protocol, "look-path")
	// Run runs a program to its end, and then kills whatever it left running.
	// It fails only if the program cannot start: see Exit.Err for the rest.
	Run = rpc.NewOp[Program, Exit](protocol, "run")
	// Serve starts a server and is ready, with its process id, once it
	// listens. It ends when it is stopped or the server dies.
	Serve = rpc.NewJob[Server, int, Exit](protocol, "serve")
	// ServerCPU waits until the server of that process id listens, as some
	// stop doing between clients, and reads the CPU time that it and its
	// children have used. Children that have ended count in steps of 10 ms.
	ServerCPU = rpc.NewOp[int, time.Duration](protocol, "server-cpu")
	// Claim holds a private folder and free ports until it is stopped.
	Claim = rpc.NewJob[ClaimRequest, Claimed, rpc.None](protocol, "claim")
	// WriteFile makes a new file in a claimed folder.
	WriteFile = rpc.NewOp[File, rpc.None](protocol, "write-file")
)

// A Program is a command line to start. It never passes through a shell.
type Program struct {
	// Args holds the program's name, as for LookPath, and its arguments.
	Args []string
	// Env holds NAME=value pairs to add to the agent's environment.
	Env []string
	// Dir is the working folder; empty is the agent's own.
	Dir string
	// Timeout is when the program is killed; 0 is when the call is cancelled.
	Timeout time.Duration
	// NotRoot makes a root agent's program see itself as the user nobody, with
	// the agent's files as its own. It is for programs that as root demand
	// accounts and rights which a user namespace does not have.
	NotRoot bool
}

// MaxOutput is how much of each output stream is kept: its start and its end.
const MaxOutput = 512 << 10

// Gap is the line that stands for the output beyond MaxOutput.
const Gap = "[output left out]\n"

// An Exit is how a program ended.
type Exit struct {
	Stdout, Stderr string
	// Truncated marks output that lost its middle to MaxOutput.
	Truncated bool
	// Failure, such as "exit status 1", is empty after a clean exit.
	Failure string
	Elapsed time.Duration
	// CPU includes the children that the program waited for.
	CPU time.Duration
}

// Output returns both streams as one text.
func (e Exit) Output() string {
	if e.Stdout == "" || e.Stderr == "" || strings.HasSuffix(e.Stdout, "\n") {
		return e.Stdout + e.Stderr
	}
	return e.Stdout + "\n" + e.Stderr
}

// Without returns a copy whose output holds none of the secrets.
func (e Exit) Without(secrets []string) Exit {
	e.Stdout, e.Stderr = Scrub(e.Stdout, secrets), Scrub(e.Stderr, secrets)
	return e
}

// OutputTail returns the end of the program's output as one line.
func (e Exit) OutputTail() string {
	const keepLines, keepBytes = 4, 600
	text := strings.TrimSpace(e.Stderr)
	if text == "" {
		text = strings.TrimSpace(e.Stdout)
	}
	lines := strings.FieldsFunc(text, func(r rune) bool { return r == '\n' || r == '\r' })
	line := strings.Join(strings.Fields(strings.Join(lines[max(0, len(lines)-keepLines):], " | ")), " ")
	if line == "" {
		return "it printed nothing"
	}
	return strings.ToValidUTF8(line[max(0, len(line)-keepBytes):], "")
}

// Err describes a failure of the named program, and is nil after a clean exit.
func (e Exit) Err(name string) error {
	if e.Failure == "" {
		return nil
	}
	return fmt.Errorf("%s: %s: %s", name, e.Failure, e.OutputTail())
}

// A Server is a program that stays in the foreground and listens. That it does
// is read from the kernel's tables, so no connection disturbs it.
type Server struct {
	Program Program
	Listen  netip.AddrPort
	UDP     bool
	// ListenTimeout is how long it may take to listen; 0 is 20 seconds.
	ListenTimeout time.Duration
	// Secrets are kept out of its Exit and its errors.
	Secrets []string
}

// A ClaimRequest asks for Count ports of a range that are free on Addr for TCP and UDP.
type ClaimRequest struct {
	Addr  netip.Addr
	Range probe.PortRange
	Count int
}

// Claimed is a new folder under TMPDIR that only the agent's user can enter,
// and ports that no other claim in this network namespace holds.
type Claimed struct {
	Dir   string
	Ports []uint16
}

// A File holds Data and then Random incompressible bytes. Only its owner can
// read it. Missing folders on its path are made.
type File struct {
	Path   string
	Data   []byte
	Random unit.Size
}
