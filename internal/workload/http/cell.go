package http

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"time"

	"tare/internal/agent"
	"tare/internal/agent/probe"
	"tare/internal/agent/probe/httpload"
	"tare/internal/agent/rpc"
	"tare/internal/record"
	"tare/internal/tool"
	"tare/internal/tool/haproxy"
	"tare/internal/tool/nginx"
	"tare/internal/tool/openssl"
	"tare/internal/unit"
	"tare/internal/vocab"
	"tare/internal/workload"
	"tare/internal/workload/requests"
	"tare/internal/workload/toolrun"
)

// A cell is the workload at one site. The built-in server starts anew for each
// trial, and nginx and HAProxy once.
type cell struct {
	load
	*toolrun.Pair
	identity httpload.Identity
	proxy    *toolrun.Process // nil without one
	client   client
}

// A client makes the load of one trial against the server at an address. It does
// so within cell.meter, and fills in its own part of used.
type client func(ctx context.Context, to netip.AddrPort, slice probe.Slice, used *usage) (workload.Outcome, error)

// usage is the CPU time of each program in a trial, and how long the load lasted.
type usage struct{ client, server, proxy, loaded time.Duration }

// start readies the servers, and then an engine's client.
func start(
	ctx context.Context, site workload.Site, l load, newClient func(*cell) (client, error),
) (workload.Instance, error) {
	proxied := site.Path == vocab.Proxy
	if err := l.checkSite(ctx, site, proxied); err != nil {
		return nil, err
	}
	// Ports are few, so the built-in server claims one only where a proxy must know it.
	ports := 0
	if proxied {
		ports = 2
	} else if l.nginx {
		ports = 1
	}
	return toolrun.StartPair(ctx, site, ports, func(pair *toolrun.Pair) (_ workload.TrialFunc, err error) {
		c := &cell{load: l, Pair: pair}
		if l.tls {
			err = c.prepareTLS(ctx)
		}
		if err == nil && l.nginx {
			err = c.startNginx(ctx)
		}
		if err == nil && proxied {
			err = c.startProxy(ctx)
		}
		if err == nil {
			c.client, err = newClient(c)
		}
		return l.Beside(site, c.trial), err
	})
}

// checkSite refuses a site where the servers cannot run as they were asked for.
func (l load) checkSite(ctx context.Context, site workload.Site, proxied bool) error {
	if proxied {
		if err := toolrun.Find(ctx, site.Group.Server(), haproxyProgram); err != nil {
			return err
		}
	}
	if l.nginx || proxied {
		if err := toolrun.CheckCongestion(ctx, site.Group, "nginx or HAProxy"); err != nil {
			return err
		}
	}
	return toolrun.CheckInFlight(site.Group, "http", l.size)
}

func (c *cell) file() string { return httpload.FileName(c.Site.Token) }

func (c *cell) prepareTLS(ctx context.Context) (err error) {
	if c.identity, err = httpload.NewIdentity(); err != nil {
		return err
	}
	return cmp.Or(
		c.ServerSpace.Write(ctx, openssl.IdentityFile, c.identity.Certificate+c.identity.Key),
		c.ServerSpace.Write(ctx, openssl.ConfigFile, openssl.Config),
		c.ClientSpace.Write(ctx, openssl.ConfigFile, openssl.Config))
}

// program describes an outside program that runs in a workspace.
func (c *cell) program(w *toolrun.Workspace, args []string) agent.Program {
	p := agent.Program{Args: args, Dir: w.Dir}
	if c.tls {
		p.Env = openssl.Env(w.Dir)
	}
	return p
}

// origin is where the server itself listens. The client dials the first port.
func (c *cell) origin() netip.AddrPort { return c.ServerSpace.Listen(len(c.ServerSpace.Ports) - 1) }

func (c *cell) startNginx(ctx context.Context) error {
	space := c.ServerSpace
	server := nginx.Server{
		Dir: space.Dir, Listen: c.origin(), TLS: c.tls, Copy: c.size <= 16*unit.KiB, Workers: c.Threads,
	}
	err := cmp.Or(
		space.Write(ctx, nginx.ConfigFile, server.Config()),
		space.WriteRandom(ctx, tool.Public+"/"+c.file(), c.size))
	if err != nil {
		return err
	}
	c.Process, err = space.Serve(ctx, agent.Server{
		Program: c.program(space, server.Args()), Listen: server.Listen, Secrets: []string{c.file()},
	})
	return err
}

