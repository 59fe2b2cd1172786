package apps

import (
	"cmp"
	"context"
	"strings"

	"tare/internal/agent"
	"tare/internal/param"
	"tare/internal/target"
	"tare/internal/tool"
	"tare/internal/tool/openssh"
	"tare/internal/unit"
	"tare/internal/workload"
	"tare/internal/workload/toolrun"
)

var cipherKey = param.Choice("cipher", "SSH's cipher",
	"chacha20-poly1305@openssh.com", "aes128-gcm@openssh.com", "aes256-gcm@openssh.com", "aes128-ctr", "aes256-ctr",
).Default("chacha20-poly1305@openssh.com")

var scp = download{
	name: "scp", noun: "SCP", summary: "a file over SSH, with OpenSSH's sshd and scp",
	server: target.Program{Name: "sshd", Package: "openssh-server"},
	client: target.Program{Name: "scp", Package: "openssh-client"},
	keys:   []param.Declared{cipherKey},
	ports:  1, keepsTo: workload.PacesItself, start: startSCP,
	read: func(exit agent.Exit, size unit.Size) (tool.Transfer, error) {
		transfer, err := openssh.Read(exit.Stderr)
		if err == nil && transfer.Bytes < size {
			err = incomplete("scp", transfer.Bytes, size)
		}
		return transfer, err
	},
}

func startSCP(ctx context.Context, pair *toolrun.Pair, v param.Values) ([]string, error) {
	user, err := sshdUser(ctx, pair.Server())
	if err != nil {
		return nil, err
	}
	hostKey, hostErr := openssh.NewKeyPair()
	userKey, userErr := openssh.NewKeyPair()
	if err := cmp.Or(hostErr, userErr); err != nil {
		return nil, err
	}
	server := openssh.Server{Dir: pair.ServerSpace.Dir, Listen: pair.ServerSpace.Listen(0)}
	client := openssh.Client{
		Dir: pair.ClientSpace.Dir, From: pair.Client().Addr, To: pair.DialAddr(), User: user,
		File:   pair.ServerSpace.Path(tool.Public + "/" + downloadName),
		Cipher: cipherKey.Of(v), Limit: pair.Site.MaxLoad,
	}
	err = cmp.Or(
		pair.ServerSpace.WriteAll(ctx, map[string]string{
			openssh.ConfigFile: server.Config(), openssh.KeyFile: hostKey.Private, openssh.PeerFile: userKey.Public,
		}),
		pair.ClientSpace.WriteAll(ctx, map[string]string{
			openssh.ConfigFile: client.Config(), openssh.KeyFile: userKey.Private,
			openssh.PeerFile: hostKey.KnownHost(),
		}),
	)
	if err != nil {
		return nil, err
	}
	sshd := agent.Program{Args: server.Args(), Env: server.Env(), NotRoot: true}
	return client.Args(), pair.Serve(ctx, agent.Server{Program: sshd}, "ssh", "-V")
}

// sshdUser names the account that sshd will run as, the only one it can let in.
func sshdUser(ctx context.Context, at *target.Endpoint) (string, error) {
	id := agent.Program{Args: []string{"id", "-un"}, NotRoot: true, Timeout: toolrun.Grace}
	exit, _, err := toolrun.Run(ctx, at, "", id)
	if err != nil {
		return "", target.Unsupported("sshd needs a user that /etc/passwd lists, "+
			"and under root a user namespace: %v", err)
	}
	return strings.TrimSpace(exit.Stdout), nil
}
