// Package summary is the outcome of an analysis, as `--format json` shows it.
// Its fields are a contract: add to them, and never change or remove one.
// What is not known is absent, never 0. The fields that JSON leaves out serve
// only the wording and the redaction of reports.
package summary

import (
	"slices"
	"time"

	"tare/internal/param"
	"tare/internal/unit"
	"tare/internal/vocab"
)

// Format is the version of the JSON summary.
const Format = 1

// A Summary holds all that any report shows.
type Summary struct {
	Format int `json:"format"`
	// Answer is the decision and its reason, in the words that every report starts with. Only JSON fills it in.
	Answer      string `json:"answer,omitempty"`
	Title       string `json:"title,omitempty"`
	Description string `json:"description,omitempty"`
	// Labels are those that all runs have alike.
	Labels Labels `json:"labels,omitempty"`
	// Baseline names the first subject, or in a comparison the first side.
	Baseline string `json:"baseline" text:"name"`
	// Sides lists what `compare` was given, the baseline first.
	Sides    []string  `json:"sides,omitempty" text:"name"`
	Subjects []Subject `json:"subjects"`
	// Results come by workload, then metric, then side, subject and path.
	Results []Result `json:"results"`
	// Overheads compare each subject's paths with each other, and a workload under a second load with itself when idle.
	Overheads []Result `json:"overheads"`
	// Shares say how each overhead differs between the sides, or between subjects on different nodes.
	Shares []Share `json:"shares,omitempty"`
	// Trends follow the primary results through three dated sides or more.
	Trends []Trend `json:"trends,omitempty"`
	// Curves follow the primary results along each swept option of the subjects.
	Curves []Curve `json:"curves,omitempty"`
	// Crowds say how long the nodes took to gain and lose idle objects, from the largest number down.
	Crowds []Crowd `json:"crowds,omitempty"`
	// Backgrounds and FanIns sum up the workloads that have a second load, and those that have several clients.
	Backgrounds []Background `json:"backgrounds,omitempty"`
	FanIns      []FanIn      `json:"fan-ins,omitempty"`
	// Nodes set each node against the typical one, where a subject has several in a role.
	Nodes []Node `json:"nodes,omitempty"`
	// Causes are what counters show of the established changes, and Explanations what profiles show.
	Causes       []Cause       `json:"causes,omitempty"`
	Explanations []Explanation `json:"explanations,omitempty"`
	// Disruptions add up the requests that failed during a change, and Thresholds say which pause spared them all.
	Disruptions []Disruption `json:"disruptions,omitempty"`
	Thresholds  []Threshold  `json:"thresholds,omitempty"`
	// Picks, Grades and Headroom follow from the Results and the Checks.
	Picks    []Pick     `json:"picks"`
	Grades   []Grade    `json:"grades"`
	Headroom []Headroom `json:"headroom"`
	Checks   []Check    `json:"checks"`
	// Requirements has one for each rule and each result that it limits.
	Requirements []Requirement `json:"requirements,omitempty"`
	// Continuation is absent unless more rounds would settle something.
	Continuation *Continuation `json:"continuation,omitempty"`
	Warnings     []Warning     `json:"warnings"`
	Skipped      []Skip        `json:"skipped"`
	// Missing lists the primary results that were planned and have no value.
	Missing   []Skip     `json:"missing,omitempty"`
	Resources []Resource `json:"resources,omitempty"`
	// MissingResources says why Resources lacks a row, or a part of one.
	MissingResources []ResourceGap `json:"missing-resources,omitempty"`
	// Environment sets the subjects' facts side by side.
	Environment []Fact `json:"environment,omitempty"`
	Method      Method `json:"method"`
	// Gate is absent unless a gate or a requirement was asked for, or an expected answer was not given.
	Gate *Gate `json:"gate,omitempty"`
}

