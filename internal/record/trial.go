package record

import (
	"slices"

	"tare/internal/unit"
	"tare/internal/vocab"
)

// A Trial is one workload on one subject and path, for one slice of time.
type Trial struct {
	Cell
	Workload string `json:"workload"` // the ID in the plan
	// Run is the ID in the header. It is empty in format 1 and in imported data.
	Run string `json:"run,omitempty"`
	// Round counts from 1. Trials of one round are paired; 0, in imported
	// data, pairs with nothing.
	Round int `json:"round,omitempty"`
	// Batch counts restarts of the probes. Trials of one batch share their
	// processes and their node pair.
	Batch int `json:"batch,omitempty"`
	// Server counts the starts of the real servers behind the trial, such as nginx
	// or a proxy. It is 0 where there are none, as a built-in server is restarted with the probes.
	Server  int          `json:"server,omitempty"`
	Start   unit.Seconds `json:"start,omitempty"` // since the run started
	Elapsed unit.Seconds `json:"elapsed,omitempty"`
	// Slice is set where it has grown beyond the plan's.
	Slice *Slice `json:"slice,omitempty"`
	// Error says why the trial failed. A failed trial has no Values.
	Error string `json:"error,omitempty"`
	// GivenUp marks the failure after which the cell got no more trials.
	GivenUp bool `json:"given-up,omitempty"`
	// Frozen has an entry for each earlier try at this trial that was thrown away,
	// and says for how long its probes had not been running.
	Frozen []unit.Seconds `json:"frozen,omitempty"`
	// KeptFrozen is set where the last try was frozen too, for less than half of its time.
	KeptFrozen bool `json:"kept-frozen,omitempty"`
	Outcome
	// Nodes is absent where the trial has no endpoints, or failed before it had any.
	Nodes  *TrialNodes `json:"nodes,omitempty"`
	Usage  *Usage      `json:"usage,omitempty"`
	Proofs []Proof     `json:"proofs,omitempty"`
}

// A Slice is the timing of a trial: load for Warmup, then measure for Duration.
type Slice struct {
	Warmup   unit.Seconds `json:"warmup"`
	Duration unit.Seconds `json:"duration"`
}

// An Outcome is what a workload measured in one trial.
type Outcome struct {
	// Values are in base units. What was not measured is absent.
	Values map[MetricName]float64 `json:"values,omitempty"`
	// Window is the time that the rates are of. It outlasts the slice by as long as the
	// last requests took to end. Where it is absent, it is the slice's duration.
	Window unit.Seconds `json:"window,omitempty"`
	// PutOff is how long a request of the warm-up, which does not count, kept the Window from opening.
	PutOff unit.Seconds `json:"put-off,omitempty"`
	// Asked counts the requests of the Window, where some of them can fail.
	Asked int64 `json:"asked,omitempty"`
	// Counts are the raw totals behind the values.
	Counts map[Counter]int64 `json:"counts,omitempty"`
	// Latency is an HDR histogram of nanoseconds in its V2 compressed form.
	Latency string `json:"latency,omitempty"`
	// Latencies holds the other histograms, by name, of a workload that has several kinds of request.
	Latencies map[string]string `json:"latencies,omitempty"`
	// Timeline is absent where the engine gives only totals.
	Timeline *Timeline `json:"timeline,omitempty"`
	// Disruption is that of a load that goes on while something changes.
	Disruption *Disruption `json:"disruption,omitempty"`
	// Flows is absent where there is only one.
	Flows []Flow `json:"flows,omitempty"`
	// Clients holds each client's part of the workload's first metric, in the order of the trial's Nodes.
	// It is absent where there is only one.
	Clients []float64 `json:"clients,omitempty"`
	// LoadedRoundTrip is the longest that TCP saw while a second load came up to speed.
	LoadedRoundTrip unit.Seconds `json:"loaded-round-trip,omitempty"`
	// Sender is that of a built-in TCP stream. Of two directions it is the one from the client.
	Sender *Sender  `json:"sender,omitempty"`
	Tool   *ToolRun `json:"tool,omitempty"`
	Doubts []Doubt  `json:"doubts,omitempty"`
}

// CompletedNothing reports whether the first rate among a workload's metrics is zero.
func (o *Outcome) CompletedNothing(metrics []Metric) bool {
	i := slices.IndexFunc(metrics, Metric.IsRate)
	if i < 0 {
		return false
	}
	rate, measured := o.Values[metrics[i].Name]
	return measured && rate == 0
}

// HasRequests reports whether the outcome has the histogram that a percentile comes from.
func (o *Outcome) HasRequests(m Metric) bool {
	return m.Quantile > 0 && (m.Histogram == "" && o.Latency != "" || o.Latencies[m.Histogram] != "")
}

// A Counter names a raw total, such as "bytes" or "requests".
type Counter string

// A ToolRun is what an outside program was asked and what it said.
type ToolRun struct {
	Name    string   `json:"name"`
	Version string   `json:"version,omitempty"`
	Command []string `json:"command,omitempty"`
	Output  string   `json:"output,omitempty"`
	// In imported data, reports with one Origin and different Forms, such as a
	// client's and its server's, are of the same run. Both may be empty.
	Origin string `json:"-"`
	Form   string `json:"-"`
	Traits `json:"-"`
}

// Traits are what imported data shows of a run beyond its parameters. Not every
// form shows them, so they set runs apart only where they are seen to differ.
type Traits struct {
	// Load is what was asked, such as a size. Runs that differ in it are neither pooled nor compared.
	Load map[string]string
	// Setup is where and how it was asked, such as a target. Runs that differ in it are compared, and not pooled.
	Setup map[string]string
	// SizeFollowsMTU is set where the tool chose the parameter size to fill a packet.
	SizeFollowsMTU bool
}

