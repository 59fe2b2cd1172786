package workload

import (
	"cmp"
	"context"
	"errors"
	"net/netip"
	"time"

	"tare/internal/agent"
	"tare/internal/agent/probe"
	"tare/internal/agent/probe/httpload"
	"tare/internal/param"
	"tare/internal/record"
	"tare/internal/target"
	"tare/internal/tool"
	"tare/internal/unit"
	"tare/internal/vocab"
)

const nginxServer, wrkEngine = "nginx", "wrk"

var (
	httpConnectionsKey = param.Int("connections", "parallel connections, each with one request at a time", 1, 1000).Default(16)
	httpRateKey        = requestRateKey.Default(saturate)
	httpKeepAliveKey   = param.Switch("keep-alive", "reuse connections; off opens one for each request").Default(true)
	httpTLSKey         = param.Switch("tls", "speak TLS 1.3").Default(false)
	httpSizeKey        = param.Size("size", "bytes in each reply's body", 0, 8*unit.MiB).Default(unit.KiB)
	httpServerKey      = param.Choice("server", "what answers", record.Builtin, nginxServer).Default(record.Builtin)
	httpEngineKey      = param.Choice("engine", "what makes the load", record.Builtin, wrkEngine).Default(record.Builtin).About(param.Engine)
)

var haproxyProgram = target.Program{Name: "haproxy", Package: "haproxy"}

var httpKind = Kind{
	Name: "http", Noun: "HTTP", Summary: "HTTP requests, direct or through a service or HAProxy",
	Params:   param.List(httpConnectionsKey, httpRateKey, httpKeepAliveKey, httpTLSKey, httpSizeKey, httpServerKey, httpEngineKey),
	Describe: func(v param.Values) (Profile, error) { return readHTTPLoad(v).describe() },
	Start: func(ctx context.Context, site Site, v param.Values) (Instance, error) {
		return (&httpCell{httpLoad: readHTTPLoad(v), site: site}).start(ctx)
	},
}

type httpLoad struct {
	requestLoad
	keepAlive, tls, nginx bool
	size                  unit.Size
}

func readHTTPLoad(v param.Values) httpLoad {
	return httpLoad{
		requestLoad: requestLoad{httpConnectionsKey.Of(v), httpRateKey.Of(v), httpEngineKey.Of(v), givenSlice(v)},
		keepAlive:   httpKeepAliveKey.Of(v), tls: httpTLSKey.Of(v), nginx: httpServerKey.Of(v) == nginxServer, size: httpSizeKey.Of(v),
	}
}

func (l httpLoad) describe() (Profile, error) {
	p, err := l.profile(record.CPUProcess, record.CPUSystem, cpuClient, cpuServer, cpuProxy)
	p.Paths, p.MayNeed = vocab.Paths(), []target.Program{haproxyProgram}
	if l.nginx {
		p.Needs.Programs = append(p.Needs.Programs, target.Program{Name: "nginx", Package: "nginx", Only: target.ServerRole})
	}
	if !l.keepAlive && !p.Paced {
		p.Allow = Disruptive
	}
	// Where a reply takes milliseconds, a slice must still hold many on each connection.
	least := probe.Slice{Duration: 200 * time.Millisecond}
	if l.tls && !l.keepAlive || l.size*unit.Size(l.connections) >= 4*unit.MiB {
		least = probe.Slice{Warmup: 200 * time.Millisecond, Duration: time.Second}
	}
	if l.engine == record.Builtin {
		p.Least = probe.Slice{Warmup: least.Warmup, Duration: max(least.Duration, p.Least.Duration)}
	}
	return p, err
}

// An httpCell is the workload in one place. The built-in server starts anew for
// each trial, and nginx and HAProxy once.
type httpCell struct {
	httpLoad
	site     Site
	identity httpload.Identity
	*toolPair
	proxy *daemon
}

func (h *httpCell) proxied() bool { return h.site.Path == vocab.Proxy }

