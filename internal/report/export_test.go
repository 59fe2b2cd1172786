package report_test

import (
	"encoding/json"
	"math"
	"strings"
	"testing"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"tare/internal/record"
	"tare/internal/report"
	"tare/internal/summary"
	"tare/internal/summary/summarytest"
)

// scrape returns each series that Prometheus's parser finds.
func scrape(t *testing.T, s *summary.Summary) model.Vector {
	t.Helper()
	parser := expfmt.NewTextParser(model.LegacyValidation)
	families, err := parser.TextToMetricFamilies(strings.NewReader(render(t, "prometheus", s, report.Options{})))
	if err != nil {
		t.Fatal(err)
	}
	var all model.Vector
	seen := map[string]bool{}
	for _, family := range families {
		samples, err := expfmt.ExtractSamples(&expfmt.DecodeOptions{}, family)
		for _, sample := range samples {
			if err != nil || seen[sample.Metric.String()] {
				t.Fatalf("%s is repeated, or %v", sample.Metric, err)
			}
			seen[sample.Metric.String()] = true
		}
		all = append(all, samples...)
	}
	return all
}

func TestPrometheusReadsEveryReport(t *testing.T) {
	for name, example := range examples {
		if plain, odd := scrape(t, example()), scrape(t, poisoned(example())); len(odd) == 0 || len(odd) > len(plain) {
			t.Errorf("%s has %d series, and %d with hostile names", name, len(plain), len(odd))
		}
	}
}

func TestPrometheusGetsThePairedChangeWithItsBounds(t *testing.T) {
	s := summarytest.Of(summarytest.Changed("x", summary.Worse, -0.31, -0.34, -0.28),
		summarytest.Changed("once", summary.Inconclusive, -0.5))
	s.Labels = summary.Labels{"git.commit": `a"b\c`, "subject": "mine"}
	got := map[string]float64{}
	for _, sample := range scrape(t, s) {
		m := sample.Metric
		if m["label_git_commit"] != `a"b\c` || m["label_subject"] != "mine" {
			t.Errorf("%s lacks the labels", m)
		}
		got[string(m["__name__"]+" "+m["subject"]+m["verdict"])] = float64(sample.Value)
	}
	for series, want := range map[string]float64{
		"tare_change x": -0.31, "tare_change_low x": -0.34, "tare_change_high x": -0.28, "tare_value host": 1e9,
		"tare_verdict xworse": 1, "tare_verdict xsame": 0, "tare_missing_results ": 0,
	} {
		if value, has := got[series]; !has || value != want {
			t.Errorf("%s is %v (%v), want %v", series, value, has, want)
		}
	}
	if _, has := got["tare_change_low once"]; has {
		t.Error("a bound that is not known has a series")
	}
}

func TestEveryBenchmarkIsACost(t *testing.T) {
	alone := summarytest.Changed("alone", "", 1)
	alone.Change, alone.Label = nil, "other"
	s := summarytest.Of(summarytest.Changed("half", summary.Worse, -0.5, -0.6, -0.2),
		summarytest.Changed("dead", summary.Worse, -1), alone,
		summarytest.As(record.LatencyP50.Metric().AsPrimary(), summarytest.Changed("late", summary.Worse, 0.5)))
	var got []struct {
		Name, Unit, Range string
		Value             float64
	}
	if err := json.Unmarshal([]byte(render(t, "benchmark-json", s, report.Options{})), &got); err != nil ||
		len(got) != 4 {
		t.Fatalf("got %+v, %v", got, err)
	}
	for i, want := range []float64{2, 1e12, 1.5, 0.5} {
		if math.Abs(got[i].Value/want-1) > 1e-9 {
			t.Errorf("got %+v, want %v", got[i], want)
		}
	}
	if got[0].Range != "1.25 to 2.5" || got[3].Unit != "ns/bit" {
		t.Errorf("got %+v", got)
	}
}

func TestEveryFormatShowsTheLabelsAndTheRequirements(t *testing.T) {
	s := summarytest.Required()
	s.Labels = summary.Labels{"commit": "0f3c9a"}
	s.Method.Runs[0].Labels = s.Labels
	for _, format := range report.Formats() {
		for _, brief := range []bool{false, true} {
			got := render(t, format, s, report.Options{Brief: brief})
			if !strings.Contains(got, "0f3c9a") || !strings.Contains(got, "11Gbit") {
				t.Errorf("%s (brief: %v) lacks the label or the rule", format, brief)
			}
		}
	}
}

func TestEveryFormatShowsTheLabelsOfEachSide(t *testing.T) {
	s := summarytest.Sides()
	commits := map[string]string{"before": "0f3c9a", "after": "77be21"}
	s.Labels = summary.Labels{"team": "storage"}
	for i, side := range s.Sides {
		s.Method.Runs[i].Side = side
		s.Method.Runs[i].Labels = summary.Labels{"team": "storage", "commit": commits[side]}
	}
	for _, format := range report.Formats() {
		for _, brief := range []bool{false, true} {
			got := render(t, format, s, report.Options{Brief: brief})
			// A benchmark is a change, which has the labels of the side that changed.
			if !strings.Contains(got, "77be21") || !strings.Contains(got, "storage") ||
				!strings.Contains(got, "0f3c9a") && format != "benchmark-json" {
				t.Errorf("%s (brief: %v) lacks a label", format, brief)
			}
		}
	}
	for _, sample := range scrape(t, s) {
		if m := sample.Metric; m["label_team"] != "storage" || string(m["label_commit"]) != commits[string(m["side"])] {
			t.Errorf("%s has the wrong labels", m)
		}
	}
}
