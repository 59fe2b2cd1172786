package view_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"tare/internal/param"
	"tare/internal/report/view"
	"tare/internal/summary"
	"tare/internal/summary/summarytest"
	"tare/internal/unit"
)

var host = summary.Place{Subject: "host", Path: "host"}

// changed returns a subject's throughput against the host's, with bounds if any are given.
func changed(subject string, verdict summary.Verdict, value float64, bounds ...float64) summary.Result {
	r := summary.Result{
		Place: summary.Place{Subject: subject, Path: "pod"}, Workload: "tcp-stream", Label: "tcp-stream", Metric: "throughput",
		Unit: unit.BitsPerSecond, Better: "higher", Primary: true, Value: 1e9 * (1 + value),
		Change: &summary.Change{Against: host, Value: value, Verdict: verdict, Paired: true},
	}
	if len(bounds) == 2 {
		r.Change.Interval = summarytest.Between(bounds[0], bounds[1])
	}
	return r
}

func as(r summary.Result, metric string, u unit.Unit, primary bool) summary.Result {
	r.Metric, r.Unit, r.Better, r.Primary = metric, u, "lower", primary
	return r
}

func summaryOf(results ...summary.Result) *summary.Summary {
	s := &summary.Summary{Baseline: "host", Subjects: []summary.Subject{{Name: "host", Bare: true}}, Method: summary.Method{Margin: 0.05}}
	for _, same := range view.GroupBy(results, func(r summary.Result) string { return r.Metric }) {
		base := same[0]
		base.Place, base.Value, base.Change, base.Difference = host, 1e9, nil, nil
		s.Results = append(append(s.Results, base), same...)
	}
	for _, own := range view.GroupBy(results, func(r summary.Result) string { return r.Subject }) {
		s.Subjects = append(s.Subjects, summary.Subject{Name: own[0].Subject})
	}
	return s
}

func TestSentencesComeFromTheNumbers(t *testing.T) {
	open := changed("x", summary.Inconclusive, -0.04, -0.1, 0.02)
	open.Change.MoreRounds = 20
	loss := as(changed("x", summary.Worse, 0.03, 0.02, 0.04), "loss", unit.Ratio, true)
	loss.Change, loss.Difference = nil, loss.Change
	same := changed("x", summary.Same, 0.01, -0.01, 0.03)
	timed := func(duration string) summary.Result {
		r := changed("x", summary.Worse, -0.31, -0.34, -0.28)
		r.Label, r.Params = "tcp-stream,duration="+duration+",streams=4", param.Values{"duration": param.Text(duration)}
		return r
	}
	for want, results := range map[string][]summary.Result{
		"throughput with streams=4 (28":                                                           {timed("1s")},
		"throughput with duration=1s,streams=4 (28":                                               {timed("1s"), timed("2s")},
		"x has 31% less TCP throughput (28 to 34%) than host.":                                    {changed("x", summary.Worse, -0.31, -0.34, -0.28)},
		"x shows no difference from host beyond ±5%.":                                             {same},
		"x against host is not settled: about 20 more rounds needed.":                             {open},
		"x has more TCP loss (+3.00 pt, +2.00 to +4.00 pt) than host.":                            {loss},
		"Taken at face value, it has 20% less TCP throughput.":                                    {changed("x", summary.Inconclusive, -0.2)},
		"beyond ±5% in 1 result; 1 not settled: about 20 more rounds needed.":                     {same, as(open, "latency-p50", unit.Second, true)},
		"50% higher median TCP latency (40 to 60%) but 10% more TCP throughput (8.0 to 12%) than": {changed("x", summary.Better, 0.1, 0.08, 0.12), as(changed("x", summary.Worse, 0.5, 0.4, 0.6), "latency-p50", unit.Second, true)},
		"25% more CPU for the same tcp-stream work (20 to 30%), so a node that does only such work needs 20% of its CPU free": {
			same, as(changed("x", summary.Worse, 0.25, 0.2, 0.3), "cpu-system", unit.SecondsPerByte, false),
		},
	} {
		if got := fmt.Sprint(view.New(summaryOf(results...)).Answer()); !strings.Contains(got, want) {
			t.Errorf("got %s\nwant %s", got, want)
		}
	}
}

func TestWhatSeveralSubjectsSkipIsNamedOnce(t *testing.T) {
	s := summaryOf()
	for _, subject := range []string{"a", "b", "c"} {
		s.Skipped = append(s.Skipped, summary.Skip{Scope: summary.Scope{Subject: subject}, Check: "policy", Reason: "no API"})
	}
	s.Skipped = append(s.Skipped, summary.Skip{Scope: summary.Scope{Subject: "d"}, Reason: "needs root"})
	if got, want := fmt.Sprint(view.Absent(s.Skipped)), "[{check policy on a, b and c no API} {d needs root}]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	var sweep []summary.Skip
	for _, verb := range []string{"get", "list", "update"} {
		sweep = append(sweep, summary.Skip{Scope: summary.Scope{Subject: "a", Workload: "api", Label: "api,verb=" + verb}, Reason: "no API"})
	}
	if got, want := fmt.Sprint(view.Absent(sweep)), "[{api (3 variants) on a no API}]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if got, want := view.New(s).SkippedLine(), "check policy on 3 set-ups; d"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestNoHeadroomWithoutAnEstablishedRise(t *testing.T) {
	v := view.New(summaryOf(as(changed("x", summary.Inconclusive, 0.25, -0.1, 0.7), "cpu-system", unit.SecondsPerByte, false)))
	if got := v.Headrooms(); len(got) > 0 {
		t.Errorf("got %v", got)
	}
}

