package apps

import (
	"context"

	"tare/internal/agent"
	"tare/internal/param"
	"tare/internal/target"
	"tare/internal/tool"
	"tare/internal/tool/curl"
	"tare/internal/tool/nginx"
	"tare/internal/tool/vsftpd"
	"tare/internal/unit"
	"tare/internal/workload"
	"tare/internal/workload/toolrun"
)

var curlProgram = target.Program{Name: "curl", Package: "curl"}

// curlKeepsTo refuses every cap, because --limit-rate lets megabytes through at full speed.
var curlKeepsTo = workload.CannotPace("curl")

var httpDownload = download{
	name: "http-download", summary: "a file over HTTP, with nginx and curl",
	server: target.Program{Name: "nginx", Package: "nginx"}, client: curlProgram,
	ports: 1, keepsTo: curlKeepsTo, read: readCurl,
	start: func(ctx context.Context, pair *toolrun.Pair, _ param.Values) ([]string, error) {
		space := pair.ServerSpace
		server := nginx.Server{Dir: space.Dir, Listen: space.Listen(0), Login: tool.NewLogin("tare")}
		files := map[string]string{nginx.ConfigFile: server.Config(), nginx.PasswordsFile: server.Passwords()}
		if err := space.WriteAll(ctx, files); err != nil {
			return nil, err
		}
		return startCurl(ctx, pair, "http", server.Args(), server.Login)
	},
}

var ftp = download{
	name: "ftp", noun: "FTP", summary: "a file over passive FTP, with vsftpd and curl",
	server: target.Program{Name: "vsftpd", Package: "vsftpd"}, client: curlProgram,
	ports: 2, keepsTo: curlKeepsTo, read: readCurl,
	start: func(ctx context.Context, pair *toolrun.Pair, _ param.Values) ([]string, error) {
		space := pair.ServerSpace
		server := vsftpd.Server{Dir: space.Dir, Listen: space.Listen(0), DataPort: space.Ports[1]}
		login := tool.NewLogin(vsftpd.User)
		files := map[string]string{vsftpd.ConfigFile: server.Config(), vsftpd.PasswordsFile: login.Password + "\n"}
		if err := space.WriteAll(ctx, files); err != nil {
			return nil, err
		}
		return startCurl(ctx, pair, "ftp", server.Args(), login)
	},
}

func startCurl(
	ctx context.Context, pair *toolrun.Pair, scheme string, server []string, login tool.Login,
) ([]string, error) {
	const config = "curl.conf"
	if err := pair.ClientSpace.Write(ctx, config, curl.Config(login)); err != nil {
		return nil, err
	}
	client := curl.Client{
		Scheme: scheme, From: pair.Client().Addr, To: pair.DialAddr(),
		File: downloadName, Config: pair.ClientSpace.Path(config),
	}
	return client.Args(), pair.Serve(ctx, toolrun.ServerOf(server), "curl", "--version")
}

func readCurl(exit agent.Exit, size unit.Size) (tool.Transfer, error) {
	transfer, err := curl.Read(exit.Stdout)
	if err == nil && transfer.Bytes != size {
		err = incomplete("curl", transfer.Bytes, size)
	}
	return transfer, err
}
