package workload

import (
	"time"

	"tare/internal/agent/probe"
	"tare/internal/record"
	"tare/internal/target"
	"tare/internal/unit"
)

// An Outcome is the result of a trial. One that lacks a primary metric counts
// as failed, unless it completed nothing and says so by a rate of zero.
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

// A RequestKind is one of several kinds of request that a workload times, such as a disk's reads.
type RequestKind struct {
	// Name comes before the names of its metrics. It is empty for a workload's only kind.
	Name string
	// IsMain gives it the place of a trial's Latency, which only one kind can have.
	IsMain bool
}

func (k RequestKind) metric(plain record.Metric) record.Metric {
	if k.Name == "" {
		return plain
	}
	m := plain.Renamed(record.MetricName(k.Name) + "-" + plain.Name)
	if m.Quantile > 0 && !k.IsMain {
		m.Histogram = k.Name
	}
	return m
}

// Metrics describes what SetLatencyOf gives.
func (k RequestKind) Metrics() []record.Metric {
	metrics := LatencyMetrics()
	for i, m := range metrics {
		metrics[i] = k.metric(m)
	}
	return metrics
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

// SetWindow stores the time that the rates are of, and how late it began unless that was slight.
func (o *Outcome) SetWindow(window, putOff time.Duration) {
	const slight = 50 * time.Millisecond
	if o.Window = unit.SecondsOf(window); putOff > slight {
		o.PutOff = unit.SecondsOf(putOff)
	}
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
func (o *Outcome) SetLatency(l probe.Latency) { o.SetLatencyOf(RequestKind{}, l) }

// SetLatencyOf is SetLatency for one kind of request.
func (o *Outcome) SetLatencyOf(kind RequestKind, l probe.Latency) {
	for name, value := range map[record.MetricName]time.Duration{
		record.LatencyMean: l.Mean, record.LatencyP50: l.P50, record.LatencyP99: l.P99, record.LatencyP999: l.P999,
	} {
		o.Set(kind.metric(name.Metric()).Name, value.Seconds())
	}
	o.WithholdTails(kind, l.Count)
	o.SetHistogram(kind, l.Histogram)
}

// SetHistogram stores the histogram of one kind of request, unless it is empty.
func (o *Outcome) SetHistogram(kind RequestKind, histogram string) {
	switch {
	case histogram == "":
	case kind.Name == "" || kind.IsMain:
		o.Latency = histogram
	case o.Latencies == nil:
		o.Latencies = map[string]string{kind.Name: histogram}
	default:
		o.Latencies[kind.Name] = histogram
	}
}

// WithholdTails drops each latency metric that so many requests do not give.
func (o *Outcome) WithholdTails(kind RequestKind, requests int64) {
	for _, m := range kind.Metrics() {
		if requests == 0 || m.Quantile > 0 && !record.EnoughRequests(m.Quantile, requests) {
			delete(o.Values, m.Name)
		}
	}
}