func TestGrades(t *testing.T) {
	for want, r := range map[string]summary.Result{
		"A -4.0%":   changed("x", summary.Same, -0.04, -0.05, -0.03),
		"A +60%":    changed("x", summary.Better, 0.6, 0.5, 0.7),
		"B -10%":    changed("x", summary.Worse, -0.1, -0.15, -0.06),
		"C -31%":    changed("x", summary.Worse, -0.31, -0.34, -0.28),
		"D -50%":    changed("x", summary.Worse, -0.5, -0.6, -0.41),
		"A–C -8.0%": changed("x", summary.Inconclusive, -0.08, -0.2, 0.04),
		"C? -20%":   changed("x", summary.Inconclusive, -0.2),
		"D +60%":    as(changed("x", summary.Worse, 0.6, 0.5, 0.7), "latency-p50", unit.Second, true),
	} {
		if got := view.New(summaryOf(r)).GradeTable().Rows[1][1].String(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestPicks(t *testing.T) {
	fast, slow := changed("fast", summary.Worse, -0.1, -0.12, -0.08), changed("slow", summary.Worse, -0.5, -0.52, -0.48)
	cpu := func(subject string, rise float64) summary.Result {
		return as(changed(subject, summary.Worse, rise, rise-0.02, rise+0.02), "cpu-process", unit.SecondsPerByte, false)
	}
	lost := func(r summary.Result) summary.Result {
		d := *r.Change
		d.Value, d.Interval = 1e9*d.Value, summarytest.Between(1e9**d.Low, 1e9**d.High)
		r.Change, r.Difference = nil, &d
		return r
	}
	dead := lost(changed("fast", summary.Worse, -1, -1.02, -0.98))
	apart := []summary.Result{fast, slow, cpu("fast", 0.6), cpu("slow", 0.2)}
	encrypts := func(subject, status string) summary.Check {
		return summary.Check{Subject: subject, Check: "encryption", Status: status}
	}
	for name, c := range map[string]struct {
		results []summary.Result
		checks  []summary.Check
		missing []summary.Skip
		want    []string // general use, low resource use, encryption
	}{
		"clear":              {results: apart, want: []string{"fast", "slow", ""}},
		"intervals overlap":  {results: []summary.Result{fast, changed("near", summary.Worse, -0.13, -0.15, -0.11)}, want: []string{"", "", ""}},
		"no intervals":       {results: []summary.Result{fast, changed("once", summary.Inconclusive, -0.9)}, want: []string{"", "", ""}},
		"only one encrypts":  {results: apart, checks: []summary.Check{encrypts("fast", "unknown"), encrypts("slow", "yes")}, want: []string{"fast", "slow", "slow"}},
		"both encrypt":       {results: apart, checks: []summary.Check{encrypts("fast", "yes"), encrypts("slow", "yes")}, want: []string{"fast", "slow", "fast"}},
		"a check fails":      {results: apart, checks: []summary.Check{{Subject: "fast", Check: "mtu", Status: "no"}}, want: []string{"slow", "slow", ""}},
		"a result is absent": {results: apart, missing: []summary.Skip{{Scope: summary.Scope{Subject: "slow"}}}, want: []string{"fast", "fast", ""}},
		"one fell to zero":   {results: []summary.Result{dead, lost(slow), as(fast, "latency-p50", unit.Second, true), as(changed("slow", summary.Worse, 0.5, 0.4, 0.6), "latency-p50", unit.Second, true)}, want: []string{"slow", "", ""}},
		"nothing to choose":  {results: []summary.Result{fast}},
	} {
		s := summaryOf(c.results...)
		s.Checks, s.Missing = c.checks, c.missing
		var got []string
		for _, p := range view.New(s).Picks() {
			got = append(got, p.Subject)
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestAWarningOnTheBaselineMarksTheSentence(t *testing.T) {
	s := summaryOf(changed("x", summary.Worse, -0.3, -0.4, -0.2), changed("y", summary.Worse, -0.3, -0.4, -0.2))
	s.Warnings = []summary.Warning{
		{Code: "at-ceiling", Scope: summary.Scope{Subject: "host"}, Message: "m"},
		{Code: "drift", Scope: summary.Scope{Subject: "y"}, Message: "m"},
	}
	answer := view.New(s).Answer()
	if !slices.Equal(answer[0].Notes, []int{1}) || !slices.Equal(answer[1].Notes, []int{1, 2}) {
		t.Errorf("got %v", answer)
	}
}

func TestSweepsRunFromTheSmallestValue(t *testing.T) {
	s := summarytest.Large()
	slices.Reverse(s.Results)
	var got []string
	for _, sweep := range view.New(s).Sweeps() {
		for _, step := range sweep.Steps {
			got = append(got, sweep.Param+"="+step.Value)
		}
	}
	if want := []string{"streams=1", "streams=2", "streams=4", "streams=8"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestTheCommandIsQuotedForAShell(t *testing.T) {
	s := &summary.Summary{Method: summary.Method{Runs: []summary.Run{{Command: []string{"run", "--subject", "a=host,dir=/x y", "it's $(x)"}}}}}
	if got, want := view.New(s).Sources()[0].Text, `tare run --subject 'a=host,dir=/x y' 'it'\''s $(x)'`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
