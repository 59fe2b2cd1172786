package analysis

import (
	"cmp"
	"slices"

	"tare/internal/analysis/mechanism"
	"tare/internal/lists"
	"tare/internal/record"
	"tare/internal/summary"
	"tare/internal/unit"
	"tare/internal/vocab"
)

// data is the runs, sorted by what was measured where.
type data struct {
	Options
	sides     []Side
	subjects  []*subject
	workloads []*workload
	cells     []*cell
	// series come by workload, then metric, then side, subject and path.
	series      []*series
	curves      []curve
	nodeEffects []*nodeEffect
	classifier  mechanism.Classifier
}

func (d *data) comparing() bool { return len(d.sides) > 1 }

// A subject is all that one side's runs hold under one name.
type subject struct {
	record.Subject
	side  string
	order int
	// environments and descriptions have one entry for each run.
	environments []record.Environment
	descriptions []record.Subject
	idles        []record.Idle
	fleet        []record.FleetNode
	events       []record.Event
	idleReadings map[nodeInRun][]idleReading
	// roundTrips has the least of each path's, over all runs.
	roundTrips map[vocab.Path]unit.Seconds
}

func (d *data) summariseSubject(s *subject) summary.Subject {
	return summary.Subject{
		Side: s.side, Name: s.Name, Kind: s.Kind, Options: s.Options, Meanings: s.Meanings,
		Bare: s.Bare, Lab: s.Lab, Note: s.Note, Network: s.network(), Switched: d.switchedFacts(s),
		IsState: s.SwitchedBy != "" || s.Sweep.Of != "",
	}
}

// A workload is one kind with the same parameters, in whichever run.
type workload struct {
	record.Workload
	label, briefParams string
	cpuCost            record.MetricName
	cells              []*cell
	// idle is the same workload without its second load, if it has one.
	idle *workload
	// imported is set where some of its trials are imported data.
	imported bool
	// lastRun is the latest run that has it. Two workloads of one run are never the same.
	lastRun *record.Run
}

// seriesIn returns the series of the metric in that role, for each cell that has one.
func (w *workload) seriesIn(role record.Role) []*series {
	all := lists.Map(w.cells, func(c *cell) *series { return c.seriesIn(role) })
	return slices.DeleteFunc(all, func(x *series) bool { return x == nil })
}

// A cell is a workload's trials in one place.
type cell struct {
	workload *workload
	subject  *subject
	path     vocab.Path
	trials   []trial // the good ones
	failed   []trial
	// planned is set where some run meant to measure it and did not skip it.
	planned, givenUp bool
	// stalls has a length for each trial that stalled, and frozen for each try that was thrown away.
	stalls, frozen []unit.Seconds
	// blocks holds the requests behind each percentile, as far as the trials have histograms.
	blocks map[record.MetricName][]block
	series map[record.MetricName]*series
	// withheld holds the series that have values, and would mislead.
	withheld []*series
	// noSystemCPU says why that metric is withheld, if it is.
	noSystemCPU string
	// flatteries has a message for each trial whose values are better than the truth.
	flatteries []string
	longTrials []*record.Timeline
	rechecks   []recheck
	// profiles are those of the savedProfiles that are of use, and noProfile says why another is not.
	savedProfiles []savedProfile
	profiles      []profile
	noProfile     string
}

// seriesIn returns the series of the metric in that role, or nil.
func (c *cell) seriesIn(role record.Role) *series {
	m, found := lists.Find(c.workload.Metrics, func(m record.Metric) bool { return m.Role == role })
	if !found {
		return nil
	}
	return c.series[m.Name]
}

type trial struct {
	*record.Trial
	run int // counts over all sides
	// planned is the workload as its own run planned it.
	planned *record.Workload
	// start is as in a sample.
	start float64
}

func (t trial) slice() record.Slice {
	if t.Slice != nil {
		return *t.Slice
	}
	return record.Slice{Warmup: t.planned.Warmup, Duration: t.planned.Duration}
}

func (c *cell) place() summary.Place {
	return summary.Place{Side: c.subject.side, Subject: c.subject.Name, Path: c.path}
}

func (c *cell) scope() summary.Scope {
	s := c.workload.scope()
	s.Side, s.Subject, s.Path = c.subject.side, c.subject.Name, c.path
	return s
}

func (w *workload) scope() summary.Scope { return summary.Scope{Workload: w.Kind, Label: w.label} }

func (s *subject) scope() summary.Scope { return summary.Scope{Side: s.side, Subject: s.Name} }

// String names the cell's place for a message.
func (c *cell) String() string {
	name := c.subject.Name
	if c.subject.side != "" && c.subject.side != name {
		name = c.subject.side + " " + name
	}
	if c.path == vocab.NoPath || c.subject.Bare {
		return name
	}
	return name + "/" + string(c.path)
}