// A Gate says whether a summary should fail a pipeline.
type Gate struct {
	Status GateStatus `json:"status" text:"term"`
	// Reasons say why it tripped, or else why it is undecided.
	Reasons []string `json:"reasons"`
	// IsOnlyRequirements is set where no condition was given, and no check tripped it.
	IsOnlyRequirements bool `json:"-"`
}

// A GateStatus is the outcome of a gate.
type GateStatus string

// The outcomes.
const (
	Passed    GateStatus = "passed"
	Undecided GateStatus = "undecided" // it did not trip, but a loss beyond the margin is possible
	Tripped   GateStatus = "tripped"
)

// HasRatios reports whether the results set the variants of workloads beside each other, as a calibration's do.
func (s *Summary) HasRatios() bool {
	return slices.ContainsFunc(s.Results, func(r Result) bool { return r.Ratio != nil })
}

// A Subject is one set-up, on one side.
type Subject struct {
	Side    string       `json:"side,omitempty" text:"name"`
	Name    string       `json:"name" text:"name"`
	Kind    string       `json:"kind,omitempty" text:"term"`
	Options param.Values `json:"options,omitempty"`
	// Meanings are those of the Options.
	Meanings param.Meanings `json:"-"`
	Bare     bool           `json:"bare,omitempty"` // has no pods
	Lab      bool           `json:"lab,omitempty"`
	// Note must be shown with the subject, such as "user-space WireGuard".
	Note string `json:"note,omitempty"`
	// Network names a cluster's CNI, its backend and the proxy mode, for the measured interface.
	Network string `json:"network,omitempty"`
	// Switched names the facts of the Environment that its switch changed from the baseline's.
	Switched []string `json:"switched,omitempty" text:"term"`
	// IsState marks one state of a set-up that has several, by a switch or a sweep.
	IsState bool `json:"-"`
}

// Method says how the numbers came about.
type Method struct {
	Margin float64 `json:"margin"`
	// DriftAllowance widens intervals between sides whose runs did not alternate.
	DriftAllowance float64 `json:"drift-allowance,omitempty"`
	Runs           []Run   `json:"runs"`
}

// A Run is one source of numbers.
type Run struct {
	Side   string `json:"side,omitempty" text:"name"`
	ID     string `json:"id,omitempty" text:"term"`
	Labels Labels `json:"labels,omitempty"`
	// Resumed counts the times that it has gone on.
	Resumed int `json:"resumed,omitempty"`
	// Imported names an outside format, and File the file that held it.
	Imported  string       `json:"imported,omitempty" text:"term"`
	File      string       `json:"file,omitempty"`
	Version   string       `json:"version,omitempty" text:"term"`
	Started   time.Time    `json:"started,omitzero"`
	Elapsed   unit.Seconds `json:"elapsed,omitempty"`
	Seed      uint64       `json:"seed,omitempty"`
	Command   []string     `json:"command,omitempty" text:"name-or-term"`
	Precision float64      `json:"precision,omitempty"`
	// PrecisionGiven is set where large changes had to reach the Precision too.
	PrecisionGiven bool       `json:"precision-given,omitempty"`
	Trials         int        `json:"trials"`
	Failed         int        `json:"failed,omitempty"`
	Switches       int        `json:"switches,omitempty"`
	Stop           vocab.Stop `json:"stop,omitempty" text:"term"`
	Error          string     `json:"error,omitempty"`
	// Private holds the private values of the run's command and plan, with what each identifies.
	Private map[string]param.Identity `json:"-"`
}

// A Check is the answer to one live test: yes, no or unknown.
type Check struct {
	Side    string       `json:"side,omitempty" text:"name"`
	Subject string       `json:"subject" text:"name"`
	Check   string       `json:"check" text:"term"`
	Status  vocab.Status `json:"status" text:"term"`
	Detail  string       `json:"detail,omitempty"`
	// Proves is the feature that a yes shows. Where it is empty, a no is a fault.
	Proves vocab.Feature `json:"proves,omitempty" text:"term"`
	// Fault says what such a no means, to follow the subject's name. Older runs have none.
	Fault string `json:"-" text:"term"`
	// Expect is the answer that the suite demands, if it does.
	Expect vocab.Status `json:"expect,omitempty" text:"term"`
}