func (h *httpCell) start(ctx context.Context) (_ Instance, err error) {
	if err := h.fits(ctx); err != nil {
		return nil, err
	}
	if h.tls {
		if h.identity, err = httpload.NewIdentity(); err != nil {
			return nil, err
		}
	}
	// Ports are few, so the built-in server claims one only where a proxy must know it.
	ports := 0
	if h.proxied() {
		ports = 2
	} else if h.nginx {
		ports = 1
	}
	return startToolPair(ctx, h.site, ports, func(t *toolPair) (TrialFunc, error) {
		h.toolPair = t
		for _, step := range []func(context.Context) error{h.prepareTLS, h.startNginx, h.startProxy, h.prepareWrk} {
			if err := step(ctx); err != nil {
				return nil, err
			}
		}
		return h.trial, nil
	})
}

// fits refuses a place where the load cannot run as it was asked for.
func (h *httpCell) fits(ctx context.Context) error {
	pair := h.site.Group
	if most := float64(h.site.MaxLoad); most > 0 && (h.offered == saturate || 8*float64(h.size)*float64(h.offered) > most) {
		return target.Unsupported("http keeps to the subject's cap of %v only with an offered= whose replies fit within it", h.site.MaxLoad)
	}
	if h.proxied() {
		if err := need(ctx, pair.Server(), haproxyProgram); err != nil {
			return err
		}
	}
	if h.nginx || h.proxied() || h.engine == wrkEngine {
		if err := inheritCongestion(ctx, pair, "nginx, HAProxy or wrk"); err != nil {
			return err
		}
	}
	return fitInFlight(pair, "http", int64(h.size))
}

// need looks for a program that only some cells of a workload use.
func need(ctx context.Context, at *target.Endpoint, program target.Program) error {
	_, err := agent.LookPath.Call(ctx, at.Conn, program.Name)
	if errors.Is(err, errors.ErrUnsupported) {
		return target.Unsupported("%s is not installed: install the package %s (on a cluster, give image= an image that has it, such as the one from `make image`)",
			program.Name, program.Package)
	}
	return err
}

func (h *httpCell) file() string { return httpload.FileName(h.site.Token) }

func (h *httpCell) prepareTLS(ctx context.Context) error {
	if !h.tls {
		return nil
	}
	return cmp.Or(
		h.remote.writeAll(ctx, map[string]string{tool.IdentityFile: h.identity.Certificate + h.identity.Key, tool.OpenSSLFile: tool.OpenSSLConfig}),
		h.local.write(ctx, tool.OpenSSLFile, tool.OpenSSLConfig))
}

// program is an outside program that runs in a workspace.
func (h *httpCell) program(w *workspace, args []string) agent.Program {
	p := agent.Program{Args: args, Dir: w.Dir}
	if h.tls {
		p.Env = tool.OpenSSLEnv(w.Dir)
	}
	return p
}

// origin is where the server itself listens. The client dials the first port.
func (h *httpCell) origin() netip.AddrPort { return h.remote.listen(len(h.remote.Ports) - 1) }

func (h *httpCell) startNginx(ctx context.Context) (err error) {
	if !h.nginx {
		return nil
	}
	nginx := tool.Nginx{Dir: h.remote.Dir, Listen: h.origin(), TLS: h.tls, Copy: h.size <= 16*unit.KiB}
	if err := cmp.Or(h.remote.write(ctx, tool.NginxConfig, nginx.Config()), h.remote.writeRandom(ctx, tool.Public+"/"+h.file(), h.size)); err != nil {
		return err
	}
	h.server, err = h.remote.serve(ctx, agent.Server{Program: h.program(h.remote, nginx.Args()), Listen: nginx.Listen, Secrets: []string{h.file()}})
	return err
}

func (h *httpCell) startProxy(ctx context.Context) (err error) {
	if !h.proxied() {
		return nil
	}
	proxy := tool.HAProxy{
		Dir: h.remote.Dir, Listen: h.remote.listen(0), Server: h.origin(), Connections: h.connections, KeepAlive: h.keepAlive, TLS: h.tls,
	}
	if err := h.remote.write(ctx, tool.HAProxyConfig, proxy.Config()); err != nil {
		return err
	}
	h.proxy, err = h.remote.serve(ctx, agent.Server{Program: h.program(h.remote, proxy.Args())})
	return err
}
