package analysis

import (
	"slices"
	"strings"
	"testing"

	"tare/internal/record"
	"tare/internal/summary"
	"tare/internal/summary/summarytest"
	"tare/internal/unit"
	"tare/internal/vocab"
)

// worse returns a throughput that is established to have changed so, give or take 2%.
func worse(subject string, change float64) summary.Result {
	return summarytest.Changed(subject, summary.Worse, change, change-0.02, change+0.02)
}

func moreCPU(subject string, rise float64) summary.Result {
	return summarytest.As(record.CPUProcess.Metric(), worse(subject, rise))
}

// byDifference returns the result as it is where some round gave zero.
func byDifference(r summary.Result) summary.Result {
	d := *r.Change
	d.Value, d.Interval = 1e9*d.Value, summarytest.Between(1e9**d.Low, 1e9**d.High)
	r.Change, r.Difference = nil, &d
	return r
}

func TestPicks(t *testing.T) {
	fast, slow := worse("fast", -0.1), worse("slow", -0.5)
	clear := []summary.Result{fast, slow, moreCPU("fast", 0.6), moreCPU("slow", 0.2)}
	latency := record.LatencyP50.Metric().AsPrimary()
	moreErrors := summarytest.As(record.Loss.Metric().AsPrimary(), fast)
	moreErrors.Change, moreErrors.Difference = nil, &summary.Change{
		Value: 0.25, Verdict: summary.Worse, Against: slow.Place,
	}
	encrypts := func(subject string, status vocab.Status) summary.Check {
		return summary.Check{Subject: subject, Proves: vocab.Encryption, Status: status}
	}
	for name, c := range map[string]struct {
		results []summary.Result
		checks  []summary.Check
		missing []summary.Skip
		want    []string // general use, low resource use and encryption, as far as they apply
	}{
		"clear":             {results: clear, want: []string{"fast", "slow"}},
		"nothing to choose": {results: []summary.Result{fast}},
		"intervals overlap": {results: []summary.Result{fast, worse("near", -0.13)}, want: []string{""}},
		"no intervals": {
			results: []summary.Result{fast, summarytest.Changed("once", summary.Inconclusive, -0.9)},
			want:    []string{""},
		},
		"only one encrypts": {
			results: clear, checks: []summary.Check{encrypts("fast", vocab.No), encrypts("slow", vocab.Yes)},
			want: []string{"fast", "slow", "slow"},
		},
		"one may encrypt": {
			results: clear, checks: []summary.Check{encrypts("fast", vocab.Unknown)},
			want: []string{"fast", "slow", ""},
		},
		"both encrypt": {
			results: clear, checks: []summary.Check{encrypts("fast", vocab.Yes), encrypts("slow", vocab.Yes)},
			want: []string{"fast", "slow", "fast"},
		},
		"a check finds a fault": {
			results: clear, checks: []summary.Check{{Subject: "fast", Status: vocab.No}},
			want: []string{"slow", "slow"},
		},
		"a result is absent": {
			results: clear, missing: []summary.Skip{{Scope: summary.Scope{Subject: "slow"}}},
			want: []string{"fast", "fast"},
		},
		"the faster one has more errors": {
			results: append([]summary.Result{moreErrors}, clear...), want: []string{"slow", "slow"},
		},
		"one fell to zero": {
			results: []summary.Result{
				byDifference(worse("fast", -1)), byDifference(slow),
				summarytest.As(latency, fast), summarytest.As(latency, worse("slow", 0.5)),
			},
			want: []string{"slow"},
		},
	} {
		s := summarytest.Of(c.results...)
		s.Checks, s.Missing = c.checks, c.missing
		var got []string
		for _, p := range picks(s) {
			got = append(got, p.Subject)
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestARunGivesItsGradesAndHeadroom(t *testing.T) {
	f := ordinary().change(func(t *record.Trial) {
		t.Values[record.CPUProcess] = either(t.Subject == "b", 1.25e-9, 1e-9)
	})
	f.workload().Metrics = append(f.workload().Metrics, record.CPUProcess.Metric().In(unit.SecondsPerByte))
	s := f.summary(t)
	want := summary.Grade{Scope: s.Results[1].Scope(), Letter: "B", Best: "B", Worst: "C"}
	if !slices.Equal(s.Grades, []summary.Grade{want}) {
		t.Errorf("got the grades %+v, want %+v", s.Grades, want)
	}
	if h := s.Headroom; len(h) != 1 || !near(h[0].Free, 0.2, 1e-9) || *h[0].Low >= 0.2 || *h[0].High <= 0.2 {
		t.Errorf("25%% more CPU needs 20%% free, yet: %+v", h)
	}
}

func TestNoHeadroomWithoutAnEstablishedRise(t *testing.T) {
	r := moreCPU("x", 0.25)
	r.Change.Verdict = summary.Inconclusive
	if got := headroom(summarytest.Of(r)); len(got) > 0 {
		t.Errorf("got %v", got)
	}
}

func TestPicksAreOnlyAmongRivalNetworks(t *testing.T) {
	for name, edit := range map[string]func(*summary.Summary){
		"before and after": func(s *summary.Summary) { s.Subjects[2].Kind = s.Subjects[1].Kind },
		"a switch":         func(s *summary.Summary) { s.Subjects[2].IsState = true },
		"disks": func(s *summary.Summary) {
			for i := range s.Results {
				s.Results[i].Loads = vocab.Storage
			}
		},
	} {
		s := summarytest.Of(worse("fast", -0.1), worse("slow", -0.5))
		if got := picks(s); len(got) != 1 || strings.Contains(got[0].Rule, "check") {
			t.Fatalf("where no check ran, got %+v", got)
		}
		if edit(s); len(picks(s)) > 0 {
			t.Errorf("%s: got %+v", name, picks(s))
		}
	}
}

func TestNoHeadroomAtACeiling(t *testing.T) {
	s := summarytest.Of(moreCPU("x", 0.25), moreCPU("y", 0.25))
	s.Warnings = []summary.Warning{{Code: atCeiling, Scope: s.Results[1].Scope()}}
	if got := headroom(s); len(got) != 1 || got[0].Subject != "y" {
		t.Errorf("got %v", got)
	}
}
