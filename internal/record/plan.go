// Package record is the run file: its types, and how they are written and
// read. Every report is computed from these records alone.
package record

import (
	"time"

	"tare/internal/param"
	"tare/internal/unit"
	"tare/internal/vocab"
)

// Format is the version of the run file that this program writes.
const Format = 2

// A Header is the first line of a run file.
type Header struct {
	Format  int       `json:"format"`
	Version string    `json:"version"` // of tare
	ID      string    `json:"id"`      // labels all that the run creates, until it is resumed
	Started time.Time `json:"started"`
	Seed    uint64    `json:"seed"`
	Command []string  `json:"command,omitempty"` // the arguments that repeat the run
	// Private holds each private value of the Command and the suite as the user wrote it, with what it identifies.
	Private map[string]param.Identity `json:"private,omitempty"`
	// Labels are the user's own, such as a commit.
	Labels map[string]string `json:"labels,omitempty"`
	Plan   Plan              `json:"plan"`
	// Suite is absent in format 1, and in the first files of format 2.
	Suite   *Suite       `json:"suite,omitempty"`
	Resumed []Resumption `json:"resumed,omitempty"`
}

// A Plan is what a run set out to measure, with every default filled in.
type Plan struct {
	Title       string        `json:"title,omitempty"`
	Description string        `json:"description,omitempty"`
	Subjects    []Subject     `json:"subjects"`
	Baseline    string        `json:"baseline,omitempty"` // a subject or a variant; empty is the first
	Workloads   []Workload    `json:"workloads"`
	Checks      []string      `json:"checks,omitempty"`
	Expect      []Expectation `json:"expect,omitempty"`
	Require     []Requirement `json:"require,omitempty"`
	Budget      unit.Seconds  `json:"budget,omitempty"`
	Rounds      int           `json:"rounds,omitempty"` // 0: as many as precision and budget call for
	Precision   float64       `json:"precision,omitempty"`
	// PrecisionGiven is set where the user asked for the Precision, which large changes must then reach too.
	PrecisionGiven bool    `json:"precision-given,omitempty"`
	Margin         float64 `json:"margin,omitempty"`
	// Explain asks for profiled rounds after the plain ones.
	Explain bool `json:"explain,omitempty"`
}

// Workload returns the one that has the ID, or an empty one.
func (p *Plan) Workload(id string) *Workload {
	for i := range p.Workloads {
		if p.Workloads[i].ID == id {
			return &p.Workloads[i]
		}
	}
	return &Workload{}
}

// A Subject is one set-up under comparison.
type Subject struct {
	Name    string       `json:"name"`
	Kind    string       `json:"kind,omitempty"`
	Options param.Values `json:"options,omitempty"`
	// Meanings are those of the Options.
	Meanings param.Meanings `json:"meanings,omitempty"`
	// MaxLoad is the cap that the user put on what workloads may send; 0 is none.
	MaxLoad unit.BitRate `json:"max-load,omitempty"`
	// Bare marks a subject with no pods. Its host path stands for the others.
	Bare bool `json:"bare,omitempty"`
	// Lab marks a subject made of namespaces on the machine that ran tare.
	Lab bool `json:"lab,omitempty"`
	// Cluster tells apart the nodes of different clusters that have the same name. It is empty for hosts.
	Cluster string `json:"cluster,omitempty"`
	// Note must be shown with the subject, such as "user-space WireGuard".
	Note  string `json:"note,omitempty"`
	Rated Rating `json:"rated,omitzero"`
	// SwitchedBy is the program that puts the machines into the subject's state, if it has one.
	SwitchedBy string `json:"switched-by,omitempty"`
	// Sweep is set for one of the subjects that were made of one entry.
	Sweep Sweep `json:"sweep,omitzero"`
}

// A Sweep is an entry that gave some options several values.
type Sweep struct {
	// Of is the entry's name, with which those of its subjects start.
	Of string `json:"of"`
	// Over names the options, in the order in which they were written.
	Over []string `json:"over"`
}

