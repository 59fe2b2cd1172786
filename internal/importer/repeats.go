package importer

import (
	"cmp"
	"fmt"
	"slices"

	"tare/internal/record"
)

// A witness is the reports in one form that share an origin.
type witness struct {
	trials, detail int
	form, file     string
}

// DropRepeats takes out of one side's imported runs the trials that report a
// run again in another form: iperf3's server beside its client, knb's text
// beside its archive. They would count as further samples that agree. Files that
// are left with nothing are dropped, and returned as skips.
func DropRepeats(runs []*record.Run) (kept []*record.Run, skips []record.Skip) {
	best := bestWitnesses(runs)
	for _, run := range runs {
		var original string
		run.Trials = slices.DeleteFunc(run.Trials, func(t record.Trial) bool {
			if originOf(t) == "" || best[originOf(t)].form == t.Tool.Form {
				return false
			}
			original = best[originOf(t)].file
			return true
		})
		if original != "" {
			reason := fmt.Sprintf("the same run as %s, which is used", original)
			if len(run.Trials) > 0 {
				reason = "in part: " + reason
			}
			skips = append(skips, record.Skip{File: run.File, Reason: reason})
		}
		if original == "" || len(run.Trials) > 0 {
			kept = append(kept, run)
		}
	}
	return kept, skips
}

func originOf(t record.Trial) string {
	if t.Tool == nil || t.Tool.Origin == "" {
		return ""
	}
	return t.Tool.Name + " " + t.Tool.Origin
}

// bestWitnesses picks a form for each origin. Different runs can share an origin
// by chance, so the form with the most trials wins, and then the most detailed.
func bestWitnesses(runs []*record.Run) map[string]witness {
	seen, best := map[[2]string]witness{}, map[string]witness{}
	for _, run := range runs {
		for _, t := range run.Trials {
			origin := originOf(t)
			if origin == "" {
				continue
			}
			key := [2]string{origin, t.Tool.Form}
			w := witness{seen[key].trials + 1, len(t.Values) + len(t.Counts), t.Tool.Form, run.File}
			seen[key] = w
			if cmp.Or(cmp.Compare(w.trials, best[origin].trials), cmp.Compare(w.detail, best[origin].detail)) > 0 {
				best[origin] = w
			}
		}
	}
	return best
}
