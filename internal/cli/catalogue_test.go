package cli

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"tare/internal/param"
	"tare/internal/record"
	"tare/internal/vocab"
	"tare/internal/workload"
)

// descriptionsOf describes a kind at its defaults, and with each other choice that it accepts.
func descriptionsOf(kind workload.Kind) []workload.Description {
	defaults := param.Values{}
	for _, decl := range kind.Params {
		if len(decl.Defaults) > 0 {
			defaults[decl.Name] = decl.Defaults[0]
		} else if decl.Required {
			defaults[decl.Name] = param.Literal(`["true"]`) // Only a command line is required.
		}
	}
	combinations := []param.Values{defaults}
	for _, decl := range kind.Params {
		for _, choice := range decl.Choices {
			values := maps.Clone(defaults)
			values[decl.Name] = param.Text(choice)
			combinations = append(combinations, values)
		}
	}
	var descriptions []workload.Description
	for _, values := range combinations {
		if description, err := kind.Describe(values); err == nil {
			descriptions = append(descriptions, description)
		}
	}
	return descriptions
}

func TestEveryWorkloadDeclaresItsMeaning(t *testing.T) {
	for _, kind := range catalogue().Workloads {
		descriptions := descriptionsOf(kind)
		if len(descriptions) == 0 || kind.Summary == "" {
			t.Errorf("%s has no summary, or refuses its own defaults", kind.Name)
		}
		for _, decl := range kind.Params {
			if decl.Help == "" || (decl.Name == "engine") != (decl.About == param.Engine) {
				t.Errorf("%s: %s has no help, or the wrong aspect %q", kind.Name, decl.Name, decl.About)
			}
		}
		for _, description := range descriptions {
			if description.Paths != nil && description.KeepsTo == nil {
				t.Errorf("%s does not say whether it keeps to max-load", kind.Name)
			}
			checkMetrics(t, kind.Name, description)
		}
	}
}

func checkMetrics(t *testing.T, kind string, description workload.Description) {
	t.Helper()
	limits := map[vocab.Resource][]record.Limit{
		vocab.Network: {record.LinkLimit, record.DuplexLimit},
		vocab.Storage: {record.DiskIOPSLimit, record.DiskBandwidthLimit},
	}[description.Resource()]
	primaries := 0
	for _, m := range description.Metrics {
		if m.Unit == "" || m.Better == "" || m.Words != "" && !strings.Contains(m.Words, "*") {
			t.Errorf("%s: %+v lacks a unit, a direction or a place for the noun", kind, m)
		}
		if m.Limit != "" && !slices.Contains(limits, m.Limit) {
			t.Errorf("%s loads %s, so %s cannot have the limit %s", kind, description.Resource(), m.Name, m.Limit)
		}
		if usual := m.Name.Metric(); usual.Better != "" && (m.Role != usual.Role || m.Words != usual.Words) {
			t.Errorf("%s: %+v has lost the meaning that its name has in other workloads", kind, m)
		}
		if m.Primary {
			primaries++
		}
	}
	if primaries < 1 || primaries > 2 {
		t.Errorf("%s has %d primary metrics, want one or two", kind, primaries)
	}
}

func TestOnlyTheEncryptionCheckProvesAFeature(t *testing.T) {
	for _, check := range catalogue().Checks {
		if check.Summary == "" || (check.Name == "encryption") != (check.Proves == vocab.Encryption) {
			t.Errorf("%s has no summary, or proves the wrong feature %q", check.Name, check.Proves)
		}
	}
}
