package command

import (
	"encoding/json"
	"fmt"
	"math"
	"strings"
	"testing"

	"tare/internal/agent"
	"tare/internal/param"
	"tare/internal/vocab"
)

func TestCommandMetricValues(t *testing.T) {
	const report = "starting {\n{\"jobs\": [{\"p\": {\"99.0\": 7}}, {\"iops\": \"250\"}]}\nbye\n"
	for _, c := range []struct {
		pattern, json, unit, output string
		want                        float64
		refusal                     string
	}{
		{pattern: `tps = (\S+)`, unit: "1/s", output: "tps = 5\ntps = 1.5e3 (total)\n", want: 1500},
		{pattern: `^took (\S+)$`, unit: "ms", output: "a\ntook 12.5\nb", want: 0.0125},
		{pattern: `(\S+) Gbits`, unit: "Gbits/sec", output: "9.4 Gbits/sec", want: 9.4e9},
		{pattern: `tps = (\S+)`, unit: "1/s", output: "tps = 1,234", refusal: "not a plain number"},
		{pattern: `tps = (\S+)`, unit: "1/s", output: "tps = inf", refusal: "not a plain number"},
		{pattern: `tps = (\S+)`, unit: "1/s", output: "tps = -1", refusal: "not a plain number"},
		{pattern: `tps = (\S+)`, unit: "1/s", output: "tps = 0.0"},
		{pattern: `took (\S+)`, unit: "ms", output: "took 0.0", refusal: "it is 0"},
		{pattern: `tps = (\S+)`, unit: "1/s", output: "connection refused", refusal: "nothing matches"},
		{pattern: `tps = (\S+)`, unit: "1/s", output: "tps = 3\n" + agent.Gap + "bye", refusal: "nothing matches"},
		{json: ".jobs[1].iops", unit: "1/s", output: report, want: 250},
		{json: "$.jobs[-2].p.99.0", unit: "us", output: report, want: 7e-6},
		{json: "n", unit: "count", output: "{\"n\": 1}\n{\"n\": 2}\n{\"done\": true}", want: 2},
		{json: ".jobs[2].iops", unit: "1/s", output: report, refusal: "no JSON"},
		{json: "n", unit: "count", output: `{"n": null}`, refusal: "not a plain number"},
	} {
		metric := commandMetric{Name: "m", Pattern: c.pattern, JSON: c.json, Unit: c.unit, Better: vocab.Higher}
		if c.unit == "ms" {
			metric.Better = vocab.Lower
		}
		reader, err := metric.reader()
		if err != nil {
			t.Fatal(err)
		}
		got, err := reader.read(agent.Exit{Stdout: c.output, Truncated: strings.Contains(c.output, agent.Gap)})
		if math.Abs(got-c.want) > 1e-12*c.want || (err != nil) != (c.refusal != "") ||
			!strings.Contains(fmt.Sprint(err), c.refusal) {
			t.Errorf("%s%s in %q: got %v, %v; want %v, %q", c.pattern, c.json, c.output, got, err, c.want, c.refusal)
		}
	}
}

func TestCommandMistakes(t *testing.T) {
	const good = `"pattern": "(x)", "unit": "s", "better": "lower"`
	for settings, want := range map[string]string{
		`"args": ["x", "{port}"]`:                                                        "there is none",
		`"secrets": ["TARE_NOT_SET"]`:                                                    "TARE_NOT_SET is not set",
		`"secrets": ["A=hunter2"]`:                                                       "want names of variables",
		`"metrics": [{"name": "elapsed", ` + good + `}]`:                                 "taken",
		`"metrics": [{"name": "rate", ` + good + `}]`:                                    "a value in 1/s",
		`"metrics": [{"name": "a", "json": "a", ` + good + `}]`:                          "either",
		`"metrics": [{"name": "a", "json": "a", "unit": "s"}]`:                           "better",
		`"metrics": [{"name": "a", "json": "a", "unit": "furlongs", "better": "lower"}]`: "furlongs",
		`"metrics": [{"name": "a", "pattern": "x", "unit": "s", "better": "lower"}]`:     "one group",
	} {
		var values param.Values
		if err := json.Unmarshal([]byte(`{"args": ["x"], `+settings+`}`), &values); err != nil {
			t.Fatal(err)
		}
		_, err := kind.Describe(values)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v, want %q", settings, err, want)
		}
	}
}

func FuzzCommandMetric(f *testing.F) {
	f.Add("a[0].b", "log\n{\"a\": [{\"b\": 1.5}]}\n")
	f.Add("[-1]", "[1e999]\n[")
	f.Fuzz(func(t *testing.T, path, output string) {
		reader, err := commandMetric{Name: "m", JSON: path, Unit: "s", Better: vocab.Lower}.reader()
		if err != nil {
			return
		}
		if got, err := reader.read(agent.Exit{Stdout: output}); err == nil && !(got > 0 && got <= math.MaxFloat64) {
			t.Errorf("read %v", got)
		}
	})
}
