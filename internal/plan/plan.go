package plan

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"tare/internal/param"
	"tare/internal/record"
	"tare/internal/target"
	"tare/internal/unit"
	"tare/internal/vocab"
	"tare/internal/workload"
)

// A Catalogue holds the kinds that a suite may name.
type Catalogue struct {
	Subjects  []target.Kind
	Workloads []workload.Kind
	Checks    []workload.Check
}

// A Plan is a run, described in full before anything exists.
type Plan struct {
	// Record is what the run file keeps. Its lists match those below.
	Record    record.Plan
	Seed      uint64
	Subjects  []Subject
	Workloads []Workload
	Checks    []Check
	// Skips are the combinations that are known not to apply.
	Skips []record.Skip
	// budgetGiven is set where the user chose the Record's.
	budgetGiven bool
	// allowed holds what --allow gave.
	allowed []target.Permission
	// Private is as in record.Header.
	Private map[string]param.Identity
	// Suite is what the run file keeps to repeat the run. Unsaved are those of its files that seem to hold a secret.
	Suite   record.Suite
	Unsaved []record.SuiteFile
	// Borrowed lists, for the user to agree to, what the settings that came from a run file name.
	Borrowed []string
}

// A Subject is a planned subject. Named, here and below, means that the user
// asked for it: if it cannot run, that is an error and no skip.
type Subject struct {
	record.Subject
	Provider    target.Kind
	Description target.Description
	Needs       target.Needs
	Named       bool
	// NamedPaths are the paths that the user asked for.
	NamedPaths []vocab.Path
	Switch     Switch
}

// A Workload is a planned workload.
type Workload struct {
	record.Workload
	Provider    workload.Kind
	Description workload.Description
	Named       bool
	Aims        []Aim
}

// ParamsIn returns the workload's parameters with those that the cell's variant or subject overrides.
func (w Workload) ParamsIn(c record.Cell) param.Values {
	params := maps.Clone(w.Params)
	for _, variant := range w.Variants {
		if variant.Name == c.Variant {
			maps.Copy(params, variant.Params)
		}
	}
	if aim, ok := w.AimOf(c.Subject); ok {
		workload.URLKey.Set(params, aim.URL)
	}
	return params
}

// A Check is a planned check.
type Check struct {
	workload.Check
	Subjects []string
}

// Subject returns the subject of that name, or nil.
func (p *Plan) Subject(name string) *Subject {
	if i := slices.IndexFunc(p.Subjects, func(s Subject) bool { return s.Name == name }); i >= 0 {
		return &p.Subjects[i]
	}
	return nil
}

// Remote reports whether the plan loads anyone's real machines.
func (p *Plan) Remote() bool {
	return slices.ContainsFunc(p.Subjects, func(s Subject) bool { return s.Description.Remote })
}

// trialOverhead is about what a trial costs beside its slice.
const trialOverhead = 10 * time.Millisecond

// LoadTime is how long the load of one trial is expected to last.
func (w Workload) LoadTime() time.Duration {
	return cmp.Or(w.Description.Untimed, (w.Duration + w.Warmup).Duration())
}

// RoundTime is how long one round of the workload is expected to take.
func (w Workload) RoundTime() time.Duration {
	return time.Duration(len(w.Cells)) * (w.LoadTime() + trialOverhead + w.Description.Overhead)
}

// RoundTime is how long one round of every workload is expected to take.
func (p *Plan) RoundTime() (total time.Duration) {
	for _, w := range p.Workloads {
		total += w.RoundTime()
	}
	return total + p.SwitchTime()
}

// Longest is how long the plain rounds are expected to take at most, where set-up,
// checks and clean-up take so long besides. It does not know of the nodes of a tour.
func (p *Plan) Longest(besides time.Duration) time.Duration {
	if p.Record.Rounds > 0 {
		return time.Duration(p.Record.Rounds) * p.RoundTime()
	}
	return max(p.TimeForRounds(p.RoundTime(), besides), p.RoundTime())
}

// defaultBudget lets a small plan finish within a minute and a large one
// within ten, but always leaves time for eight rounds and a little more.
func defaultBudget(round time.Duration) unit.Seconds {
	budget := max(45*time.Second, min(24*round, 9*time.Minute), 9*round)
	return unit.SecondsOf(budget.Round(time.Second))
}

// TimeForRounds returns what the plain rounds may take, where one has turned out to take that long.
// A budget that was given also pays for all besides, and for the profiled rounds. The default grows by those.
func (p *Plan) TimeForRounds(round, besides time.Duration) time.Duration {
	if p.budgetGiven {
		return p.Record.Budget.Duration() - besides - p.ProfileTime()
	}
	return max(p.Record.Budget, defaultBudget(round)).Duration()
}

// Carrier returns the path of the subject that carries p.
func Carrier(p vocab.Path) vocab.Path {
	if p == vocab.Proxy {
		return vocab.Pod
	}
	return p
}

// CheckPath returns the path on which a subject's checks run.
func (s Subject) CheckPath() vocab.Path {
	if s.Bare {
		return vocab.Host
	}
	return vocab.Pod
}

// Baseline names the subject, or the variant, that the others are compared with.
func (p *Plan) Baseline() string { return cmp.Or(p.Record.Baseline, p.Subjects[0].Name) }
