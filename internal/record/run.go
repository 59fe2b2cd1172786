package record

import (
	"cmp"
	"slices"
)

// A Line is one line of a run file. Exactly one field is set.
type Line struct {
	Header      *Header        `json:"header,omitempty"`
	Environment *Environment   `json:"environment,omitempty"`
	Skip        *Skip          `json:"skip,omitempty"`
	Check       *Check         `json:"check,omitempty"`
	Idle        *Idle          `json:"idle,omitempty"`
	CNI         *CNIUsage      `json:"cni,omitempty"`
	LongTrial   *LongTrial     `json:"long-trial,omitempty"`
	Trial       *Trial         `json:"trial,omitempty"`
	Fleet       *Fleet         `json:"fleet,omitempty"`
	Recheck     *Recheck       `json:"recheck,omitempty"`
	Event       *Event         `json:"event,omitempty"`
	RoundTrip   *PathRoundTrip `json:"round-trip,omitempty"`
	Profile     *Profile       `json:"profile,omitempty"`
	Switch      *Switch        `json:"switch,omitempty"`
	End         *End           `json:"end,omitempty"`

	histograms []namedHistogram // of the Trial, where Skim has decoded them
}

// A Run is a whole run file, or outside data in the same shape.
type Run struct {
	Header
	Environments    []Environment
	Skips           []Skip
	Checks          []Check
	Idles           []Idle
	CNI             []CNIUsage
	LongTrials      []LongTrial
	Trials          []Trial
	Fleets          []Fleet
	Rechecks        []Recheck
	Events          []Event
	LeastRoundTrips []PathRoundTrip
	Profiles        []Profile
	Switches        []Switch
	// End is nil where the run was killed, and in imported data.
	End *End

	// Latencies is set by Skim, whose trials then have no histograms of their own.
	Latencies Latencies `json:"-"`
	// File is where the run was read from.
	File string
	// Imported names the outside format that the data came in, and is empty
	// for tare's own runs. A subject with no name takes its side's or its file's.
	Imported string
}

// Add takes in one line, which it brings up to the current format in place.
func (r *Run) Add(line Line) {
	line = r.upgrade(line)
	switch {
	case line.Trial != nil:
		r.Trials = append(r.Trials, *line.Trial)
	case line.Idle != nil:
		r.Idles = append(r.Idles, *line.Idle)
	case line.LongTrial != nil:
		r.LongTrials = append(r.LongTrials, *line.LongTrial)
	case line.Fleet != nil:
		r.Fleets = append(r.Fleets, *line.Fleet)
	case line.Recheck != nil:
		r.Rechecks = append(r.Rechecks, *line.Recheck)
	case line.Event != nil:
		r.Events = append(r.Events, *line.Event)
	case line.RoundTrip != nil:
		r.LeastRoundTrips = append(r.LeastRoundTrips, *line.RoundTrip)
	case line.Profile != nil:
		r.Profiles = append(r.Profiles, *line.Profile)
	case line.Switch != nil:
		r.Switches = append(r.Switches, *line.Switch)
	case line.CNI != nil:
		r.CNI = append(r.CNI, *line.CNI)
	case line.Header != nil:
		r.Header = *line.Header
	case line.Environment != nil:
		r.Environments = append(r.Environments, *line.Environment)
	case line.Skip != nil:
		r.Skips = append(r.Skips, *line.Skip)
	case line.Check != nil:
		r.Checks = append(r.Checks, *line.Check)
	case line.End != nil:
		r.End = line.End
	}
}

// Skipped reports whether a workload was taken out of a cell.
func (r *Run) Skipped(workload string, c Cell) bool {
	return slices.ContainsFunc(r.Skips, func(s Skip) bool { return s.Covers(workload, c) })
}

// NameSubject gives a name to the subject that has none.
func (r *Run) NameSubject(name string) {
	fill := func(subject *string) { *subject = cmp.Or(*subject, name) }
	for i := range r.Plan.Subjects {
		fill(&r.Plan.Subjects[i].Name)
	}
	for _, w := range r.Plan.Workloads {
		for i := range w.Cells {
			fill(&w.Cells[i].Subject)
		}
	}
	for i := range r.Environments {
		fill(&r.Environments[i].Subject)
	}
	for i := range r.Trials {
		fill(&r.Trials[i].Subject)
	}
}
