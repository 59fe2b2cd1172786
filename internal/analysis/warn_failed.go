package analysis

import "tare/internal/summary"

func warnFailedTrials(d *data) []summary.Warning {
	var found []summary.Warning
	for _, c := range d.cells {
		if len(c.failed) == 0 || len(c.trials) == 0 {
			continue
		}
		then := ""
		if c.givenUp {
			then = ", and it was then given up"
		}
		found = append(found, warning("failed-trials", c.scope(),
			"%d of %d trials failed and are left out, which can flatter the subject%s; "+
				"the last said: %s; fix the cause and run again",
			len(c.failed), len(c.failed)+len(c.trials), then, c.failed[len(c.failed)-1].Error))
	}
	return found
}
