package e2e

import (
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"tare/internal/summary"
	"tare/internal/testenv"
)

// A pastedRow is one value that a pasted file must give, or the cause for which it must be refused.
type pastedRow struct{ metric, unit, value, note string }

// pastedNames turns a metric in plain words into tare's name.
var pastedNames = strings.NewReplacer("tcp ", "", "udp ", "", "create pod api ", "",
	"throughput receiver", "throughput", "throughput sender", "sent-throughput", "transactions", "rate",
	"requests", "rate", "round trip ", "latency-", "median", "p50", " ", "-")

// pastedRepeats are the files whose rows are samples of one result. Any other row is a result to itself.
var pastedRepeats = []string{"fio-runs-added-a.txt"}

// pastedWarnings are those that a file must raise.
var pastedWarnings = map[string]string{
	"fio-no-footer-a.txt": "trimmed", "iperf3-sender-line-a.txt": "sender-only", "iperf3-udp-mtu-a": "size-differs",
}

func TestPastedOutput(t *testing.T) {
	t.Parallel()
	dir := testenv.Reference(t, "pasted")
	files := map[string][]pastedRow{}
	for _, line := range strings.Split(strings.Trim(readFile(t, filepath.Join(dir, "expected.tsv")), "\n"), "\n")[1:] {
		f := append(strings.Split(line, "\t"), "")
		files[f[0]] = append(files[f[0]], pastedRow{f[1], f[2], f[3], f[4]})
	}
	if len(files) == 0 {
		t.Fatal("expected.tsv has no rows")
	}
	for file, rows := range files {
		t.Run(file, func(t *testing.T) {
			path := filepath.Join(dir, file)
			args := []string{"report", path, "--format", "json"}
			if sides, _ := filepath.Glob(filepath.Join(path, "before")); len(sides) > 0 {
				args = []string{"compare", sides[0], filepath.Join(path, "after"), "--format", "json"}
			} else if filepath.Ext(file) == ".yaml" {
				args = []string{"run", "--dry-run", path}
			}
			if c := tare(t, args...); rows[0].metric == "refuse" {
				c.exits(2, file, rows[0].note)
			} else {
				checkPasted(t, file, rows, c.exits(0).summary())
			}
		})
	}
}

func checkPasted(t *testing.T, file string, rows []pastedRow, r report) {
	t.Helper()
	comparing, used := len(r.Sides) > 0, map[int]bool{}
	for _, row := range rows {
		want, err := strconv.ParseFloat(row.value, 64)
		if err != nil {
			t.Fatal(err)
		}
		side, _, _ := strings.Cut(strings.ReplaceAll(row.note, ";", ","), ",")
		i := slices.IndexFunc(r.Results, func(x summary.Result) bool {
			return x.Metric == pastedNames.Replace(row.metric) && string(x.Unit) == row.unit &&
				(!comparing || x.Side == side) && row.isAbout(x) &&
				slices.ContainsFunc(x.Samples, func(v float64) bool { return math.Abs(v-want) <= 1e-6*want })
		})
		if i < 0 {
			t.Fatalf("no sample of %s %s for %s: %s", row.value, row.unit, row.metric, r.c)
		}
		got, samples := r.Results[i], 1
		if comparing || slices.Contains(pastedRepeats, file) || filepath.Ext(file) == ".csv" {
			samples = 3
		} else if used[i] {
			t.Errorf("%s is pooled with another row: %s", row.value, r.c)
		}
		if used[i] = true; len(got.Samples) != samples {
			t.Errorf("%s has %d samples, want %d: %s", row.metric, len(got.Samples), samples, r.c)
		}
		if got.Side == "after" && (got.Change == nil || !got.Primary) {
			t.Errorf("%s is not compared as a primary metric: %s", row.metric, r.c)
		}
		if strings.Contains(row.note, "FALSE WARNING: at-ceiling") && r.warns("at-ceiling", got.Subject) {
			t.Errorf("at-ceiling is said of %s: %s", got.Subject, r.c)
		}
	}
	if code := pastedWarnings[file]; code != "" &&
		!slices.ContainsFunc(r.Warnings, func(w summary.Warning) bool { return w.Code == code }) {
		t.Errorf("want the warning %s: %s", code, r.c)
	}
}

// isAbout holds a result to the place or the load that starts the row's note.
func (row pastedRow) isAbout(x summary.Result) bool {
	which, _, _ := strings.Cut(row.note, ";")
	switch which {
	case "forward", "reverse":
		return x.Params["direction"].String() == which
	case "service", "pod", "pod-to-pod", "host network":
		return strings.HasPrefix(which, string(x.Path)) && x.Path != ""
	case "random":
		return strings.HasPrefix(x.Params["pattern"].String(), "rand")
	}
	target, named := strings.CutPrefix(which, "target ")
	return !named || x.Subject == target
}

func TestTargetsInOneFileAreComparedAndRedacted(t *testing.T) {
	t.Parallel()
	toHost := func(host string) string {
		return strings.ReplaceAll(toolOutput(t, "generated/iperf3/tcp-omit.txt"), "host 127.0.0.1", "host "+host)
	}
	file := writeFile(t, "both.txt", toHost("db.corp.example")+
		strings.ReplaceAll(toHost("payroll-svc"), "15.4", "7.70"))
	r := tare(t, "report", file, "--format", "json").exits(0).summary()
	if c := r.result("payroll-svc", "tcp-stream", "throughput").Change; c == nil || math.Abs(c.Value+0.5) > 1e-9 {
		t.Errorf("want half of the first target's rate: %s", r.c)
	}
	for _, args := range [][]string{{"report", file}, {"compare", file, file}} {
		c := tare(t, append(args, "--redact")...).exits(0)
		if shown := c.stdout.String(); strings.Contains(shown, "corp") || strings.Contains(shown, "payroll") {
			t.Errorf("a target is not redacted: %s", c)
		}
	}
}
