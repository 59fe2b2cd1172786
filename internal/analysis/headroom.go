package analysis

import (
	"cmp"
	"slices"

	"tare/internal/lists"
	"tare/internal/record"
	"tare/internal/summary"
)

// cpuCost returns the metric that stands for a workload's CPU per unit of work,
// or "": the one that more cells have as a ratio. At a tie the system's CPU wins,
// since it sees the kernel's threads too; but lab nodes share a kernel with all
// else on the machine, so there the processes' CPU wins.
func (d *data) cpuCost(w *workload) record.MetricName {
	roles := []record.Role{record.SystemCPU, record.ProcessCPU}
	if slices.ContainsFunc(d.subjects, func(s *subject) bool { return s.Lab }) {
		slices.Reverse(roles)
	}
	var best record.MetricName
	most := 0
	for _, role := range roles {
		usable := lists.Filter(w.seriesIn(role), func(x *series) bool { return x.scale != linear || x.change == nil })
		if len(usable) > most {
			best, most = usable[0].metric.Name, len(usable)
		}
	}
	return best
}

func cpuCosts(s *summary.Summary) []summary.Result {
	return lists.Filter(s.Results, func(r summary.Result) bool { return r.IsCPUCost })
}

// isAtCeiling reports whether a link or a disk held the result's work down, or its baseline's.
// A node then could not do only such work.
func isAtCeiling(s *summary.Summary, r summary.Result) bool {
	return slices.ContainsFunc(s.Warnings, func(w summary.Warning) bool {
		return w.Code == atCeiling && w.Label == r.Label && (w.Place() == r.Place || w.Place() == r.Change.Against)
	})
}

// headroom has an entry for each subject that needs more CPU than its baseline for the same work.
func headroom(s *summary.Summary) []summary.Headroom {
	free := func(rise float64) float64 { return max(rise, 0) / (1 + max(rise, 0)) }
	rises := lists.Filter(cpuCosts(s), func(r summary.Result) bool {
		return r.Change != nil && r.Change.Verdict == summary.Worse && !isAtCeiling(s, r)
	})
	return lists.Map(lists.GroupBy(rises, summary.Result.WithoutPath), func(own []summary.Result) summary.Headroom {
		r := slices.MaxFunc(own, func(a, b summary.Result) int { return cmp.Compare(a.Change.Value, b.Change.Value) })
		h := summary.Headroom{Scope: r.Scope(), Free: free(r.Change.Value)}
		if low, high, ok := r.Change.Bounds(); ok {
			h.Low, h.High = new(free(low)), new(free(high))
		}
		return h
	})
}
