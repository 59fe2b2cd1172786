package gate_test

import (
	"slices"
	"strings"
	"testing"

	"tare/internal/report/gate"
	"tare/internal/summary"
	"tare/internal/summary/summarytest"
	"tare/internal/unit"
	"tare/internal/vocab"
)

func TestParseConditions(t *testing.T) {
	got, err := gate.ParseConditions([]string{"worse, inconclusive", "worse"})
	if err != nil || !slices.Equal(got, []gate.Condition{gate.Worse, gate.Inconclusive}) {
		t.Errorf("got %v, %v", got, err)
	}
	for value, want := range map[string]string{
		"wrose": `did you mean "worse"`, "better": "want one of", "worse,": `""`,
	} {
		if _, err := gate.ParseConditions([]string{value}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", value, err, want)
		}
	}
}

func TestJudge(t *testing.T) {
	type edit func(*summary.Summary, *summary.Result)
	verdict := func(v summary.Verdict, value float64) edit {
		return func(_ *summary.Summary, r *summary.Result) {
			r.Change.Verdict, r.Change.Value, r.Change.Interval = v, value, summarytest.Between(value-0.04, value+0.04)
			r.Change.LossRuledOut = value > -0.01
		}
	}
	check := func(status, expect vocab.Status) edit {
		return func(s *summary.Summary, _ *summary.Result) {
			s.Checks = []summary.Check{{Subject: "x", Check: "encryption", Status: status, Expect: expect}}
		}
	}
	worse, inconclusive := []gate.Condition{gate.Worse}, []gate.Condition{gate.Inconclusive}
	unproven := []gate.Condition{gate.Unproven}
	ends := func(stop vocab.Stop) edit {
		return func(s *summary.Summary, _ *summary.Result) { s.Method.Runs = []summary.Run{{Stop: stop}} }
	}
	share := func(v summary.Verdict) edit {
		return func(s *summary.Summary, _ *summary.Result) {
			s.Sides = []string{"before", "after"}
			s.Shares = []summary.Share{{Over: "host", Change: summary.Change{Value: -0.2, Verdict: v}}}
		}
	}
	for _, c := range []struct {
		name   string
		failOn []gate.Condition
		edit   edit
		want   string // part of the one reason, after a ? if it leaves the gate undecided; empty for none
	}{
		{"same", worse, verdict(summary.Same, -0.01), ""},
		{"better", worse, verdict(summary.Better, 0.3), ""},
		{"beyond the margin", worse, verdict(summary.Worse, -0.051), "x/pod tcp-rr rate: worse than host by 5.1%"},
		{"worse is unproven", unproven, verdict(summary.Worse, -0.3), "worse than host by 30.0%"},
		{"a loss is possible", unproven, verdict(summary.Inconclusive, -0.03), "may be worse by up to 7.0%"},
		{"a loss is ruled out", unproven, verdict(summary.Inconclusive, 0.2), ""},
		{"ruled out, with worse", worse, verdict(summary.Inconclusive, 0.2), ""},
		{"ruled out, with inconclusive", inconclusive, verdict(summary.Inconclusive, 0.2), "inconclusive against"},
		{"failures hide a loss", unproven, func(_ *summary.Summary, r *summary.Result) {
			r.Failed, r.Change.Verdict = 2, summary.Inconclusive
		}, "could hide a loss"},
		{"killed", worse, ends(vocab.StopKilled), "?the run was killed"},
		{"interrupted", worse, ends(vocab.StopInterrupted), "?the run was interrupted"},
		{"killed is unproven", unproven, ends(vocab.StopKilled), "the run was killed"},
		{"a share grew", worse, share(summary.Worse), "the layer's own share, over host"},
		{"a share grew, with unproven", unproven, share(summary.Worse), "by 20.0%"},
		{"a share differs between two clusters", worse, func(s *summary.Summary, r *summary.Result) {
			share(summary.Worse)(s, r)
			s.Sides = nil
		}, ""},
		{"a share is open", unproven, share(summary.Inconclusive), ""},
		{"worse, not asked for", inconclusive, verdict(summary.Worse, -0.3), "?worse than host"},
		{"worse, with no gate", nil, verdict(summary.Worse, -0.3), ""},
		{"inconclusive", inconclusive, verdict(summary.Inconclusive, -0.3), "inconclusive against host"},
		{"inconclusive, not asked for", worse, verdict(summary.Inconclusive, -0.3), "?may be worse"},
		{"worse but not primary", worse, func(s *summary.Summary, r *summary.Result) {
			other := summary.Result{Change: &summary.Change{Value: -0.5, Verdict: summary.Worse}}
			s.Results = append(s.Results, other, *r)
		}, ""},
		{"worse by a difference", worse, func(_ *summary.Summary, r *summary.Result) {
			r.Unit, r.Value = unit.Ratio, 0.02
			r.Change, r.Difference = nil, &summary.Change{Value: 0.02, Verdict: summary.Worse}
		}, "by 2.00%"},
		{"zero", inconclusive, func(_ *summary.Summary, r *summary.Result) { r.Value = 0 }, "fell to zero"},
		{"zero where less is better", worse, func(_ *summary.Summary, r *summary.Result) {
			r.Value, r.Better = 0, "lower"
		}, ""},
		{"half the trials failed", worse, func(_ *summary.Summary, r *summary.Result) {
			r.Failed, r.Trials = 8, 16
		}, "8 of 16 trials failed"},
		{"one trial failed", worse, func(_ *summary.Summary, r *summary.Result) { r.Failed = 1 }, ""},
		{"given up", worse, func(_ *summary.Summary, r *summary.Result) { r.Failed, r.GivenUp = 4, true }, "given up"},
		{"missing", worse, func(s *summary.Summary, _ *summary.Result) {
			s.Missing = []summary.Skip{{Scope: summary.Scope{Subject: "y"}, Reason: "refused"}}
		}, "y: no result: refused"},
		{"skipped", worse, func(s *summary.Summary, _ *summary.Result) {
			s.Skipped = []summary.Skip{{Reason: "needs root"}}
		}, ""},
		{"the run failed", worse, func(s *summary.Summary, _ *summary.Result) {
			s.Method.Runs = []summary.Run{{Stop: "failed", Error: "wrong path"}}
		}, "the run failed: wrong path"},
		{"no baseline", worse, func(_ *summary.Summary, r *summary.Result) {
			r.Change = nil
		}, "no verdict was possible"},
		{"no interval", worse, func(_ *summary.Summary, r *summary.Result) {
			r.Change = &summary.Change{Value: -0.9, Verdict: summary.Inconclusive}
		}, "no verdict was possible"},
		{"no results", worse, func(s *summary.Summary, _ *summary.Result) {
			s.Results = nil
		}, "no verdict was possible"},
		{"only checks", worse, func(s *summary.Summary, r *summary.Result) {
			check("yes", "yes")(s, r)
			s.Results = nil
		}, ""},
		{"a check differs", worse, check("no", "yes"), "the answer is no, and the suite expects yes"},
		{"a check cannot tell, with no gate", nil, check("unknown", "yes"), "the answer is unknown"},
		{"a check with nothing expected", worse, check("no", ""), ""},
	} {
		s := &summary.Summary{Method: summary.Method{Margin: 0.05}, Results: []summary.Result{{
			Place: summary.Place{Subject: "x", Path: "pod"}, Label: "tcp-rr", Metric: "rate",
			Better: "higher", Primary: true, Value: 1, Trials: 40, Samples: make([]float64, 2),
			Change: &summary.Change{
				Against: summary.Place{Subject: "host"}, Interval: summarytest.Between(-0.02, 0.02),
				Verdict: summary.Same,
			},
		}}}
		c.edit(s, &s.Results[0])
		got, status := gate.Judge(s, c.failOn), summary.Tripped
		reason, undecided := strings.CutPrefix(c.want, "?")
		if undecided {
			status = summary.Undecided
		}
		switch {
		case c.want == "" && c.failOn == nil && got == nil:
		case c.want == "" && got.Status == summary.Passed && len(got.Reasons) == 0:
		case c.want != "" && got.Status == status && len(got.Reasons) == 1 && strings.Contains(got.Reasons[0], reason):
		default:
			t.Errorf("%s: got %+v, want %q", c.name, got, c.want)
		}
	}
}
