package report_test

import (
	"strings"
	"testing"

	"tare/internal/analysis"
	"tare/internal/record"
	"tare/internal/report"
	"tare/internal/report/view"
	"tare/internal/summary"
)

// twoClusters have one version and different CNIs. Neither shows its proxy mode, and only one its backend.
func twoClusters(t *testing.T) *summary.Summary {
	t.Helper()
	run := &record.Run{
		Environments: []record.Environment{
			{Subject: "one", Nodes: []record.Node{{Zone: "z"}, {}}, Cluster: &record.Cluster{
				Version: "v1.34.3", Datapath: record.Datapath{CNI: "Flannel", CNIVersion: "v0.28.9", Backend: "vxlan"},
			}},
			{Subject: "two", Nodes: []record.Node{{Zone: "z"}, {}}, Cluster: &record.Cluster{
				Version: "v1.34.3", Datapath: record.Datapath{CNI: "Antrea"},
			}},
		},
		CNI: []record.CNIUsage{{Subject: "one", Reason: "the run was too short"}},
	}
	run.Plan.Subjects = []record.Subject{{Name: "one"}, {Name: "two"}}
	s, err := analysis.Summarise([]analysis.Side{{Runs: []*record.Run{run}}}, analysis.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestEveryReportNamesTheNetworkAndWhyAResourceIsMissing(t *testing.T) {
	for _, format := range []string{"text", "markdown", "html", "json"} {
		got := strings.ReplaceAll(render(t, format, twoClusters(t), report.Options{}), `\`, "")
		for _, want := range []string{
			"CNI Flannel v0.28.9 (vxlan); proxy mode unknown", "CNI Antrea (backend unknown); proxy mode unknown",
			"the run was too short",
		} {
			if !strings.Contains(got, want) {
				t.Errorf("%s lacks %q", format, want)
			}
		}
	}
}

func TestAnUnknownFactIsNeitherSharedNorDifferent(t *testing.T) {
	headings := map[string]string{}
	for _, table := range view.New(twoClusters(t)).SetupTables() {
		for _, row := range table.Rows {
			headings[row[0].Text] = table.Columns[0].Name
		}
	}
	const unknown = "unknown for some or all"
	for fact, want := range map[string]string{
		"Kubernetes": "the same for all", "CNI": "differs",
		"proxy mode": unknown, "CNI backend": unknown, "zone": unknown,
	} {
		if headings[fact] != want {
			t.Errorf("%s stands under %q, want %q", fact, headings[fact], want)
		}
	}
}
