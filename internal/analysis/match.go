package analysis

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"tare/internal/lists"
	"tare/internal/param"
	"tare/internal/record"
)

// This file finds the same workload in different runs, and names each workload.

// settings are a subject's options or a workload's parameters.
type settings struct {
	values   param.Values
	meanings param.Meanings
}

func optionsOf(s record.Subject) settings { return settings{s.Options, s.Meanings} }

func paramsOf(w record.Workload) settings { return settings{w.Params, w.Meanings} }

// differing names the settings in which two runs differ. One that only one run
// has does not count if it is at its default, as the other run is from before it existed.
func (s settings) differing(other settings) []string {
	return lists.Filter(lists.Distinct(slices.Concat(s.values.Names(), other.values.Names())), func(name string) bool {
		own, hasOwn := s.values[name]
		theirs, hasTheirs := other.values[name]
		if hasOwn && hasTheirs {
			return own != theirs
		}
		return !s.meanings[name].IsDefault && !other.meanings[name].IsDefault
	})
}

// about returns the aspect of a setting that either run has.
func (s settings) about(other settings, name string) param.Aspect {
	if _, has := s.values[name]; has {
		return s.meanings[name].About
	}
	return other.meanings[name].About
}

// workloadOf returns the workload that one of a run's is pooled or compared with, or else a new one.
func (d *data) workloadOf(planned record.Workload, run *record.Run) *workload {
	imported := run.Imported != ""
	alike := lists.Filter(d.workloads, func(w *workload) bool {
		return w.Kind == planned.Kind && !unitsClash(w.Metrics, planned.Metrics)
	})
	w, found := lists.Find(alike, func(w *workload) bool { return maps.Equal(w.Params, planned.Params) })
	// A parameter that imported data lacks is unknown, and need not have been at its default.
	if !found && !imported {
		w, found = lists.Find(alike, func(w *workload) bool {
			return !w.imported && w.lastRun != run && len(paramsOf(w.Workload).differing(paramsOf(planned))) == 0
		})
	}
	if !found {
		w = &workload{Workload: planned}
		w.Params, w.Meanings, w.Metrics = param.Values{}, param.Meanings{}, nil
		d.workloads = append(d.workloads, w)
	}
	w.absorb(planned)
	w.InFlight = max(w.InFlight, planned.InFlight)
	w.imported, w.lastRun = w.imported || imported, run
	return w
}

// absorb adds the parameters and metrics that the workload lacks. It keeps a
// parameter that a later release added, so that it cannot go on to match another value of that.
func (w *workload) absorb(planned record.Workload) {
	for name, value := range planned.Params {
		if _, has := w.Params[name]; !has {
			w.Params[name], w.Meanings[name] = value, planned.Meanings[name]
		}
	}
	for _, m := range planned.Metrics {
		if i := slices.IndexFunc(w.Metrics, func(old record.Metric) bool { return old.Name == m.Name }); i >= 0 {
			w.Metrics[i].Primary = w.Metrics[i].Primary || m.Primary && planned.PrimaryGiven
		} else {
			w.Metrics = append(w.Metrics, m)
		}
	}
}

// unitsClash reports whether one name stands for two different things.
func unitsClash(a, b []record.Metric) bool {
	return slices.ContainsFunc(a, func(x record.Metric) bool {
		return slices.ContainsFunc(b, func(y record.Metric) bool {
			return x.Name == y.Name && (x.Unit != y.Unit || x.Better != y.Better)
		})
	})
}

// labelWorkloads gives each workload its ID as its label, or all its parameters
// where several runs use one ID for different things.
func (d *data) labelWorkloads() {
	ids, labels := map[string]int{}, map[string]int{}
	for _, w := range d.workloads {
		ids[w.ID]++
	}
	for _, w := range d.workloads {
		w.label = cmp.Or(w.ID, w.Kind)
		if ids[w.ID] > 1 && len(w.Params) > 0 {
			w.label, w.Shown = w.Kind+","+w.Params.String(), w.Params.Names()
		}
		labels[w.label]++
		if labels[w.label] > 1 {
			w.label += fmt.Sprintf(" (%d)", labels[w.label])
		}
	}
}

// briefParams prints the parameters that a workload's label shows. It leaves out
// those of timing, unless they tell workloads of one kind apart.
func (d *data) briefParams(w *workload) string {
	var parts []string
	for _, name := range w.Shown {
		varies := slices.ContainsFunc(d.workloads, func(other *workload) bool {
			return other.Kind == w.Kind && other.Params[name] != w.Params[name]
		})
		if varies || w.Meanings[name].About != param.Timing {
			parts = append(parts, name+"="+w.Params[name].String())
		}
	}
	return strings.Join(parts, ",")
}
