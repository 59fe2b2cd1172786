package view_test

import (
	"slices"
	"strings"
	"testing"

	"tare/internal/analysis"
	"tare/internal/param"
	"tare/internal/record"
	"tare/internal/report/gate"
	"tare/internal/report/view"
	"tare/internal/summary"
	"tare/internal/unit"
	"tare/internal/vocab"
)

// endedInError stands in the place of a trial's failed requests.
const endedInError = -1

// A step is one subject's trials at one length of the pause, each with so many failed requests of 1500.
type step struct {
	subject, pause string
	failed         []int
}

// changes summarises steps. None of its names are those of the real workload, as only their meaning may count.
func changes(t *testing.T, steps ...step) *summary.Summary {
	t.Helper()
	run := &record.Run{End: &record.End{Stop: vocab.StopRounds}}
	for _, s := range steps {
		cell, id := record.Cell{Subject: s.subject}, "swap,nap="+s.pause
		if !slices.ContainsFunc(run.Plan.Subjects, func(o record.Subject) bool { return o.Name == s.subject }) {
			run.Plan.Subjects = append(run.Plan.Subjects, record.Subject{Name: s.subject})
		}
		if run.Plan.Workload(id).ID == "" {
			run.Plan.Workloads = append(run.Plan.Workloads, record.Workload{
				ID: id, Kind: "swap", Params: param.Values{"nap": param.Text(s.pause)}, Shown: []string{"nap"},
				Meanings: param.Meanings{"nap": {About: param.Grace}},
				Metrics: []record.Metric{
					{
						Name: "lost", Unit: unit.Count, Better: vocab.Lower, CanBeZero: true, Primary: true,
						Role: record.FailedRequests,
					},
					{Name: "hole", Unit: unit.Second, Better: vocab.Lower, CanBeZero: true, Role: record.LongestGap},
				},
			})
		}
		w := run.Plan.Workload(id)
		w.Cells = append(w.Cells, cell)
		for i, failed := range s.failed {
			trial := record.Trial{Cell: cell, Workload: id, Round: i + 1, Batch: i + 1, Error: "no pod"}
			if failed != endedInError {
				trial.Error, trial.Asked, trial.Disruption = "", 1500, &record.Disruption{}
				trial.Values = map[record.MetricName]float64{"lost": float64(failed), "hole": float64(failed) / 500}
			}
			if failed > 0 {
				trial.Disruption.Failures = map[string]int64{"refused": int64(failed)}
			}
			run.Trials = append(run.Trials, trial)
		}
	}
	s, err := analysis.Summarise([]analysis.Side{{Runs: []*record.Run{run}}}, analysis.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestTheAnswerClaimsOnlyThePauseThatTheDataSupport(t *testing.T) {
	clean, bad := make([]int, 8), []int{0, 25, 5}
	for want, steps := range map[string][]step{
		"no request failed, in 12,000 over 8 trials, and there was no gap.":                  {{"a", "2s", clean}},
		"30 of 4,500 requests failed, in 2 of 3 trials (refused 30). The longest gap was 50": {{"a", "0s", bad}},
		"Nothing is known of 1 more trial": {{
			"a", "2s", []int{0, endedInError},
		}},
		"nap was tried at 0.5 s, 2 s and 10 s; with 2 s or more no request failed, in 24,000 over 16 trials; " +
			"with 0.5 s, 30 of 4,500 requests failed": {{"a", "10s", clean}, {"a", "2s", clean}, {"a", "500ms", bad}},
		"with 5 s or more no request failed, in 12,000":  {{"a", "1s", clean}, {"a", "2s", bad}, {"a", "5s", clean}},
		"and 2 s; none was enough: even with 2 s, 30 of": {{"a", "1s", clean}, {"a", "2s", bad}},
		"and 2 s; with 2 s it is not known":              {{"a", "1s", bad}, {"a", "2s", []int{0, endedInError}}},
		"and 5 s; with 5 s it is not known":              {{"a", "1s", clean}, {"a", "5s", []int{endedInError}}},
	} {
		if got := view.New(changes(t, steps...)).Answer().Decision.Text; !strings.Contains(got, want) {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestNoFailuresAreAValueThatGates(t *testing.T) {
	clean := make([]int, 8)
	for want, failed := range map[summary.GateStatus][]int{
		summary.Passed: clean, summary.Tripped: {20, 25, 22, 30, 24, 21, 26, 23},
		summary.Undecided: {0, 0, 0, 3, 0, 0, 0, 0},
	} {
		s := changes(t, step{"a", "2s", clean}, step{"b", "2s", failed})
		if got := gate.Judge(s, []gate.Condition{gate.Worse}); got.Status != want {
			t.Errorf("%v against none: %+v", failed, got)
		}
	}
}
