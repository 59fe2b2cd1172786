package workload

import (
	"context"
	"slices"

	"tare/internal/agent/probe"
	"tare/internal/param"
	"tare/internal/record"
	"tare/internal/target"
	"tare/internal/unit"
	"tare/internal/vocab"
)

// A Direction is the way that a TCP stream's data flows.
type Direction string

// The directions.
const (
	Forward Direction = "forward" // from the client
	Reverse Direction = "reverse"
	Both    Direction = "both"
)

// The metrics of each direction of a stream that goes both ways.
const (
	throughputForward record.MetricName = "throughput-forward"
	throughputReverse record.MetricName = "throughput-reverse"
)

// maxDatagram is the most that UDP over IPv4 can carry.
const maxDatagram = 65507

var (
	streamsKey   = param.Int("streams", "parallel connections in each direction", 1, 128).Default(1)
	directionKey = param.Choice("direction", "which way the data flows", Forward, Reverse, Both).Default(Forward)
	writeKey     = param.Size("size", "bytes in each write", 1, 16*unit.MiB).Default(128 * unit.KiB)
	// The default fits the MTU that a tunnel within a tunnel leaves.
	datagramKey = param.Size("size", "bytes in each datagram", probe.MinMessage, maxDatagram).Default(1200)
	offerKey    = param.New("offered", "rate", "datagrams (500/s) or bits (100Mbit) a second; unthrottled if left out", parseOffer, offer.value)
)

func requestKey(least, most unit.Size) param.Key[unit.Size] {
	return param.Size("size", "bytes in each request and each reply", least, most).Default(100)
}

// An offer is a fixed rate of datagrams, given in one of two units.
type offer struct {
	datagrams unit.Rate
	bits      unit.BitRate
}

func parseOffer(text string) (o offer, err error) {
	if o.bits, err = unit.ParseBitRate(text); err != nil {
		o.datagrams, err = unit.ParseRate(text)
	}
	return o, err
}

func (o offer) value() param.Value {
	if o.bits > 0 {
		return param.Text(o.bits.String())
	}
	return param.Text(o.datagrams.String())
}

// A netLoad is a network workload's parameters, which every engine takes.
type netLoad struct {
	mode      probe.Mode
	size      unit.Size
	streams   int       // tcp-stream only
	direction Direction // tcp-stream only
	offered   unit.Rate // datagrams a second for udp-stream; 0 is unthrottled
	// given is the slice that the user set, with 0 for what was left to the plan.
	given probe.Slice
}

// An engine runs network workloads with the built-in probes or a reference tool.
type engine struct {
	name  string
	modes []probe.Mode
	// describe, if set, refuses what the engine cannot do, and adds to the
	// profile what it needs.
	describe func(netLoad, *Profile) error
	start    func(context.Context, Site, netLoad) (Instance, error)
}

var engines = []engine{
	builtin,
	iperf3,
	netperf,
	sockperf,
}

// networkKind makes the kind of one probe. size is among keys.
func networkKind(mode probe.Mode, noun, summary string, size param.Key[unit.Size], keys ...param.Declared) Kind {
	var names []string
	for _, e := range engines {
		if slices.Contains(e.modes, mode) {
			names = append(names, e.name)
		}
	}
	engineKey := param.Choice("engine", "what makes the load", names...).Default(builtin.name).About(param.Engine)
	read := func(v param.Values) (engine, netLoad) {
		load := netLoad{mode: mode, size: size.Of(v), streams: streamsKey.Of(v), direction: directionKey.Of(v)}
		load.given = givenSlice(v)
		o := offerKey.Of(v)
		load.offered = o.datagrams + unit.Rate(float64(o.bits)/8/float64(load.size))
		return engines[slices.IndexFunc(engines, func(e engine) bool { return e.name == engineKey.Of(v) })], load
	}
	return Kind{
		Name: string(mode), Noun: noun, Summary: summary,
		Params: param.List(append(append([]param.Declared{size}, keys...), engineKey)...),
		Describe: func(v param.Values) (Profile, error) {
			e, load := read(v)
			profile := load.profile()
			if e.describe == nil {
				return profile, nil
			}
			err := e.describe(load, &profile)
			return profile, err
		},
		Start: func(ctx context.Context, site Site, v param.Values) (Instance, error) {
			e, load := read(v)
			return e.start(ctx, site, load)
		},
	}
}

var (
	tcpStream = networkKind(probe.TCPStream, "TCP", "bulk TCP throughput", writeKey, streamsKey, directionKey)
	udpStream = networkKind(probe.UDPStream, "UDP", "UDP throughput, packet rate, loss and jitter", datagramKey, offerKey)
	tcpRR     = networkKind(probe.TCPRR, "TCP request", "request and response on one TCP connection", requestKey(1, 16*unit.MiB))
	udpRR     = networkKind(probe.UDPRR, "UDP request", "request and response over UDP", requestKey(probe.MinMessage, maxDatagram))
	tcpCRR    = networkKind(probe.TCPCRR, "TCP connection", "connect, request, response and close", requestKey(probe.MinMessage, unit.MiB))
)

func (l netLoad) profile() Profile {
	p := Profile{Paths: DirectPaths()}
	throughput := record.Throughput.Metric()
	switch l.mode {
	case probe.TCPStream:
		p.Metrics = []record.Metric{throughput.AsPrimary()}
		if l.direction == Both {
			p.Metrics[0].Limit, throughput.Limit, throughput.IsAmount = record.DuplexLimit, "", false
			for _, throughput.Name = range []record.MetricName{throughputForward, throughputReverse} {
				p.Metrics = append(p.Metrics, throughput)
			}
		}
		p.Metrics = slices.Concat(p.Metrics, []record.Metric{record.Retransmits.Metric()}, CPUMetrics(unit.SecondsPerByte))
	case probe.UDPStream:
		p.Metrics = append([]record.Metric{
			throughput.AsPrimary(), record.PacketRate.Metric(), record.Loss.Metric(), record.Jitter.Metric(),
		}, CPUMetrics(unit.SecondsPerByte)...)
		p.Paced = l.offered > 0
	default:
		p.Metrics = append([]record.Metric{record.Rate.Metric().AsPrimary()}, LatencyMetrics()...)
		if l.mode == probe.UDPRR {
			p.Metrics = append(p.Metrics, record.Loss.Metric())
		}
		p.Metrics = append(p.Metrics, CPUMetrics(unit.SecondsPerOp)...)
		p.Concurrency = 1
	}
	if l.mode == probe.TCPCRR || l.mode == probe.UDPStream && !p.Paced {
		p.Allow = Disruptive
	}
	return p
}

// Listen tells a built-in server where to wait. The service path has a port of
// its own. A client chooses ports and timestamps apart for each address that it
// dials, so at one port the server's TIME_WAIT sockets and conntrack entries from
// the pod path would turn the service path's connections away, and the reverse.
func (s Site) Listen() probe.Listen {
	ports := target.Ports
	if s.Path == vocab.Service {
		ports.First++
	}
	return probe.Listen{Addr: s.Group.Server().Addr, Ports: ports, Token: s.Token}
}
