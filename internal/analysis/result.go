package analysis

import (
	"math"

	"tare/internal/analysis/stats"
	"tare/internal/record"
	"tare/internal/summary"
)

// interval maps an estimate's interval through f. It is absent where it would be infinite.
func interval(e stats.Estimate, f func(float64) float64) summary.Interval {
	low, high, ok := e.Bounds()
	low, high = f(low), f(high)
	if !ok || math.IsInf(high, 0) || math.IsNaN(low+high) {
		return summary.Interval{}
	}
	return summary.Interval{Low: &low, High: &high}
}

func (d *data) result(x *series, c *comparison) summary.Result {
	r := summary.Result{
		Place: x.place(), Workload: x.workload.Kind, Params: x.workload.Params, Label: x.workload.label,
		Metric: string(x.metric.Name), Unit: x.metric.Unit, Better: x.metric.Better, Primary: x.metric.Primary,
		Trials: x.tried, Failed: len(x.failed), GivenUp: x.givenUp,
		Value: x.value(), Interval: x.bounds(x.level.Estimate), Objective: x.metric.Objective,
		Loads: x.workload.Loads, IsCPUCost: x.metric.Name == x.workload.cpuCost,
		Wording: summary.Wording{
			Noun: x.workload.Noun, Params: x.workload.briefParams,
			Words: x.metric.Words, Help: x.metric.Help, IsAmount: x.metric.IsAmount, PerRun: x.metric.PerRun,
			Sender: x.workload.Sender, Name: x.workload.Name(),
		},
	}
	samples := x.samples
	if d.comparing() && len(splitRuns(samples)) > 1 {
		samples = x.runValues()
	}
	r.Samples = make([]float64, len(samples))
	for i, s := range samples {
		r.Samples[i] = s.value
	}
	if x.requests != nil {
		r.Requests = x.requests.all.Count()
	}
	switch {
	case c == nil:
	case c.scale == linear:
		r.Difference = d.judge(c)
	default:
		r.Change = d.judge(c)
	}
	if d.Distributions && x.metric.Role == record.MedianLatency && c == x.change {
		r.Distribution = distribution(x.blocks[x.metric.Name])
	}
	return r
}
