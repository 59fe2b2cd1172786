package view

import (
	"cmp"
	"maps"
	"slices"

	"tare/internal/lists"
	"tare/internal/param"
)

// A Sweep is a series of workloads that differ in one quantity alone.
type Sweep struct {
	Kind  string
	Param string
	// Fixed tells it from other sweeps of the same kind and parameter.
	Fixed string
	Steps []Step // from the smallest up
}

// A Step is one value of a swept parameter.
type Step struct {
	Value    string
	Workload Workload
	quantity float64
}

func (w Workload) kind() string         { return w.Metrics[0].Results[0].Workload }
func (w Workload) params() param.Values { return w.Metrics[0].Results[0].Params }

// Sweeps finds the sweeps among the workloads.
func (v *View) Sweeps() []Sweep {
	var sweeps []Sweep
	for _, family := range lists.GroupBy(v.Workloads, Workload.kind) {
		var names []string
		for _, w := range family {
			names = append(names, w.params().Names()...)
		}
		for _, name := range lists.Distinct(names) {
			sweeps = append(sweeps, sweepsOver(name, family)...)
		}
	}
	return sweeps
}

func sweepsOver(name string, family []Workload) []Sweep {
	others := func(w Workload) param.Values {
		rest := maps.Clone(w.params())
		delete(rest, name)
		return rest
	}
	var sweeps []Sweep
	for _, series := range lists.GroupBy(family, func(w Workload) string { return others(w).String() }) {
		fixed := others(series[0])
		maps.DeleteFunc(fixed, func(key string, value param.Value) bool {
			return !slices.ContainsFunc(family, func(w Workload) bool { return w.params()[key] != value })
		})
		sweep := Sweep{Kind: series[0].kind(), Param: name, Fixed: fixed.String()}
		for _, w := range series {
			value := w.params()[name]
			if q, ok := value.Quantity(); ok {
				sweep.Steps = append(sweep.Steps, Step{value.String(), w, q})
			}
		}
		slices.SortStableFunc(sweep.Steps, func(a, b Step) int { return cmp.Compare(a.quantity, b.quantity) })
		if len(sweep.Steps) > 1 {
			sweeps = append(sweeps, sweep)
		}
	}
	return sweeps
}
