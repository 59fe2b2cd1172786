package analysis

import (
	"tare/internal/record"
	"tare/internal/summary"
)

// warnDoubts passes on what the trials themselves saw, such as `cached`, where
// it recurs.
func warnDoubts(d *data) []summary.Warning {
	var found []summary.Warning
	for _, c := range d.cells {
		var first []record.Doubt
		seen := map[string]int{}
		for _, t := range c.trials {
			for _, doubt := range t.Doubts {
				seen[doubt.Code]++
				if seen[doubt.Code] == 1 {
					first = append(first, doubt)
				}
			}
		}
		for _, doubt := range first {
			// Each imported file is a run of its own, so one is enough.
			if recurs(seen[doubt.Code], len(c.trials)) || c.trials[0].Round == 0 {
				found = append(found, warning(doubt.Code, c.scope(), "%s", doubt.Message))
			}
		}
	}
	return found
}
