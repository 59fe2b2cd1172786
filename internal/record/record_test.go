package record

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"tare/internal/param"
	"tare/internal/vocab"
)

func save(t *testing.T, trials []Trial) (Header, []byte) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "run.jsonl")
	header := Header{Format: Format, ID: "abc", Plan: Plan{Workloads: []Workload{{
		ID: "w", Shown: []string{"size"},
		Params: param.Values{"streams": param.Literal("4"), "size": param.Text("4"), "args": param.Literal(`["a"]`)},
	}}}}
	w, err := Create(path, header)
	if err != nil {
		t.Fatal(err)
	}
	for _, trial := range trials {
		err = errors.Join(err, w.Write(Line{Trial: &trial}))
	}
	if _, again := Create(path, header); !errors.Is(again, fs.ErrExist) {
		t.Errorf("creating the file again: %v", again)
	}
	data, readErr := os.ReadFile(path)
	if err := errors.Join(err, readErr, w.Close()); err != nil {
		t.Fatal(err)
	}
	return header, data
}

func TestTrialsReadBackAsWritten(t *testing.T) {
	trial := rapid.Custom(func(t *rapid.T) Trial {
		return Trial{
			Cell: Cell{Subject: rapid.String().Draw(t, "subject"), Path: vocab.Pod}, Round: rapid.Int().Draw(t, "round"), Error: rapid.String().Draw(t, "error"),
			Outcome: Outcome{Values: map[MetricName]float64{Rate: rapid.Float64Range(0, 1e300).Draw(t, "rate")}},
		}
	})
	rapid.Check(t, func(rt *rapid.T) {
		trials := rapid.SliceOfN(trial, 1, 5).Draw(rt, "trials")
		header, data := save(t, trials)
		run, err := Read("f", bytes.NewReader(data))
		if err != nil || !reflect.DeepEqual(run.Trials, trials) || !reflect.DeepEqual(run.Header, header) {
			rt.Fatalf("%+v, %v", run, err)
		}
	})
}

func TestFileCutAtAnyByteGivesItsWholeLines(t *testing.T) {
	_, data := save(t, []Trial{{Round: 1, Error: "é}"}, {Round: 22}, {Round: 333}})
	for n := range len(data) + 1 {
		whole := bytes.Count(data[:min(n+1, len(data))], []byte("\n"))
		run, err := Read("f", bytes.NewReader(data[:n]))
		if whole == 0 && err == nil || whole > 0 && (err != nil || len(run.Trials) != whole-1) {
			t.Fatalf("cut at %d, with %d whole lines: %+v, %v", n, whole, run, err)
		}
	}
}

func TestDamageIsNamed(t *testing.T) {
	const header = `{"header":{"format":1}}` + "\n"
	for text, want := range map[string]string{
		header + "{\"tri\n{\"trial\":{}}\n":     "f:2: damaged line",
		header + `{"end":{},}`:                  "f:2: damaged line",
		header + header:                         "f:2: a second run",
		header + `{"trial":{"round":"x"}}`:      "f:2: json: cannot unmarshal",
		`{"header":{"format":99,"plan":"new"}}`: "upgrade tare",
		`{"trial":{}}`:                          "must start with a header",
	} {
		if _, err := Read("f", strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v, want %q", text, err, want)
		}
	}
}

func TestSkimKeepsEveryValueAndEvenlySpreadHistograms(t *testing.T) {
	trials := make([]Trial, 1000)
	for i := range trials {
		trials[i] = Trial{Round: i, Outcome: Outcome{Values: map[MetricName]float64{Rate: float64(i)}, Latency: "h", Tool: &ToolRun{}}}
	}
	_, data := save(t, trials)
	run, err := Skim("f", bytes.NewReader(data))
	if err != nil || len(run.Trials) != len(trials) {
		t.Fatal(err)
	}
	for i, trial := range run.Trials {
		if trial.Values[Rate] != float64(i) || trial.Tool != nil || (trial.Latency != "") != (i%16 == 0) {
			t.Fatalf("trial %d: %+v", i, trial)
		}
	}
}

// The two use different decoders, and must take the same from any line that Read takes.
func FuzzSkimAgreesWithRead(f *testing.F) {
	f.Add(`{"trial":{"subject":"a","workload":"w","round":2,"values":{"rate":1e3},"usage":{"nodes":[{"span":0.1}]},"counts":{"n":1}}}`)
	f.Add(`{"Trial":{"ROUND":1,"round":2,"given-up":true,"givenup":false,"error":"\ud800","values":null}}`)
	f.Add(`{"trial":{"given_up":true,"ro-und":3},"end":{"stop":"rounds"}}`)
	f.Add(`{"trial":{"round":1.0,"values":{"rate":1e999}}}`)
	f.Fuzz(func(t *testing.T, line string) {
		file := `{"header":{"format":1}}` + "\n" + line + "\n"
		whole, err := Read("f", strings.NewReader(file))
		if err != nil || len(whole.Trials) > maxHistograms {
			return
		}
		for i := range whole.Trials {
			trial := &whole.Trials[i]
			trial.Counts, trial.Tool, trial.Proofs = nil, nil, nil
		}
		lean, err := Skim("f", strings.NewReader(file))
		if err != nil || !reflect.DeepEqual(lean, whole) {
			t.Errorf("Skim gives %+v, %v; Read gives %+v", lean, err, whole)
		}
	})
}
