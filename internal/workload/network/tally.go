package network

import (
	"cmp"
	"fmt"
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
	// Tally holds the sums of the counts and the CPU time, the longest window and the mean jitter.
	probe.Tally
	// rate is that of the Flows together. cores is summed, because each tally has a window of its own.
	rate, cores float64
	// busiest is the most cores that one probe used.
	busiest float64
}

func (all tallies) sum(slice probe.Slice) totals {
	s := totals{Tally: probe.Tally{Timeline: probe.NewTimeline(slice), Sending: &probe.Sending{}}}
	for _, t := range all {
		s.Merge(t)
		s.CPU, s.Elapsed = s.CPU+t.CPU, max(s.Elapsed, t.Elapsed)
		s.cores, s.busiest = s.cores+t.Cores(), max(s.busiest, t.Cores())
		s.Sending = s.Sending.Plus(t.Sending)
	}
	for _, f := range s.Flows {
		s.rate += f.Rate
	}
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
	for i := range clients {
		servers[i].CountOutOfOrder(clients[i].Sending, spec.Slice)
		clients[i].CountOutOfOrder(servers[i].Sending, spec.Slice)
	}
	client, server := clients.sum(spec.Slice), servers.sum(spec.Slice)
	streams := spec.Forward + spec.Reverse
	o := workload.Outcome{
		Traffic: target.Traffic{
			Sent: server.AllBytes, Returned: client.AllBytes, Connections: int64(streams * len(clients)),
			Datagrams: spec.Mode == probe.UDPStream || spec.Mode == probe.UDPRR,
		},
		Busiest: max(client.busiest, server.busiest) / float64(streams),
	}
	o.Count("client-window-ns", int64(client.Elapsed))
	o.Count("server-window-ns", int64(server.Elapsed))
	o.Count("client-cpu-ns", int64(client.CPU))
	o.Count("server-cpu-ns", int64(server.CPU))
	flowUnit := 8.0
	switch spec.Mode {
	case probe.TCPStream:
		setTCPStream(&o, spec, client, server)
	case probe.UDPStream:
		setUDPStream(&o, spec, client, server)
	default:
		latency, err := clients.latency()
		if err != nil {
			return workload.Outcome{}, err
		}
		setRequests(&o, spec, client, latency)
		flowUnit = spec.Slice.Duration.Seconds() / float64(o.Window)
	}
	switch {
	case spec.Mode.IsStream() && client.rate+server.rate > 0:
		o.Set(record.CPUProcess, (client.cores+server.cores)/(client.rate+server.rate))
	case !spec.Mode.IsStream() && client.Messages > 0 && server.Messages > 0:
		o.Set(record.CPUProcess,
			client.CPU.Seconds()/float64(client.Messages)+server.CPU.Seconds()/float64(server.Messages))
	}
	setShares(&o, spec, clients, servers)
	server.Merge(client.Tally)
	o.SetTimeline(server.Timeline)
	for i := 0; len(server.Flows) > 1 && i < len(server.Flows); i++ {
		o.Flows = append(o.Flows, record.Flow{Reverse: server.Flows[i].Reverse, Value: flowUnit * server.Flows[i].Rate})
	}
	return o, nil
}

func setTCPStream(o *workload.Outcome, spec probe.Spec, client, server totals) {
	o.Set(record.Throughput, 8*(server.rate+client.rate))
	if spec.Forward > 0 && spec.Reverse > 0 {
		o.Set(throughputForward, 8*server.rate)
		o.Set(throughputReverse, 8*client.rate)
	}
	if sending := client.Sending.Plus(server.Sending); sending != nil {
		o.Set(record.Retransmits, float64(sending.Retransmits))
		o.Count("sending-ns", int64(sending.Busy))
		o.Count("send-buffer-wait-ns", int64(sending.SendBuffer))
		o.Count("receive-window-wait-ns", int64(sending.ReceiveWindow))
		forward, reverse := senderOf(spec, client, server), senderOf(spec, server, client)
		if o.Sender = cmp.Or(forward, reverse); spec.Pace == 0 && !doubtWindow(o, spec, forward) {
			doubtWindow(o, spec, reverse)
		}
	}
	o.Count("bytes-forward", server.Bytes)
	o.Count("bytes-reverse", client.Bytes)
	o.Work = float64(client.AllBytes + server.AllBytes)
}

func setUDPStream(o *workload.Outcome, spec probe.Spec, client, server totals) {
	const slightOverflow = 0.005
	o.Set(record.Throughput, 8*server.rate)
	o.Set(record.PacketRate, server.rate/float64(spec.Size))
	// A path that duplicates datagrams could deliver more than were sent.
	lost := max(client.Sent-server.Messages-server.Overflowed, 0)
	if sent := float64(client.Sent); sent > 0 {
		o.Set(record.Loss, float64(lost)/sent)
		o.Set(record.Overflow, float64(server.Overflowed)/sent)
	}
	if overflow := o.Values[record.Overflow]; overflow > slightOverflow {
		o.AddDoubt("generator-bound", fmt.Sprintf(
			"the receiving probe fell behind, and %.1f%% of the datagrams overflowed its socket, so throughput "+
				"shows what it could read; try more streams=, a larger buffer= or a lower offered=", 100*overflow))
	}
	if server.Messages > 1 {
		o.Set(record.Jitter, server.Jitter.Seconds())
	}
	o.Count("sent", client.Sent)
	o.Count("datagrams", server.Messages)
	o.Count("lost", lost)
	o.Count("overflowed", server.Overflowed)
	o.Work = float64(server.AllBytes)
}

func setRequests(o *workload.Outcome, spec probe.Spec, client totals, latency probe.Latency) {
	connections := len(client.Flows)
	o.Set(record.Rate, client.Requests.Rate(connections))
	o.SetWindow(client.Requests.Window(connections), client.Requests.PutOff)
	o.SetLatency(client.Requests.WithMean(latency))
	o.Count("requests", latency.Count)
	o.Work = float64(client.AllMessages)
	switch o.Asked = latency.Count + client.Lost; {
	case spec.Mode == probe.TCPCRR:
		o.Traffic.Connections = client.AllMessages
	case spec.Mode == probe.UDPRR && o.Asked > 0:
		o.Set(record.Loss, float64(client.Lost)/float64(o.Asked))
		o.Count("lost", client.Lost)
	}
	if client.Unfinished > 0 {
		o.Count("unfinished", client.Unfinished)
		o.AddDoubt("unfinished-requests", fmt.Sprintf(
			"a request was still unanswered %v after its slice, so it counts in the rate and has no latency; "+
				"look for a path that drops packets of its size",
			probe.RequestPatience(spec.Size).Round(100*time.Millisecond)))
	}
}
