package plan

import (
	"maps"
	"slices"

	"tare/internal/param"
	"tare/internal/record"
)

// This file gives each workload that has a second load the same workload without it, as its baseline.

// addIdleTwins adds those that the user has not listed, each just before its loaded one.
func (b *builder) addIdleTwins() {
	for i := 0; i < len(b.plan.Workloads); i++ {
		loaded, from := b.plan.Workloads[i], b.workloads[i]
		if !loaded.Description.HasBackground || loaded.Idle != "" {
			continue
		}
		decls := slices.Concat(loaded.Provider.Params, CommonParams())
		key := decls[slices.IndexFunc(decls, func(d param.Decl) bool { return d.About == param.Background })]
		params := maps.Clone(loaded.Params)
		params[key.Name] = key.Implied
		twin := slices.IndexFunc(b.plan.Workloads, func(w Workload) bool {
			own := maps.Clone(w.Params)
			if _, given := own[key.Name]; !given {
				own[key.Name] = key.Implied
			}
			return w.Kind == loaded.Kind && maps.Equal(own, params)
		})
		if twin >= 0 {
			b.plan.Workloads[i].Idle = b.plan.Workloads[twin].ID
			continue
		}
		count := len(b.plan.Workloads)
		if err := b.addCombination(from, loaded.Provider, decls, params, loaded.Shown); err != nil {
			b.add(from.at, err)
		}
		if len(b.plan.Workloads) > count {
			idle := b.plan.Workloads[count]
			b.plan.Workloads[i].Idle = idle.ID
			b.plan.Workloads = slices.Insert(b.plan.Workloads[:count], i, idle)
			b.workloads = slices.Insert(b.workloads[:count], i, from)
		}
	}
}

// checkIdleTwins refuses a baseline that the user listed with other paths.
func (b *builder) checkIdleTwins() {
	for _, w := range b.plan.Workloads {
		var idle []record.Cell
		if i := slices.IndexFunc(b.plan.Workloads, func(other Workload) bool { return other.ID == w.Idle }); i >= 0 {
			idle = b.plan.Workloads[i].Cells
		}
		if i := slices.IndexFunc(w.Cells, func(c record.Cell) bool { return !slices.Contains(idle, c) }); i >= 0 &&
			w.Idle != "" {
			b.addf(b.root.at, "%s is the baseline of %s, and does not run on %s; give both the same paths",
				w.Idle, w.ID, w.Cells[i])
		}
	}
}

// CanBeProfiled reports whether a profile of the nodes would show the workload's own work.
func (w Workload) CanBeProfiled() bool { return w.HasEndpoints() && w.otherWork() == "" }
