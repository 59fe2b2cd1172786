// Package summary is the outcome of an analysis, as `--format json` shows it.
// Its fields are a contract: add to them, and never change or remove one.
// What is not known is absent, never 0.
package summary

import (
	"time"

	"tare/internal/param"
	"tare/internal/unit"
)

// Format is the version of the JSON summary.
const Format = 1

// A Summary holds all that any report shows.
type Summary struct {
	Format      int    `json:"format"`
	Title       string `json:"title,omitempty"`
	Description string `json:"description,omitempty"`
	// Baseline names the first subject, or in a comparison the first side.
	Baseline string `json:"baseline"`
	// Sides lists what `compare` was given, the baseline first.
	Sides    []string  `json:"sides,omitempty"`
	Subjects []Subject `json:"subjects"`
	// Results come by workload, then metric, then side, subject and path.
	Results []Result `json:"results"`
	// Overheads compare each subject's paths with each other.
	Overheads []Result `json:"overheads"`
	// Shares say, in a comparison, how each overhead moved between the sides.
	Shares   []Share   `json:"shares,omitempty"`
	Checks   []Check   `json:"checks"`
	Warnings []Warning `json:"warnings"`
	Skipped  []Skip    `json:"skipped"`
	// Missing lists the primary results that were planned and have no value.
	Missing   []Skip     `json:"missing,omitempty"`
	Resources []Resource `json:"resources,omitempty"`
	// Environment sets the subjects' facts side by side.
	Environment []Fact `json:"environment,omitempty"`
	Method      Method `json:"method"`
}

// A Subject is one set-up, on one side.
type Subject struct {
	Side    string       `json:"side,omitempty"`
	Name    string       `json:"name"`
	Kind    string       `json:"kind,omitempty"`
	Options param.Values `json:"options,omitempty"`
	Bare    bool         `json:"bare,omitempty"` // has no pods
	Lab     bool         `json:"lab,omitempty"`
	// Note must be shown with the subject, such as "user-space WireGuard".
	Note string `json:"note,omitempty"`
}

// Method says how the numbers came about.
type Method struct {
	Margin float64 `json:"margin"`
	// DriftAllowance widens intervals between sides that have one run each.
	DriftAllowance float64 `json:"drift-allowance,omitempty"`
	Runs           []Run   `json:"runs"`
}

// A Run is one source of numbers.
type Run struct {
	Side string `json:"side,omitempty"`
	// Imported names an outside format, and File the file that held it.
	Imported  string       `json:"imported,omitempty"`
	File      string       `json:"file,omitempty"`
	Version   string       `json:"version,omitempty"`
	Started   time.Time    `json:"started,omitzero"`
	Elapsed   unit.Seconds `json:"elapsed,omitempty"`
	Seed      uint64       `json:"seed,omitempty"`
	Command   []string     `json:"command,omitempty"`
	Precision float64      `json:"precision,omitempty"`
	Trials    int          `json:"trials"`
	Failed    int          `json:"failed,omitempty"`
	// Stop is precision, budget, rounds, interrupted, failed or killed.
	Stop  string `json:"stop,omitempty"`
	Error string `json:"error,omitempty"`
}

// A Check is the answer to one live test: yes, no or unknown.
type Check struct {
	Side    string `json:"side,omitempty"`
	Subject string `json:"subject"`
	Check   string `json:"check"`
	Status  string `json:"status"`
	Detail  string `json:"detail,omitempty"`
	// Expect is the answer that the suite demands, if it does.
	Expect string `json:"expect,omitempty"`
}

// A Scope narrows a remark to some results. An empty field matches all.
type Scope struct {
	Side     string `json:"side,omitempty"`
	Subject  string `json:"subject,omitempty"`
	Path     string `json:"path,omitempty"`
	Workload string `json:"workload,omitempty"` // the kind
	Label    string `json:"label,omitempty"`    // the workload with its parameters
	Metric   string `json:"metric,omitempty"`
}

// Touches reports whether a result lies within the scope.
func (s Scope) Touches(r Result) bool {
	match := func(want, have string) bool { return want == "" || want == have }
	return match(s.Side, r.Side) && match(s.Subject, r.Subject) && match(s.Path, r.Path) &&
		match(s.Workload, r.Workload) && match(s.Label, r.Label) && match(s.Metric, r.Metric)
}

// A Warning is a reason to doubt the results in its scope. Its message says
// what was seen, the likely cause and what to try.
type Warning struct {
	Code string `json:"code"`
	Scope
	Message string `json:"message"`
}

// A Skip is something that has no result, and why.
type Skip struct {
	Scope
	Check  string `json:"check,omitempty"`
	File   string `json:"file,omitempty"`
	Reason string `json:"reason"`
}

// A Fact is one property of the environment, for each subject.
type Fact struct {
	Name string `json:"name"`
	// Values follow the order of Summary.Subjects. One that could not be read
	// is "unknown", and one that does not apply is empty.
	Values  []string `json:"values"`
	Differs bool     `json:"differs,omitempty"`
	// Private marks names and addresses, which --redact replaces.
	Private bool `json:"private,omitempty"`
}

// WholeRun stands for the Workload of a Resource that is a mean over all of them.
const WholeRun = "whole run"

// A Resource is what one node of a subject used, idle or under one workload.
type Resource struct {
	Scope // no Workload: idle
	// Node is empty where the nodes share a kernel and cannot be told apart.
	Node string `json:"node,omitempty"`
	// Added is set for such nodes: Cores is then what the load added to all that the machine does.
	Added bool `json:"added,omitempty"`
	// Capacity is the node's number of cores.
	Capacity int `json:"capacity,omitempty"`
	// Cores and Steal are CPU seconds each second.
	Cores *float64 `json:"cores,omitempty"`
	Steal *float64 `json:"steal,omitempty"`
	// Memory leaves out buffers and cache.
	Memory unit.Size `json:"memory,omitempty"`
	// CNICores and CNIMemory are the share of the CNI's own pods.
	CNICores  *float64  `json:"cni-cores,omitempty"`
	CNIMemory unit.Size `json:"cni-memory,omitempty"`
}
