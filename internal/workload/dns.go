package workload

import (
	"context"
	"fmt"
	"maps"
	"net/netip"
	"strings"
	"time"

	"tare/internal/agent"
	"tare/internal/agent/probe"
	"tare/internal/agent/probe/ask"
	"tare/internal/agent/probe/dnsload"
	"tare/internal/param"
	"tare/internal/record"
	"tare/internal/target"
	"tare/internal/tool"
	"tare/internal/vocab"
)

const dnsperfEngine = "dnsperf"

var (
	dnsRateKey        = requestRateKey.Default(500)
	dnsTransportKey   = param.Choice("transport", "what carries the queries", "udp", "tcp").Default("udp")
	dnsNamesKey       = param.Choice("names", "ask for a service's name, or for one in the cluster's domain that does not exist", "service", "miss").Default("service")
	dnsConnectionsKey = param.Int("connections", "UDP sockets or TCP connections; with offered=max each has one query in flight", 1, 256).Default(16)
	dnsEngineKey      = param.Choice("engine", "what makes the load", record.Builtin, dnsperfEngine).Default(record.Builtin).About(param.Engine)
)

var dnsmasqProgram = target.Program{Name: "dnsmasq", Package: "dnsmasq-base"}

var dnsKind = Kind{
	Name: "dns", Noun: "DNS", Summary: "queries to the cluster's DNS, or in the lab to dnsmasq",
	Params: param.List(dnsRateKey, dnsTransportKey, dnsNamesKey, dnsConnectionsKey, dnsEngineKey),
	Expand: func(given param.Values) ([]param.Values, error) {
		if _, set := dnsRateKey.Lookup(given); !set && dnsEngineKey.Of(given) == dnsperfEngine {
			given = maps.Clone(given)
			dnsRateKey.Set(given, saturate)
		}
		return []param.Values{given}, nil
	},
	Describe: func(v param.Values) (Profile, error) { return readDNSLoad(v).describe() },
	Start: func(ctx context.Context, site Site, v param.Values) (Instance, error) {
		return (&dnsCell{dnsLoad: readDNSLoad(v), site: site}).start(ctx)
	},
}

type dnsLoad struct {
	requestLoad
	tcp, miss bool
}

func readDNSLoad(v param.Values) dnsLoad {
	return dnsLoad{
		requestLoad: requestLoad{dnsConnectionsKey.Of(v), dnsRateKey.Of(v), dnsEngineKey.Of(v), givenSlice(v)},
		tcp:         dnsTransportKey.Of(v) == "tcp", miss: dnsNamesKey.Of(v) == "miss",
	}
}

// describe leaves out cpu-system, as a cluster's DNS may run on nodes that have no agent.
func (l dnsLoad) describe() (Profile, error) {
	p, err := l.profile(cpuServer, cpuClient)
	p.Paths, p.MayNeed = []vocab.Path{vocab.Service}, []target.Program{dnsmasqProgram}
	if !l.tcp {
		p.Metrics = append(p.Metrics, record.Loss.Metric())
	}
	if !p.Paced {
		p.Allow = Disruptive
	}
	if l.tcp && l.engine == dnsperfEngine {
		return p, target.Unsupported("dnsperf loses the queries on a connection that the server closes, so it takes only transport=udp")
	}
	// The CPU of CoreDNS, and of dnsmasq's children, comes in steps of 10 ms.
	p.Least.Duration = max(p.Least.Duration, 500*time.Millisecond)
	p.Timeout = time.Minute
	return p, err
}

// A dnsServer is what a dnsCell asks.
type dnsServer struct {
	at netip.AddrPort
	// name is that of the pair's Dial address.
	name string
	// patience is how long it may take to learn of that name.
	patience time.Duration
	// meter calls load, which returns how many queries were answered, and adds
	// the server's CPU to the outcome that load has filled in.
	meter func(ctx context.Context, o *Outcome, load func() (int64, error)) error
}

// A dnsCell is the workload in one place.
type dnsCell struct {
	dnsLoad
	site Site
	dns  dnsServer
	*toolPair
}

func (d *dnsCell) start(ctx context.Context) (Instance, error) {
	find, ports := d.startDnsmasq, 1
	if cluster, ok := d.site.Subject.(target.ClusterDNS); ok {
		find, ports = func(ctx context.Context) (dnsServer, error) { return findClusterDNS(ctx, cluster, d.Group) }, 0
	}
	if d.offered == saturate {
		if err := uncapped(d.site, "dns with offered=max"); err != nil {
			return nil, err
		}
	}
	return startToolPair(ctx, d.site, ports, func(t *toolPair) (_ TrialFunc, err error) {
		d.toolPair = t
		if d.dns, err = find(ctx); err != nil {
			return nil, err
		}
		if err := d.prepareDnsperf(ctx); err != nil {
			return nil, err
		}
		return d.trial, d.awaitAnswer(ctx)
	})
}

func (d *dnsCell) startDnsmasq(ctx context.Context) (s dnsServer, err error) {
	const domain = "cluster.test"
	if d.tcp && d.connections > tool.DnsmasqConnections {
		return s, target.Unsupported("dnsmasq serves at most %d TCP connections at once", tool.DnsmasqConnections)
	}
	if err := need(ctx, d.Server(), dnsmasqProgram); err != nil {
		return s, err
	}
	s = dnsServer{at: d.dial(), name: "server.tare.svc." + domain, patience: 2 * time.Second, meter: d.meterDnsmasq}
	dnsmasq := tool.Dnsmasq{Dir: d.remote.Dir, Listen: d.remote.listen(0), Domain: domain, Name: s.name, Addr: d.Dial}
	if err := d.remote.write(ctx, tool.DnsmasqConfig, dnsmasq.Config()); err != nil {
		return s, err
	}
	d.server, err = d.remote.serve(ctx, agent.Server{Program: agent.Program{Args: dnsmasq.Args(), NotRoot: true}, UDP: !d.tcp})
	return s, err
}