// A Doubt is something seen in one trial that weakens its values. One that
// recurs in a cell becomes a warning with the same code. The message says what
// was seen, the likely cause and what to try.
type Doubt struct {
	Code    string `json:"code"`
	Message string `json:"message"`
	// Flatters is set where the values are better than the truth, so that they cannot show a requirement to be met.
	Flatters bool `json:"flatters,omitempty"`
}

// Usage is what the nodes spent during a trial, warm-up included.
type Usage struct {
	// Work is the bytes or operations done meanwhile.
	Work float64 `json:"work,omitempty"`
	// Nodes has one entry for each kernel: nodes that share one count once.
	Nodes []NodeUsage `json:"nodes"`
	// Busiest is the fraction of the time in which the threads of the busiest endpoint ran.
	Busiest float64 `json:"busiest,omitempty"`
	// Throttled is how long a CPU limit held the endpoints back.
	Throttled unit.Seconds `json:"throttled,omitempty"`
	// Network is absent where the workload has no path, or the kernel does not count.
	Network *Counters `json:"network,omitempty"`
	// CNI is known only of a trial that outlasts two of the kubelet's readings.
	CNI []PodUsage `json:"cni,omitempty"`
}

// PodUsage is what the pods of the CNI on one node used together.
type PodUsage struct {
	Node   string    `json:"node"`
	Cores  *float64  `json:"cores,omitempty"`
	Memory unit.Size `json:"memory,omitempty"` // their working sets
}

// CNIUsage is what a subject's CNI used before the run, or over all of it.
type CNIUsage struct {
	Subject string     `json:"subject"`
	Idle    bool       `json:"idle,omitempty"`
	Nodes   []PodUsage `json:"nodes,omitempty"`
	// Reason says why there are no Nodes.
	Reason string `json:"reason,omitempty"`
}

// NodeUsage is one kernel's account of a span of time.
type NodeUsage struct {
	Node   string       `json:"node"`
	Shared bool         `json:"shared,omitempty"` // other nodes run on this kernel too
	Cores  int          `json:"cores,omitempty"`
	Span   unit.Seconds `json:"span"`
	Busy   unit.Seconds `json:"busy"` // over all CPUs, in steps of 10 ms, without steal
	Steal  unit.Seconds `json:"steal,omitempty"`
	Memory unit.Size    `json:"memory,omitempty"` // in use, without buffers and cache
	// FullestCore is the most that any one core was busy.
	FullestCore unit.Seconds `json:"fullest-core,omitempty"`
	// FullestSoftirq is the part of that which went to softirqs.
	FullestSoftirq unit.Seconds `json:"fullest-softirq,omitempty"`
}

// An Idle slice is the usage of a subject's nodes while nothing is loaded. It serves its batch and those after it.
type Idle struct {
	Subject string      `json:"subject"`
	Batch   int         `json:"batch"`
	Nodes   []NodeUsage `json:"nodes"`
}

// A Proof is a counter that shows which way the load went.
type Proof struct {
	Counter string `json:"counter"`
	Saw     int64  `json:"saw"`
	Least   int64  `json:"least,omitempty"`
	Most    *int64 `json:"most,omitempty"`
}

// Holds reports whether the counter moved as the path demands.
func (p Proof) Holds() bool { return p.Saw >= p.Least && (p.Most == nil || p.Saw <= *p.Most) }

// A Check is the answer to one live test of a subject.
type Check struct {
	Subject string       `json:"subject"`
	Check   string       `json:"check"`
	Status  vocab.Status `json:"status"`
	Detail  string       `json:"detail,omitempty"`
	// Proves is the feature that a yes shows. Where it is empty, a no is a fault.
	Proves vocab.Feature `json:"proves,omitempty"`
	// Fault says what such a no means, to follow the subject's name.
	Fault string `json:"fault,omitempty"`
	// OnHost is the answer for the host path, where the check has tried that too.
	OnHost vocab.Status `json:"on-host,omitempty"`
}

// A Skip is something that was not measured, and why. An empty field stands
// for every value of it.
type Skip struct {
	Subject  string     `json:"subject,omitempty"`
	Path     vocab.Path `json:"path,omitempty"`
	Workload string     `json:"workload,omitempty"` // the ID in the plan
	Kind     string     `json:"kind,omitempty"`     // of that workload, which the plan need not hold
	Check    string     `json:"check,omitempty"`
	File     string     `json:"file,omitempty"`
	// Profile is set where only the profile is skipped.
	Profile bool `json:"profile,omitempty"`
	// Nodes were left out of a subject that measures every node.
	Nodes  []string `json:"nodes,omitempty"`
	Reason string   `json:"reason"`
}

// Covers reports whether the skip takes a workload out of a cell.
func (s Skip) Covers(workload string, c Cell) bool {
	return s.Check == "" && s.File == "" && s.Nodes == nil && !s.Profile &&
		(s.Subject == "" || s.Subject == c.Subject) &&
		(s.Path == vocab.NoPath || s.Path == c.Path) &&
		(s.Workload == "" || s.Workload == workload)
}

// End is the last line of a run that was not killed.
type End struct {
	Stop    vocab.Stop   `json:"stop"`
	Error   string       `json:"error,omitempty"`
	Elapsed unit.Seconds `json:"elapsed"`
}
