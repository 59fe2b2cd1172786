package analysis

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"tare/internal/lists"
	"tare/internal/param"
	"tare/internal/record"
	"tare/internal/report"
	"tare/internal/report/redact"
	"tare/internal/summary"
)

// marker goes before every name. It is in no report otherwise.
const marker = "qzq"

func marked[S ~string](name S) S { return either(name == "", name, marker+name) }

func markedKeys[M ~map[K]V, K ~string, V any](m M) M {
	if m == nil {
		return nil
	}
	out := M{}
	for key, value := range m {
		out[marked(key)] = value
	}
	return out
}

// rename changes the name of every workload, parameter, option, metric and check of a run.
func rename(run *record.Run) *record.Run {
	for i := range run.Plan.Subjects {
		s := &run.Plan.Subjects[i]
		s.Kind, s.Options, s.Meanings = marked(s.Kind), markedKeys(s.Options), markedKeys(s.Meanings)
	}
	for i := range run.Plan.Workloads {
		w := &run.Plan.Workloads[i]
		w.ID, w.Kind, w.Shown = marked(w.ID), marked(w.Kind), lists.Map(w.Shown, marked)
		w.Params, w.Meanings = markedKeys(w.Params), markedKeys(w.Meanings)
		for j := range w.Metrics {
			w.Metrics[j].Name = marked(w.Metrics[j].Name)
		}
		for j := range w.Variants {
			w.Variants[j].Params = markedKeys(w.Variants[j].Params)
		}
	}
	for i, t := range run.Trials {
		run.Trials[i].Workload, run.Trials[i].Values = marked(t.Workload), markedKeys(t.Values)
	}
	for i, t := range run.Rechecks {
		run.Rechecks[i].Workload, run.Rechecks[i].Values = marked(t.Workload), markedKeys(t.Values)
	}
	for i, t := range run.Profiles {
		run.Profiles[i].Workload = marked(t.Workload)
	}
	for i, t := range run.LongTrials {
		run.LongTrials[i].Workload = marked(t.Workload)
	}
	for i, s := range run.Skips {
		run.Skips[i].Workload, run.Skips[i].Kind = marked(s.Workload), marked(s.Kind)
	}
	for i, c := range run.Checks {
		run.Checks[i].Check = marked(c.Check)
	}
	for i, e := range run.Plan.Expect {
		run.Plan.Expect[i].Check = marked(e.Check)
	}
	return run
}

var embeddedChart = regexp.MustCompile(`base64,\S+`)

// published returns a run's redacted reports, without the marker.
func published(t *testing.T, run *record.Run) string {
	t.Helper()
	s, err := Summarise([]Side{{Runs: []*record.Run{run}}}, Options{Distributions: true})
	if err != nil {
		t.Fatal(err)
	}
	redact.Summary(s)
	var out strings.Builder
	for _, format := range []string{"json", "markdown"} {
		if err := report.Write(&out, format, s, report.Options{}); err != nil {
			t.Fatal(err)
		}
	}
	return strings.ReplaceAll(embeddedChart.ReplaceAllString(out.String(), ""), marker, "")
}

func readRun(t *testing.T, path string) *record.Run {
	t.Helper()
	file, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	run, err := record.Read(path, file)
	if err != nil {
		t.Fatal(err)
	}
	return run
}

func TestNamesMeanNothing(t *testing.T) {
	t.Parallel()
	var builders []func() *record.Run
	for _, c := range warningCases {
		builders = append(builders, func() *record.Run { return c.build(true).Run })
	}
	saved, err := filepath.Glob("../../test/e2e/testdata/format1/*.jsonl")
	if err != nil || len(saved) == 0 {
		t.Fatalf("no saved runs: %v", err)
	}
	for _, path := range saved {
		builders = append(builders, func() *record.Run {
			run := readRun(t, path)
			for _, w := range run.Plan.Workloads {
				delete(w.Params, record.NameParam) // It is the one parameter that the format itself defines.
			}
			return run
		})
	}
	for _, build := range builders {
		got := strings.Split(published(t, rename(build())), "\n")
		for i, want := range strings.Split(published(t, build()), "\n") {
			if i >= len(got) || got[i] != want {
				t.Errorf("under other names, a report has\n%s\nin place of\n%s", got[min(i, len(got)-1)], want)
				break
			}
		}
	}
}

func TestWhatIsRedactedFollowsFromItsKey(t *testing.T) {
	decls := param.List(
		param.String("tenant", "a new key that declares nothing"), param.Choice("server", "what answers", "nginx"))
	f := ordinary()
	b, w := &f.Plan.Subjects[1], f.workload()
	b.Options = param.Values{"tenant": param.Text("acme-east")}
	w.Params = param.Values{"tenant": param.Text("acme-west"), "server": param.Text("nginx")}
	b.Meanings, w.Meanings = param.MeaningsOf(decls, b.Options), param.MeaningsOf(decls, w.Params)
	f.Command = []string{"tare", "run", "--subject", "b,tenant=acme-east", "--workload", "x," + w.Params.String()}
	got := published(t, f.Run)
	if strings.Contains(got, "acme") || !strings.Contains(got, "x,server=nginx,tenant=name-") {
		t.Errorf("got %s", got)
	}
}

func TestComputeAloneIgnoresTheNetwork(t *testing.T) {
	const saved = `{"header":{"format":1,"plan":{"subjects":[
		{"name":"a","kind":"host","lab":true},{"name":"b","kind":"routed","lab":true,"options":{"ssbd":true}}],
		"workloads":[{"id":"KIND","kind":"KIND","cells":[{"subject":"a"},{"subject":"b"}]}]}}}`
	for kind, warns := range map[string]bool{"cpu": false, "tcp-rr": true} {
		run, err := record.Read(kind, strings.NewReader(strings.NewReplacer("KIND", kind, "\n", "").Replace(saved)))
		if err != nil {
			t.Fatal(err)
		}
		_, found := lists.Find(fixture{run}.summary(t).Warnings, func(w summary.Warning) bool {
			return w.Code == "environment-differs"
		})
		if found != warns {
			t.Errorf("%s: warned: %v, want %v", kind, found, warns)
		}
	}
}