func (d *dnsCell) meterDnsmasq(ctx context.Context, o *Outcome, load func() (int64, error)) error {
	var answered int64
	used, err := d.serverCPU(ctx, func() (err error) {
		answered, err = load()
		return err
	})
	if err == nil {
		o.setDNSCPU(used, answered)
	}
	return err
}

func (o *Outcome) setDNSCPU(used time.Duration, queries int64) {
	o.Count("server-cpu-ns", int64(used))
	o.Count("server-queries", queries)
	if used > 0 && queries > 0 {
		o.Set(cpuServer, used.Seconds()/float64(queries))
	} else {
		o.doubtDNSCPU("it comes in steps of 10 ms and did not move; try a longer duration=")
	}
}

func (o *Outcome) doubtDNSCPU(reason string) {
	o.Doubts = append(o.Doubts, record.Doubt{Code: "dns-cpu-unknown", Message: "the DNS server's CPU is not known: " + reason})
}

func (d *dnsCell) question() dnsload.Question {
	q := dnsload.Question{Name: d.dns.name + ".", Addr: d.Dial, Absent: d.miss}
	if d.miss {
		_, namespace, _ := strings.Cut(q.Name, ".")
		q.Name = "tare-absent." + namespace
	}
	return q
}

func (d *dnsCell) query(ctx context.Context, load requestLoad, slice probe.Slice) (ask.Tally, error) {
	spec := load.spec(d.site, 0, slice)
	spec.To = d.dns.at
	return agent.RunDNS.Call(ctx, d.Client().Conn, dnsload.Request{Spec: spec, Question: d.question(), TCP: d.tcp})
}

// awaitAnswer asks a few times a second until the server gives the right answer.
func (d *dnsCell) awaitAnswer(ctx context.Context) error {
	for end := time.Now().Add(d.dns.patience); ; {
		tally, err := d.query(ctx, requestLoad{connections: 1, offered: 20}, probe.Slice{Duration: 100 * time.Millisecond})
		switch {
		case err != nil:
			return err
		case tally.Good > 0:
			return nil
		case time.Now().After(end):
			hint := ""
			if tally.AllAnswered == 0 {
				hint = "; a network policy or a firewall may block it"
			}
			return fmt.Errorf("the DNS server at %s does not give the right answer for %s (%v)%s",
				d.dns.at, d.question().Name, countTally(tally, dnsload.CodeName), hint)
		}
	}
}

func (d *dnsCell) trial(ctx context.Context, slice probe.Slice) (o Outcome, err error) {
	client := d.runBuiltin
	if d.engine == dnsperfEngine {
		client = d.runDnsperf
	}
	err = d.dns.meter(ctx, &o, func() (int64, error) { return client(ctx, slice, &o) })
	return o, err
}

func (d *dnsCell) runBuiltin(ctx context.Context, slice probe.Slice, o *Outcome) (answered int64, err error) {
	tally, err := d.query(ctx, d.requestLoad, slice)
	if err != nil {
		return 0, fmt.Errorf("client: %w", err)
	}
	o.setTally(tally, slice)
	return tally.AllAnswered, d.account(o, countTally(tally, dnsload.CodeName), tally.Window)
}

// account stores what every engine gives.
func (d *dnsCell) account(o *Outcome, counts requestCounts, client probe.Window) error {
	if err := o.setCounts(counts); err != nil {
		return err
	}
	if o.Traffic.Datagrams = !d.tcp; !d.tcp {
		o.Set(record.Loss, float64(counts.lost)/float64(counts.asked))
	}
	o.Count("client-cpu-ns", int64(client.CPU))
	o.setCPU(cpuClient, client.CPU)
	o.Busiest = min(1, client.Cores())
	return nil
}

func (d *dnsCell) dnsperf() tool.Dnsperf {
	return tool.Dnsperf{To: d.dns.at, Name: d.question().Name, IPv6: d.Dial.Is6(), Connections: d.connections, Timeout: dnsload.Timeout}
}

func (d *dnsCell) prepareDnsperf(ctx context.Context) (err error) {
	if d.engine != dnsperfEngine {
		return nil
	}
	if d.version, err = toolVersion(ctx, d.Client(), "dnsperf", "-h"); err != nil {
		return err
	}
	return d.local.write(ctx, tool.DnsperfQueries, d.dnsperf().Queries())
}

func (d *dnsCell) runDnsperf(ctx context.Context, slice probe.Slice, o *Outcome) (answered int64, err error) {
	duration := upToSecond(slice.Duration)
	exit, run, err := d.run(ctx, d.dnsperf().Args(duration), duration)
	if o.Tool = run; err != nil {
		return 0, err
	}
	r, codes, err := tool.ReadDnsperf(exit.Stdout, dnsload.CodeName(d.question().Right()))
	if err != nil {
		return 0, err
	}
	answered, codes["lost"] = r.Good+r.Failed, r.Unanswered
	r.Bytes = answered * int64(len(d.question().Name)) // Each answer repeats the name.
	o.setToolRequests(r)
	counts := requestCounts{asked: answered + r.Unanswered, good: r.Good, lost: r.Unanswered, ends: codes}
	return answered, d.account(o, counts, probe.Window{Elapsed: r.Elapsed, CPU: exit.CPU})
}
