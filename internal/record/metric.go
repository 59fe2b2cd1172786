package record

import "tare/internal/unit"

// A MetricName means the same thing in every workload and engine.
type MetricName string

// The metrics that several workloads share. A latency is a full round trip.
const (
	Throughput  MetricName = "throughput"
	Rate        MetricName = "rate"
	IOPS        MetricName = "iops"
	Bandwidth   MetricName = "bandwidth"
	PacketRate  MetricName = "packet-rate"
	Loss        MetricName = "loss"
	Jitter      MetricName = "jitter"
	Retransmits MetricName = "retransmits"
	LatencyMean MetricName = "latency-mean"
	LatencyP50  MetricName = "latency-p50"
	LatencyP99  MetricName = "latency-p99"
	LatencyP999 MetricName = "latency-p99.9"
	// CPUProcess is the endpoints' and tunnels' own CPU time for each unit of
	// work. It misses kernel threads, so it is a lower bound.
	CPUProcess MetricName = "cpu-process"
	// CPUSystem is the nodes' busy time, less that of an idle slice, for each
	// unit of work. No trial holds it: it follows from Usage and Idle.
	CPUSystem MetricName = "cpu-system"
)

// A Direction says which way a metric improves.
type Direction string

// The directions.
const (
	Higher Direction = "higher"
	Lower  Direction = "lower"
)

// A Metric describes one number that a workload gives in each trial.
type Metric struct {
	Name   MetricName `json:"name"`
	Unit   unit.Unit  `json:"unit"`
	Better Direction  `json:"better"`
	// Primary metrics drive stopping and the gate. A workload has one or two.
	Primary bool `json:"primary,omitempty"`
	// CanBeZero metrics are compared by difference and not by ratio.
	CanBeZero bool `json:"can-be-zero,omitempty"`
	// Objective is a published limit to show beside the result; 0 is none.
	Objective float64 `json:"objective,omitempty"`
}

// AsPrimary returns a copy that is primary.
func (m Metric) AsPrimary() Metric {
	m.Primary = true
	return m
}

var shared = map[MetricName]Metric{
	Throughput:  {Unit: unit.BitsPerSecond, Better: Higher},
	Rate:        {Unit: unit.PerSecond, Better: Higher},
	IOPS:        {Unit: unit.PerSecond, Better: Higher},
	Bandwidth:   {Unit: unit.BytesPerSecond, Better: Higher},
	PacketRate:  {Unit: unit.PerSecond, Better: Higher},
	Loss:        {Unit: unit.Ratio, Better: Lower, CanBeZero: true},
	Jitter:      {Unit: unit.Second, Better: Lower, CanBeZero: true},
	Retransmits: {Unit: unit.Count, Better: Lower, CanBeZero: true},
	LatencyMean: {Unit: unit.Second, Better: Lower},
	LatencyP50:  {Unit: unit.Second, Better: Lower},
	LatencyP99:  {Unit: unit.Second, Better: Lower},
	LatencyP999: {Unit: unit.Second, Better: Lower},
}

// Metric describes one of the shared names whose unit is always the same.
// For any other name only the Name is set.
func (n MetricName) Metric() Metric {
	m := shared[n]
	m.Name = n
	return m
}
