// Package analysis turns saved runs into a summary: estimates, comparisons,
// verdicts and warnings. It knows no live thing and no output format.
package analysis

import (
	"cmp"
	"fmt"
	"slices"

	"tare/internal/lists"
	"tare/internal/record"
	"tare/internal/spell"
	"tare/internal/summary"
)

// The defaults of Options.
const (
	DefaultMargin         = 0.05
	DefaultDriftAllowance = 0.10
)

// A Side is runs that belong together. A report has one, with no name, and a
// comparison has several that were measured apart.
type Side struct {
	Name string
	Runs []*record.Run
}

// Options override what the runs' plans say. Their zero values do not.
type Options struct {
	// Baseline names a subject, or in a comparison a side.
	Baseline string
	Margin   float64
	// DriftAllowance is how far a machine is taken to drift between two runs.
	DriftAllowance float64
	// Require takes the place of the runs' own rules.
	Require []record.Requirement
	// Distributions adds the latency distributions and the timelines of changes, which only charts show.
	Distributions bool
}

// Summarise analyses the sides.
func Summarise(sides []Side, options Options) (*summary.Summary, error) {
	first := sides[0].Runs[0].Plan
	options.Margin = cmp.Or(options.Margin, first.Margin, DefaultMargin)
	options.DriftAllowance = cmp.Or(options.DriftAllowance, DefaultDriftAllowance)
	for _, side := range sides {
		for _, run := range side.Runs {
			if err := checkRun(run); err != nil {
				return nil, err
			}
		}
	}
	d := index(sides, options)
	if err := d.chooseBaseline(); err != nil {
		return nil, err
	}
	if err := cmp.Or(d.checkRules(), d.readProfiles()); err != nil {
		return nil, err
	}
	shares := d.compareAll()
	d.findNodeEffects()
	s := &summary.Summary{
		Format: summary.Format, Title: first.Title, Description: first.Description, Baseline: d.Baseline,
		Results: []summary.Result{}, Overheads: []summary.Result{}, Warnings: []summary.Warning{},
		Subjects: lists.Map(d.subjects, d.summariseSubject),
		Checks:   d.checks(), Skipped: append(d.skipped(), d.unexplained()...),
		Causes: d.causes(), Explanations: d.explanations(),
		Missing: d.missing(), Shares: lists.Map(shares, d.summariseShare),
		Backgrounds: d.backgrounds(), FanIns: d.fanIns(),
		Nodes:     lists.Map(d.nodeEffects, d.summariseNode),
		Resources: d.resources(), MissingResources: d.missingResources(), Environment: d.facts(), Method: d.method(),
	}
	s.Requirements, s.Continuation, s.Trends = d.requirements(), d.continuation(), d.trends()
	s.Labels = summary.SharedLabels(s.Method.Runs)
	for _, side := range d.sides {
		if d.comparing() {
			s.Sides = append(s.Sides, side.Name)
		}
	}
	for _, w := range d.workloads {
		w.cpuCost, w.briefParams = d.cpuCost(w), d.briefParams(w)
	}
	s.Curves, s.Crowds = lists.Map(d.curves, d.summariseCurve), d.crowds()
	for _, x := range d.series {
		s.Results = append(s.Results, x.workload.asVariant(d.result(x, x.change)))
		if x.overhead != nil {
			s.Overheads = append(s.Overheads, d.result(x, x.overhead))
		}
		if x.underLoad != nil {
			s.Overheads = append(s.Overheads, d.againstIdle(x))
		}
	}
	s.Disruptions, s.Thresholds = d.disruptions(), d.thresholds()
	// Each workload with variants has a baseline of its own. The first stands for them all.
	if i := slices.IndexFunc(s.Results, func(r summary.Result) bool { return r.Ratio != nil }); i >= 0 {
		s.Baseline = s.Results[i].Change.Against.Subject
	}
	for _, warn := range warnings {
		s.Warnings = append(s.Warnings, warn(d)...)
	}
	Advise(s)
	return s, nil
}

// compareAll makes and tests every comparison, and returns those of shares.
func (d *data) compareAll() []*share {
	var all []*comparison
	for _, x := range d.series {
		d.compareSeries(x)
		all = append(all, x.comparisons()...)
	}
	shares := d.findShares()
	for _, s := range shares {
		all = append(all, &s.comparison)
	}
	var alongCurves []*comparison
	d.curves, alongCurves = d.findCurves()
	testAll(append(all, alongCurves...))
	return shares
}

// Advise fills in what follows from a summary's results and checks: its picks, grades and headroom.
func Advise(s *summary.Summary) { s.Picks, s.Grades, s.Headroom = picks(s), grades(s), headroom(s) }

// checkRun refuses what tare never writes, and what an edited file can hold.
func checkRun(run *record.Run) error {
	const cause = "the file is damaged or was edited"
	if hasVariants(run.Plan) && len(run.Plan.Subjects) != 1 {
		return fmt.Errorf("%s: a plan with variants must have one subject; %s", run.File, cause)
	}
	planned := map[string][]record.Cell{}
	for _, w := range run.Plan.Workloads {
		planned[w.ID] = w.Cells
	}
	for _, t := range run.Trials {
		if !slices.Contains(planned[t.Workload], t.Cell) {
			return fmt.Errorf("%s: a trial of %q on %q is not in the run's plan; %s",
				run.File, t.Workload, t.Cell, cause)
		}
	}
	return nil
}

// chooseBaseline settles d.Baseline, and puts a baseline side first.
func (d *data) chooseBaseline() error {
	what, names := "subject", []string(nil)
	for _, s := range d.subjects {
		names = append(names, s.Name)
	}
	if d.comparing() {
		what, names = "side", nil
		for _, side := range d.sides {
			names = append(names, side.Name)
		}
	} else {
		d.Baseline = cmp.Or(d.Baseline, d.sides[0].Runs[0].Plan.Baseline)
	}
	for _, name := range names {
		if d.Baseline == "" || d.Baseline == name {
			d.Baseline = name
			return nil
		}
	}
	return fmt.Errorf("--baseline: %w", spell.Unknown(what, d.Baseline, names))
}
