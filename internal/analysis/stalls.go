package analysis

import (
	"fmt"
	"slices"

	"tare/internal/lists"
	"tare/internal/record"
	"tare/internal/summary"
	"tare/internal/unit"
)

const (
	// A pause in a timeline is a stall if it lasts shortestStall, and stallSpacings times as
	// long as the usual time from one piece of work to the next. A shorter one may be the scheduler's.
	shortestStall = unit.Seconds(0.1)
	stallSpacings = 3
	// crawl is the fraction of a cell's usual rate below which a trial has all but stalled.
	crawl = 0.2
)

// findStalls returns, for each trial that stalled, for how long. That is 0 where the trial does not say.
func (c *cell) findStalls() []unit.Seconds {
	rate, hasRate := lists.Find(c.workload.Metrics, record.Metric.IsRate)
	var rates []float64
	var spacings []int // counts the distances between steps with work, by distance
	for _, t := range c.trials {
		if value := t.Values[rate.Name]; value > 0 {
			rates = append(rates, value)
		}
		spacings = countSpacings(spacings, t.Timeline)
	}
	usualRate, spacing := median(rates), medianIndex(spacings)
	var stalls []unit.Seconds
	for _, t := range c.trials {
		value, measured := t.Values[rate.Name]
		slice := t.slice().Duration
		length := pausesIn(t.Timeline, t.slice().Warmup, spacing)
		if overrun := t.Window - slice; c.isStall(overrun, usualRate) {
			length += overrun
		}
		if c.isStall(t.PutOff, usualRate) {
			length = max(length, t.PutOff)
		}
		switch {
		case hasRate && measured && value == 0:
			stalls = append(stalls, slice)
		case length > 0:
			stalls = append(stalls, length)
		case hasRate && measured && value < crawl*usualRate && t.Round > 0:
			stalls = append(stalls, slice*unit.Seconds(1-value/usualRate))
		}
	}
	return stalls
}

// isStall reports whether a wait is far longer than a request takes at a rate.
func (c *cell) isStall(wait unit.Seconds, rate float64) bool {
	latency := unit.Seconds(float64(max(c.workload.Concurrency, c.workload.InFlight, 1)) / rate)
	return wait >= max(shortestStall, stallSpacings*latency)
}

func (c *cell) hasStalls() bool { return len(c.stalls) > 0 }

func countSpacings(counts []int, t *record.Timeline) []int {
	if t == nil {
		return counts
	}
	counts = append(counts, make([]int, max(len(t.Work)-len(counts), 0))...)
	last := -1
	for step, work := range t.Work {
		if work > 0 && last >= 0 {
			counts[step-last]++
		}
		if work > 0 {
			last = step
		}
	}
	return counts
}

// pausesIn adds up the stalls that a timeline shows after the warm-up. Work usually comes every so many steps.
func pausesIn(t *record.Timeline, warmup unit.Seconds, spacing int) (total unit.Seconds) {
	if t == nil || spacing == 0 || t.Step <= 0 {
		return 0
	}
	step := 0
	for _, steps := range lengths(t.Work, func(a, b int64) bool { return a == 0 && b == 0 }) {
		from, to := unit.Seconds(step)*t.Step, unit.Seconds(step+steps)*t.Step
		if steps >= stallSpacings*spacing && to-from >= shortestStall {
			total += max(to-max(from, warmup), 0)
		}
		step += steps
	}
	return total
}

func median(values []float64) float64 {
	if len(values) == 0 {
		return 0
	}
	slices.Sort(values)
	return values[len(values)/2]
}

// medianIndex returns the median of values that were counted by index, or 0 for none.
func medianIndex(counts []int) int {
	total, seen := 0, 0
	for _, count := range counts {
		total += count
	}
	for i, count := range counts {
		if seen += count; 2*seen > total {
			return i
		}
	}
	return 0
}

func warnStalls(d *data) []summary.Warning {
	var found []summary.Warning
	for _, c := range d.cells {
		advice := "look for loss, throttling or a busy node, or give a slow operation a longer duration="
		if c.workload.hasBackground() {
			advice = "beside a background the likely cause is a request that the full queue dropped, " +
				"which is part of what that load costs"
		}
		if c.hasStalls() {
			found = append(found, warning("stalls", c.scope(),
				"%d of %d trials stalled%s; a stall counts in the results unless it began in the warm-up, "+
					"but the interval may be too narrow where stalls are rare; %s",
				len(c.stalls), len(c.trials), howLong(c.stalls), advice))
		}
	}
	return found
}

// howLong describes some lengths of time, after a comma, if they are known.
func howLong(lengths []unit.Seconds) string {
	var total unit.Seconds
	for _, length := range lengths {
		total += length
	}
	format := func(length unit.Seconds) string { return unit.Format(unit.Second, float64(length)) }
	switch {
	case total == 0:
		return ""
	case len(lengths) == 1:
		return ", for " + format(total)
	}
	return fmt.Sprintf(", for %s in all and %s at the longest", format(total), format(slices.Max(lengths)))
}
