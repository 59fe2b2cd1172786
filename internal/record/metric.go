package record

import (
	"math"

	"tare/internal/unit"
	"tare/internal/vocab"
)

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
	Overflow    MetricName = "overflow"
	Jitter      MetricName = "jitter"
	Retransmits MetricName = "retransmits"
	LatencyMean MetricName = "latency-mean"
	LatencyP50  MetricName = "latency-p50"
	LatencyP99  MetricName = "latency-p99"
	LatencyP999 MetricName = "latency-p99.9"
	// RoundTrip is the median time of a call that an API server answers from memory.
	RoundTrip MetricName = "round-trip"
	// BackgroundThroughput is that of a second load beside the measured one.
	BackgroundThroughput MetricName = "background-throughput"
	// CPUProcess is the endpoints' and tunnels' own CPU time for each unit of
	// work. It misses kernel threads, so it is a lower bound.
	CPUProcess MetricName = "cpu-process"
	// CPUSystem is the nodes' busy time, less that of an idle slice, for each
	// unit of work. No trial holds it: it follows from Usage and Idle.
	CPUSystem MetricName = "cpu-system"
)

// A Metric describes one number that a workload gives in each trial.
type Metric struct {
	Name   MetricName      `json:"name"`
	Unit   unit.Unit       `json:"unit"`
	Better vocab.Direction `json:"better"`
	// Primary metrics drive stopping and the gate. A workload has one or two, unless the user chose them.
	Primary bool `json:"primary,omitempty"`
	// CanBeZero metrics are compared by difference and not by ratio.
	CanBeZero bool `json:"can-be-zero,omitempty"`
	// Quantile is the fraction of the requests that end within a percentile, and 0 for any other metric.
	Quantile float64 `json:"quantile,omitempty"`
	// Histogram names the one of a trial's Latencies that holds those requests. Empty stands for its Latency.
	Histogram string `json:"histogram,omitempty"`
	// PerRequest marks a mean over a trial's requests. Trials then weigh as much as they had requests.
	PerRequest bool `json:"per-request,omitempty"`
	// PerRun marks a CPU time whose operation is one whole run of a program.
	PerRun bool `json:"per-run,omitempty"`
	// Step is how coarsely a tool gives the metric; 0 is finely enough.
	Step float64 `json:"step,omitempty"`
	// Objective is a published limit to show beside the result; 0 is none.
	Objective float64 `json:"objective,omitempty"`
	// Role says what the metric is to the analysis. Most metrics have none.
	Role Role `json:"role,omitempty"`
	// Limit is the kind of limit that can hold the metric down, if any.
	Limit Limit `json:"limit,omitempty"`
	// Words name the metric in a sentence, with * for the workload's noun, as in
	// "median * latency". Where they are empty the noun goes before the name.
	Words string `json:"words,omitempty"`
	// IsAmount marks a metric of which there is more or less, and which is not higher or lower.
	IsAmount bool `json:"is-amount,omitempty"`
	// Help explains a metric whose name does not.
	Help string `json:"help,omitempty"`
}

// A Role is a part that a metric plays in the analysis. A workload has at most one metric in each.
type Role string

// The roles.
const (
	DataRate      Role = "data-rate"    // of a stream across the network
	RequestRate   Role = "request-rate" // of the requests whose latency is measured
	DiskRate      Role = "disk-rate"    // of a disk's operations
	MeanLatency   Role = "mean-latency"
	MedianLatency Role = "median-latency"
	// PathLoss is the share of what was sent that never came, and ProbeLoss what the receiver had no room for.
	PathLoss  Role = "path-loss"
	ProbeLoss Role = "probe-loss"
	// FailedRequests and LongestGap are those of a trial that has a Disruption.
	FailedRequests Role = "failed-requests"
	LongestGap     Role = "longest-gap"
	// BareLatency is that of a request that does no work.
	BareLatency Role = "bare-latency"
	ProcessCPU  Role = "process-cpu"
	// SystemCPU is computed from Usage and Idle, where the trials have them.
	SystemCPU Role = "system-cpu"
	// BackgroundRate is that of a second load.
	BackgroundRate Role = "background-rate"
	// SlowestClient and Fairness say how several clients shared the workload's first metric.
	SlowestClient Role = "slowest-client"
	Fairness      Role = "fairness"
)

// A Limit is a kind of ceiling, which a subject's Rating may put a figure to.
type Limit string