func (c *cell) startProxy(ctx context.Context) (err error) {
	space := c.ServerSpace
	proxy := haproxy.Proxy{
		Dir: space.Dir, Listen: space.Listen(0), Server: c.origin(),
		Connections: c.Connections, Threads: c.Threads, KeepAlive: c.keepAlive, TLS: c.tls,
	}
	if err := space.Write(ctx, haproxy.ConfigFile, proxy.Config()); err != nil {
		return err
	}
	c.proxy, err = space.Serve(ctx, agent.Server{Program: c.program(space, proxy.Args())})
	return err
}

func (c *cell) trial(ctx context.Context, slice probe.Slice) (o workload.Outcome, err error) {
	var used usage
	err = c.whileServing(ctx, func(to netip.AddrPort) (err error) {
		o, err = c.client(ctx, to, slice, &used)
		return err
	})
	if err != nil {
		return o, err
	}
	o.SetWork(o.Work, used.client, used.server, used.loaded)
	o.Busiest = min(1, max(used.client, used.server, used.proxy).Seconds()/used.loaded.Seconds()/float64(c.Threads))
	requests.SetCPU(&o, record.CPUProcess, used.client+used.server+used.proxy)
	requests.SetCPU(&o, requests.CPUClient, used.client)
	requests.SetCPU(&o, requests.CPUServer, used.server)
	requests.SetCPU(&o, requests.CPUProxy, used.proxy)
	if c.proxy != nil {
		o.Count("proxy-cpu-ns", int64(used.proxy))
	}
	return o, nil
}

// meter reads what the server and the proxy use while run does.
func (c *cell) meter(ctx context.Context, used *usage, run func() error) (err error) {
	read := func(ctx context.Context) (sum time.Duration, _ error) {
		for thread := range c.Threads {
			cpu, err := agent.ProbeCPU.Call(ctx, c.Server().Worker(thread), rpc.None{})
			if err != nil {
				return 0, err
			}
			sum += cpu
		}
		return sum, nil
	}
	if c.nginx {
		read = c.Process.CPU
	}
	meterServer := func() (err error) {
		used.server, err = toolrun.CPUDuring(ctx, read, run)
		return err
	}
	if c.proxy == nil {
		return meterServer()
	}
	used.proxy, err = toolrun.CPUDuring(ctx, c.proxy.CPU, meterServer)
	return err
}

// whileServing calls run with the address to dial, while a server answers.
func (c *cell) whileServing(ctx context.Context, run func(netip.AddrPort) error) error {
	if c.nginx {
		return run(c.DialAddr())
	}
	request := httpload.ServerRequest{
		Listen: c.Site.Listen(), Size: int64(c.size), Congestion: c.Congestion, Identity: c.identity,
	}
	if c.proxy != nil {
		request.Ports = probe.PortRange{First: c.origin().Port(), Last: c.origin().Port()}
	}
	var servers []*rpc.Running[rpc.None]
	for thread := range c.Threads {
		port, server, err := agent.ServeHTTP.Start(ctx, c.Server().Worker(thread), request)
		if err != nil {
			return fmt.Errorf("server: %w", err)
		}
		defer server.Cancel()
		servers, request.Ports, request.Joins = append(servers, server), probe.PortRange{First: port, Last: port}, true
	}
	port := request.Ports.First
	if c.proxy != nil {
		port = c.DialAddr().Port()
	}
	runErr := run(c.At(port))
	var err error
	for _, server := range servers {
		_, stopErr := server.Stop(ctx)
		err = cmp.Or(err, stopErr)
	}
	switch {
	case err == nil || runErr != nil && ctx.Err() != nil:
		return runErr
	case runErr == nil:
		return fmt.Errorf("server: %w", err)
	default:
		return fmt.Errorf("%w; server: %w", runErr, err)
	}
}
