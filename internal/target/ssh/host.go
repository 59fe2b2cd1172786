package ssh

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"os/exec"
	"strings"
	"time"

	"tare/internal/agent"
	"tare/internal/agent/embed"
	"tare/internal/agent/rpc"
	"tare/internal/local"
	"tare/internal/param"
	"tare/internal/target"
)

// loginTimeout bounds a login and a short command.
const loginTimeout = time.Minute

// A host is the client or the server of a subject.
type host struct {
	role, destination string
	options           param.Values
	// stated is the address that the option addressOption gives, if it does.
	stated        netip.Addr
	addressOption string

	// These are set by readFacts.
	facts facts
	addr  netip.Addr
}

// hostsOf returns the client, and then any server and further clients.
func hostsOf(options param.Values) []*host {
	named := func(role string, destination param.Key[string], address param.Key[netip.Addr]) *host {
		return &host{
			role: role, destination: destination.Of(options), options: options,
			stated: address.Of(options), addressOption: address.Name(),
		}
	}
	client, server := named("client", clientKey, clientAddressKey), named("server", serverKey, serverAddressKey)
	if server.destination == "" {
		return []*host{client}
	}
	return append([]*host{client, server}, moreClientsOf(options)...)
}

// hostsFor leaves the server and the further clients alone unless the request has a use for them.
func hostsFor(req target.Request) []*host {
	hosts := hostsOf(req.Options)
	if !req.Needs.Has(target.HasNetwork) && !req.Needs.Has(target.HasNodes) && len(req.Needs.Paths) == 0 {
		return hosts[:1]
	}
	return hosts[:min(len(hosts), max(req.Needs.Clients, 1)+1)]
}

func (h *host) String() string { return h.role + " " + h.destination }

// command returns the ssh that runs a remote command, and is killed when ctx ends.
func (h *host) command(ctx context.Context, remote ...string) *exec.Cmd {
	args := []string{
		// Nothing may ask a question in the middle of a run, or alter the stream.
		"-T", "-o", "BatchMode=yes", "-o", "RemoteCommand=none",
		// The host gets no key, display or port of the user's.
		"-a", "-x", "-o", "ClearAllForwardings=yes",
		"-o", "ConnectTimeout=20",
	}
	if config := configKey.Of(h.options); config != "" {
		args = append(args, "-F", config)
	}
	quoted := make([]string, len(remote))
	for i, word := range remote {
		quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	cmd := exec.CommandContext(ctx, "ssh", append(args, "--", h.destination, "exec "+strings.Join(quoted, " "))...)
	cmd.SysProcAttr, cmd.WaitDelay = local.OwnSession(), time.Second
	return cmd
}

// facts are what a host's shell says of it.
type facts struct {
	system, arch, name, user, cpus, load, tasks string
	// reached is the address at which sshd took the connection.
	reached netip.Addr
}

// factsMarker tells the answer from whatever the login scripts print.
const factsMarker = "tare-survey|"

const factsScript = `echo; echo "` + factsMarker + `$(uname -s)|$(uname -m)|$(uname -n)|$(id -u)|` +
	`$(nproc 2>/dev/null)|$(cat /proc/loadavg 2>/dev/null)|$SSH_CONNECTION"`

// readFacts logs in, reads the facts and changes nothing.
func (h *host) readFacts(ctx context.Context) error {
	ctx, cancel := context.WithTimeoutCause(ctx, loginTimeout, fmt.Errorf("no answer within %v", loginTimeout))
	defer cancel()
	var out, stderr rpc.Tail
	cmd := h.command(ctx, "sh", "-c", factsScript)
	cmd.Stdout, cmd.Stderr = &out, &stderr
	err := cmd.Run()
	var ok bool
	if h.facts, ok = parseFacts(out.String()); !ok {
		return h.loginError(ctx, err, stderr.String()+" "+out.String())
	}
	if h.facts.system != "Linux" {
		return target.Unsupported("%v runs %q, and the agent needs Linux", h, h.facts.system)
	}
	h.addr = cmp.Or(h.stated, h.facts.reached)
	return nil
}

func (h *host) loginError(ctx context.Context, err error, output string) error {
	switch {
	case errors.Is(err, exec.ErrNotFound):
		return target.Unsupported("ssh is not installed; install the package openssh-client")
	case ctx.Err() != nil:
		err = context.Cause(ctx)
	case err == nil:
		err = errors.New("it did not run the command")
	}
	try := "ssh "
	if config := configKey.Of(h.options); config != "" {
		try += "-F " + config + " "
	}
	return fmt.Errorf("log in to %v: %w: %q; "+
		"`%s%s true` must work without a question, so load a key into ssh-agent and accept the host's key first",
		h, err, strings.Join(strings.Fields(output), " "), try, h.destination)
}

func parseFacts(output string) (facts, bool) {
	_, line, _ := strings.Cut(output, factsMarker)
	line, _, _ = strings.Cut(line, "\n")
	// A host's output ends up on the user's terminal.
	fields := strings.Split(strings.Map(func(r rune) rune {
		if r < ' ' || r > '~' {
			return -1
		}
		return r
	}, line), "|")
	if len(fields) != 7 {
		return facts{}, false
	}
	f := facts{system: fields[0], arch: fields[1], name: fields[2], user: fields[3], cpus: fields[4]}
	if load := strings.Fields(fields[5]); len(load) >= 4 {
		f.load = load[0]
		_, f.tasks, _ = strings.Cut(load[3], "/")
	}
	if connection := strings.Fields(fields[6]); len(connection) == 4 {
		addr, _ := netip.ParseAddr(connection[2]) // Without one, checkAddresses asks for it.
		f.reached = addr.Unmap()
	}
	return f, true
}

// checkAddresses refuses a pair whose traffic would not go from one to the other.
func checkAddresses(client, server *host) error {
	for _, h := range []*host{client, server} {
		if !h.stated.IsValid() && !h.addr.IsGlobalUnicast() {
			return fmt.Errorf("ssh reaches %v at an address that its peer cannot use (%v), as through a tunnel; "+
				"give %s=", h, h.addr, h.addressOption)
		}
	}
	if client.addr.Is4() != server.addr.Is4() {
		return fmt.Errorf("the client's address %v and the server's %v are of different families; give %s= and %s=",
			client.addr, server.addr, client.addressOption, server.addressOption)
	}
	if client.addr == server.addr && client.destination != server.destination {
		return fmt.Errorf("%v and %v both have the address %v, so the load would not leave the client; "+
			"give %s= and %s=", client, server, client.addr, client.addressOption, server.addressOption)
	}
	return nil
}

// startAgent sends the agent over a new session.
func (h *host) startAgent(ctx context.Context, binary embed.Binary) (*agent.Client, error) {
	// A slow link needs time for the binary.
	const timeout = loginTimeout + 4*time.Minute
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("no answer within %v", timeout))
	defer cancel()
	stream, err := rpc.Spawn(h.command(context.WithoutCancel(ctx), binary.Command(target.AgentArgs(h.options)...)...))
	if err != nil {
		return nil, fmt.Errorf("%v: %w", h, err)
	}
	binary.Send(stream)
	client, err := agent.Connect(ctx, stream)
	if err != nil {
		return nil, fmt.Errorf("%v: %w", h, err)
	}
	if err := target.ProveSSBD(ctx, client, h.options); err != nil {
		return nil, errors.Join(fmt.Errorf("%v: %w", h, err), client.Close())
	}
	return client, nil
}
