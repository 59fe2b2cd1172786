package analysis

import (
	"fmt"

	"tare/internal/lists"
	"tare/internal/summary"
)

func warnFrozen(d *data) []summary.Warning {
	var found []summary.Warning
	for _, c := range d.cells {
		if len(c.frozen) == 0 {
			continue
		}
		var kept string
		if n := len(lists.Filter(c.trials, func(t trial) bool { return t.KeptFrozen })); n > 0 {
			kept = fmt.Sprintf(", but in %d of %d trials every try was frozen, so the values hold such pauses",
				n, len(c.trials))
		}
		found = append(found, warning("probe-frozen", c.scope(),
			"the probes themselves were frozen in %d of %d slices%s; those measure nothing of the subject, "+
				"and were measured again%s; a paused or starved VM, a frozen cgroup or a stop signal does this, "+
				"so look at the machine if it recurs",
			len(c.frozen), len(c.frozen)+len(c.trials)+len(c.failed), howLong(c.frozen), kept))
	}
	return found
}
