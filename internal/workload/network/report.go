package network

import (
	"fmt"
	"time"

	"tare/internal/agent/probe"
	"tare/internal/record"
	"tare/internal/target"
	"tare/internal/workload"
	"tare/internal/workload/toolrun"
)

// toolOutcome is the outcome of a tool that measured for the last part of the
// time that it was loaded. Its earlier work is taken to go at the same rate.
func (l load) toolOutcome(report toolrun.Report, measured, loaded time.Duration) (workload.Outcome, error) {
	o := report.Outcome(l.metrics())
	workPerSecond, missing, setTraffic := o.Values[record.Rate], "how many requests were answered", l.setToolRequests
	if l.isStream() {
		workPerSecond, missing, setTraffic = o.Values[record.Throughput]/8, "what was received", l.setToolStream
	}
	if workPerSecond == 0 {
		return toolrun.Failure(report.Run, fmt.Errorf("%s did not say %s", report.Run.Name, missing))
	}
	o.SetWork(workPerSecond*loaded.Seconds(), report.ClientCPU, report.ServerCPU, loaded)
	setTraffic(&o, measured)
	return o, nil
}

func (l load) setToolStream(o *workload.Outcome, measured time.Duration) {
	carried := func(name record.MetricName) int64 { return toolrun.LowerBound(o.Values[name] / 8 * measured.Seconds()) }
	o.Traffic.Connections = int64(l.streams)
	switch {
	case l.mode == probe.UDPStream:
		o.Set(record.PacketRate, o.Values[record.Throughput]/8/float64(l.size))
		o.Traffic = target.Traffic{Sent: carried(record.Throughput), Connections: int64(l.streams), Datagrams: true}
	case l.direction == both:
		o.Traffic.Sent, o.Traffic.Returned = carried(throughputForward), carried(throughputReverse)
	case l.direction == reverse:
		o.Traffic.Returned = carried(record.Throughput)
	default:
		o.Traffic.Sent = carried(record.Throughput)
	}
}

func (l load) setToolRequests(o *workload.Outcome, measured time.Duration) {
	estimate := o.Values[record.Rate] * measured.Seconds()
	o.WithholdTails(workload.RequestKind{}, int64(estimate))
	requests := toolrun.LowerBound(estimate)
	payload := requests * int64(l.size)
	o.Traffic = target.Traffic{Sent: payload, Returned: payload, Connections: 1, Datagrams: l.mode == probe.UDPRR}
	if l.mode == probe.TCPCRR {
		o.Traffic.Connections = requests
	}
}
