package e2e

import (
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"
	"github.com/google/jsonschema-go/jsonschema"

	"tare/internal/summary"
	"tare/internal/testenv"
	"tare/internal/testenv/testcluster"
)

// studies maps each study's suite to the workloads that it must measure in the
// lab, and those that a cluster adds.
var studies = []struct{ name, lab, cluster string }{
	{"confidential", "tcp-stream udp-stream disk cpu memory", ""},
	{"cluster", "tcp-stream disk", "api pod-start"},
	{"underlay", "tcp-rr tcp-stream redis", ""},
	{"cni", "tcp-stream udp-stream http-download ftp scp", ""},
	{"mitigations", "disk http dns cpu syscall context-switch", "api authz api-proxy burst schedule"},
}

// measuredAll checks that each workload has a primary result, and that nothing failed.
func measuredAll(t *testing.T, r report, workloads string) {
	t.Helper()
	for workload := range strings.FieldsSeq(workloads) {
		if !slices.ContainsFunc(r.Results, func(x summary.Result) bool { return x.Workload == workload && x.Primary }) {
			t.Errorf("no result of %s; skipped: %+v", workload, r.Skipped)
		}
	}
	if len(r.Missing) > 0 {
		t.Errorf("missing %+v", r.Missing)
	}
	if page, err := os.ReadFile(strings.TrimSuffix(r.c.runFile(), "jsonl") + "html"); err != nil || !strings.Contains(string(page), "<svg") {
		t.Errorf("no page with charts: %v", err)
	}
}

// These assert no speed, so the two halves may disturb each other.
func TestStudies(t *testing.T) {
	t.Run("in the lab", studiesInTheLab)
	t.Run("on a cluster", studiesOnACluster)
}

func studiesInTheLab(t *testing.T) {
	t.Parallel()
	needLab(t)
	testenv.Root(t)
	for _, program := range []string{"mkfs.ext4", "redis-server", "nginx", "vsftpd", "sshd", "dnsmasq", "haproxy"} {
		testenv.Program(t, program)
	}
	for _, study := range studies {
		t.Run(study.name, func(t *testing.T) {
			r := measure(t, study.name, "--rounds", "2")
			if measuredAll(t, r, study.lab); !strings.Contains(r.Title, "stand-in") {
				t.Errorf("the title %q hides that these are stand-ins", r.Title)
			}
		})
	}
}

func studiesOnACluster(t *testing.T) {
	t.Parallel()
	cluster := testcluster.First(t).Own(t)
	subject := "c=kubernetes,storage-class=local,context=" + cluster.Context + ",image=" + cluster.ToolsImage(t)
	for _, study := range studies {
		t.Run(study.name, func(t *testing.T) {
			r := measure(t, study.name, "--kubeconfig", cluster.Kubeconfig, "--subject", subject,
				"--rounds", "2", "--yes", "--allow", "disruptive,privileged,cluster-wide")
			if measuredAll(t, r, study.lab+" "+study.cluster); strings.Contains(r.Title, "stand-in") {
				t.Errorf("a real cluster has the title %q", r.Title)
			}
		})
	}
}

func TestSuitesPrintFitTheSchemaAndPlan(t *testing.T) {
	var schema jsonschema.Schema
	if err := json.Unmarshal([]byte(tare(t, "schema").exits(0).stdout.String()), &schema); err != nil {
		t.Fatal(err)
	}
	resolved, err := schema.Resolve(nil)
	if err != nil {
		t.Fatal(err)
	}
	validate := func(text string) error {
		var document any
		data, err := yaml.YAMLToJSON([]byte(text))
		if err == nil {
			err = json.Unmarshal(data, &document)
		}
		if err != nil {
			t.Fatal(err)
		}
		return resolved.Validate(document)
	}
	for _, study := range studies {
		text := tare(t, "list", "suites", study.name).exits(0).stdout.String()
		if err := validate(text); err != nil || !strings.HasPrefix(text, "# ") {
			t.Errorf("%s: %v", study.name, err)
		}
		var plan struct{ Longest float64 }
		if err := json.Unmarshal([]byte(tare(t, "run", study.name, "--dry-run", "--format", "json").exits(0).stdout.String()), &plan); err != nil || plan.Longest > 540 {
			t.Errorf("%s is planned to take %v s: %v", study.name, plan.Longest, err)
		}
		tare(t, "run", study.name, "--profile", "published", "--dry-run").exits(0).prints("Expected time: ")
	}
	for _, text := range []string{"budgt: 1m", "subjects: [{kind: vxlan, mut: 1}]", "workloads: [{kind: tcp-stream, direction: [up]}]"} {
		if validate(text) == nil {
			t.Errorf("the schema takes %q", text)
		}
	}
}

func TestTheFlawsOfAPublishedStudyAreFound(t *testing.T) {
	r := tare(t, "report", "--format", "json", testenv.Reference(t, "published", "underlay.csv")).exits(0).summary()
	if !r.warns("latency-rate-mismatch", "host") || r.warns("latency-rate-mismatch", "calico") {
		t.Errorf("warnings %+v", r.Warnings)
	}
	for _, x := range r.Results {
		warned := func(code string) bool {
			return slices.ContainsFunc(r.Warnings, func(w summary.Warning) bool { return w.Code == code && w.Touches(x) })
		}
		if warned("at-ceiling") != (x.Value > 9.3e9) {
			t.Errorf("at-ceiling is wrong for %s at %v", x.Scope(), x.Value)
		}
		if warned("faster-than-baseline") != (x.Metric == "latency-mean" && x.Path != "same-node" && x.Value < 64e-6) {
			t.Errorf("faster-than-baseline is wrong for %s at %v", x.Scope(), x.Value)
		}
	}
}
