package workload

import (
	"time"

	"tare/internal/agent/probe"
	"tare/internal/record"
)

// LatencyMetrics describes what SetLatency gives.
func LatencyMetrics() []record.Metric {
	return []record.Metric{
		record.LatencyMean.Metric(), record.LatencyP50.Metric(), record.LatencyP99.Metric(), record.LatencyP999.Metric(),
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
	o.withholdTails(prefix, l.Count)
}

// withholdTails drops each percentile unless at least two of the samples lie
// beyond it: with fewer it would be the maximum under another name.
func (o *Outcome) withholdTails(prefix record.MetricName, samples int64) {
	for name, least := range map[record.MetricName]int64{
		record.LatencyMean: 1, record.LatencyP50: 4, record.LatencyP99: 200, record.LatencyP999: 2000,
	} {
		if samples < least {
			delete(o.Values, prefix+name)
		}
	}
}
