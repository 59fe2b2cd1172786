package record

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	hdr "github.com/HdrHistogram/hdrhistogram-go"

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
	for _, trial := range trials {
		header.Plan.Workloads[0].Cells = append(header.Plan.Workloads[0].Cells, trial.Cell)
	}
	w, err := Create(path, header)
	if err != nil {
		t.Fatal(err)
	}
	for i := range trials {
		trials[i].Workload = "w"
		err = errors.Join(err, w.Write(Line{Trial: &trials[i]}))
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
			Cell:  Cell{Subject: rapid.String().Draw(t, "subject"), Path: vocab.Pod},
			Round: rapid.Int().Draw(t, "round"), Error: rapid.String().Draw(t, "error"),
			Outcome: Outcome{Values: map[MetricName]float64{Rate: rapid.Float64Range(0, 1e300).Draw(t, "rate")}},
		}
	})
	rapid.Check(t, func(rt *rapid.T) {
		trials := rapid.SliceOfNDistinct(trial, 1, 5, func(t Trial) int { return t.Round }).Draw(rt, "trials")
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

const (
	headerLine = `{"header":{"format":1,"id":"abc","plan":{"workloads":[{"id":"w","cells":[{"subject":"a"}]}]}}}` + "\n"
	endLine    = `{"end":{"stop":"rounds","elapsed":10}}` + "\n"
)

func trialLine(fields string) string {
	return `{"trial":{"subject":"a","workload":"w",` + fields + "}}\n"
}

func TestRefusalsNameTheLine(t *testing.T) {
	first, second := trialLine(`"round":1,"start":1`), trialLine(`"round":2,"start":2`)
	for _, c := range []struct{ file, want string }{
		{headerLine + "{\"tri\n" + first, "f:2: damaged line"},
		{headerLine + "\x00\x00\n" + first, "f:2: damaged line"},
		{headerLine + `{"end":{},}`, "f:2: damaged line"},
		{headerLine + trialLine(`"round":"x"`), "f:2: damaged line"},
		{headerLine + trialLine(`"round":1,"round":2`), "f:2: damaged line"},
		{`{"header":{"format":99,"plan":"new"}}`, "upgrade tare"},
		{first, "f:1: a run file must start with a header"},
		{headerLine + first + headerLine, "f:3: a second run"},
		{headerLine + first + second + first + endLine, `f:4: round 1 of "w" on "a" is already on line 2`},
		{headerLine + first + endLine + second, "f:4: this line follows the end"},
		{headerLine + first + endLine + endLine, "f:4: this line follows the end"},
		{headerLine + first + trialLine(`"round":2,"run":"xyz"`), `f:3: this trial is from the run "xyz"`},
		{headerLine + trialLine(`"round":3,"run":"abc"`) + second, "f:3: only some trials name their run"},
		{headerLine + trialLine(`"round":1,"start":-1`), "f:2: this trial starts before the run"},
		{headerLine + trialLine(`"round":3,"start":11`) + first + endLine,
			"f:4: the run ends here, before the trial on line 2"},
		{headerLine + trialLine(`"round":1,"path":"pod"`), `f:2: the run's plan has no "w" on "a/pod"`},
		{headerLine + strings.Replace(first, `"w"`, `"x"`, 1), `f:2: the run's plan has no "x" on "a"`},
	} {
		for _, read := range []func(string, io.Reader) (*Run, error){Read, Skim} {
			if _, err := read("f", strings.NewReader(c.file)); err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("%q: %v, want %q", c.file, err, c.want)
			}
		}
	}
}

func TestWholeTrialsSurviveACrashOrAStrayByte(t *testing.T) {
	file := headerLine + trialLine(`"round":1,"error":"Zürich \\x `+"\xfc"+`"`)
	for _, text := range []string{file, "\ufeff" + file, file + "\x00\x00", file + `{"trial":{"sub` + "\x00\x00"} {
		run, err := Read("f", strings.NewReader(text))
		if err != nil || len(run.Trials) != 1 || run.Trials[0].Error != `Zürich \x \xfc` {
			t.Errorf("%q: %+v, %v", text, run, err)
		}
	}
}

func TestSkimKeepsEveryValueAndEveryRequest(t *testing.T) {
	trials := make([]Trial, 1000)
	for i := range trials {
		h := hdr.New(1, 1e9, 3)
		_ = h.RecordValue(int64(i + 1))
		text, _ := h.Encode(hdr.V2CompressedEncodingCookieBase)
		trials[i] = Trial{Round: i + 1, Outcome: Outcome{
			Values: map[MetricName]float64{Rate: float64(i)}, Tool: &ToolRun{},
			Latency: string(text), Latencies: map[string]string{"read": string(text)},
		}}
	}
	_, data := save(t, trials)
	run, err := Skim("f", bytes.NewReader(data))
	if err != nil || len(run.Trials) != len(trials) || len(run.Latencies) != 2 {
		t.Fatal(err)
	}
	for i, trial := range run.Trials {
		if trial.Values[Rate] != float64(i) || trial.Tool != nil || trial.Latency != "" {
			t.Fatalf("trial %d: %+v", i, trial)
		}
	}
	for key, blocks := range run.Latencies {
		rounds := 0
		for number, b := range blocks.All() {
			// Each round's one request took as many nanoseconds as the round's number.
			rounds += b.Trials
			if b.Number != number || b.Count() != int64(b.Trials) || int(b.Quantiles(1)[0]) != rounds {
				t.Fatalf("%v: block %d is %+v", key, number, b)
			}
		}
		if rounds != len(trials) || len(blocks.All()) != 112 {
			t.Errorf("%v: %d rounds in %d blocks", key, rounds, len(blocks.All()))
		}
	}
}

func TestSkimRefusesADamagedHistogram(t *testing.T) {
	_, err := Skim("f", strings.NewReader(headerLine+trialLine(`"round":1,"latency":"HISTFAAAAEV42pJp"`)))
	if err == nil || !strings.HasPrefix(err.Error(), "f:2: damaged line: decode histogram") {
		t.Error(err)
	}
}

// Skim must take the same as Read from any line that Read takes.
func FuzzSkimAgreesWithRead(f *testing.F) {
	f.Add(trialLine(`"round":2,"values":{"rate":1e3},"usage":{"nodes":[{"span":0.1}]},"counts":{"n":1}`))
	f.Add(trialLine(`"ROUND":1,"round":2,"given-up":true,"givenup":false,"error":"é","values":null`) + endLine)
	f.Add(trialLine(`"round":1.0,"values":{"rate":1e999}`))
	f.Add(`{"trial":null,"end":{"stop":"rounds"}}`)
	f.Fuzz(func(t *testing.T, line string) {
		file := headerLine + line + "\n"
		whole, err := Read("f", strings.NewReader(file))
		if err != nil {
			return
		}
		for i := range whole.Trials {
			trial := &whole.Trials[i]
			trial.Counts, trial.Tool, trial.Proofs, trial.Nodes = nil, nil, nil, nil
			if trial.Latency != "" || trial.Latencies != nil || trial.Timeline != nil {
				return
			}
		}
		whole.Latencies = Latencies{}
		lean, err := Skim("f", strings.NewReader(file))
		if err != nil || !reflect.DeepEqual(lean, whole) {
			t.Errorf("Skim gives %+v, %v; Read gives %+v", lean, err, whole)
		}
	})
}