func index(sides []Side, options Options) *data {
	d := &data{Options: options}
	for _, side := range sides {
		d.sides = append(d.sides, Side{side.Name, lists.Map(side.Runs, variantsAsSubjects)})
	}
	if i := slices.IndexFunc(sides, func(s Side) bool { return s.Name == options.Baseline }); i > 0 {
		d.sides = slices.Concat(d.sides[i:i+1], d.sides[:i], d.sides[i+1:])
	}
	number := 0
	for _, side := range d.sides {
		for _, run := range side.Runs {
			d.addRun(side.Name, run, number)
			number++
		}
	}
	d.labelWorkloads()
	for _, w := range d.workloads {
		w.sortCells()
		d.cells = append(d.cells, w.cells...)
		for _, c := range w.cells {
			c.stalls = c.findStalls()
		}
		for _, metric := range w.Metrics {
			d.addSeries(w, metric)
		}
	}
	return d
}

func (d *data) addRun(side string, run *record.Run, number int) {
	for _, planned := range run.Plan.Subjects {
		s := d.subjectOf(side, planned)
		s.descriptions = append(s.descriptions, planned)
	}
	named := func(name string) *subject { return d.subjectOf(side, record.Subject{Name: name}) }
	for _, e := range run.Environments {
		s := named(e.Subject)
		s.environments = append(s.environments, e)
	}
	for _, idle := range run.Idles {
		named(idle.Subject).addIdle(number, idle)
	}
	for _, fleet := range run.Fleets {
		s := named(fleet.Subject)
		s.fleet = lists.Distinct(append(s.fleet, fleet.Nodes...))
	}
	for _, event := range run.Events {
		s := named(event.Subject)
		s.events = append(s.events, event)
	}
	for _, path := range run.LeastRoundTrips {
		least := named(path.Subject).roundTrips
		least[path.Path] = min(cmp.Or(least[path.Path], path.Least), path.Least)
	}
	byID, plannedByID := map[string]*workload{}, map[string]*record.Workload{}
	for i, planned := range run.Plan.Workloads {
		w := d.workloadOf(planned, run)
		byID[planned.ID], plannedByID[planned.ID] = w, &run.Plan.Workloads[i]
		for _, place := range planned.Cells {
			if !run.Skipped(planned.ID, place) {
				c := w.cellOf(named(place.Subject), place.Path)
				c.planned = true
				c.addBlocks(number, run.Latencies, planned, place)
			}
		}
	}
	for _, planned := range run.Plan.Workloads {
		if w := byID[planned.ID]; planned.Idle != "" && w.idle == nil {
			w.idle = byID[planned.Idle]
		}
	}
	for _, long := range run.LongTrials {
		if w := byID[long.Workload]; w != nil {
			c := w.cellOf(named(long.Subject), long.Path)
			c.longTrials = append(c.longTrials, long.Timeline)
		}
	}
	for i, r := range run.Rechecks {
		if w := byID[r.Workload]; w != nil {
			c := w.cellOf(named(r.Subject), r.Path)
			c.rechecks = append(c.rechecks, newRecheck(&run.Rechecks[i], number, plannedByID[r.Workload]))
		}
	}
	inRun := func(saved *record.Trial) trial {
		t := trial{Trial: saved, run: number, planned: plannedByID[saved.Workload]}
		if !run.Started.IsZero() {
			t.start = float64(run.Started.Unix()) + float64(t.Start)
		}
		return t
	}
	for i, p := range run.Profiles {
		if w := byID[p.Workload]; w != nil {
			c := w.cellOf(named(p.Subject), p.Path)
			c.savedProfiles = append(c.savedProfiles,
				savedProfile{inRun(&run.Profiles[i].Trial), &run.Profiles[i], run.File})
		}
	}
	for i := range run.Trials {
		t := inRun(&run.Trials[i])
		c := byID[t.Workload].cellOf(named(t.Subject), t.Path)
		c.frozen, c.givenUp = append(c.frozen, t.Frozen...), c.givenUp || t.GivenUp
		if t.Error == "" {
			c.trials = append(c.trials, t)
			c.noteFlattery(t.Trial)
		} else {
			c.failed = append(c.failed, t)
		}
	}
}

// subject returns the subject of that name on a side, or nil.
func (d *data) subject(side, name string) *subject {
	for _, s := range d.subjects {
		if s.Name == name && s.side == side {
			return s
		}
	}
	return nil
}

func (d *data) subjectOf(side string, planned record.Subject) *subject {
	s := d.subject(side, planned.Name)
	if s == nil {
		s = &subject{
			Subject: planned, side: side, order: len(d.subjects),
			idleReadings: map[nodeInRun][]idleReading{}, roundTrips: map[vocab.Path]unit.Seconds{},
		}
		d.subjects = append(d.subjects, s)
	}
	return s
}

// sortCells orders the cells by subject, and then by path.
func (w *workload) sortCells() {
	paths := vocab.Paths()
	slices.SortStableFunc(w.cells, func(a, b *cell) int {
		return cmp.Or(a.subject.order-b.subject.order, slices.Index(paths, a.path)-slices.Index(paths, b.path))
	})
}

// cell returns the workload's cell in that place, or nil.
func (w *workload) cell(s *subject, path vocab.Path) *cell {
	for _, c := range w.cells {
		if c.subject == s && c.path == path {
			return c
		}
	}
	return nil
}

func (w *workload) cellOf(s *subject, path vocab.Path) *cell {
	c := w.cell(s, path)
	if c == nil {
		c = &cell{
			workload: w, subject: s, path: path,
			blocks: map[record.MetricName][]block{}, series: map[record.MetricName]*series{},
		}
		w.cells = append(w.cells, c)
	}
	return c
}