// The kinds of limit.
const (
	LinkLimit Limit = "link"
	// DuplexLimit is that of a sum over both directions of the link.
	DuplexLimit        Limit = "link-duplex"
	DiskIOPSLimit      Limit = "disk-iops"
	DiskBandwidthLimit Limit = "disk-bandwidth"
)

// AsPrimary returns a copy that is primary.
func (m Metric) AsPrimary() Metric {
	m.Primary = true
	return m
}

// Renamed returns a metric of the same unit and direction under another name,
// such as read-iops. What was said of the original does not carry over.
func (m Metric) Renamed(name MetricName) Metric {
	return Metric{Name: name, Unit: m.Unit, Better: m.Better, CanBeZero: m.CanBeZero, Quantile: m.Quantile}
}

// IsRate reports whether the metric is work done in a given time, or a score like it. A trial
// that completes nothing gives it the value 0, and it is averaged as it is, with no logarithm.
func (m Metric) IsRate() bool { return m.Better == vocab.Higher && !m.CanBeZero }

// IsBulkRate reports whether the metric is the rate of a stream or of a disk.
func (m Metric) IsBulkRate() bool { return m.Role == DataRate || m.Role == DiskRate }

// EnoughRequests reports whether so many requests give a quantile. At least two
// must lie beyond it: with fewer it would be the maximum under another name.
func EnoughRequests(quantile float64, requests int64) bool {
	return float64(requests) >= math.Round(2/(1-quantile))
}

// In returns a copy that has the unit.
func (m Metric) In(u unit.Unit) Metric {
	m.Unit = u
	return m
}

var shared = map[MetricName]Metric{
	Throughput: {Unit: unit.BitsPerSecond, Better: vocab.Higher, Role: DataRate, Limit: LinkLimit, IsAmount: true},
	Rate:       {Unit: unit.PerSecond, Better: vocab.Higher, Role: RequestRate},
	IOPS:       {Unit: unit.PerSecond, Better: vocab.Higher, Role: DiskRate, Limit: DiskIOPSLimit, Words: "* IOPS"},
	Bandwidth:  {Unit: unit.BytesPerSecond, Better: vocab.Higher, IsAmount: true},
	PacketRate: {Unit: unit.PerSecond, Better: vocab.Higher, Words: "* packet rate"},
	Loss:       {Unit: unit.Ratio, Better: vocab.Lower, CanBeZero: true, IsAmount: true, Role: PathLoss},
	Overflow: {
		Unit: unit.Ratio, Better: vocab.Lower, CanBeZero: true, IsAmount: true, Role: ProbeLoss,
		Help: "The share of the datagrams that came, and that the probe's own socket had no room for. " +
			"They count neither as loss nor as throughput.",
	},
	Jitter:      {Unit: unit.Second, Better: vocab.Lower, CanBeZero: true},
	Retransmits: {Unit: unit.Count, Better: vocab.Lower, CanBeZero: true},
	LatencyMean: {Unit: unit.Second, Better: vocab.Lower, Role: MeanLatency, Words: "mean * latency"},
	LatencyP50: {
		Unit: unit.Second, Better: vocab.Lower, Quantile: 0.5, Role: MedianLatency, Words: "median * latency",
	},
	LatencyP99:  {Unit: unit.Second, Better: vocab.Lower, Quantile: 0.99, Words: "p99 * latency"},
	LatencyP999: {Unit: unit.Second, Better: vocab.Lower, Quantile: 0.999, Words: "p99.9 * latency"},
	RoundTrip:   {Unit: unit.Second, Better: vocab.Lower, Role: BareLatency},
	BackgroundThroughput: {
		Unit: unit.BitsPerSecond, Better: vocab.Higher, Role: BackgroundRate, IsAmount: true,
		Words: "throughput beside the * load", Help: "What the second load delivered while the requests ran.",
	},
	CPUProcess: {
		Better: vocab.Lower, Role: ProcessCPU,
		Help: "The CPU time of the endpoints and tunnels for each unit of work. " +
			"It misses kernel threads, so it is a lower bound.",
	},
	CPUSystem: {
		Better: vocab.Lower, Role: SystemCPU,
		Help: "The nodes' busy time, less what they use when idle, for each unit of work.",
	},
}

// Metric describes one of the shared names. The CPU metrics have no unit yet,
// as that depends on the work. For any other name only the Name is set.
func (n MetricName) Metric() Metric {
	m := shared[n]
	m.Name = n
	return m
}
