package analysis

import (
	"slices"

	"tare/internal/summary"
)

// enoughRounds is where the intervals' promise starts, and enoughRuns where
// whole runs start to show their spread.
const (
	enoughRounds = 8
	enoughRuns   = 3
)

func warnTooFewRounds(d *data) []summary.Warning {
	var found []summary.Warning
	primaries := 0
	for _, x := range d.series {
		if !x.metric.Primary {
			continue
		}
		primaries++
		switch n := len(x.samples); {
		case x.samples[0].round > 0 && n < enoughRounds:
			found = append(found, warning("too-few-rounds", x.cell.scope(),
				"fewer than %d rounds, so the intervals are wide or absent; raise --budget or --rounds", enoughRounds))
		case x.samples[0].round == 0 && n < enoughRuns:
			found = append(found, warning("too-few-rounds", x.cell.scope(),
				"fewer than %d runs, so the intervals are wide or absent; give more runs of each", enoughRuns))
		}
	}
	return mergeIfUniversal(found, primaries)
}

// mergeIfUniversal says once, for everything, what would be said the same of all the results.
func mergeIfUniversal(found []summary.Warning, all int) []summary.Warning {
	for _, w := range found {
		if len(found) < all || w.Message != found[0].Message {
			return slices.Compact(found)
		}
	}
	if len(found) == 0 {
		return nil
	}
	return []summary.Warning{{Code: found[0].Code, Message: found[0].Message}}
}
