package workload

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"tare/internal/agent"
	"tare/internal/agent/probe"
	"tare/internal/agent/probe/ask"
	"tare/internal/agent/probe/httpload"
	"tare/internal/agent/rpc"
	"tare/internal/record"
	"tare/internal/tool"
)

// spent is what the parties of a trial used, and how long its load lasted.
type spent struct{ client, server, proxy, loaded time.Duration }

func (h *httpCell) trial(ctx context.Context, slice probe.Slice) (o Outcome, err error) {
	var cpu spent
	client := h.runBuiltin
	if h.engine == wrkEngine {
		client = h.runWrk
	}
	err = h.serving(ctx, func(port uint16) (err error) {
		o, err = client(ctx, port, slice, &cpu)
		return err
	})
	if err != nil {
		return o, err
	}
	o.setWork(o.Work, cpu.client, cpu.server, cpu.loaded)
	o.Busiest = min(1, max(o.Busiest, cpu.proxy.Seconds()/cpu.loaded.Seconds()))
	o.setCPU(record.CPUProcess, cpu.client+cpu.server+cpu.proxy)
	o.setCPU(cpuClient, cpu.client)
	o.setCPU(cpuServer, cpu.server)
	o.setCPU(cpuProxy, cpu.proxy)
	if h.proxied() {
		o.Count("proxy-cpu-ns", int64(cpu.proxy))
	}
	return o, nil
}

// metered reads what the server and the proxy use during load.
func (h *httpCell) metered(ctx context.Context, cpu *spent, load func() error) (err error) {
	read := func(ctx context.Context) (time.Duration, error) {
		return agent.ProbeCPU.Call(ctx, h.Server().Conn, rpc.None{})
	}
	if h.nginx {
		read = h.server.cpu
	}
	served := func() (err error) {
		cpu.server, err = cpuDuring(ctx, read, load)
		return err
	}
	if !h.proxied() {
		return served()
	}
	cpu.proxy, err = cpuDuring(ctx, h.proxy.cpu, served)
	return err
}

// serving calls load with the port to dial, while a server answers.
func (h *httpCell) serving(ctx context.Context, load func(port uint16) error) error {
	if h.nginx {
		return load(h.remote.Ports[0])
	}
	request := httpload.ServerRequest{Listen: h.site.Listen(), Size: int64(h.size), Congestion: h.Congestion, Identity: h.identity}
	if h.proxied() {
		request.Ports = probe.PortRange{First: h.origin().Port(), Last: h.origin().Port()}
	}
	port, server, err := agent.ServeHTTP.Start(ctx, h.Server().Conn, request)
	if err != nil {
		return fmt.Errorf("server: %w", err)
	}
	if h.proxied() {
		port = h.remote.Ports[0]
	}
	loadErr := load(port)
	switch _, err := server.Stop(ctx); {
	case err == nil || loadErr != nil && ctx.Err() != nil:
		return loadErr
	case loadErr == nil:
		return fmt.Errorf("server: %w", err)
	default:
		return fmt.Errorf("%w; server: %w", loadErr, err)
	}
}

func (h *httpCell) runBuiltin(ctx context.Context, port uint16, slice probe.Slice, cpu *spent) (o Outcome, err error) {
	_, client, startErr := agent.RunHTTP.Start(ctx, h.Client().Conn, httpload.ClientRequest{
		Spec: h.spec(h.site, port, slice), Token: h.site.Token, Size: int64(h.size), KeepAlive: h.keepAlive, Certificate: h.identity.Certificate,
	})
	if startErr != nil {
		// The cause may be in the last words of a server.
		return o, h.metered(ctx, cpu, func() error { return fmt.Errorf("client: %w", startErr) })
	}
	defer client.Cancel()
	var tally ask.Tally
	if err := h.metered(ctx, cpu, func() (err error) {
		if _, err = agent.ProceedHTTP.Call(ctx, h.Client().Conn, rpc.None{}); err == nil {
			tally, err = client.Wait(ctx)
		}
		if err != nil {
			return fmt.Errorf("client: %w", err)
		}
		return nil
	}); err != nil {
		return o, err
	}
	cpu.client, cpu.loaded = tally.CPU, tally.Elapsed
	o.setTally(tally, slice)
	err = o.setCounts(countTally(tally, func(code ask.Code) string { return "status-" + strconv.Itoa(int(code)) }))
	return o, err
}

func (h *httpCell) wrk(port uint16) tool.Wrk {
	return tool.Wrk{
		To: h.site.Dial(port).To, Host: httpload.Host, File: h.file(), Connections: h.connections, KeepAlive: h.keepAlive, TLS: h.tls,
	}
}

func (h *httpCell) prepareWrk(ctx context.Context) (err error) {
	if h.engine != wrkEngine {
		return nil
	}
	if h.version, err = toolVersion(ctx, h.Client(), "wrk", "--version"); err != nil {
		return err
	}
	return h.local.write(ctx, tool.WrkScript, h.wrk(0).Script())
}

func (h *httpCell) runWrk(ctx context.Context, port uint16, slice probe.Slice, cpu *spent) (o Outcome, err error) {
	duration := upToSecond(slice.Duration)
	wrk := h.program(h.local, h.wrk(port).Args(duration))
	wrk.Timeout = duration + toolGrace
	var exit agent.Exit
	if err := h.metered(ctx, cpu, func() (err error) {
		exit, o.Tool, err = runTool(ctx, h.Client(), h.version, wrk)
		return err
	}); err != nil {
		return o, err
	}
	r, err := tool.ReadWrk(exit.Stdout)
	if err != nil {
		return o, err
	}
	if r.Bytes < r.Good*int64(h.size) {
		return o, fmt.Errorf("wrk received %d bytes, too few for %d replies of %v", r.Bytes, r.Good, h.size)
	}
	cpu.client, cpu.loaded = exit.CPU, r.Elapsed
	o.setToolRequests(r)
	err = o.setCounts(requestCounts{
		asked: r.Good + r.Failed + r.Unanswered, good: r.Good, ends: map[string]int64{"status-error": r.Failed, "broken": r.Unanswered},
	})
	return o, err
}
