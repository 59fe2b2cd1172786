package analysis

import (
	"maps"
	"slices"

	"tare/internal/lists"
	"tare/internal/record"
	"tare/internal/summary"
	"tare/internal/vocab"
)

// The variants of a workload are compared as subjects are. This file shows each
// as a subject under the variant's name, so the rest of the package sees only subjects.

func hasVariants(p record.Plan) bool {
	return slices.ContainsFunc(p.Workloads, func(w record.Workload) bool { return len(w.Variants) > 0 })
}

// shownCell returns the cell with its variant, if it has one, in place of its subject.
func shownCell(c record.Cell) record.Cell {
	if c.Variant == "" {
		return c
	}
	return record.Cell{Subject: c.Variant, Path: c.Path}
}

// shownNames lists the names under which a plan's one subject is shown: every
// workload's first variant, then every workload's second, and so on.
func shownNames(p record.Plan) []string {
	var byRank [][]string
	for _, w := range p.Workloads {
		variants := w.Variants
		if len(variants) == 0 {
			variants = []record.Variant{{Name: p.Subjects[0].Name}}
		}
		for rank, variant := range variants {
			if rank == len(byRank) {
				byRank = append(byRank, nil)
			}
			byRank[rank] = append(byRank[rank], variant.Name)
		}
	}
	return lists.Distinct(slices.Concat(byRank...))
}

// copies returns a copy of every item for each name. nameOf points at an item's subject.
func copies[T any](items []T, names []string, nameOf func(*T) *string) []T {
	var all []T
	for _, item := range items {
		for _, name := range names {
			*nameOf(&item) = name
			all = append(all, item)
		}
	}
	return all
}

// shownSubjects returns a plan's subjects, or one for each variant where it has variants.
func shownSubjects(p record.Plan) []record.Subject {
	if !hasVariants(p) {
		return p.Subjects
	}
	return copies(p.Subjects, shownNames(p), func(s *record.Subject) *string { return &s.Name })
}

// variantsAsSubjects returns the run with a subject for each variant. It changes only a copy.
func variantsAsSubjects(original *record.Run) *record.Run {
	if !hasVariants(original.Plan) {
		return original
	}
	run, names := *original, shownNames(original.Plan)
	run.Plan.Subjects = shownSubjects(run.Plan)
	run.Environments = copies(run.Environments, names, func(e *record.Environment) *string { return &e.Subject })
	run.Idles = copies(run.Idles, names, func(idle *record.Idle) *string { return &idle.Subject })
	run.CNI = copies(run.CNI, names, func(u *record.CNIUsage) *string { return &u.Subject })
	run.Fleets = copies(run.Fleets, names, func(f *record.Fleet) *string { return &f.Subject })
	run.Events = copies(run.Events, names, func(e *record.Event) *string { return &e.Subject })
	run.Rechecks = lists.Map(run.Rechecks, func(r record.Recheck) record.Recheck {
		r.Cell = shownCell(r.Cell)
		return r
	})
	run.LeastRoundTrips = copies(run.LeastRoundTrips, names,
		func(r *record.PathRoundTrip) *string { return &r.Subject })
	run.Profiles = lists.Map(run.Profiles, func(p record.Profile) record.Profile {
		p.Cell = shownCell(p.Cell)
		return p
	})
	run.LongTrials = lists.Map(run.LongTrials, func(long record.LongTrial) record.LongTrial {
		long.Cell = shownCell(long.Cell)
		return long
	})
	run.Plan.Workloads = lists.Map(run.Plan.Workloads, func(w record.Workload) record.Workload {
		w.Cells = lists.Map(w.Cells, shownCell)
		return w
	})
	run.Trials = lists.Map(run.Trials, func(t record.Trial) record.Trial {
		t.Cell = shownCell(t.Cell)
		return t
	})
	run.Latencies = record.Latencies{}
	for key, blocks := range original.Latencies {
		key.Cell = shownCell(key.Cell)
		run.Latencies[key] = blocks
	}
	run.Skips = lists.Map(run.Skips, func(s record.Skip) record.Skip { return skipOfAllVariants(s, run.Plan) })
	return &run
}

// skipOfAllVariants drops a skip's subject, and also its path if that is the workload's only one.
func skipOfAllVariants(s record.Skip, p record.Plan) record.Skip {
	s.Subject = ""
	for _, w := range p.Workloads {
		if w.ID == s.Workload && !slices.ContainsFunc(w.Cells, func(c record.Cell) bool { return c.Path != s.Path }) {
			s.Path = vocab.NoPath
		}
	}
	return s
}

// variant returns the workload's variant of that name, and whether it has one.
func (w *workload) variant(name string) (record.Variant, bool) {
	return lists.Find(w.Variants, func(v record.Variant) bool { return v.Name == name })
}

// isFirstVariant reports whether the cell is the one that its workload's other variants are usually compared with.
func (c *cell) isFirstVariant() bool {
	return len(c.workload.Variants) > 0 && c.workload.Variants[0].Name == c.subject.Name
}

// variantReference returns the cell that a variant is compared with, or nil: the
// baseline's if the workload has that variant, and else the first variant's.
func (d *data) variantReference(c *cell, baseline *subject) *cell {
	against, ok := c.workload.variant(baseline.Name)
	if !ok {
		against = c.workload.Variants[0]
	}
	if c.subject.Name == against.Name {
		return nil
	}
	return c.workload.cell(d.subject(c.subject.side, against.Name), c.path)
}

// asVariant gives the result of a variant its own parameters, and its ratio to another variant.
func (w *workload) asVariant(r summary.Result) summary.Result {
	variant, ok := w.variant(r.Subject)
	if !ok {
		return r
	}
	r.Params = maps.Clone(r.Params)
	maps.Copy(r.Params, variant.Params)
	if c := r.Change; c != nil && c.Against.Subject != r.Subject {
		r.Ratio = &summary.Ratio{Value: 1 + c.Value}
		if low, high, ok := c.Bounds(); ok {
			r.Ratio.Low, r.Ratio.High = new(1+low), new(1+high)
		}
	}
	return r
}
