package analysis

import (
	"tare/internal/record"
	"tare/internal/summary"
)

func warnIncomplete(d *data) []summary.Warning {
	var found []summary.Warning
	for side, run := range d.runs() {
		var how string
		switch {
		case run.Imported != "":
		case run.End == nil:
			how = "was killed, is still going, or its file was cut short"
		case run.End.Stop == record.StopInterrupted:
			how = "was interrupted"
		case run.End.Stop == record.StopFailed:
			how = "failed (" + run.End.Error + ")"
		}
		if how != "" {
			found = append(found, warning("incomplete", summary.Scope{Side: side},
				"the run %s, so this shows only its finished trials; run it again to the end", how))
		}
	}
	return found
}
