package analysis

import (
	"cmp"
	"fmt"
	"slices"

	"tare/internal/lists"
	"tare/internal/record"
	"tare/internal/summary"
	"tare/internal/unit"
)

// warnBurstCredit finds rates that step down within a trial, and machines and volumes that are sold with credit.
func warnBurstCredit(d *data) []summary.Warning {
	var found []summary.Warning
	for _, c := range d.cells {
		if message := c.describeStepDown(); message != "" {
			found = append(found, warning("burst-credit", c.scope(), "%s", message))
		}
	}
	const outlasting unit.Seconds = 1800
	for _, c := range d.cells {
		for _, e := range c.subject.environments {
			what := burstable(e, c.workload.Workload)
			w := warning("burst-credit", c.subject.scope(),
				"%s, and credit can last for many minutes, so this may be the speed of a burst; "+
					"for the sustained one give a warmup= that outlasts it, such as 30m", what)
			if what != "" && c.workload.Warmup < outlasting && !slices.Contains(found, w) {
				found = append(found, w)
			}
		}
	}
	return found
}

// describeStepDown speaks of the steps that the cell's results hold, or else of one that its long trial showed.
func (c *cell) describeStepDown() string {
	rate, isBulk := lists.Find(c.workload.Metrics, record.Metric.IsBulkRate)
	if !isBulk || c.workload.Paced {
		return ""
	}
	scale := 1.0
	if rate.Unit == unit.BitsPerSecond {
		scale = 8
	}
	levels := func(step record.StepDown) string {
		return fmt.Sprintf("%s fell from %s to %s after %s", rate.Name, unit.Format(rate.Unit, scale*step.Before),
			unit.Format(rate.Unit, scale*step.After), unit.Format(unit.Second, float64(step.At)))
	}
	var steps []record.StepDown
	warmup := unit.Seconds(0)
	for _, t := range c.trials {
		warmup = t.slice().Warmup
		if step, found := t.Timeline.StepDown(); found && step.At > warmup {
			steps = append(steps, step)
		}
	}
	slices.SortFunc(steps, func(a, b record.StepDown) int { return cmp.Compare(a.At, b.At) })
	const cause = ", as when burst credit runs out or a cache fills; "
	advice := func(latest unit.Seconds) string {
		return fmt.Sprintf("the result holds some of the burst, so for the sustained rate try warmup=%v",
			(2 * latest).Duration().Round(10e6))
	}
	// One such trial may be a neighbour that woke up, unless it is all that there is.
	if recurs(len(steps), len(c.trials)) && len(steps) >= min(2, len(c.trials)) {
		return fmt.Sprintf("in %d of %d trials %s", len(steps), len(c.trials), levels(steps[len(steps)/2])) +
			cause + advice(steps[len(steps)-1].At)
	}
	for _, timeline := range c.longTrials {
		step, found := timeline.StepDown()
		if x := c.series[rate.Name]; found && x != nil && x.value() > 1.1*scale*step.After {
			return "in a long trial " + levels(step) + cause + advice(max(step.At, warmup))
		} else if found {
			return "in a long trial " + levels(step) + cause +
				"the result is at the lower level, and so is the sustained rate; " +
				"to measure the burst, give a short warmup= and duration="
		}
	}
	return ""
}
