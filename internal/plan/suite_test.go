package plan

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"tare/internal/param"
	"tare/internal/record"
	"tare/internal/target"
	"tare/internal/vocab"
	"tare/internal/workload"
	"tare/internal/workload/apps"
	"tare/internal/workload/command"
	"tare/internal/workload/compute"
	"tare/internal/workload/disk"
	"tare/internal/workload/dns"
	"tare/internal/workload/http"
	"tare/internal/workload/network"
)

func kindOf(name string, description target.Description, options ...param.Declared) target.Kind {
	description.Offers = append(description.Offers, target.HasNetwork, target.HasCompute)
	description.Paths = workload.DirectPaths()
	return target.Kind{Name: name, Options: param.List(options...),
		Describe: func(param.Values) (target.Description, error) { return description, nil }}
}

var testCatalogue = Catalogue{
	Subjects: []target.Kind{
		kindOf("host", target.Description{Bare: true}),
		kindOf("vxlan", target.Description{}, param.Int("mtu", "", 576, 9000)),
		kindOf("kubernetes", target.Description{Remote: true, Duration: time.Second},
			param.String("context", ""), param.String("image", ""), target.Ports),
	},
	Workloads: slices.Concat(network.Kinds(), http.Kinds(), dns.Kinds(), apps.Kinds(),
		disk.Kinds(), compute.Kinds(), command.Kinds()),
	Checks: []workload.Check{{Name: "policy", Reports: []string{"policy-ingress"}}},
}

