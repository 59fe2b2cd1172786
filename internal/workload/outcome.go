package workload

import (
	"time"

	"tare/internal/agent/probe"
	"tare/internal/record"
	"tare/internal/target"
	"tare/internal/unit"
)

// An Outcome is the result of a trial. One that lacks a primary metric, or
// has it at zero, counts as failed.
type Outcome struct {
	record.Outcome
	// Work is the bytes or operations of the whole trial, warm-up included.
	Work float64
	// Busiest is the fraction of the time in which the threads of the busiest
	// endpoint were running. Near 1 the generator may be the limit.
	Busiest float64
	// Traffic is what the subject must prove that it carried.
	Traffic target.Traffic
}

// LatencyMetrics describes what SetLatency gives.
func LatencyMetrics() []record.Metric {
	return []record.Metric{
		record.LatencyMean.Metric(), record.LatencyP50.Metric(),
		record.LatencyP99.Metric(), record.LatencyP999.Metric(),
	}
}

// Set stores one value.
func (o *Outcome) Set(name record.MetricName, value float64) {
	if o.Values == nil {
		o.Values = map[record.MetricName]float64{}
	}
	o.Values[name] = value
}

// Count stores one raw total.
func (o *Outcome) Count(name record.Counter, n int64) {
	if o.Counts == nil {
		o.Counts = map[record.Counter]int64{}
	}
	o.Counts[name] = n
}

// AddDoubt stores something that weakens the values.
func (o *Outcome) AddDoubt(code, message string) {
	o.Doubts = append(o.Doubts, record.Doubt{Code: code, Message: message})
}

// SetTimeline stores a probe's timeline, unless the slice was too short for one step.
func (o *Outcome) SetTimeline(t probe.Timeline) {
	if len(t.Work) > 0 {
		o.Timeline = &record.Timeline{Step: unit.SecondsOf(t.Step), Work: t.Work}
	}
}

// SetWork stores the work of a client and a server that each have one thread,
// their CPU time, and how long the load lasted, which is 0 if unknown.
func (o *Outcome) SetWork(work float64, clientCPU, serverCPU, loaded time.Duration) {
	o.Count("client-cpu-ns", int64(clientCPU))
	o.Count("server-cpu-ns", int64(serverCPU))
	o.Work = work
	if work > 0 {
		o.Set(record.CPUProcess, (clientCPU+serverCPU).Seconds()/work)
	}
	if loaded > 0 {
		o.Busiest = min(1, max(clientCPU, serverCPU).Seconds()/loaded.Seconds())
	}
}

// SetLatency stores the latency metrics and their histogram.
func (o *Outcome) SetLatency(l probe.Latency) {
	o.Latency = l.Histogram
	o.SetLatencyAs("", l)
}

// SetLatencyAs stores the latency metrics with a prefix to their names, such as "read-".
func (o *Outcome) SetLatencyAs(prefix record.MetricName, l probe.Latency) {
	for name, value := range map[record.MetricName]time.Duration{
		record.LatencyMean: l.Mean, record.LatencyP50: l.P50, record.LatencyP99: l.P99, record.LatencyP999: l.P999,
	} {
		o.Set(prefix+name, value.Seconds())
	}
	o.WithholdTails(prefix, l.Count)
}

// WithholdTails drops each percentile unless at least two of the samples lie
// beyond it: with fewer it would be the maximum under another name.
func (o *Outcome) WithholdTails(prefix record.MetricName, samples int64) {
	for name, least := range map[record.MetricName]int64{
		record.LatencyMean: 1, record.LatencyP50: 4, record.LatencyP99: 200, record.LatencyP999: 2000,
	} {
		if samples < least {
			delete(o.Values, prefix+name)
		}
	}
}
