package e2e

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"tare/internal/summary"
	"tare/internal/testenv"
)

func toolOutput(t *testing.T, name string) string {
	t.Helper()
	return readFile(t, filepath.Join(testenv.ModuleRoot(t), "internal", "importer", "testdata", name))
}

// folderOf makes a folder of that name with the texts as 0.log, 1.log and so on.
func folderOf(t *testing.T, name string, texts ...string) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), name)
	if err := os.Mkdir(dir, 0o755); err != nil {
		t.Fatal(err)
	}
	for i, text := range texts {
		if err := os.WriteFile(filepath.Join(dir, fmt.Sprint(i, ".log")), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func TestCompareFoldersOfIperf3(t *testing.T) {
	t.Parallel()
	runs := func(rates ...string) (texts []string) {
		for _, rate := range rates {
			texts = append(texts, strings.ReplaceAll(toolOutput(t, "generated/iperf3/tcp-omit.txt"), "15.4", rate))
		}
		return texts
	}
	fast := folderOf(t, "fast", append(runs("9.90", "10.0", "10.1"),
		toolOutput(t, "generated/iperf3/error-server-busy.json"))...)
	slow := folderOf(t, "slow", runs("4.95", "5.00", "5.05")...)
	r := tare(t, "compare", fast, slow, "--format", "json", "--fail-on", "worse").exits(3).summary()
	got := r.result("slow", "tcp-stream", "throughput")
	if c := got.Change; len(got.Samples) != 3 || c == nil || math.Abs(c.Value+0.5) > 1e-3 || c.Verdict != "worse" ||
		c.Paired {
		t.Errorf("want three unpaired samples at half the rate: %s", r.c)
	}
	if len(r.Skipped) != 1 || !strings.HasSuffix(r.Skipped[0].File, "3.log") ||
		!strings.Contains(r.Skipped[0].Reason, "server is busy") {
		t.Errorf("skipped is %+v, want the failed run and its cause", r.Skipped)
	}
}

func TestClientAndServerCountOnce(t *testing.T) {
	t.Parallel()
	dir := folderOf(t, "pair", toolOutput(t, "forms/iperf3-server-tcp.json"),
		toolOutput(t, "forms/iperf3-client-tcp.json"))
	r := tare(t, "report", dir, "--format", "json").exits(0).summary()
	if len(r.result("pair", "tcp-stream", "throughput").Samples) != 1 || len(r.Skipped) != 1 {
		t.Errorf("want one sample, and the server's report skipped: %s", r.c)
	}
}

func TestReportReadsStandardInput(t *testing.T) {
	t.Parallel()
	c := prepare(t, "report", "-", "--format", "json")
	c.Stdin = strings.NewReader(toolOutput(t, "generated/fio/buffered-cached.txt"))
	r := c.start().wait().exits(0).summary()
	if math.Abs(r.result("stdin", "disk", "read-iops").Value-205000) > 1e-3 || !r.warns("cached", "stdin") {
		t.Errorf("want 205000 IOPS with a warning of the page cache: %s", c)
	}
}

func TestFileWithNoMeasurementExits2(t *testing.T) {
	t.Parallel()
	file := writeFile(t, "down.json", toolOutput(t, "generated/iperf3/error-server-down.json"))
	tare(t, "report", file).exits(2, "down.json", "Connection refused")
}

func TestDocumentedTableSurvivesExport(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile(filepath.Join(testenv.ModuleRoot(t), "docs", "importing.md"))
	example := regexp.MustCompile("(?s)```csv\n(.*?)```").FindSubmatch(page)
	if err != nil || example == nil {
		t.Fatalf("no example of a table: %v", err)
	}
	table := writeFile(t, "table.csv", string(example[1]))
	exported := writeFile(t, "again.csv", tare(t, "report", table, "--format", "csv").exits(0).stdout.String())
	for _, file := range []string{table, exported} {
		r := tare(t, "report", file, "--format", "json").exits(0).summary()
		if c := r.result("vxlan/pod", "tcp-stream", "throughput").Change; c == nil ||
			math.Abs(c.Value-(7.2/9.4-1)) > 1e-9 {
			t.Errorf("want 7.2 against the host's 9.4: %s", r.c)
		}
	}
}

// Every file of the corpus with an answer must show each of its values as a sample.
func TestReportOfReferenceCorpus(t *testing.T) {
	t.Parallel()
	dir := testenv.Reference(t, "corpus")
	answers, err := os.ReadFile(filepath.Join(dir, "expected.tsv"))
	if err != nil {
		t.Fatal(err)
	}
	reports := map[string]*command{}
	for _, line := range strings.Split(strings.TrimSpace(string(answers)), "\n")[1:] {
		row := append(strings.Split(line, "\t"), "")
		file, metric, value, unit, which := row[0], row[2], row[3], row[4], row[5]
		if reports[file] == nil {
			reports[file] = tare(t, "report", filepath.Join(dir, file), "--format", "json")
		}
		if metric == "refuse" {
			if which == "" {
				reports[file].exits(2, file)
			}
			continue
		}
		var want float64
		if _, err := fmt.Sscan(value, &want); err != nil {
			t.Fatal(err)
		}
		if !slices.ContainsFunc(reports[file].exits(0).summary().Results, func(r summary.Result) bool {
			return string(r.Unit) == unit &&
				slices.ContainsFunc(r.Samples, func(x float64) bool { return math.Abs(x-want) <= 1e-6*want })
		}) {
			t.Errorf("%s: no sample of %s %s for %s", file, value, unit, metric)
		}
	}
}
