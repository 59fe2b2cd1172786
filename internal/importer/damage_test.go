package importer_test

import (
	"encoding/binary"
	"encoding/json"
	"io"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"tare/internal/importer"
	"tare/internal/record"
	"tare/internal/tool/output"
)

func glob(t testing.TB, patterns ...string) []string {
	t.Helper()
	var files []string
	for _, pattern := range patterns {
		matches, err := filepath.Glob(filepath.Join("testdata", pattern))
		if err != nil || len(matches) == 0 {
			t.Fatalf("no samples match %s (%v)", pattern, err)
		}
		files = append(files, matches...)
	}
	return files
}

func inUTF16(order binary.AppendByteOrder, text string) string {
	var data []byte
	for _, u := range utf16.Encode([]rune(text)) {
		data = order.AppendUint16(data, u)
	}
	return string(data)
}

func TestEncodingsAndLogPrefixesChangeNothing(t *testing.T) {
	t.Parallel()
	lineStart := regexp.MustCompile(`(?m)^`)
	prefixed := func(prefix string) func(string) string {
		return func(text string) string { return lineStart.ReplaceAllLiteralString(text, prefix) }
	}
	samples := map[string]string{"cilium": ciliumSummary, "k8s-netperf": netperfTables, "longhorn": longhornSummary,
		"knb": knbText, "kubestr": kubestrText, "table": cleanTable}
	for _, file := range glob(t, "generated/*/*", "forms/*") {
		samples[file] = string(contents(t, file))
	}
	crlf := strings.NewReplacer("\n", "\r\n").Replace
	for name, change := range map[string]func(string) string{
		"CRLF and a mark":     func(text string) string { return "\ufeff" + crlf(text) },
		"PowerShell":          func(text string) string { return inUTF16(binary.LittleEndian, "\ufeff"+crlf(text)) },
		"UTF-16BE":            func(text string) string { return inUTF16(binary.BigEndian, "\ufeff"+text) },
		"kubectl, both flags": prefixed("[pod/a/b] 2026-01-02T03:04:05.123456789Z "),
		"a runtime's log":     prefixed("2026-01-02T03:04:05.123+01:00 stdout F "),
		"colour":              prefixed("\x1b[1;32m"),
		"a quoted quote":      prefixed("> > "),
		"Compose, with times": prefixed("bench-1  | 2026-01-02T03:04:05.123456789Z "),
		"journald":            prefixed("Jan  2 03:04:05 node1 bench.sh[812]: "),
		"GitHub's log":        prefixed("bench\tRun it\t2026-01-02T03:04:05.1234567Z "),
		"Jenkins":             prefixed("03:04:05  "),
		"an indented block":   prefixed("    "),
		"no-break spaces":     strings.NewReplacer(" ", "\u00a0").Replace,
		"a shell's prompts":   func(text string) string { return "$ ./bench.sh\n" + text + "\n$ exit\n" },
	} {
		for file, text := range samples {
			want, _ := importer.Measurements([]byte(text))
			if got, err := importer.Measurements([]byte(change(text))); brief(got) != brief(want) {
				t.Errorf("%s, %s: got %s, %v; want %s", file, name, brief(got), err, brief(want))
			}
		}
	}
}

// A file that is cut short may lose values, but must never give another one without a warning.
func TestCutFilesGiveNoWrongNumber(t *testing.T) {
	t.Parallel()
	for _, file := range glob(t, "generated/*/*", "reported/*") {
		if strings.Contains(file, "status-interval") || strings.Contains(file, "utf16") {
			continue // a status that is whole cannot be told from a result
		}
		data := contents(t, file)
		whole, _ := importer.Measurements(data)
		for end := len(data) - 1; end > 0; end -= 1 + (len(data)-end)/25 {
			cut, _ := importer.Measurements(data[:end])
			if wrong := unknownValue(cut, whole); wrong != nil {
				t.Errorf("%s, cut after %q: got %+v", file, data[max(0, end-40):end], wrong)
				break
			}
		}
	}
}

func unknownValue(measurements, known []output.Measurement) *output.Value {
	for _, m := range measurements {
		if slices.ContainsFunc(m.Doubts, func(d record.Doubt) bool { return d.Code == "cut-off" }) {
			continue
		}
		for _, v := range m.Values {
			if !slices.ContainsFunc(known, func(k output.Measurement) bool {
				number, ok := k.Value(v.Name)
				return ok && number == v.Number
			}) {
				return &v
			}
		}
	}
	return nil
}

