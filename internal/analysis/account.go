package analysis

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"

	"tare/internal/lists"
	"tare/internal/param"
	"tare/internal/record"
	"tare/internal/summary"
	"tare/internal/vocab"
)

// This file accounts for what was planned: the runs, checks, skips and gaps.

// runs yields every run with the name of its side.
func (d *data) runs() iter.Seq2[string, *record.Run] {
	return func(yield func(string, *record.Run) bool) {
		for _, side := range d.sides {
			for _, run := range side.Runs {
				if !yield(side.Name, run) {
					return
				}
			}
		}
	}
}

func (d *data) method() summary.Method {
	m := summary.Method{Margin: d.Margin}
	if slices.ContainsFunc(d.series, func(x *series) bool { return x.change != nil && x.change.allowsForDrift() }) {
		m.DriftAllowance = d.DriftAllowance
	}
	for side, run := range d.runs() {
		r := summary.Run{
			Side: side, ID: run.ID, Labels: run.Labels, Resumed: len(run.Resumed),
			Version: run.Version, Started: run.Started, Seed: run.Seed, Command: run.Command,
			Precision: run.Plan.Precision, PrecisionGiven: run.Plan.PrecisionGiven,
			Trials: len(run.Trials), Switches: len(run.Switches), Private: privateValues(run),
		}
		for _, t := range run.Trials {
			if t.Error != "" {
				r.Failed++
			}
		}
		switch {
		case run.Imported != "":
			r.Imported, r.File = run.Imported, run.File
		case run.End == nil:
			r.Stop = vocab.StopKilled
		default:
			r.Stop, r.Error, r.Elapsed = run.End.Stop, run.End.Error, run.End.Elapsed
		}
		m.Runs = append(m.Runs, r)
	}
	return m
}

// privateValues adds a run's nodes, and the private options and parameters of its plan, to what its header lists.
func privateValues(run *record.Run) map[string]param.Identity {
	private := map[string]param.Identity{}
	maps.Copy(private, run.Private)
	if run.Suite != nil && strings.Contains(run.File, "/") {
		private[run.File] = param.FilePath // The command that goes on names it.
	}
	for _, s := range slices.Concat(lists.Map(run.Plan.Subjects, optionsOf), lists.Map(run.Plan.Workloads, paramsOf)) {
		for _, name := range s.values.Names() {
			if identity := s.meanings[name].Private; identity != "" {
				private[s.values[name].String()] = identity
			}
		}
	}
	for _, fleet := range run.Fleets {
		for _, node := range fleet.Nodes {
			private[node.Name] = param.NodeName
		}
	}
	for _, skip := range run.Skips {
		for _, node := range skip.Nodes {
			private[node] = param.NodeName
		}
	}
	for _, event := range run.Events {
		private[event.Node], private[cmp.Or(event.To, event.Node)] = param.NodeName, param.NodeName
	}
	return private
}

// checks lists the answers. A check that was expected and never ran is unknown.
func (d *data) checks() []summary.Check {
	checks := []summary.Check{}
	for side, run := range d.runs() {
		start := len(checks)
		for _, c := range run.Checks {
			checks = append(checks, summary.Check{
				Side: side, Subject: c.Subject, Check: c.Check, Status: c.Status, Detail: c.Detail, Proves: c.Proves,
				Fault: c.Fault,
			})
		}
		for _, want := range run.Plan.Expect {
			i := slices.IndexFunc(checks[start:], func(c summary.Check) bool {
				return c.Subject == want.Subject && c.Check == want.Check
			})
			if i < 0 {
				i = len(checks) - start
				checks = append(checks, summary.Check{
					Side: side, Subject: want.Subject, Check: want.Check,
					Status: vocab.Unknown, Detail: "the check did not run",
				})
			}
			checks[start+i].Expect = want.Status
		}
	}
	return checks
}

func (d *data) skipped() []summary.Skip {
	skips := []summary.Skip{}
	for side, run := range d.runs() {
		for _, s := range run.Skips {
			skip := summary.Skip{
				Scope: summary.Scope{Side: side, Subject: s.Subject, Path: s.Path, Workload: s.Kind, Label: s.Workload},
				Check: s.Check, File: s.File, Nodes: strings.Join(s.Nodes, ", "), Profile: s.Profile, Reason: s.Reason,
			}
			if !slices.Contains(skips, skip) {
				skips = append(skips, skip)
			}
		}
	}
	return skips
}

// missing lists the primary results that ought to be there and are not: those
// that were planned, and in a comparison those that only the baseline has.
func (d *data) missing() []summary.Skip {
	var gaps []summary.Skip
	for _, c := range d.cells {
		for _, m := range c.workload.Metrics {
			scope := c.scope()
			scope.Metric = string(m.Name)
			if reason := c.whyMissing(m); reason != "" {
				gaps = append(gaps, summary.Skip{Scope: scope, Reason: reason})
			}
			if !m.Primary || !d.comparing() || c.subject.side != d.Baseline || c.series[m.Name] == nil {
				continue
			}
			for _, side := range d.sides[1:] {
				other := d.counterpart(c, side.Name)
				if other == nil || other.series[m.Name] == nil && other.whyMissing(m) == "" {
					scope.Side = side.Name
					reason := fmt.Sprintf("%s has it and %s does not", d.Baseline, side.Name)
					gaps = append(gaps, summary.Skip{Scope: scope, Reason: reason})
				}
			}
		}
	}
	return gaps
}

// whyMissing says why a cell lacks a primary metric, or part of it, or says nothing.
func (c *cell) whyMissing(m record.Metric) string {
	x := c.series[m.Name]
	switch {
	case !m.Primary:
		return ""
	case x != nil && x.zeros > 0:
		return fmt.Sprintf("%d of its %d values fell to zero, and are left out of the result",
			x.zeros, x.zeros+len(x.samples))
	case x != nil:
		return ""
	case slices.ContainsFunc(c.withheld, func(x *series) bool { return x.metric.Name == m.Name }):
		return "all its trials together had too few requests for that percentile"
	case slices.ContainsFunc(c.trials, func(t trial) bool { return t.CompletedNothing(c.workload.Metrics) }):
		return "nothing was completed in any trial"
	case slices.ContainsFunc(c.trials, func(t trial) bool { _, ok := t.Values[m.Name]; return ok }):
		return "it fell to zero, which has no ratio to anything"
	case len(c.trials) == 0 && len(c.failed) > 0:
		return "every trial failed: " + c.failed[len(c.failed)-1].Error
	case len(c.trials) == 0 && c.planned:
		return "the run ended before it was measured"
	}
	return ""
}
