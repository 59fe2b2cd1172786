package dns

import (
	"context"
	"time"

	"tare/internal/agent"
	"tare/internal/target"
	"tare/internal/tool/dnsmasq"
	"tare/internal/workload"
	"tare/internal/workload/toolrun"
)

var dnsmasqProgram = target.Program{Name: "dnsmasq", Package: "dnsmasq-base"}

func (c *cell) startDnsmasq(ctx context.Context) (_ server, err error) {
	const domain = "cluster.test"
	if c.tcp && c.Connections > dnsmasq.MaxConnections {
		return server{}, target.Unsupported("dnsmasq serves at most %d TCP connections at once", dnsmasq.MaxConnections)
	}
	if err := toolrun.Find(ctx, c.Server(), dnsmasqProgram); err != nil {
		return server{}, err
	}
	space, name := c.ServerSpace, "server.tare.svc."+domain
	config := dnsmasq.Server{Dir: space.Dir, Listen: space.Listen(0), Domain: domain, Name: name, Addr: c.Dial}
	if err := space.Write(ctx, dnsmasq.ConfigFile, config.Config()); err != nil {
		return server{}, err
	}
	program := agent.Program{Args: config.Args(), NotRoot: true}
	c.Process, err = space.Serve(ctx, agent.Server{Program: program, UDP: !c.tcp})
	return server{at: c.DialAddr(), name: name, readyTimeout: 2 * time.Second, meter: c.meterDnsmasq}, err
}

func (c *cell) meterDnsmasq(ctx context.Context, o *workload.Outcome, run func() (int64, error)) error {
	var answered int64
	used, err := c.ServerCPU(ctx, func() (err error) {
		answered, err = run()
		return err
	})
	if err == nil {
		setServerCPU(o, used, answered)
	}
	return err
}
