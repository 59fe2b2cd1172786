package workload

import (
	"time"

	"tare/internal/probe"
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

// SetLatencyAs stores the latency metrics with a prefix to their names, such as
// "read-". A percentile is withheld unless at least two samples lie beyond it:
// with fewer it would be the maximum under another name.
func (o *Outcome) SetLatencyAs(prefix record.MetricName, l probe.Latency) {
	for _, m := range []struct {
		name  record.MetricName
		value time.Duration
		least int64
	}{
		{record.LatencyMean, l.Mean, 1}, {record.LatencyP50, l.P50, 4},
		{record.LatencyP99, l.P99, 200}, {record.LatencyP999, l.P999, 2000},
	} {
		if l.Count >= m.least {
			o.Set(prefix+m.name, m.value.Seconds())
		}
	}
}
