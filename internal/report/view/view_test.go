package view_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"tare/internal/analysis"
	"tare/internal/record"
	"tare/internal/report/view"
	"tare/internal/summary"
	"tare/internal/summary/summarytest"
)

var (
	changed = summarytest.Changed
	latency = record.LatencyP50.Metric().AsPrimary()
)

func viewOf(results ...summary.Result) *view.View {
	s := summarytest.Of(results...)
	analysis.Advise(s)
	return view.New(s)
}

func TestSentencesComeFromTheNumbers(t *testing.T) {
	open := changed("x", summary.Inconclusive, -0.04, -0.1, 0.02)
	open.Change.MoreRounds = 20
	loss := summarytest.As(record.Loss.Metric().AsPrimary(), changed("x", summary.Worse, 0.03, 0.02, 0.04))
	loss.Change, loss.Difference = nil, loss.Change
	same, worse := changed("x", summary.Same, 0.01, -0.01, 0.03), changed("x", summary.Worse, -0.31, -0.34, -0.28)
	swept := worse
	swept.Wording.Params = "streams=4"
	cpu := summarytest.As(record.CPUProcess.Metric(), changed("x", summary.Worse, 0.25, 0.2, 0.3))
	says := func(want string, results ...summary.Result) {
		t.Helper()
		if got := fmt.Sprint(viewOf(results...).Answer()); !strings.Contains(got, want) {
			t.Errorf("got %s\nwant %s", got, want)
		}
	}
	onePair := changed("x", summary.Worse, -0.31, -0.34, -0.28)
	onePair.Change.Pairs = 1
	says("than host on these nodes.", onePair)
	says("throughput with streams=4 (28", swept)
	says("x has 31% less TCP throughput (28 to 34%) than host.", worse)
	says("(29.8 to 30.3%)", changed("x", summary.Worse, -0.3, -0.303, -0.298))
	says("x shows no difference from host beyond ±5%.", same)
	says("x against host is not settled: its TCP throughput is within -10 to +2.0%. It needs about 20 more", open)
	says("x has more TCP loss (+3.00 pt, +2.00 to +4.00 pt) than host.", loss)
	says("Taken at face value, it has 20% less TCP throughput.", changed("x", summary.Inconclusive, -0.2))
	says("Other results: 1 the same.", same, summarytest.As(latency, open))
	says("x has 32.6 times the median TCP latency (30.0 to 35.0) of host.",
		summarytest.As(latency, changed("x", summary.Worse, 31.62, 29, 34)))
	says("50% higher median TCP latency (40 to 60%) but 10% more TCP throughput (8.0 to 12%) than",
		changed("x", summary.Better, 0.1, 0.08, 0.12),
		summarytest.As(latency, changed("x", summary.Worse, 0.5, 0.4, 0.6)))
	says("25% more CPU for the same tcp-stream work (20 to 30%), "+
		"so a node that does only such work needs 20% of its CPU free", same, cpu)
}

func TestTheAnswerNamesASlowNodeOrSaysThatNoneWasFound(t *testing.T) {
	for want, change := range map[string]func(*summary.Summary){
		"node4 sends 30% slower (27 to 33%) than the other 5, in TCP throughput.": func(*summary.Summary) {},
		"node4 receives 30% slower": func(s *summary.Summary) { s.Results[0].Wording.Sender = "server" },
		"node4 as a client has 30% less TCP throughput (27 to 33%) than the other 5.": func(s *summary.Summary) {
			s.Results[0].Wording.Sender = ""
		},
		"None of the 6 nodes was shown to be slow. The worst figure is node4's": func(s *summary.Summary) {
			s.Nodes[3].Slow = false
		},
	} {
		s := summarytest.Tour()
		change(s)
		if got := fmt.Sprint(view.New(s).Answer()); !strings.Contains(got, want) {
			t.Errorf("got %s\nwant %s", got, want)
		}
	}
}

func TestAPairThatNeverPartedHasOneRow(t *testing.T) {
	s := summarytest.Tour()
	client, server := &s.Nodes[3], &s.Nodes[10]
	client.Slow, client.Rechecked, client.Partner = false, false, server.Node
	server.Change, server.Partner = client.Change, client.Node
	if rows := view.New(s).NodeTable().Rows; len(rows) != 1 || rows[0][0].Text != "node4 with node5" {
		t.Errorf("got %v", rows)
	}
}

