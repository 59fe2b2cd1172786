package e2e

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"
	"github.com/google/jsonschema-go/jsonschema"

	"tare/internal/summary"
	"tare/internal/testenv"
	"tare/internal/testenv/testcluster"
)

func TestSuitesPrintFitTheSchemaAndPlan(t *testing.T) {
	t.Parallel()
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
	for _, study := range append([]study{{name: "services"}, {name: "etcd"}}, studies...) {
		text := tare(t, "list", "suites", study.name).exits(0).stdout.String()
		if err := validate(text); err != nil || !strings.HasPrefix(text, "# ") {
			t.Errorf("%s: %v", study.name, err)
		}
		dry := tare(t, "run", study.name, "--dry-run", "--format", "json").exits(0)
		if plan := decodeJSON[struct{ Longest float64 }](t, dry.stdout.String()); plan.Longest > 540 {
			t.Errorf("%s is planned to take %v s", study.name, plan.Longest)
		}
	}
	for _, study := range studies {
		tare(t, "run", study.name, "--profile", "published", "--dry-run").exits(0).prints("Expected time: ")
	}
	for _, text := range []string{"budgt: 1m", "subjects: [{kind: vxlan, mut: 1}]",
		"workloads: [{kind: tcp-stream, direction: [up]}]"} {
		if validate(text) == nil {
			t.Errorf("the schema takes %q", text)
		}
	}
}

func TestTheFlawsOfAPublishedStudyAreFound(t *testing.T) {
	t.Parallel()
	r := tare(t, "report", "--format", "json", testenv.Reference(t, "published", "underlay.csv")).exits(0).summary()
	if !r.warns("latency-rate-mismatch", "host") || r.warns("latency-rate-mismatch", "calico") {
		t.Errorf("warnings %+v", r.Warnings)
	}
	for _, x := range r.Results {
		warned := func(code string) bool {
			return slices.ContainsFunc(r.Warnings,
				func(w summary.Warning) bool { return w.Code == code && w.Touches(x) })
		}
		if warned("at-ceiling") != (x.Value > 9.3e9) {
			t.Errorf("at-ceiling is wrong for %s at %v", x.Scope(), x.Value)
		}
		if warned("faster-than-baseline") != (x.Metric == "latency-mean" && x.Path != "same-node" && x.Value < 64e-6) {
			t.Errorf("faster-than-baseline is wrong for %s at %v", x.Scope(), x.Value)
		}
	}
}

func TestTheSuiteServices(t *testing.T) {
	t.Parallel()
	needLab(t)
	measures := func(r report, place string) {
		r.result(place, "tcp-crr", "rate")
		r.result(place, "tcp-rr,background=tcp-stream", "background-throughput")
	}
	lab := everyTrialWorked(tare(t, "run", "services", "--rounds", "1", "--format", "json"))
	if measures(lab, "routed,balancer=chain,services=5000/service"); len(lab.Curves) == 0 {
		t.Errorf("no curve: %s", lab.c)
	}

	c := testcluster.Second(t)
	run := kubeRun(t, c, "services=20", "services", "--rounds", "1", "--allow", "disruptive,cluster-wide")
	r := everyTrialWorked(run.start().wait().leavesNothing(c))
	measures(r, "k/service")
	r.result("k/service", "rollout", "failed-requests")
	kubeRun(t, c, "", "services", "--dry-run", "--format", "text", "--allow", "disruptive").start().wait().exits(0).
		prints("Skipped: k,services=500: ", "--allow cluster-wide", "rollout: about")
}
