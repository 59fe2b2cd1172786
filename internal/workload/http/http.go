// Package http holds the workload http: the built-in client or wrk, against the
// built-in server or nginx, directly or through HAProxy; or the built-in client against the user's own URL.
package http

import (
	"time"

	"tare/internal/agent/probe"
	"tare/internal/param"
	"tare/internal/record"
	"tare/internal/target"
	"tare/internal/unit"
	"tare/internal/vocab"
	"tare/internal/workload"
	"tare/internal/workload/background"
	"tare/internal/workload/requests"
)

var (
	nginxProgram   = target.Program{Name: "nginx", Package: "nginx", Only: vocab.Server}
	haproxyProgram = target.Program{Name: "haproxy", Package: "haproxy"}
)

var (
	connectionsKey = param.Int("connections", "parallel connections, each with one request at a time", 1, 1000).
			Default(16)
	offeredKey   = requests.OfferedKey.Default(requests.Max).DefaultBeside(workload.URLKey, modestRate)
	keepAliveKey = param.Switch("keep-alive", "reuse connections; off opens one for each request").Default(true)
	tlsKey       = param.Switch("tls", "speak TLS 1.3").Default(false).DefaultBeside(workload.URLKey)
	sizeKey      = param.Size("size", "bytes in each reply's body", 0, 8*unit.MiB).Default(unit.KiB).
			DefaultBeside(workload.URLKey)
	serverKey = param.Choice("server", "what answers", workload.Builtin, nginxProgram.Name).Default(workload.Builtin).
			DefaultBeside(workload.URLKey)
)

var engines = workload.Engines[load]{builtinEngine, wrkEngine}

// Kinds lists the http workload.
func Kinds() []workload.Kind {
	return []workload.Kind{withDuring(withURL(engines.Kind(workload.Kind{
		Name: "http", Noun: "HTTP", Summary: "HTTP requests, direct, through a service or HAProxy, or to your own URL",
		Params: param.List(connectionsKey, requests.ThreadsKey, offeredKey, keepAliveKey, tlsKey, sizeKey, serverKey,
			background.Key, engines.Key()),
	}, readLoad, describe)))}
}

// A load is the workload's parameters, which every engine takes.
type load struct {
	requests.Load
	keepAlive, tls, nginx bool
	size                  unit.Size
}

func readLoad(v param.Values) load {
	return load{
		Load: requests.Load{
			Connections: connectionsKey.Of(v), Threads: requests.ThreadsKey.Of(v),
			Offered: offeredKey.Of(v), Given: workload.GivenSlice(v), Background: background.Key.Of(v),
		},
		keepAlive: keepAliveKey.Of(v), tls: tlsKey.Of(v), nginx: serverKey.Of(v) == nginxProgram.Name,
		size: sizeKey.Of(v),
	}
}

func describe(l load) (workload.Description, error) {
	p := l.Description("http", l.size,
		record.CPUProcess, record.CPUSystem, requests.CPUClient, requests.CPUServer, requests.CPUProxy)
	p.Paths, p.MayNeed = vocab.Paths(), []target.Program{haproxyProgram}
	if l.nginx {
		p.Needs.Programs, p.ServerPorts = []target.Program{nginxProgram}, 1
	}
	if !l.keepAlive && !p.Paced {
		p.Allow = target.Disruptive
	}
	// Where a reply takes milliseconds, a slice must still hold many on each connection.
	p.Least = probe.Slice{Duration: 200 * time.Millisecond}
	if l.tls && !l.keepAlive || l.size*unit.Size(l.Connections) >= 4*unit.MiB {
		p.Least = probe.Slice{Warmup: 200 * time.Millisecond, Duration: time.Second}
	}
	p.FillsPath = l.keepAlive && l.size > 14*unit.KiB // as for tcp-rr
	return p, l.Check()
}