func TestTheResourcesOfAToursManyNodesAreCutShort(t *testing.T) {
	s := summarytest.Tour()
	for i := range 1000 {
		s.Resources = append(s.Resources, summary.Resource{Node: fmt.Sprint("node", i), Cores: new(1.0)})
	}
	if rows := view.New(s).ResourceTable().Rows; len(rows) != 9 || rows[8][0].Text != "992 more" {
		t.Errorf("got %d rows, the last %v", len(rows), rows[len(rows)-1])
	}
}

func TestWhatSeveralSubjectsSkipIsNamedOnce(t *testing.T) {
	s := summarytest.Of()
	for _, subject := range []string{"a", "b", "c"} {
		scope := summary.Scope{Subject: subject}
		s.Skipped = append(s.Skipped, summary.Skip{Scope: scope, Check: "policy", Reason: "no API"})
	}
	s.Skipped = append(s.Skipped, summary.Skip{Scope: summary.Scope{Subject: "d"}, Reason: "needs root"})
	got, want := fmt.Sprint(view.Absent(s.Skipped)), "[{check policy on a, b and c no API} {d needs root}]"
	if got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	var sweep []summary.Skip
	for _, verb := range []string{"get", "list", "update"} {
		scope := summary.Scope{Subject: "a", Workload: "api", Label: "api,verb=" + verb}
		sweep = append(sweep, summary.Skip{Scope: scope, Reason: "no API"})
	}
	if got, want := fmt.Sprint(view.Absent(sweep)), "[{api (3 variants) on a no API}]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if got, want := view.AbsentLine(s.Skipped), "check policy on 3 set-ups; d"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestGradesShowHowCertainTheyAre(t *testing.T) {
	for want, r := range map[string]summary.Result{
		"A -4.0%":   changed("x", summary.Same, -0.04, -0.05, -0.03),
		"A +60%":    changed("x", summary.Better, 0.6, 0.5, 0.7),
		"B -10%":    changed("x", summary.Worse, -0.1, -0.15, -0.06),
		"C -31%":    changed("x", summary.Worse, -0.31, -0.34, -0.28),
		"D -50%":    changed("x", summary.Worse, -0.5, -0.6, -0.41),
		"A–C -8.0%": changed("x", summary.Inconclusive, -0.08, -0.2, 0.04),
		"C? -20%":   changed("x", summary.Inconclusive, -0.2),
		"D +60%":    summarytest.As(latency, changed("x", summary.Worse, 0.6, 0.5, 0.7)),
	} {
		if got := viewOf(r).GradeTable().Rows[1][1].String(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestAPickNamesItsRivals(t *testing.T) {
	fast := changed("fast", summary.Worse, -0.1, -0.12, -0.08)
	for want, other := range map[string]summary.Result{
		"ahead of slow, the next best, across 1 result": changed("slow", summary.Worse, -0.5, -0.52, -0.48),
		"fast and near cannot be told apart":            changed("near", summary.Worse, -0.13, -0.15, -0.11),
	} {
		v := viewOf(fast, other)
		if got := v.Why(v.Picks[0]).String(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestTextIsCutByItsWidth(t *testing.T) {
	const text = "東京e\u0301x"
	got := []string{view.Head(text, 3), view.Head(text, 5), view.Tail(text, 1), view.Tail(text, 5), view.Tail(text, 6)}
	want := []string{"東", "東京e\u0301", "x", "京e\u0301x", text}
	if view.Width(text) != 6 || !slices.Equal(got, want) {
		t.Errorf("got the width %d and %q, want 6 and %q", view.Width(text), got, want)
	}
}

func TestAWarningOnTheBaselineMarksTheSentence(t *testing.T) {
	s := summarytest.Of(changed("x", summary.Worse, -0.3), changed("y", summary.Worse, -0.3))
	s.Warnings = []summary.Warning{
		{Code: "at-ceiling", Scope: summary.Scope{Subject: "host"}, Message: "m"},
		{Code: "drift", Scope: summary.Scope{Subject: "y"}, Message: "m"},
	}
	answer := view.New(s).Answer()
	if !slices.Equal(answer.Decision.Notes, []int{1}) || !slices.Equal(answer.Findings[0].Notes, []int{1, 2}) {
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
	command := []string{"run", "--subject", "a=host,dir=/x y", "it's $(x)"}
	s := &summary.Summary{Method: summary.Method{Runs: []summary.Run{{Command: command}}}}
	if got, want := view.New(s).Sources()[0].Text, `tare run --subject 'a=host,dir=/x y' 'it'\''s $(x)'`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
