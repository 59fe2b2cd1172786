package workload

import (
	"context"

	"tare/internal/agent"
	"tare/internal/param"
	"tare/internal/target"
	"tare/internal/tool"
	"tare/internal/unit"
)

var curlProgram = target.Program{Name: "curl", Package: "curl"}

var httpDownload = download{
	name: "http-download", summary: "a file over HTTP, with nginx and curl",
	server: target.Program{Name: "nginx", Package: "nginx"}, client: curlProgram,
	ports: 1, uncappable: true, read: readCurl,
	start: func(ctx context.Context, t *toolPair, _ param.Values) ([]string, error) {
		server := tool.Nginx{Dir: t.remote.Dir, Listen: t.remote.listen(0), Login: tool.NewLogin("tare")}
		files := map[string]string{tool.NginxConfig: server.Config(), tool.NginxPasswords: server.Passwords()}
		if err := t.remote.writeAll(ctx, files); err != nil {
			return nil, err
		}
		return startCurl(ctx, t, "http", server.Args(), server.Login)
	},
}.kind()

var ftp = download{
	name: "ftp", noun: "FTP", summary: "a file over passive FTP, with vsftpd and curl",
	server: target.Program{Name: "vsftpd", Package: "vsftpd"}, client: curlProgram,
	ports: 2, uncappable: true, read: readCurl,
	start: func(ctx context.Context, t *toolPair, _ param.Values) ([]string, error) {
		server := tool.Vsftpd{Dir: t.remote.Dir, Listen: t.remote.listen(0), DataPort: t.remote.Ports[1]}
		login := tool.NewLogin(tool.VsftpdUser)
		files := map[string]string{tool.VsftpdConfig: server.Config(), tool.VsftpdPasswords: login.Password + "\n"}
		if err := t.remote.writeAll(ctx, files); err != nil {
			return nil, err
		}
		return startCurl(ctx, t, "ftp", server.Args(), login)
	},
}.kind()

func startCurl(ctx context.Context, t *toolPair, scheme string, server []string, login tool.Login) ([]string, error) {
	const config = "curl.conf"
	if err := t.local.write(ctx, config, login.CurlConfig()); err != nil {
		return nil, err
	}
	client := tool.Curl{Scheme: scheme, From: t.Client().Addr, To: t.dial(), File: downloadName, Config: t.local.path(config)}
	return client.Args(), t.begin(ctx, serverOf(server), "curl", "--version")
}

func readCurl(exit agent.Exit, size unit.Size) (tool.Transfer, error) {
	transfer, err := tool.ReadCurl(exit.Stdout)
	if err == nil && transfer.Bytes != size {
		err = incomplete("curl", transfer.Bytes, size)
	}
	return transfer, err
}
