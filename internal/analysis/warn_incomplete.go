package analysis

import (
	"tare/internal/summary"
	"tare/internal/vocab"
)

func warnIncomplete(d *data) []summary.Warning {
	var found []summary.Warning
	for side, run := range d.runs() {
		var how string
		switch {
		case run.Imported != "":
		case run.End == nil:
			how = "was killed, is still going, or its file was cut short"
		case run.End.Stop == vocab.StopInterrupted:
			how = "was interrupted"
		case run.End.Stop == vocab.StopFailed:
			how = "failed (" + run.End.Error + ")"
		}
		if how != "" {
			found = append(found, warning("incomplete", summary.Scope{Side: side},
				"the run %s, so this shows only its finished trials; run it again to the end", how))
		}
	}
	return found
}