// load reads a suite's text with flags written as name=value.
func load(t testing.TB, text string, flags ...string) (*Plan, error) {
	t.Helper()
	in := Input{Suite: filepath.Join(t.TempDir(), "s.yaml")}
	if err := os.WriteFile(in.Suite, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	for _, flag := range flags {
		switch name, value, _ := strings.Cut(flag, "="); name {
		case "allow":
			in.Allow = append(in.Allow, value)
		case "profile":
			in.Profile = value
		default:
			in.Flags = append(in.Flags, Flag{name, value})
		}
	}
	return Load(testCatalogue, in)
}

func mustLoad(t *testing.T, text string, flags ...string) *Plan {
	t.Helper()
	plan, err := load(t, text, flags...)
	if err != nil {
		t.Fatal(err)
	}
	return plan
}

const sample = `subjects:
  - {kind: host}
  - name: jumbo
    kind: vxlan
    mtu: 9000
paths: [pod, service]
workloads:
  - {kind: tcp-stream, streams: [1, 4]}
  - {kind: tcp-rr, size: 1KiB}
budget: 10m
seed: 1
`

func layout(p *Plan) string {
	var parts []string
	for _, w := range p.Workloads {
		parts = append(parts, fmt.Sprint(w.ID, w.Cells))
	}
	return strings.Join(parts, " ")
}

func TestSuiteAndFlagsGiveTheSamePlan(t *testing.T) {
	want := mustLoad(t, sample)
	const cells = "[host/host jumbo/pod jumbo/service]"
	laid := layout(want)
	if laid != "tcp-stream,streams=1"+cells+" tcp-stream,streams=4"+cells+" tcp-rr,size=1KiB"+cells {
		t.Errorf("layout %s", laid)
	}
	got := mustLoad(t, "subjects: [vxlan]\nworkloads: [udp-rr]", "subject=host", "subject=jumbo=vxlan,mtu=9000",
		"path=pod,service",
		"workload=tcp-stream,streams=[1,4]", "workload=tcp-rr,size=1024", "budget=600s")
	if !reflect.DeepEqual(got.Record, want.Record) {
		t.Errorf("%+v\nwant %+v", got.Record, want.Record)
	}
}

func TestSuiteAsPeopleSaveIt(t *testing.T) {
	want := mustLoad(t, sample).Record
	utf16 := "\xff\xfe" + strings.Join(strings.Split(sample, ""), "\x00") + "\x00"
	for name, text := range map[string]string{
		"CRLF and BOM":         "\ufeff" + strings.ReplaceAll(sample, "\n", "\r\n"),
		"UTF-16":               utf16,
		"a comment in Latin-1": "# Z\xfcrich\n" + sample,
		"letter case": strings.NewReplacer("kind", "Kind", "vxlan", "VXLAN", "paths: [pod",
			"PATHS: [Pod").Replace(sample),
		"markers": "# a title\n---\n\n" + strings.ReplaceAll(sample, "9000", `"9000"`) + "...\n",
		"anchors": strings.Replace(sample, "    kind: vxlan\n", "    <<: &base {kind: vxlan, mtu: 1500}\n", 1),
	} {
		if plan, err := load(t, text); err != nil || !reflect.DeepEqual(plan.Record, want) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestAllMistakesAreReportedWithTheirPlace(t *testing.T) {
	_, err := load(t, `subjects:
  - {kind: vxlna}
  - {name: a, kind: vxlan, mut: 9000}
  - {name: a, kind: host}
workloads:
  - {kind: tcp-rr, size: 100ms}
  - {kind: udp-stream, offered: fast}
budget: 0s
precison: 3%
`, "path=servce")
	for _, want := range []string{
		`s.yaml:2:12: unknown subject kind "vxlna": did you mean "vxlan"?`,
		`s.yaml:3:28: unknown key "mut": did you mean "mtu"?`,
		`s.yaml:4:5: duplicate subject name "a"`,
		`s.yaml:6:26: size "100ms": want a whole number of bytes`,
		`s.yaml:7:33: offered "fast": want a count per duration, such as 500/s`,
		`s.yaml:8:9: budget "0s"`,
		`s.yaml:9:1: unknown key "precison": did you mean "precision"?`,
		`--path servce: unknown path "servce": did you mean "service"?`,
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("lacks %s in:\n%v", want, err)
		}
	}
}

func TestRefusals(t *testing.T) {
	const lab = "subjects: [host, vxlan]\n"
	for text, want := range map[string]string{
		"":                                             "empty",
		"subjects: [":                                  "s.yaml:1:",
		lab:                                            "nothing to measure",
		lab + "workloads: [disk]":                      "can run on none of the subjects: the subject has no volume",
		sample + "budget: 1m":                          `"budget" is given twice`,
		sample + "baseline: jumb":                      `did you mean "jumbo"`,
		sample + "allow: disruptive":                   `unknown key "allow"`,
		"subjects:\n\t- host":                          "s.yaml:2:1: a tab",
		"subjects:\n\u00a0\u00a0- host":                "s.yaml:2:1: a no-break space",
		sample + "budget:\u00a01m":                     "s.yaml:12:8: a no-break space",
		"```yaml\n" + sample + "```":                   "s.yaml:1:1: a Markdown fence",
		sample + "---\nbudget: 1m":                     "second YAML document",
		sample + "expect: {mtu: yes}":                  "unknown check in this run",
		lab + "workloads: [tcp-rr, tcp-rr]":            "duplicate workload",
		lab + "workloads: [tcp-rr]\npaths: [proxy]":    "tcp-rr does not run on the path proxy",
		"subjects: [kubernetes]\nworkloads: [tcp-crr]": "needs --allow disruptive",
		sample + "title: Z\xfcrich":                    `s.yaml:12:8: "Z�rich" has a character that is not UTF-8`,
		strings.Repeat("# long\n", 40_000):             "larger than the limit of 256KiB",
		"a: &a [*a, *a]":                               "nested too deeply",
	} {
		if _, err := load(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.200q: %v, want %q", text, err, want)
		}
	}
}

func TestDefaultPathsAndSlices(t *testing.T) {
	for want, flags := range map[string][]string{
		"tcp-crr[host/host vxlan/pod]":               {"subject=host", "subject=vxlan"},
		"tcp-crr[vxlan/host vxlan/pod]":              {"subject=vxlan"},
		"tcp-crr[a/host a/pod a/service]":            {"context=a"},
		"tcp-crr[a/pod a/service b/pod b/service]":   {"context=a", "context=b"},
		"tcp-crr[host/host a,b=c/pod a,b=c/service]": {"subject=host", "context=a,b=c"},
	} {
		plan := mustLoad(t, "workloads: [tcp-crr]", append(flags, "allow=disruptive")...)
		if got := layout(plan); got != want || (plan.Workloads[0].Duration == 1) != plan.Remote() {
			t.Errorf("%v: %s in slices of %v s", flags, got, plan.Workloads[0].Duration)
		}
	}
}

func TestLayers(t *testing.T) {
	const text = `{title: lab, subjects: [host], workloads: [tcp-rr], on-clusters: {title: real},
 profiles: {long: {workloads: [udp-rr], rounds: 3, on-clusters: {rounds: 5}}}}`
	for want, flags := range map[string][]string{
		"lab tcp-rr 0":  nil,
		"lab udp-rr 3":  {"profile=long"},
		"real udp-rr 5": {"profile=long", "context=a"},
		"real udp-rr 7": {"profile=long", "context=a", "rounds=7"},
	} {
		r := mustLoad(t, text, flags...).Record
		if got := fmt.Sprint(r.Title, " ", r.Workloads[0].ID, " ", r.Rounds); got != want {
			t.Errorf("%v: %s, want %s", flags, got, want)
		}
	}
}

func TestBaselineTakesTheSubjectsOwnSpelling(t *testing.T) {
	if got := mustLoad(t, sample+"baseline: JUMBO").Baseline(); got != "jumbo" {
		t.Errorf("baseline %q", got)
	}
}

func TestExpectations(t *testing.T) {
	r := mustLoad(t, sample+"checks: [policy]\nexpect: {jumbo: {policy-ingress: yes}}").Record
	want := []record.Expectation{{Subject: "jumbo", Check: "policy-ingress", Status: vocab.Yes}}
	if !reflect.DeepEqual(r.Expect, want) {
		t.Errorf("%+v", r.Expect)
	}
}

func FuzzLoad(f *testing.F) {
	f.Add(sample, "tcp-stream,streams=[1,2]")
	f.Add("a: &x {<<: *x}\n? [1]\n: !!str |\n x\n", `command,args=["a]",{b: [}`)
	f.Fuzz(func(t *testing.T, text, flag string) {
		plan, err := load(t, text, "workload="+flag)
		if err == nil && (len(plan.Subjects) == 0 || plan.Record.Precision <= 0) {
			t.Errorf("accepted %+v", plan.Record)
		}
	})
}

func TestImageGoesToEachClusterThatNamesNone(t *testing.T) {
	const suite = "workloads: [tcp-rr]"
	p := mustLoad(t, suite, "context=a", "image=mirror/busybox:1", "subject=kubernetes,context=b,image=own:2",
		"subject=kubernetes,context=c", "subject=host")
	var got []string
	for _, s := range p.Subjects {
		got = append(got, s.Name+" "+param.String("image", "").Of(s.Options))
	}
	want := []string{
		"a mirror/busybox:1", "kubernetes,context=b,image=own:2 own:2",
		"kubernetes,context=c mirror/busybox:1", "host ",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
	if _, err := load(t, suite, "subject=host", "image=x"); err == nil || !strings.Contains(err.Error(), "--image") {
		t.Errorf("with no cluster got %v", err)
	}
}

func TestServersMustFitInTheSubjectsOwnPorts(t *testing.T) {
	_, err := load(t, "workloads: ['http,server=nginx,connections=[1,2,3,4]']",
		"subject=kubernetes,context=a,ports=9100-9105")
	if err == nil || !strings.Contains(err.Error(), "only 6 (9100 to 9105)") {
		t.Errorf("got %v", err)
	}
}
