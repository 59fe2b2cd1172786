package view_test

import (
	"fmt"
	"strings"
	"testing"

	"tare/internal/analysis"
	"tare/internal/param"
	"tare/internal/record"
	"tare/internal/report/view"
	"tare/internal/summary"
	"tare/internal/summary/summarytest"
	"tare/internal/vocab"
)

// twoClusters has b against a, with these answers of the policy check.
func twoClusters(r summary.Result, a, b vocab.Status) *summary.Summary {
	r.Change.Against = summary.Place{Subject: "a", Path: vocab.Pod}
	s := summarytest.Of(r)
	s.Baseline, s.Subjects[0], s.Results[0].Place = "a", summary.Subject{Name: "a"}, r.Change.Against
	for i, status := range []vocab.Status{a, b} {
		s.Checks = append(s.Checks, summary.Check{
			Subject: s.Subjects[i].Name, Check: "policy", Status: status, Fault: "does not enforce NetworkPolicy",
		})
	}
	return s
}

func TestTheDecisionIsWhatMattersMost(t *testing.T) {
	open := func() summary.Result { return changed("b", summary.Inconclusive, 0.01, -0.17, 0.23) }
	slower := func() summary.Result { return changed("b", summary.Worse, -0.31, -0.34, -0.28) }
	with := func(s *summary.Summary, edit func(*summary.Summary)) *summary.Summary { edit(s); return s }
	cpu := func(low float64) summary.Result {
		return summarytest.As(record.CPUProcess.Metric(), changed("b", summary.Worse, low+0.02, low, low+0.04))
	}
	same := changed("b", summary.Same, 0, -0.01, 0.01)
	for want, s := range map[string]*summary.Summary{
		"Choose b: a does not enforce NetworkPolicy. Their TCP throughput is within -17 to +23%.": twoClusters(
			open(), vocab.No, vocab.Yes),
		"Choose b: a does not enforce NetworkPolicy. b has 31% less TCP": twoClusters(slower(), vocab.No, vocab.Yes),
		"a does not enforce NetworkPolicy.":                              twoClusters(open(), vocab.No, vocab.Unknown),
		"each of a and b does not":                                       twoClusters(open(), vocab.No, vocab.No),
		"Choose a: b has 31% less TCP throughput":                        twoClusters(slower(), vocab.Yes, vocab.Yes),
		"b against a is not settled: its TCP throughput is within -17 to +23%. About 4 min more may settle the one " +
			"open result: tare run --resume r.jsonl": with(twoClusters(open(), vocab.Yes, vocab.Yes),
			func(s *summary.Summary) {
				s.Continuation = &summary.Continuation{
					Open: 1, Settles: 1, Time: 200, Command: strings.Fields("tare run --resume r.jsonl"),
				}
			}),
		"No: vxlan misses throughput>11Gbit, with 8.28 Gbit/s (7.95 to 8.61 Gbit/s).": summarytest.Required(),
		"node4 sends 30% slower": summarytest.Tour(),
		"The run failed":         summarytest.Failed(),
		"From night-6 on, the share of vxlan in TCP throughput has been worse: -44% against the host path, " +
			"where it was -30%": summarytest.Nights(),
		"c has 50% less TCP throughput (48 to 52%) than host. Why, in TCP throughput: it drops packets.": with(
			summarytest.Of(slower(), changed("c", summary.Worse, -0.5, -0.52, -0.48)), func(s *summary.Summary) {
				s.Causes = []summary.Cause{{Scope: summary.Scope{Subject: "c"}, Message: "it drops packets"}}
			}),
		"With 1 result missing: b has 31% less": with(summarytest.Of(slower()), func(s *summary.Summary) {
			s.Missing = []summary.Skip{{Scope: summary.Scope{Subject: "c"}, Reason: "every trial failed"}}
		}),
		"b has 42% more CPU per unit of TCP work (40 to 44%) than host. Primary results: 1 the same.": summarytest.Of(
			same, cpu(0.4)),
		"b has 52% more CPU per unit of TCP work (50 to 54%) than host. Its TCP throughput is within": summarytest.Of(
			open(), cpu(0.5)),
		"b shows no difference from host beyond ±5% in the primary results, but has 8.0% more": summarytest.Of(
			same, cpu(0.06)),
	} {
		analysis.Advise(s)
		if got := view.New(s).Answer().Decision.String(); !strings.HasPrefix(got, want) {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestOneWarningStandsForManyAlike(t *testing.T) {
	s := summarytest.Of(changed("a", summary.Same, 0), changed("b", summary.Same, 0))
	for subject, message := range [][2]string{
		{"a", "a stalled for 12 ms in 3 trials; try again"}, {"b", "b stalled for 1.5 s in 14 trials; try again"},
		{"b", "another thing"},
	} {
		s.Warnings = append(s.Warnings, summary.Warning{Code: "c", Scope: summary.Scope{Subject: message[0]}})
		s.Warnings[subject].Message = message[1]
	}
	v := view.New(s)
	if len(v.Notes) != 2 || v.Notes[0].String() != "c (a; b): for the first, "+s.Warnings[0].Message {
		t.Errorf("got %v", v.Notes)
	}
	if own := v.WarningsOn(v.Results[2]); len(own) != 2 || !strings.Contains(own[0], "1.5 s") {
		t.Errorf("b's own warnings are %q", own)
	}
}

func TestSkipsWithOneCauseTakeOneLine(t *testing.T) {
	var skips []summary.Skip
	for i := range 3000 {
		side := fmt.Sprint("side", i%23)
		skips = append(skips, summary.Skip{
			Scope: summary.Scope{Side: side}, File: fmt.Sprint(i, ".log"), Reason: side + " has no result in line 7",
		})
	}
	if got := fmt.Sprint(view.Absent(skips)); len(got) > 120 || !strings.Contains(got, "2999 more") {
		t.Errorf("got %.300s", got)
	}
}

func TestANameStandsForItsWorkload(t *testing.T) {
	s := summarytest.Of()
	for _, given := range [][3]string{{"bulk", "tcp-stream", "1"}, {"bulk", "tcp-stream", "4"}, {"one", "http", "1"}} {
		r := changed("x", summary.Worse, -0.3)
		r.Params = param.Values{"name": param.Text(given[0]), "streams": param.Literal(given[2])}
		r.Workload, r.Label, r.Wording.Name = given[1], given[1]+","+r.Params.String(), given[0]
		s.Results = append(s.Results, r)
	}
	v := view.New(s)
	for i, want := range []string{"bulk,streams=1", "bulk,streams=4", "one"} {
		if got := v.Workloads[i].Label; got != want || v.ID(got) != s.Results[i].Label {
			t.Errorf("got %s for %s, want %s", got, v.ID(got), want)
		}
	}
}
