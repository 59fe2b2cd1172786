package importer

import (
	"cmp"
	"slices"

	"tare/internal/record"
)

// A formGroup is the reports in one form that share an origin.
type formGroup struct {
	trials, detail int
	form, file     string
}

// dropRepeats takes out of one side's imported runs the trials that report a
// run again in another form: iperf3's server beside its client, knb's text
// beside its archive. They would count as further samples that agree. Files that
// are left with nothing are dropped, and returned as skips.
func dropRepeats(runs []*record.Run) (kept []*record.Run, skips []record.Skip) {
	best := bestForms(runs)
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
			reason := sameRunAs(original)
			if original == run.File {
				reason = "a second report of a run in this file, which counts once"
			}
			if len(run.Trials) > 0 {
				reason = "in part: " + reason
				replan(run, nil)
			}
			skips = append(skips, record.Skip{File: run.File, Reason: reason})
		}
		if original == "" || len(run.Trials) > 0 {
			kept = append(kept, run)
		}
	}
	return kept, skips
}

func sameRunAs(file string) string { return "the same run as " + file + ", which is used" }

func originOf(t record.Trial) string {
	if t.Tool == nil || t.Tool.Origin == "" {
		return ""
	}
	return t.Tool.Name + " " + t.Tool.Origin
}

// detailOf ranks the reports of one run. What was received says more than what was sent.
func detailOf(t record.Trial) int {
	detail := len(t.Values) + len(t.Counts)
	if _, received := t.Values[record.Throughput]; received {
		detail++
	}
	return detail
}

// bestForms picks a form for each origin. Different runs can share an origin
// by chance, so the form with the most trials wins, and then the most detailed.
func bestForms(runs []*record.Run) map[string]formGroup {
	seen, best := map[[2]string]formGroup{}, map[string]formGroup{}
	for _, run := range runs {
		for _, t := range run.Trials {
			origin := originOf(t)
			if origin == "" {
				continue
			}
			key := [2]string{origin, t.Tool.Form}
			group := formGroup{seen[key].trials + 1, detailOf(t), t.Tool.Form, run.File}
			seen[key] = group
			other := best[origin]
			if cmp.Or(cmp.Compare(group.trials, other.trials), cmp.Compare(group.detail, other.detail)) > 0 {
				best[origin] = group
			}
		}
	}
	return best
}
