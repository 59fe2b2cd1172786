// Package dns holds the workload dns: the built-in client or dnsperf, against a
// cluster's own DNS or else dnsmasq.
package dns

import (
	"context"
	"fmt"
	"maps"
	"net/netip"
	"strings"
	"time"

	"tare/internal/agent/probe"
	"tare/internal/agent/probe/dnsload"
	"tare/internal/param"
	"tare/internal/record"
	"tare/internal/target"
	"tare/internal/vocab"
	"tare/internal/workload"
	"tare/internal/workload/background"
	"tare/internal/workload/requests"
	"tare/internal/workload/toolrun"
)

var (
	offeredKey   = requests.OfferedKey.Default(500)
	transportKey = param.Choice("transport", "what carries the queries", "udp", "tcp").Default("udp")
	namesKey     = param.Choice("names",
		"ask for a service's name, or for one in the cluster's domain that does not exist",
		"service", "miss").Default("service")
	connectionsKey = param.Int("connections",
		"UDP sockets or TCP connections; with offered=max each has one query in flight", 1, 256).Default(16)
)

// Kinds lists the dns workload.
func Kinds() []workload.Kind {
	engines := workload.Engines[load]{builtinEngine, dnsperfEngine}
	return []workload.Kind{engines.Kind(workload.Kind{
		Name: "dns", Noun: "DNS", Summary: "queries to the cluster's DNS, or in the lab to dnsmasq",
		Params: param.List(offeredKey, transportKey, namesKey, connectionsKey, requests.ThreadsKey,
			background.Key, engines.Key()),
		Expand: func(given param.Values) ([]param.Values, error) {
			if _, set := offeredKey.Lookup(given); !set && engines.Key().Of(given) == dnsperfEngine.Name {
				given = maps.Clone(given)
				offeredKey.Set(given, requests.Max)
			}
			return []param.Values{given}, nil
		},
	}, readLoad, describe)}
}

// A load is the workload's parameters, which every engine takes.
type load struct {
	requests.Load
	tcp, miss bool
}

func readLoad(v param.Values) load {
	return load{
		Load: requests.Load{
			Connections: connectionsKey.Of(v), Threads: requests.ThreadsKey.Of(v),
			Offered: offeredKey.Of(v), Given: workload.GivenSlice(v), Background: background.Key.Of(v),
		},
		tcp: transportKey.Of(v) == "tcp", miss: namesKey.Of(v) == "miss",
	}
}

// describe leaves out cpu-system, as a cluster's DNS may run on nodes that have no agent.
func describe(l load) (workload.Description, error) {
	const answerSize = 128
	p := l.Description("dns", answerSize, requests.CPUServer, requests.CPUClient)
	p.Paths, p.MayNeed = []vocab.Path{vocab.Service}, []target.Program{dnsmasqProgram}
	p.ServerPorts, p.ClusterServes = 1, true
	if !l.tcp {
		p.Metrics = append(p.Metrics, record.Loss.Metric())
	}
	if !p.Paced {
		p.Allow = target.Disruptive
	}
	// The CPU time of CoreDNS, and of dnsmasq's children, comes in steps of 10 ms.
	p.Least.Duration = 500 * time.Millisecond
	p.Timeout = time.Minute
	return p, l.Check()
}

// A server is what a cell sends its queries to.
type server struct {
	at netip.AddrPort
	// name resolves to the group's Dial address.
	name string
	// readyTimeout is how long the server may take to learn of that name.
	readyTimeout time.Duration
	// meter calls run, which returns how many queries were answered, and adds
	// the server's CPU time to the outcome that run has filled in.
	meter func(ctx context.Context, o *workload.Outcome, run func() (int64, error)) error
}

// A cell is the workload at one site.
type cell struct {
	load
	*toolrun.Pair
	server server
}

// A client makes the load of one trial, and fills in the outcome.
type client func(ctx context.Context, slice probe.Slice, o *workload.Outcome) (answered int64, err error)

// start finds or starts the server, and then readies an engine's client.
func start(
	ctx context.Context, site workload.Site, l load, newClient func(*cell) (client, error),
) (workload.Instance, error) {
	cluster, onCluster := site.Subject.(target.ClusterDNS)
	ports := 1
	if onCluster {
		ports = 0
	}
	return toolrun.StartPair(ctx, site, ports, func(pair *toolrun.Pair) (_ workload.TrialFunc, err error) {
		c := &cell{load: l, Pair: pair}
		if onCluster {
			c.server, err = findClusterDNS(ctx, cluster, pair.Group)
		} else {
			c.server, err = c.startDnsmasq(ctx)
		}
		if err != nil {
			return nil, err
		}
		run, err := newClient(c)
		if err != nil {
			return nil, err
		}
		return l.Beside(site, func(ctx context.Context, slice probe.Slice) (o workload.Outcome, err error) {
			if !l.Background.Runs() {
				err = c.server.meter(ctx, &o, func() (int64, error) { return run(ctx, slice, &o) })
				return o, err
			}
			if onCluster {
				o.AddDoubt(background.Weak, "the background goes to tare's server pod and the queries to the "+
					"cluster's DNS, so the two share only the client's link, and not even that if the DNS answers "+
					"on the client's node; compare tcp-rr or udp-rr")
			}
			_, err = run(ctx, slice, &o)
			return o, err
		}), c.awaitAnswer(ctx)
	})
}

func (c *cell) question() dnsload.Question {
	q := dnsload.Question{Name: c.server.name + ".", Addr: c.Dial, Absent: c.miss}
	if c.miss {
		_, namespace, _ := strings.Cut(q.Name, ".")
		q.Name = "tare-absent." + namespace
	}
	return q
}

// awaitAnswer asks a few times a second until the server gives the right answer.
func (c *cell) awaitAnswer(ctx context.Context) error {
	light := requests.Load{Connections: 1, Threads: 1, Offered: 20}
	for deadline := time.Now().Add(c.server.readyTimeout); ; {
		tally, err := c.query(ctx, light, probe.Slice{Duration: 100 * time.Millisecond})
		switch {
		case err != nil:
			return err
		case tally.Good > 0:
			return nil
		case time.Now().After(deadline):
			hint := ""
			if tally.AllAnswered == 0 {
				hint = "; a network policy or a firewall may block it"
			}
			return fmt.Errorf("the DNS server at %s does not give the right answer for %s (%v)%s",
				c.server.at, c.question().Name, requests.CountsOf(tally, dnsload.CodeName), hint)
		}
	}
}

func setServerCPU(o *workload.Outcome, used time.Duration, queries int64) {
	o.Count("server-cpu-ns", int64(used))
	o.Count("server-queries", queries)
	if used > 0 && queries > 0 {
		o.Set(requests.CPUServer, used.Seconds()/float64(queries))
	} else {
		doubtServerCPU(o, "it comes in steps of 10 ms and did not move; try a longer duration=")
	}
}

func doubtServerCPU(o *workload.Outcome, reason string) {
	o.AddDoubt("dns-cpu-unknown", "the DNS server's CPU is not known: "+reason)
}
