// Package network holds the workloads that measure a network path alone: streams,
// requests and responses, and the time to attach a pod.
package network

import (
	"fmt"
	"slices"

	"tare/internal/agent/probe"
	"tare/internal/param"
	"tare/internal/record"
	"tare/internal/target"
	"tare/internal/unit"
	"tare/internal/vocab"
	"tare/internal/workload"
	"tare/internal/workload/background"
)

// A direction is the way that a TCP stream's data flows.
type direction string

const (
	forward direction = "forward" // from the client
	reverse direction = "reverse"
	both    direction = "both"
)

// The metrics of each direction of a stream that goes both ways.
const (
	throughputForward record.MetricName = "throughput-forward"
	throughputReverse record.MetricName = "throughput-reverse"
)

// maxDatagram is the most that UDP over IPv4 can carry.
const maxDatagram = 65507

var (
	streamsKey = param.Int("streams", "parallel connections in each direction", 1, 128).Default(1)
	// flowsKey has no default, so that a run without it still matches the output of a tool that has one flow.
	flowsKey  = param.Int("streams", "parallel flows, each with a thread at both ends; 1 if left out", 1, 128)
	bufferKey = param.Size("buffer", "size of each socket's buffers; left to the kernel by default",
		4*unit.KiB, 512*unit.MiB)
	directionKey = param.Choice("direction", "which way the data flows", forward, reverse, both).Default(forward)
	writeKey     = param.Size("size", "bytes in each write", 1, 16*unit.MiB).Default(128 * unit.KiB)
	// The default fits the MTU that a tunnel within a tunnel leaves.
	datagramKey = param.Size("size", "bytes in each datagram", probe.MinMessage, maxDatagram).Default(1200)
	offerKey    = param.New("offered", "rate", "datagrams (500/s) or bits (100Mbit) a second; unthrottled if left out",
		parseOffer, offer.value)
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

// Kinds lists the network workloads.
func Kinds() []workload.Kind {
	streams := workload.Engines[load]{builtinEngine, alone(iperf3Engine), alone(netperfEngine)}
	requests := workload.Engines[load]{builtinEngine, alone(netperfEngine), alone(sockperfEngine)}
	connections := workload.Engines[load]{builtinEngine, alone(netperfEngine)}
	return []workload.Kind{
		kindOf(probe.TCPStream, "TCP", "bulk TCP throughput", streams, writeKey, streamsKey, directionKey, bufferKey),
		kindOf(probe.UDPStream, "UDP", "UDP throughput, packet rate, loss and jitter",
			streams, datagramKey, flowsKey, offerKey, bufferKey),
		kindOf(probe.TCPRR, "TCP request", "request and response on an open TCP connection",
			requests, requestKey(1, 16*unit.MiB), flowsKey, background.Key),
		kindOf(probe.UDPRR, "UDP request", "request and response over UDP",
			requests, requestKey(probe.MinMessage, maxDatagram), flowsKey, background.Key),
		kindOf(probe.TCPCRR, "TCP connection", "connect, request, response and close",
			connections, requestKey(probe.MinMessage, unit.MiB), flowsKey, background.Key),
		attach,
	}
}

func kindOf(
	mode probe.Mode, noun, summary string, engines workload.Engines[load],
	sizeKey param.Key[unit.Size], keys ...param.Declared,
) workload.Kind {
	read := func(v param.Values) load {
		size, offered := sizeKey.Of(v), offerKey.Of(v)
		return load{
			mode: mode, size: size, streams: max(streamsKey.Of(v), 1),
			direction: directionKey.Of(v), buffer: bufferKey.Of(v),
			offered: offered.datagrams + unit.Rate(float64(offered.bits)/8/float64(size)),
			given:   workload.GivenSlice(v), clients: max(clientsKey.Of(v), 1), background: background.Key.Of(v),
		}
	}
	return engines.Kind(workload.Kind{
		Name: string(mode), Noun: noun, Summary: summary,
		Params: slices.Concat(param.List(sizeKey), param.List(keys...), param.List(clientsKey, engines.Key())),
	}, read, describe)
}

// A load is a network workload's parameters, which every engine takes.
type load struct {
	mode       probe.Mode
	size       unit.Size
	streams    int       // for each client
	buffer     unit.Size // streams only; 0 is the kernel's choice
	direction  direction // tcp-stream only
	offered    unit.Rate // datagrams a second from all clients together; 0 is unthrottled
	given      probe.Slice
	clients    int
	background background.Load // requests only
}

func describe(l load) (workload.Description, error) {
	p := workload.Description{Paths: workload.DirectPaths(), Metrics: l.metrics(), Paced: l.offered > 0}
	switch {
	case !l.isStream():
		p.Concurrency, p.InFlight = l.clients*l.streams, l.clients*l.streams
	case l.direction == reverse:
		p.Sender = vocab.Server
	case l.direction != both:
		p.Sender = vocab.Client
	}
	p.SendsUDP = l.mode == probe.UDPStream || l.mode == probe.UDPRR
	// A message beyond TCP's first window of ten segments goes faster as the connection ages.
	p.FillsPath = l.mode == probe.TCPStream || l.mode == probe.TCPRR && l.size > 14*unit.KiB
	if l.mode == probe.TCPCRR || l.mode == probe.UDPStream && !p.Paced {
		p.Allow = target.Disruptive
	}
	return p, nil
}

func (l load) isStream() bool { return l.mode.IsStream() }

func (l load) metrics() []record.Metric {
	throughput := record.Throughput.Metric().AsPrimary()
	var metrics []record.Metric
	switch {
	case l.direction == both:
		throughput.Limit = record.DuplexLimit
		metrics = append(metrics, throughput,
			throughput.Renamed(throughputForward), throughput.Renamed(throughputReverse), record.Retransmits.Metric())
	case l.mode == probe.TCPStream:
		metrics = append(metrics, throughput, record.Retransmits.Metric())
	case l.mode == probe.UDPStream:
		metrics = append(metrics, throughput, record.PacketRate.Metric(), record.Loss.Metric(), record.Jitter.Metric())
	default:
		metrics = append([]record.Metric{record.Rate.Metric().AsPrimary()}, workload.LatencyMetrics()...)
		if l.mode == probe.UDPRR {
			metrics = append(metrics, record.Loss.Metric())
		}
		return append(metrics, workload.CPUMetrics(unit.SecondsPerOp)...)
	}
	return append(metrics, workload.CPUMetrics(unit.SecondsPerByte)...)
}

// streamCounts returns how many flows each client sends and receives.
func (l load) streamCounts() (sent, received int) {
	if l.direction != reverse {
		sent = l.streams
	}
	if l.direction == reverse || l.direction == both {
		received = l.streams
	}
	return sent, received
}

// pace returns each flow's probe.Spec.Pace, so that all together keep to the offered rate and the cap.
func (l load) pace(site workload.Site) probe.Pace {
	sent, received := l.streamCounts()
	flows := probe.Pace(len(site.Group.Clients) * (sent + received))
	most := probe.Pace(site.MaxLoad/8) / flows
	if l.mode == probe.TCPStream {
		return most
	}
	most /= probe.Pace(l.size)
	if offered := probe.Pace(l.offered) / flows; offered > 0 && (most == 0 || offered < most) {
		return offered
	}
	return most
}

// doubtCap notes a request rate that shows the cap and not the network. The
// analysis sees that for a stream by itself, from its throughput.
func (l load) doubtCap(o *workload.Outcome, maxLoad unit.BitRate) {
	const near = 0.8 // A paced client falls short of its pace by the sleeps that overshoot.
	if maxLoad > 0 && 8*o.Values[record.Rate]*float64(l.size) > near*float64(maxLoad) {
		o.AddDoubt("rate-capped", fmt.Sprintf("max-load held the requests to %v, so the rate shows the cap "+
			"and not the network; compare latency only under the same cap, or raise max-load", maxLoad))
	}
}