type endless struct{}

func (endless) Read(p []byte) (int, error) { return len(p), nil }

func TestLimits(t *testing.T) {
	t.Parallel()
	var members []string
	for range 1001 {
		members = append(members, "a", "")
	}
	longList := `{"fio version":"x","jobs":[` + strings.Repeat("{},", 100_000) + "{}]}"
	for cause, input := range map[string]io.Reader{
		"larger than the limit of 64 MiB": endless{},
		"packed or unpacked":              strings.NewReader(strings.Repeat(zipped(t, strings.Repeat("a", 1<<20)), 65)),
		"only one layer":                  strings.NewReader(zipped(t, zipped(t, "a"))),
		"damaged gzip":                    strings.NewReader(knbSample(t)[:50]),
		"limit of 1000 files":             strings.NewReader(archive(t, members...)),
		"limit of 64 levels":              strings.NewReader(`{"test_start":` + strings.Repeat("[", 65)),
		"items in one list":               strings.NewReader(longList),
		"more lines than":                 strings.NewReader(strings.Repeat("a\n", 3_000_001)),
		"more cells than":                 strings.NewReader(shortHeader + strings.Repeat(",", 3_000_001)),
		"more rows than the limit":        strings.NewReader(shortHeader + strings.Repeat("a,b,c,s,1\n", 100_001)),
		"results than the limit":          strings.NewReader(strings.Repeat(iperfRows(1), 100_002)),
		"more command lines than":         strings.NewReader(strings.Repeat("iperf3 -c a\n", 100_001)),
		"more results than the limit":     strings.NewReader(strings.Repeat("\"GET\",\"1\"\n", 100_001)),
	} {
		_, err := importer.Read("big", input)
		wantError(t, err, cause)
	}
}

// FuzzRead reaches every reader through its seeds.
func FuzzRead(f *testing.F) {
	for _, file := range glob(f, "generated/*/*", "reported/*", "forms/*") {
		if data := contents(f, file); len(data) < 8000 {
			f.Add(string(data))
		}
	}
	for _, c := range slices.Concat(readerCases(f), pastedCases(f), tableToolCases()) {
		f.Add(c.input)
	}
	f.Add(cleanTable)
	f.Add(knbSample(f))
	f.Add(archive(f, "run.jsonl.gz", zipped(f, runFile("a"))))
	fuzzFrom(f)
}

// These start from one reader's samples alone, and so go deeper into it.
func FuzzCilium(f *testing.F)     { fuzzFrom(f, ciliumSummary) }
func FuzzK8sNetperf(f *testing.F) { fuzzFrom(f, netperfTables) }
func FuzzLonghorn(f *testing.F)   { fuzzFrom(f, longhornSummary, longhornComparison) }

func FuzzIperf2(f *testing.F) {
	for _, file := range glob(f, "generated/iperf2/*", "forms/iperf2-*") {
		f.Add("$ iperf -c a -l 1k\n" + string(contents(f, file)))
	}
	fuzzFrom(f)
}

func fuzzFrom(f *testing.F, seeds ...string) {
	f.Helper()
	for _, seed := range seeds {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		runs, err := importer.Read("name", strings.NewReader(text))
		if err != nil {
			if !strings.HasPrefix(err.Error(), "name") {
				t.Fatalf("the error does not name the file: %v", err)
			}
			return
		}
		importer.TellApart([][]*record.Run{runs})
		run := runs[0]
		if run.Imported == "" {
			return // The run file has its own fuzz target.
		}
		if _, err := json.Marshal(run); err != nil || len(run.Trials) == 0 {
			t.Fatalf("a run of %d trials that cannot be saved: %v", len(run.Trials), err)
		}
		for _, w := range run.Plan.Workloads {
			if !slices.ContainsFunc(w.Metrics, func(m record.Metric) bool { return m.Primary }) ||
				slices.ContainsFunc(w.Metrics, func(m record.Metric) bool { return m.Unit == "" || m.Better == "" }) {
				t.Fatalf("%s has no primary metric, or an undefined one: %+v", w.ID, w.Metrics)
			}
		}
	})
}

func BenchmarkParseIperf3(b *testing.B) {
	data := contents(b, "testdata", "generated/iperf3/tcp.json")
	for b.Loop() {
		if _, err := importer.Measurements(data); err != nil {
			b.Fatal(err)
		}
	}
}