// A Rating holds the limits that a subject is said to have. Zero is unstated.
type Rating struct {
	Link      unit.BitRate  `json:"link,omitempty"`
	IOPS      unit.Rate     `json:"iops,omitempty"`
	Bandwidth unit.ByteRate `json:"bandwidth,omitempty"`
}

// A Workload is one kind of load with one value for each parameter.
type Workload struct {
	// ID is unique in the plan and fit to show: the kind, and the parameters
	// that were swept or differ from their defaults.
	ID     string       `json:"id"`
	Kind   string       `json:"kind"`
	Params param.Values `json:"params"`
	// Shown names the Params that the ID spells out, in its order.
	Shown []string `json:"shown,omitempty"`
	// Meanings are those of the Params.
	Meanings param.Meanings `json:"meanings,omitempty"`
	// Noun stands for the kind in sentences, as "TCP" does in "TCP throughput".
	// Where it is empty the kind's name does.
	Noun string `json:"noun,omitempty"`
	// Loads is the resource that the workload measures.
	Loads   vocab.Resource `json:"loads,omitempty"`
	Metrics []Metric       `json:"metrics"`
	// PrimaryGiven is set where the user chose the primary metrics.
	PrimaryGiven bool         `json:"primary-given,omitempty"`
	Duration     unit.Seconds `json:"duration,omitempty"`
	Warmup       unit.Seconds `json:"warmup,omitempty"`
	// Concurrency is the number of requests that a closed loop keeps in
	// flight, and 0 for any other load.
	Concurrency int `json:"concurrency,omitempty"`
	// InFlight is the same for any closed loop that its slice is fitted to, such as a disk's queue.
	InFlight int `json:"in-flight,omitempty"`
	// Sender is the role that sends the data of a stream that goes one way.
	Sender vocab.Role `json:"sender,omitempty"`
	// Paced marks load that is offered at a fixed rate.
	Paced bool `json:"paced,omitempty"`
	// Clients is set where several load one server together.
	Clients int `json:"clients,omitempty"`
	// Idle is set where a second load runs beside it, and is the ID of the same workload without that.
	Idle string `json:"idle,omitempty"`
	// Variants are the ways in which it runs on each subject and path, if there
	// are several. The others are compared with the first. A plan with variants has one subject.
	Variants []Variant `json:"variants,omitempty"`
	// Cells are the places where each round measures it.
	Cells []Cell `json:"cells"`
}

// NameParam is the parameter by which the user names a workload of any kind.
const NameParam = "name"

// Name is empty for a workload that was given none.
func (w Workload) Name() string { return w.Params[NameParam].String() }

// WorkUnit is that of its CPU time for each unit of work.
func (w *Workload) WorkUnit() unit.Unit {
	for _, m := range w.Metrics {
		if m.Role == ProcessCPU {
			return m.Unit
		}
	}
	return unit.SecondsPerOp
}

// A Variant is a workload with some of its parameters overridden.
type Variant struct {
	Name   string       `json:"name"`
	Params param.Values `json:"params"`
}

// A Cell is one subject on one path, with one of the workload's variants if it has any.
type Cell struct {
	Subject string     `json:"subject"`
	Path    vocab.Path `json:"path,omitempty"`
	Variant string     `json:"variant,omitempty"`
}

// String gives "subject/path (variant)", without the parts that are empty.
func (c Cell) String() string {
	name := c.Subject
	if c.Path != vocab.NoPath {
		name += "/" + string(c.Path)
	}
	if c.Variant != "" {
		name += " (" + c.Variant + ")"
	}
	return name
}

// An Expectation is the answer that a suite demands of a check.
type Expectation struct {
	Subject string       `json:"subject"`
	Check   string       `json:"check"`
	Status  vocab.Status `json:"status"`
}