// A Scope narrows a remark to some results. An empty field matches all.
type Scope struct {
	Side     string     `json:"side,omitempty" text:"name"`
	Subject  string     `json:"subject,omitempty" text:"name"`
	Path     vocab.Path `json:"path,omitempty" text:"term"`
	Workload string     `json:"workload,omitempty" text:"term"` // the kind
	Label    string     `json:"label,omitempty" text:"label"`   // the workload with its parameters
	Metric   string     `json:"metric,omitempty" text:"term"`
}

// Touches reports whether a result lies within the scope.
func (s Scope) Touches(r Result) bool {
	match := func(want, have string) bool { return want == "" || want == have }
	return match(s.Side, r.Side) && match(s.Subject, r.Subject) && match(string(s.Path), string(r.Path)) &&
		match(s.Workload, r.Workload) && match(s.Label, r.Label) && match(s.Metric, r.Metric)
}

// A Warning is a reason to doubt the results in its scope. Its message says
// what was seen, the likely cause and what to try.
type Warning struct {
	Code string `json:"code" text:"term"`
	Scope
	Message string `json:"message"`
}

// A Skip is something that has no result, and why.
type Skip struct {
	Scope
	Check string `json:"check,omitempty" text:"term"`
	File  string `json:"file,omitempty"`
	// Profile is set where only the profile is lacking.
	Profile bool `json:"profile,omitempty"`
	// Nodes lists those that were left out, with commas between them.
	Nodes  string `json:"nodes,omitempty"`
	Reason string `json:"reason"`
}

// A Fact is one property of the environment, for each subject.
type Fact struct {
	Name string `json:"name" text:"term"`
	// Values follow the order of Summary.Subjects. One that could not be read
	// is UnknownFact, and one that does not apply is empty.
	Values  []string `json:"values"`
	Differs bool     `json:"differs,omitempty"`
	// Private marks names and addresses, which --redact replaces.
	Private bool `json:"private,omitempty"`
	// Identifies says what the values name, if they name anything of the user's.
	Identifies param.Identity `json:"-" text:"term"`
	Form       Form           `json:"-" text:"term"`
}

// UnknownFact is the value of a fact that could not be read.
const UnknownFact = "unknown"

// A Form is a way of writing a fact that redaction must know of. Most facts have none.
type Form string

// The forms.
const (
	// VersionNumber is public, though it can look like an IP address.
	VersionNumber Form = "version"
	// MountSource is a device, or a remote file system as "host:/path".
	MountSource Form = "mount-source"
	// KeyValues are settings that others define, some of which hold names.
	KeyValues Form = "key-values"
)

// WholeRun stands for the Workload of a Resource that is a mean over all of them.
const WholeRun = "whole run"

// A Resource is what one node of a subject used, idle or under one workload.
type Resource struct {
	Scope // no Workload: idle
	// Node is empty where the nodes share a kernel and cannot be told apart.
	Node string `json:"node,omitempty" text:"name"`
	// Added is set for such nodes: Cores is then what the load added to all that the machine does.
	Added bool `json:"added,omitempty"`
	// Capacity is the node's number of cores.
	Capacity int `json:"capacity,omitempty"`
	// Cores and Steal are CPU seconds each second.
	Cores *float64 `json:"cores,omitempty"`
	Steal *float64 `json:"steal,omitempty"`
	// Memory leaves out buffers and cache.
	Memory unit.Size `json:"memory,omitempty"`
	// CNICores and CNIMemory are the part used by the CNI's own pods.
	CNICores  *float64  `json:"cni-cores,omitempty"`
	CNIMemory unit.Size `json:"cni-memory,omitempty"`
}
