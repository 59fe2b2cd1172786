package workload

import (
	"cmp"
	"context"
	"strings"

	"tare/internal/agent"
	"tare/internal/param"
	"tare/internal/target"
	"tare/internal/tool"
	"tare/internal/unit"
)

var cipherKey = param.Choice("cipher", "SSH's cipher",
	"chacha20-poly1305@openssh.com", "aes128-gcm@openssh.com", "aes256-gcm@openssh.com", "aes128-ctr", "aes256-ctr",
).Default("chacha20-poly1305@openssh.com")

var scp = download{
	name: "scp", noun: "SCP", summary: "a file over SSH, with OpenSSH's sshd and scp",
	server: target.Program{Name: "sshd", Package: "openssh-server"},
	client: target.Program{Name: "scp", Package: "openssh-client"},
	keys:   []param.Declared{cipherKey},
	ports:  1, start: startSCP,
	read: func(exit agent.Exit, size unit.Size) (tool.Transfer, error) {
		transfer, err := tool.ReadSCP(exit.Stderr)
		if err == nil && transfer.Bytes < size {
			err = incomplete("scp", transfer.Bytes, size)
		}
		return transfer, err
	},
}.kind()

func startSCP(ctx context.Context, t *toolPair, v param.Values) ([]string, error) {
	user, err := sshdUser(ctx, t.Server())
	if err != nil {
		return nil, err
	}
	hostKey, hostErr := tool.NewKeyPair()
	userKey, userErr := tool.NewKeyPair()
	if err := cmp.Or(hostErr, userErr); err != nil {
		return nil, err
	}
	server := tool.SSHD{Dir: t.remote.Dir, Listen: t.remote.listen(0)}
	client := tool.SCP{
		Dir: t.local.Dir, From: t.Client().Addr, To: t.dial(), User: user,
		File: t.remote.path(tool.Public + "/" + downloadName), Cipher: cipherKey.Of(v), Limit: t.site.MaxLoad,
	}
	if err := cmp.Or(
		t.remote.writeAll(ctx, map[string]string{tool.SSHConfig: server.Config(), tool.SSHKey: hostKey.Private, tool.SSHPeer: userKey.Public}),
		t.local.writeAll(ctx, map[string]string{tool.SSHConfig: client.Config(), tool.SSHKey: userKey.Private, tool.SSHPeer: hostKey.KnownHost()}),
	); err != nil {
		return nil, err
	}
	return client.Args(), t.begin(ctx, agent.Server{Program: agent.Program{Args: server.Args(), Env: server.Env(), NotRoot: true}}, "ssh", "-V")
}

// sshdUser names the account that sshd will run as, the only one it can let in.
func sshdUser(ctx context.Context, at *target.Endpoint) (string, error) {
	exit, _, err := runTool(ctx, at, "", agent.Program{Args: []string{"id", "-un"}, NotRoot: true, Timeout: toolGrace})
	if err != nil {
		return "", target.Unsupported("sshd needs a user that /etc/passwd lists, and under root a user namespace: %v", err)
	}
	return strings.TrimSpace(exit.Stdout), nil
}
