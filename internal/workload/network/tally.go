package network

import (
	"fmt"
	"slices"
	"time"

	"tare/internal/agent/probe"
	"tare/internal/record"
	"tare/internal/target"
	"tare/internal/workload"
)

// tallies holds what the clients counted, or what their servers did, in the order of the group's clients.
type tallies []probe.Tally

// totals are the sums over the clients, or over their servers.
type totals struct {
	// Tally holds the sums of the counts and the CPU time, the longest window
	// and round trip, and the mean jitter.
	probe.Tally
	// The rates are summed, because each tally has a window of its own.
	bytesPerSecond, messagesPerSecond, cores float64
	// busiest is the most cores that one probe used.
	busiest float64
}

func perSecond(n int64, w probe.Window) float64 { return float64(n) / w.Elapsed.Seconds() }

func (all tallies) sum() totals {
	var s totals
	s.Retransmits = new(int64)
	for _, t := range all {
		s.Bytes += t.Bytes
		s.AllBytes += t.AllBytes
		s.Messages += t.Messages
		s.AllMessages += t.AllMessages
		s.Lost += t.Lost
		s.CPU += t.CPU
		s.Jitter += t.Jitter * time.Duration(t.Messages)
		s.bytesPerSecond += perSecond(t.Bytes, t.Window)
		s.messagesPerSecond += perSecond(t.Messages, t.Window)
		s.cores += t.Cores()
		s.Elapsed = max(s.Elapsed, t.Elapsed)
		s.RoundTrip = max(s.RoundTrip, t.RoundTrip)
		s.busiest = max(s.busiest, t.Cores())
		if t.Retransmits == nil || s.Retransmits == nil {
			s.Retransmits = nil
		} else {
			*s.Retransmits += *t.Retransmits
		}
	}
	s.Jitter /= time.Duration(max(s.Messages, 1))
	return s
}

func (all tallies) latency() (probe.Latency, error) {
	merged := probe.NewRecorder()
	for _, t := range all {
		if err := merged.MergeLatency(t.Latency); err != nil {
			return probe.Latency{}, err
		}
	}
	return merged.Latency()
}

func probeOutcome(spec probe.Spec, clients, servers tallies) (workload.Outcome, error) {
	client, server := clients.sum(), servers.sum()
	streams := max(spec.Forward+spec.Reverse, 1)
	o := workload.Outcome{
		Traffic: target.Traffic{
			Sent: server.AllBytes, Returned: client.AllBytes, Connections: int64(streams * len(clients)),
		},
		Busiest: max(client.busiest, server.busiest) / float64(streams),
	}
	o.Count("client-window-ns", int64(client.Elapsed))
	o.Count("server-window-ns", int64(server.Elapsed))
	o.Count("client-cpu-ns", int64(client.CPU))
	o.Count("server-cpu-ns", int64(server.CPU))
	var workPerSecond float64
	switch spec.Mode {
	case probe.TCPStream:
		workPerSecond = client.bytesPerSecond + server.bytesPerSecond
		setTCPStream(&o, spec, client, server)
	case probe.UDPStream:
		workPerSecond = server.bytesPerSecond
		setUDPStream(&o, server)
	default:
		workPerSecond = client.messagesPerSecond
		setRequests(&o, spec, client)
		latency, err := clients.latency()
		if err != nil {
			return workload.Outcome{}, err
		}
		o.SetLatency(latency)
	}
	if workPerSecond > 0 {
		o.Set(record.CPUProcess, (client.cores+server.cores)/workPerSecond)
	}
	timeline := probe.NewTimeline(spec.Slice)
	for _, t := range slices.Concat(clients, servers) {
		timeline.Merge(t.Timeline)
	}
	o.SetTimeline(timeline)
	if flows := flowsOf(spec.Mode, clients, servers); len(flows) > 1 {
		o.Flows = flows
	}
	return o, nil
}

// flowsOf splits the primary metric over the TCP streams, or else over the clients.
func flowsOf(mode probe.Mode, clients, servers tallies) []record.Flow {
	var flows []record.Flow
	for i, client := range clients {
		switch server := servers[i]; mode {
		case probe.TCPStream:
			for _, receiver := range []probe.Tally{server, client} {
				for _, f := range receiver.Flows {
					throughput := 8 * perSecond(f.Bytes, receiver.Window)
					flows = append(flows, record.Flow{Reverse: f.Reverse, Value: throughput})
				}
			}
		case probe.UDPStream:
			flows = append(flows, record.Flow{Value: 8 * perSecond(server.Bytes, server.Window)})
		default:
			flows = append(flows, record.Flow{Value: perSecond(client.Messages, client.Window)})
		}
	}
	return flows
}

// slowStart is about how many round trips TCP takes to fill a fast, long link.
const slowStart = 12

func setTCPStream(o *workload.Outcome, spec probe.Spec, client, server totals) {
	o.Set(record.Throughput, 8*(server.bytesPerSecond+client.bytesPerSecond))
	if spec.Forward > 0 && spec.Reverse > 0 {
		o.Set(throughputForward, 8*server.bytesPerSecond)
		o.Set(throughputReverse, 8*client.bytesPerSecond)
	}
	if client.Retransmits != nil && server.Retransmits != nil {
		o.Set(record.Retransmits, float64(*client.Retransmits+*server.Retransmits))
	}
	o.Count("bytes-forward", server.Bytes)
	o.Count("bytes-reverse", client.Bytes)
	o.Work = float64(client.AllBytes + server.AllBytes)
	if roundTrip := client.RoundTrip; roundTrip >= time.Millisecond && spec.Slice.Warmup < slowStart*roundTrip {
		enough := (2 * slowStart * roundTrip).Round(10 * time.Millisecond)
		o.AddDoubt("short-slice", fmt.Sprintf(
			"the round trip is %v, so TCP was still speeding up after the warm-up of %v; try warmup=%v,duration=%v",
			roundTrip.Round(100*time.Microsecond), spec.Slice.Warmup, enough, 4*enough))
	}
}

func setUDPStream(o *workload.Outcome, server totals) {
	o.Set(record.Throughput, 8*server.bytesPerSecond)
	o.Set(record.PacketRate, server.messagesPerSecond)
	setLoss(o, server)
	if server.Messages > 1 {
		o.Set(record.Jitter, server.Jitter.Seconds())
	}
	o.Count("datagrams", server.Messages)
	o.Work = float64(server.AllBytes)
}

func setRequests(o *workload.Outcome, spec probe.Spec, client totals) {
	o.Set(record.Rate, client.messagesPerSecond)
	o.Count("requests", client.Messages)
	o.Work = float64(client.AllMessages)
	if spec.Mode == probe.UDPRR {
		setLoss(o, client)
	}
	if spec.Mode == probe.TCPCRR {
		o.Traffic.Connections = client.AllMessages
	}
}

func setLoss(o *workload.Outcome, receiver totals) {
	o.Traffic.Datagrams = true
	o.Count("lost", receiver.Lost)
	if sent := receiver.Messages + receiver.Lost; sent > 0 {
		o.Set(record.Loss, float64(receiver.Lost)/float64(sent))
	}
}
