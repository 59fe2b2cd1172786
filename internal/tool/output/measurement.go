package output

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"tare/internal/param"
	"tare/internal/record"
	"tare/internal/unit"
)

// A Measurement is one sample of one workload: a whole run of a tool, never
// one of the intervals within it.
type Measurement struct {
	Tool    string
	Version string // empty where the output does not say
	// Name is what the data calls this run: a fio job, a Redis test, a pod.
	// It is no part of the workload.
	Name string

	Kind string
	// Params describe the load, as far as the output shows it.
	Params param.Values
	// Concurrency and Paced are as in record.Workload.
	Concurrency int
	Paced       bool

	record.Cell     // empty unless the data names a subject or a path
	Round       int // 0 pairs with nothing
	// UnixTime is when the run was made, in seconds, or 0 where the output does not say.
	UnixTime float64

	Values []Value
	Counts map[record.Counter]int64
	Doubts []record.Doubt

	// Origin and Form are as in record.ToolRun.
	Origin, Form string
	record.Traits
	// Beside is set where the output shows that it ran at the same time as the measurement before it.
	Beside bool
}

// The traits of a set-up that say where the load went, and where it came from.
const (
	Target = "target"
	Client = "client"
)

// A Value is a metric and its number, in the metric's base unit.
type Value struct {
	record.Metric
	Number float64
	// Stalled marks a rate of 0 that is known to be a measurement. A tool also prints 0 where it failed.
	Stalled bool
}

// The kinds of workload that readers give.
const (
	TCPStream = "tcp-stream"
	UDPStream = "udp-stream"
	TCPRR     = "tcp-rr"
	UDPRR     = "udp-rr"
	TCPCRR    = "tcp-crr"
	Disk      = "disk"
	Redis     = "redis"
	API       = "api"
	PodStart  = "pod-start"
)

// The directions of a stream, seen from the client.
const (
	Forward = "forward"
	Reverse = "reverse"
	Both    = "both"
)

// SentThroughput is the sender's rate, where record.Throughput is the receiver's.
const SentThroughput = "sent-" + record.Throughput

// NewMeasurement returns a measurement with no values, and the engine as its one parameter.
func NewMeasurement(engine, kind string) Measurement {
	return Measurement{Kind: kind, Params: param.Values{"engine": param.Text(engine)}}
}

// WorkloadID is the same in every file for the same load.
func (m *Measurement) WorkloadID() string {
	return strings.TrimSuffix(m.Kind+","+m.Params.String(), ",")
}

// Value returns the number of one metric, and whether it was measured.
func (m *Measurement) Value(name record.MetricName) (float64, bool) {
	for _, v := range m.Values {
		if v.Name == name {
			return v.Number, true
		}
	}
	return 0, false
}

// Outcome gives the measurement as a trial holds it.
func (m *Measurement) Outcome() record.Outcome {
	values := make(map[record.MetricName]float64, len(m.Values))
	for _, v := range m.Values {
		values[v.Name] = v.Number
	}
	return record.Outcome{
		Values: values, Counts: m.Counts, Doubts: m.Doubts,
		Tool: &record.ToolRun{Name: m.Tool, Version: m.Version, Origin: m.Origin, Form: m.Form, Traits: m.Traits},
	}
}

// MetricNamed gives the metric of a shared name, which may have a qualifier, as
// in read-iops or loss-reverse. For any other name only Name is set.
func MetricNamed(name record.MetricName) record.Metric {
	base := string(name)
	for _, prefix := range []string{"sent-", "read-", "write-", "trim-", "sync-", "creation-"} {
		base = strings.TrimPrefix(base, prefix)
	}
	base = strings.TrimSuffix(strings.TrimSuffix(base, "-"+Forward), "-"+Reverse)
	metric := record.MetricName(base).Metric()
	metric.Name = name
	return metric
}

// Set adds the value of a metric.
func (m *Measurement) Set(name record.MetricName, number float64) {
	m.Values = append(m.Values, Value{Metric: MetricNamed(name), Number: number})
}

// SetKnown leaves out the 0, -1 or NaN by which tools say "not measured".
func (m *Measurement) SetKnown(name record.MetricName, number float64) {
	if number > 0 {
		m.Set(name, number)
	}
}

// SetCount stores a raw total, unless it is unknown.
func (m *Measurement) SetCount(name record.Counter, n float64) {
	if n > 0 && n < 1<<62 {
		if m.Counts == nil {
			m.Counts = map[record.Counter]int64{}
		}
		m.Counts[name] = int64(n)
	}
}

// AddDoubt adds a doubt, unless the measurement has it already.
func (m *Measurement) AddDoubt(code, format string, args ...any) {
	d := record.Doubt{Code: code, Message: fmt.Sprintf(format, args...)}
	if !slices.Contains(m.Doubts, d) {
		m.Doubts = append(m.Doubts, d)
	}
}

// SetTextParam sets a parameter, unless its value is empty.
func (m *Measurement) SetTextParam(name, value string) {
	if value != "" {
		m.Params[name] = param.Text(value)
	}
}

// SetLoad sets a trait of the load, unless its value is empty.
func (m *Measurement) SetLoad(name, value string) { m.Load = with(m.Load, name, value) }

// SetSetup sets a trait of the set-up, unless its value is empty.
func (m *Measurement) SetSetup(name, value string) { m.Setup = with(m.Setup, name, value) }

func with(traits map[string]string, name, value string) map[string]string {
	if value == "" {
		return traits
	}
	if traits == nil {
		traits = map[string]string{}
	}
	traits[name] = Excerpt(value)
	return traits
}

// SetCountParam sets a whole number, unless it is 0 or unknown.
func (m *Measurement) SetCountParam(name string, n float64) {
	if n >= 1 && n < 1<<53 {
		m.Params[name] = param.Literal(strconv.FormatInt(int64(n), 10))
	}
}

// SetBoolParam sets a parameter to true or false.
func (m *Measurement) SetBoolParam(name string, on bool) {
	m.Params[name] = param.Literal(strconv.FormatBool(on))
}

// SetSizeParam sets a size, unless it is 0 or unknown.
func (m *Measurement) SetSizeParam(name string, bytes float64) {
	if bytes >= 1 && bytes < 1<<53 {
		m.Params[name] = param.Text(unit.Size(bytes).String())
	}
}

// primaries lists, for each kind, the sets of metrics that may be primary. The
// first set of which any was measured is taken.
var primaries = map[string][][]record.MetricName{
	TCPStream: {{record.Throughput}},
	UDPStream: {{record.Throughput}},
	TCPRR:     {{record.Rate}, {record.LatencyMean}},
	UDPRR:     {{record.Rate}, {record.LatencyMean}},
	TCPCRR:    {{record.Rate}},
	Disk:      {{record.IOPS, record.Bandwidth, "sync-" + record.LatencyP99}},
	Redis:     {{record.Rate}},
	API:       {{record.LatencyP50}},
	PodStart:  {{record.LatencyP50, record.Rate}},
}

// IsKnownKind reports whether kind is one that readers give.
func IsKnownKind(kind string) bool { return primaries[kind] != nil }

// ChoosePrimary marks the primary metrics, unless the reader has.
func (m *Measurement) ChoosePrimary() {
	marked := func() bool { return slices.ContainsFunc(m.Values, func(v Value) bool { return v.Primary }) }
	for _, names := range append(slices.Clone(primaries[m.Kind]), []record.MetricName{m.Values[0].Name}) {
		if marked() {
			return
		}
		for i, v := range m.Values {
			m.Values[i].Primary = slices.Contains(names, v.Name)
		}
	}
}
