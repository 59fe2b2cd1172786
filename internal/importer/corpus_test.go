package importer_test

import (
	"bytes"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"tare/internal/importer"
	"tare/internal/record"
	"tare/internal/testenv"
	"tare/internal/tool/output"
	"tare/internal/vocab"
)

func TestSamples(t *testing.T) { checkAnswers(t, "testdata") }

func TestReferenceCorpus(t *testing.T) { checkAnswers(t, testenv.Reference(t, "corpus")) }

// An answer is a row of expected.tsv: one value that a file must give, with
// its metric in plain words, or the cause for which it must be refused.
type answer struct{ file, tool, metric, value, unit, which, note string }

func answers(t testing.TB, dir string) (files []string, byFile map[string][]answer) {
	t.Helper()
	byFile = map[string][]answer{}
	for _, line := range strings.Split(strings.Trim(string(contents(t, dir, "expected.tsv")), "\n"), "\n")[1:] {
		f := append(strings.Split(line, "\t"), "", "")
		if byFile[f[0]] == nil {
			files = append(files, f[0])
		}
		byFile[f[0]] = append(byFile[f[0]], answer{f[0], f[1], f[2], f[3], f[4], f[5], f[6]})
	}
	if len(files) == 0 {
		t.Fatal("expected.tsv has no rows")
	}
	return files, byFile
}

func contents(t testing.TB, path ...string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func checkAnswers(t *testing.T, dir string) {
	t.Helper()
	files, byFile := answers(t, dir)
	for _, file := range files {
		t.Run(file, func(t *testing.T) {
			data := contents(t, dir, file)
			measurements, err := importer.Measurements(data)
			used, refused := map[*output.Measurement]bool{}, false
			for _, a := range byFile[file] {
				if a.metric == "refuse" {
					refused = true
					a.checkRefusal(t, data, err)
				} else {
					used[a.checkValue(t, measurements)] = true
				}
			}
			if err != nil && !refused {
				t.Errorf("refused: %v", err)
			}
			if len(used) != len(measurements) {
				t.Errorf("got %d samples, want %d", len(measurements), len(used))
			}
			warned := slices.ContainsFunc(byFile[file],
				func(a answer) bool { return strings.Contains(a.note, "warn:") })
			for _, m := range measurements {
				if len(m.Doubts) > 0 && !warned && !slices.Contains(unaskedDoubts, m.Doubts[0].Code) {
					t.Errorf("needless doubt: %v", m.Doubts)
				}
			}
		})
	}
}

// unaskedDoubts are right for some files whose notes have no "warn:".
var unaskedDoubts = []string{"sender-only", "estimated", "concurrent-jobs", "loss-withheld", "generator-bound"}

// causes are the words that a message must share with its row's note.
var causes = []string{
	"Invalid argument", "signal 2", "server is busy", "server has terminated", "Connection refused", "interrupt",
	"did not finish", "could not resolve host", "no netserver listening", "-P 0", "bare number", "NOAUTH",
	"no messages were received",
	"no result rows", "No route to host", "implausible",
}

func (a answer) checkRefusal(t *testing.T, data []byte, err error) {
	t.Helper()
	i := slices.IndexFunc(causes, func(cause string) bool { return strings.Contains(a.note, cause) })
	if i < 0 {
		t.Fatalf("no known cause in the note %q", a.note)
	}
	if err == nil || !strings.Contains(strings.ToLower(err.Error()), strings.ToLower(causes[i])) {
		t.Errorf("got error %v, want one that says %q", err, causes[i])
	}
	_, err = importer.Read(a.file, bytes.NewReader(data))
	if a.which == "" && (err == nil || !strings.Contains(err.Error(), a.file)) {
		t.Errorf("Read gave error %v, want one that names the file", err)
	}
}

func (a answer) checkValue(t *testing.T, measurements []output.Measurement) *output.Measurement {
	t.Helper()
	kind, name := a.translate()
	var matches []*output.Measurement
	for i := range measurements {
		if m := &measurements[i]; strings.Contains(m.Kind, kind) && a.isAbout(m, i) {
			matches = append(matches, m)
		}
	}
	if len(matches) != 1 {
		t.Fatalf("%s, %s: %d samples of %q fit, want 1, among %+v", a.metric, a.which, len(matches), kind, measurements)
	}
	m := matches[0]
	want, err := strconv.ParseFloat(a.value, 64)
	i := slices.IndexFunc(m.Values, func(v output.Value) bool { return v.Name == name })
	if err != nil || i < 0 {
		t.Fatalf("%s, %s: no %s among %+v (%v)", a.metric, a.which, name, m.Values, err)
	}
	if v := m.Values[i]; math.Abs(v.Number-want) > 1e-6*want || string(v.Unit) != a.unit || m.Tool != a.tool {
		t.Errorf("%s, %s: got %v %s from %s, want %v %s from %s",
			name, a.which, v.Number, v.Unit, m.Tool, want, a.unit, a.tool)
	}
	if (strings.Contains(a.note, "warn:") || strings.Contains(a.note, "as an estimate")) && len(m.Doubts) == 0 {
		t.Errorf("no doubt, want one: %s", a.note)
	}
	if strings.Contains(a.note, "direction is server to client") && m.Params["direction"].String() != "reverse" {
		t.Errorf("direction is %v, want reverse", m.Params["direction"])
	}
	return m
}

// translate gives a part of the workload's kind, and tare's name for the metric.
func (a answer) translate() (kind string, name record.MetricName) {
	words := a.metric
	for _, prefix := range [][2]string{
		{"tcp connect ", "tcp-crr"}, {"tcp trans", "tcp-rr"}, {"udp trans", "udp-rr"}, {"tcp ", "tcp-stream"},
		{"udp ", "udp-stream"},
		{"round trip ", "rr"}, {"pod ", "pod-start"},
	} {
		if strings.HasPrefix(words, prefix[0]) {
			kind = prefix[1]
			break
		}
	}
	if _, latency, isAPI := strings.Cut(words, " api "); isAPI {
		kind, words = "api", latency
	}
	words = strings.NewReplacer(
		"tcp ", "", "udp ", "", "connect ", "", "completion ", "", "pod creation rate", "rate", "pod startup ", "",
		"pod ", "",
		"throughput receiver", "throughput", "throughput sender", "sent-throughput", "messages sent", "sent-rate",
		"transactions", "rate", "requests", "rate", "round trip", "latency", "median", "p50",
	).Replace(words)
	words += map[string]string{"client to server": "-forward", "server to client": "-reverse"}[a.which]
	return kind, record.MetricName(strings.ReplaceAll(words, " ", "-"))
}

// isAbout reports whether the row speaks of the file's i-th measurement.
func (a answer) isAbout(m *output.Measurement, i int) bool {
	if strings.Contains(a.metric, " api ") {
		return strings.HasPrefix(a.metric, fmt.Sprint(m.Params["verb"], " ", m.Params["resource"], " ")) &&
			m.Name == a.which
	}
	switch a.which {
	case "", m.Name, fmt.Sprint("run ", i+1):
		return true
	case "client to server", "server to client":
		return m.Params["direction"].String() == "both"
	case "pod to pod":
		return m.Path == vocab.Pod
	case "pod to service":
		return m.Path == vocab.Service
	}
	sizes := map[string]string{"1KiB": "1024", "8KiB": "8192"}
	size := sizes[m.Params["size"].String()]
	return fmt.Sprintf("%s size=%s service=%t", m.Name, size, m.Path == vocab.Service) == a.which
}
