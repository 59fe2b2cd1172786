package analysis

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"tare/internal/analysis/stats"
	"tare/internal/lists"
	"tare/internal/record"
	"tare/internal/summary"
	"tare/internal/vocab"
)

// This file judges results against absolute limits.

// unseenFaults is how many faults may have been due where none was seen: 3 times in 100 so many do not come.
const unseenFaults = 3.5

// rules returns those of the options, or else those that the runs were made with. A comparison takes no saved ones.
func (d *data) rules() []record.Requirement {
	rules := d.Require
	for _, run := range d.runs() {
		if d.Require == nil && !d.comparing() {
			rules = append(rules, run.Plan.Require...)
		}
	}
	return lists.Distinct(rules)
}

func (d *data) checkRules() error {
	for _, rule := range d.rules() {
		if err := rule.Check(
			lists.Map(d.workloads, func(w *workload) record.Workload { return w.Workload })); err != nil {
			return err
		}
	}
	return nil
}

// A demand is one rule on one cell.
type demand struct {
	rule   record.Requirement
	metric record.Metric
	limit  float64
	cell   *cell
}

func demandsOn(c *cell, rules []record.Requirement) (demands []demand) {
	for _, rule := range rules {
		if m, limits := rule.MetricOf(c.workload.Workload); limits {
			limit, _ := rule.Limit(m) // The rule has been checked.
			demands = append(demands, demand{rule, m, limit, c})
		}
	}
	return demands
}

func (d *data) demands() (all []demand) {
	for _, rule := range d.rules() {
		for _, c := range d.cells {
			all = append(all, demandsOn(c, []record.Requirement{rule})...)
		}
	}
	return all
}

func (d *data) requirements() []summary.Requirement {
	all := lists.Map(d.demands(), func(want demand) summary.Requirement {
		r, _ := d.judgeDemand(want, 1)
		return r
	})
	for _, rule := range d.rules() {
		if !slices.ContainsFunc(all, func(r summary.Requirement) bool { return r.Rule == rule.String() }) {
			all = append(all, summary.Requirement{
				Scope: summary.Scope{Metric: string(rule.Metric)}, Rule: rule.String(), Status: vocab.Unknown,
				Reason: "all that it limits was skipped",
			})
		}
	}
	return all
}

// judgeDemand says yes or no only of the whole interval, whose error it first multiplies by caution.
// It also reports whether more rounds could turn an unknown into an answer.
func (d *data) judgeDemand(want demand, caution float64) (r summary.Requirement, roundsWouldHelp bool) {
	r = summary.Requirement{Scope: want.cell.scope(), Rule: want.rule.String(), Status: vocab.Unknown,
		Unit: want.metric.Unit}
	r.Metric = string(want.metric.Name)
	x := want.cell.series[want.metric.Name]
	if x == nil || len(x.samples) == 0 {
		asPrimary := want.metric.AsPrimary()
		r.Reason = cmp.Or(want.cell.whyMissing(asPrimary), "too few trials gave it")
		return r, !want.cell.givenUp
	}
	level := x.level.Estimate
	level.Error *= caution
	r.Value, r.Interval = new(x.value()), x.bounds(level)
	low, high, bounded := r.Bounds()
	if asked := x.asked(); bounded && asked > 0 && want.limit > 0 {
		high = max(high, x.value()+unseenFaults/asked)
		r.High = &high
	}
	holds := func(value float64) bool { return want.rule.Relation.Holds(value, want.limit) }
	mustBeNone := holds(0) && want.limit == 0 && !holds(1)
	switch {
	case mustBeNone && x.value() > 0: // One fault that was seen is proof enough.
		r.Status = vocab.No
	case !bounded:
		r.Reason = "there are too few values for an interval"
	case !holds(low) && !holds(high) && (want.limit <= low || high <= want.limit):
		r.Status = vocab.No
	case x.flattery() != "":
		r.Reason = x.flattery()
		return r, false
	case !holds(low) || !holds(high):
		r.Reason = "its interval holds the limit"
	case float64(x.unmeasured+x.zeros) > d.unmeasuredAllowed(x)*float64(x.tried):
		r.Reason = fmt.Sprintf("%d of its %d trials gave no value, and could hide a miss", x.unmeasured+x.zeros,
			x.tried)
		return r, d.unmeasuredAllowed(x) > 0
	default:
		r.Status = vocab.Yes
	}
	return r, r.Status == vocab.Unknown
}

// unmeasuredAllowed is the fraction of the trials that may have gone badly without moving the result much.
func (d *data) unmeasuredAllowed(x *series) float64 {
	switch {
	case x.scale == linear:
		return 0
	case x.metric.Quantile > 0:
		return min(1-x.metric.Quantile, d.Margin)
	}
	return d.Margin
}

// asked counts the requests behind a share of faults, and is 0 for any other metric.
func (x *series) asked() (requests float64) {
	for _, s := range x.samples {
		if x.metric.CanBeZero && x.metric.PerRequest {
			requests += s.weight
		}
	}
	return requests
}

// flattery says why the values are better than the truth, if they are.
func (x *series) flattery() string {
	if recurs(len(x.flatteries), x.tried) {
		return x.flatteries[0]
	}
	return ""
}

func (c *cell) noteFlattery(t *record.Trial) {
	if doubt, found := lists.Find(t.Doubts, func(d record.Doubt) bool { return d.Flatters }); found {
		c.flatteries = append(c.flatteries, doubt.Message)
	}
}

// bounds returns the interval of an estimate of the series' own value.
func (x *series) bounds(level stats.Estimate) summary.Interval {
	i := interval(level, x.scale.unscale)
	if i.Low != nil && !slices.ContainsFunc(x.samples, func(s sample) bool { return s.value < 0 }) {
		i.Low, i.High = new(min(max(*i.Low, 0), x.value())), new(max(*i.High, x.value()))
	}
	return i
}

// moreRoundsFor estimates what would answer a demand if its result stayed as it is, or returns 0.
func (x *series) moreRoundsFor(want demand) int {
	limit := want.limit
	if x.scale != linear {
		limit = math.Log(limit)
	}
	needed := x.level.CountToFit(math.Abs(x.level.Mean-limit), maxRoundsNeeded)
	if needed == maxRoundsNeeded {
		return 0
	}
	return needed - x.level.Count
}
