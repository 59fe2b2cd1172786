package cli

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"tare/internal/param"
	"tare/internal/plan"
	"tare/internal/record"
	"tare/internal/testenv"
)

// gainParameter gives every workload one more parameter with a default, as a later release may.
func gainParameter(known *plan.Catalogue) {
	known.Workloads = slices.Clone(known.Workloads)
	for i, kind := range known.Workloads {
		known.Workloads[i].Params = slices.Concat(kind.Params, param.List(param.Int("gained", "", 1, 9).Default(1)))
	}
}

func TestABaselineMatchesAfterItsWorkloadGainsAParameter(t *testing.T) {
	s := newShell(t)
	s.tare("run --subject a=fake --workload load --path pod --out $DIR/before.jsonl").exits(0)
	gainParameter(&s.known)
	s.tare("run --subject a=fake --workload load --path pod --out $DIR/same.jsonl").exits(0)
	s.tare("run --subject a=fake --workload load,gained=2 --path pod --out $DIR/other.jsonl").exits(0)

	r := s.tare("compare $DIR/before.jsonl $DIR/same.jsonl --fail-on worse --format json").exits(0)
	if len(r.changes()) != 2 {
		t.Errorf("want a change on the host path and on the pod path:\n%s", r.stdout)
	}
	r = s.tare("compare $DIR/before.jsonl $DIR/other.jsonl --fail-on worse --format json").exits(exitGate)
	if len(r.changes()) != 0 {
		t.Errorf("a load with another value was compared:\n%s", r.stdout)
	}
}

// replanned saves an old run's trials under the plan that its suite gives today, and returns the file.
func replanned(t *testing.T, known plan.Catalogue, stem string) string {
	t.Helper()
	saved, err := os.ReadFile(stem + ".jsonl")
	if err != nil {
		t.Fatal(err)
	}
	old, err := record.Read(stem, strings.NewReader(string(saved)))
	if err != nil {
		t.Fatal(err)
	}
	today, err := plan.Load(known, plan.Input{Suite: stem + ".yaml", Allow: []string{"privileged"}})
	if err != nil {
		t.Fatal(err)
	}
	path, header := filepath.Join(t.TempDir(), "today.jsonl"), old.Header
	header.Format, header.ID, header.Plan = record.Format, "todayrun", today.Record
	out, err := record.Create(path, header)
	if err != nil {
		t.Fatal(err)
	}
	for _, check := range old.Checks {
		err = errors.Join(err, out.Write(record.Line{Check: &check}))
	}
	for _, trial := range old.Trials {
		trial.Run = header.ID
		err = errors.Join(err, out.Write(record.Line{Trial: &trial}))
	}
	if err := errors.Join(err, out.Write(record.Line{End: old.End}), out.Close()); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestRunsOfFormat1MatchTodaysPlansAfterEveryWorkloadGainsAParameter(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"network", "disk", "command", "cluster", "control-plane", "capped"} {
		t.Run(name, func(t *testing.T) {
			s := newShell(t)
			s.known = catalogue()
			gainParameter(&s.known)
			stem := filepath.Join(testenv.ModuleRoot(t), "test", "e2e", "testdata", "format1", name)
			r := s.tare("compare --format json " + stem + ".jsonl " + replanned(t, s.known, stem)).exits(0)
			got, compared := r.summary(), 0
			for _, x := range got.Results {
				if !x.Primary || x.Side == got.Sides[0] {
					continue
				}
				compared++
				if c := x.Comparison(); c == nil || c.Against.Side != got.Sides[0] || c.Value != 0 {
					t.Errorf("%s has the change %+v, want none against the same trials", x.Scope(), c)
				}
			}
			if compared == 0 || len(got.Missing) > 0 {
				t.Errorf("%d results were compared, and %+v are missing", compared, got.Missing)
			}
		})
	}
}
