package summary

import (
	"maps"
	"regexp"
	"slices"

	"tare/internal/lists"
)

// Labels are the user's own keys and values, such as a commit.
type Labels map[string]string

// Keys lists them in alphabetical order.
func (l Labels) Keys() []string { return slices.Sorted(maps.Keys(l)) }

// SharedLabels returns those that all the runs have alike.
func SharedLabels(runs []Run) Labels {
	if len(runs) == 0 {
		return nil
	}
	shared := maps.Clone(runs[0].Labels)
	for _, run := range runs {
		maps.DeleteFunc(shared, func(key, value string) bool { return run.Labels[key] != value })
	}
	return shared
}

// LabelsOf returns those that all the runs of a side have alike.
func (s *Summary) LabelsOf(side string) Labels {
	if side == "" {
		return s.Labels
	}
	return SharedLabels(lists.Filter(s.Method.Runs, func(run Run) bool { return run.Side == side }))
}

var notInPrometheusName = regexp.MustCompile(`[^A-Za-z0-9_]`)

// PrometheusName returns the name that a label with this key has on a series.
func PrometheusName(key string) string {
	return "label_" + notInPrometheusName.ReplaceAllString(key, "_")
}
