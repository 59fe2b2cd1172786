package workload

import (
	"context"
	"fmt"
	"net/netip"
	"time"

	"tare/internal/agent"
	"tare/internal/agent/probe"
	"tare/internal/record"
	"tare/internal/target"
)

// builtin runs the network workloads with package probe.
var builtin = engine{
	name:  record.Builtin,
	modes: []probe.Mode{probe.TCPStream, probe.UDPStream, probe.TCPRR, probe.UDPRR, probe.TCPCRR},
	start: func(_ context.Context, site Site, load netLoad) (Instance, error) {
		return TrialFunc(func(ctx context.Context, slice probe.Slice) (Outcome, error) {
			spec := load.spec(site, slice)
			client, server, err := runProbe(ctx, site, spec)
			if err != nil {
				return Outcome{}, err
			}
			return probeOutcome(spec, client, server), nil
		}), nil
	},
}

// Dial tells a built-in client where its server is.
func (s Site) Dial(port uint16) probe.Dial {
	return probe.Dial{From: s.Group.Client().Addr, To: netip.AddrPortFrom(s.Group.Dial, port), Token: s.Token}
}

func (l netLoad) spec(site Site, slice probe.Slice) probe.Spec {
	pair := site.Group
	spec := probe.Spec{Mode: l.mode, Slice: slice, Size: int(l.size), Congestion: pair.Congestion, InFlight: int(pair.InFlight)}
	most := probe.Pace(site.MaxLoad / 8)
	switch l.mode {
	case probe.TCPStream:
		if l.direction != Reverse {
			spec.Forward = l.streams
		}
		if l.direction != Forward {
			spec.Reverse = l.streams
		}
		spec.Pace = most / probe.Pace(spec.Forward+spec.Reverse)
	case probe.UDPStream:
		spec.Pace = probe.Pace(l.offered)
		if most /= probe.Pace(l.size); most > 0 && (spec.Pace == 0 || spec.Pace > most) {
			spec.Pace = most
		}
	default:
	}
	return spec
}

func runProbe(ctx context.Context, site Site, spec probe.Spec) (client, server probe.Tally, err error) {
	port, serving, err := agent.ServeNetwork.Start(ctx, site.Group.Server().Conn, probe.ServerRequest{Listen: site.Listen(), Spec: spec})
	if err != nil {
		return client, server, fmt.Errorf("server: %w", err)
	}
	defer serving.Cancel()
	client, err = agent.RunNetwork.Call(ctx, site.Group.Client().Conn, probe.ClientRequest{Dial: site.Dial(port), Spec: spec})
	if err != nil {
		// The cause may lie with a server that has already failed.
		brief, cancel := context.WithTimeout(ctx, 200*time.Millisecond)
		defer cancel()
		if _, cause := serving.Wait(brief); cause != nil && brief.Err() == nil {
			return client, server, fmt.Errorf("client: %w; server: %w", err, cause)
		}
		return client, server, fmt.Errorf("client: %w", err)
	}
	if server, err = serving.Wait(ctx); err != nil {
		err = fmt.Errorf("server: %w", err)
	}
	return client, server, err
}

func perSecond(n int64, w probe.Window) float64 { return float64(n) / w.Elapsed.Seconds() }

func probeOutcome(spec probe.Spec, client, server probe.Tally) Outcome {
	o := Outcome{Traffic: target.Traffic{Sent: server.AllBytes, Returned: client.AllBytes, Connections: 1}}
	o.Count("client-window-ns", int64(client.Elapsed))
	o.Count("server-window-ns", int64(server.Elapsed))
	o.Count("client-cpu-ns", int64(client.CPU))
	o.Count("server-cpu-ns", int64(server.CPU))
	var pace float64 // bytes or requests a second
	switch spec.Mode {
	case probe.TCPStream:
		pace = o.setTCPStream(spec, client, server)
	case probe.UDPStream:
		pace = o.setUDPStream(server)
	default:
		pace = o.setRequests(spec, client)
	}
	if pace > 0 {
		o.Set(record.CPUProcess, (client.Cores()+server.Cores())/pace)
	}
	o.Busiest = max(client.Cores(), server.Cores()) / float64(max(spec.Forward+spec.Reverse, 1))
	o.doubtSlice(spec, client.RoundTrip)
	return o
}

func (o *Outcome) setTCPStream(spec probe.Spec, client, server probe.Tally) (bytesPerSecond float64) {
	forward, reverse := perSecond(server.Bytes, server.Window), perSecond(client.Bytes, client.Window)
	o.Set(record.Throughput, 8*(forward+reverse))
	if spec.Forward > 0 && spec.Reverse > 0 {
		o.Set(throughputForward, 8*forward)
		o.Set(throughputReverse, 8*reverse)
	}
	if client.Retransmits != nil && server.Retransmits != nil {
		o.Set(record.Retransmits, float64(*client.Retransmits+*server.Retransmits))
	}
	o.Count("bytes-forward", server.Bytes)
	o.Count("bytes-reverse", client.Bytes)
	o.Work = float64(client.AllBytes + server.AllBytes)
	o.Traffic.Connections = int64(spec.Forward + spec.Reverse)
	return forward + reverse
}

func (o *Outcome) setUDPStream(server probe.Tally) (bytesPerSecond float64) {
	bytesPerSecond = perSecond(server.Bytes, server.Window)
	o.Set(record.Throughput, 8*bytesPerSecond)
	o.Set(record.PacketRate, perSecond(server.Messages, server.Window))
	o.setLoss(server)
	if server.Messages > 1 {
		o.Set(record.Jitter, server.Jitter.Seconds())
	}
	o.Count("datagrams", server.Messages)
	o.Work = float64(server.AllBytes)
	return bytesPerSecond
}

func (o *Outcome) setRequests(spec probe.Spec, client probe.Tally) (requestsPerSecond float64) {
	requestsPerSecond = perSecond(client.Messages, client.Window)
	o.Set(record.Rate, requestsPerSecond)
	o.SetLatency(client.Latency)
	o.Count("requests", client.Messages)
	o.Work = float64(client.AllMessages)
	if spec.Mode == probe.UDPRR {
		o.setLoss(client)
	}
	if spec.Mode == probe.TCPCRR {
		o.Traffic.Connections = client.AllMessages
	}
	return requestsPerSecond
}

func (o *Outcome) setLoss(t probe.Tally) {
	o.Traffic.Datagrams = true
	o.Count("lost", t.Lost)
	if sent := t.Messages + t.Lost; sent > 0 {
		o.Set(record.Loss, float64(t.Lost)/float64(sent))
	}
}

// slowStart is about how many round trips TCP takes to fill a fast, long link.
const slowStart = 12

// doubtSlice notes a stream that was measured before TCP could reach its speed.
func (o *Outcome) doubtSlice(spec probe.Spec, roundTrip time.Duration) {
	if spec.Mode != probe.TCPStream || roundTrip < time.Millisecond || spec.Slice.Warmup >= slowStart*roundTrip {
		return
	}
	enough := (2 * slowStart * roundTrip).Round(10 * time.Millisecond)
	o.Doubts = append(o.Doubts, record.Doubt{Code: "short-slice", Message: fmt.Sprintf(
		"the round trip is %v, so TCP was still speeding up after the warm-up of %v; try warmup=%v,duration=%v",
		roundTrip.Round(100*time.Microsecond), spec.Slice.Warmup, enough, 4*enough)})
}
