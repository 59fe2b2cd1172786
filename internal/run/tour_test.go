package run_test

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"tare/internal/analysis"
	"tare/internal/record"
	"tare/internal/run/runtest"
	"tare/internal/summary"
	"tare/internal/vocab"
	"tare/internal/workload"
)

func touring(t *testing.T, nodes int, flags ...string) *fixture {
	t.Helper()
	return planned(t, append(flags, fmt.Sprint("subject=b=remote,pairs=all,nodes=", nodes))...)
}

// slowAs makes a node lose 30% in a role.
func (f *fixture) slowAs(role vocab.Role, node string) *fixture {
	f.Speed = func(_ string, _ vocab.Path, client, server string) float64 {
		if role == vocab.Client && client == node || role == vocab.Server && server == node {
			return 0.7
		}
		return 1
	}
	return f
}

func (f *fixture) summary() *summary.Summary {
	f.t.Helper()
	s, err := analysis.Summarise([]analysis.Side{{Runs: []*record.Run{f.Run}}}, analysis.Options{})
	if err != nil {
		f.t.Fatal(err)
	}
	return s
}

// names demands the nodes that are called slow, each written node/role, and that each lost 30%.
func (f *fixture) names(want ...string) *fixture {
	f.t.Helper()
	got := map[string]bool{}
	for _, n := range f.summary().Nodes {
		if !n.Slow {
			continue
		}
		got[n.Node+"/"+string(n.Role)] = true
		if low, high, _ := n.Change.Bounds(); low < -0.31 || high > -0.29 {
			f.t.Errorf("%s has the change %v (%v to %v), want -0.3", n.Node, n.Change.Value, low, high)
		}
	}
	if !slices.Equal(slices.Sorted(maps.Keys(got)), want) {
		f.t.Errorf("the slow nodes are %v, want %v", got, want)
	}
	return f
}

// turns counts the trials of a cell in which each node had a role.
func (f *fixture) turns(cell string, role vocab.Role) map[string]int {
	counts := map[string]int{}
	for _, t := range f.of(cell) {
		counts[t.Nodes.In(role)]++
	}
	return counts
}

func (f *fixture) everyNodeHasTurns(nodes, turns int) *fixture {
	f.t.Helper()
	for _, role := range []vocab.Role{vocab.Client, vocab.Server} {
		counts := f.turns("b/pod", role)
		if len(counts) != nodes || slices.ContainsFunc(slices.Collect(maps.Values(counts)), func(n int) bool {
			return n != turns
		}) {
			f.t.Errorf("as %s: want %d turns for each of %d nodes, got %v", role, turns, nodes, counts)
		}
	}
	return f
}

func TestATourGrowsWithTheNodesAndFindsTheSlowOne(t *testing.T) {
	f := touring(t, 40, "path=pod").slowAs(vocab.Server, "node7").measure().ends(vocab.StopEveryNode, "")
	f.everyNodeHasTurns(40, 4).names("node7/server")
	for i, pod := range f.of("b/pod") {
		if host := f.of("b/host")[i]; fmt.Sprint(host.Nodes) != fmt.Sprint(pod.Nodes) || host.Round != pod.Round {
			t.Fatalf("the paths of a round are on different nodes: %+v, %+v", host, pod)
		}
	}
	partners := map[string]bool{}
	for _, r := range f.Rechecks {
		partners[r.Nodes.In(vocab.Client)] = true
	}
	if len(f.Rechecks) != 2*2*8 || len(partners) < 3 {
		t.Errorf("want eight rounds on each path, with several partners: %d rechecks with %v",
			len(f.Rechecks), partners)
	}
}

func TestAHealthyFleetNeedsNoRecheck(t *testing.T) {
	f := touring(t, 5, "path=pod").measure().ends(vocab.StopEveryNode, "").everyNodeHasTurns(5, 5).names()
	if len(f.Rechecks) > 0 || len(f.summary().Nodes) != 5*2*2 {
		t.Errorf("got %d rechecks and the rows %+v", len(f.Rechecks), f.summary().Nodes)
	}
}

func TestOfAFewPairsOnlyTheSlowEndIsNamed(t *testing.T) {
	for _, role := range []vocab.Role{vocab.Client, vocab.Server} {
		t.Run(string(role), func(t *testing.T) {
			node := map[vocab.Role]string{vocab.Client: "node3", vocab.Server: "node4"}[role]
			planned(t, "subject=b=remote,pairs=2,nodes=4", "path=pod").slowAs(role, node).measure().
				names(node + "/" + string(role))
		})
	}
}

func TestDistanceDoesNotConvictANode(t *testing.T) {
	f := planned(t, "subject=b=remote,pairs=2,nodes=4", "path=pod").slowAs(vocab.Client, "node3")
	f.Zones = map[string]string{"node1": "east", "node2": "east", "node3": "west", "node4": "west"}
	warnings := f.measure().names().summary().Warnings
	if len(f.Rechecks) > 0 || !slices.ContainsFunc(warnings, func(w summary.Warning) bool {
		return w.Code == "unequal-nodes" && strings.Contains(w.Message, "node3, node4")
	}) {
		t.Errorf("got %d rechecks and the warnings %+v", len(f.Rechecks), warnings)
	}
}

func TestANodeThatCannotBeHadIsLeftOutWithItsReason(t *testing.T) {
	f := touring(t, 6, "rounds=3", "path=pod").failing(runtest.Occupy, errBroken, func(e runtest.Event) bool {
		return e.Detail == "node4"
	})
	f.measure().ends(vocab.StopEveryNode, "").everyNodeHasTurns(5, 3).
		skips(record.Skip{Subject: "b", Nodes: []string{"node4"}, Reason: "broken"})
}

func TestABudgetCutsATourShortAndSaysWhichNodesItMissed(t *testing.T) {
	f := touring(t, 20, "budget=5s", "path=pod").measure().ends(vocab.StopBudget, "")
	f.skips(record.Skip{
		Subject: "b", Nodes: []string{"node17", "node18", "node19", "node20"}, Reason: "the budget ran out first",
	})
}

func TestPairsAreLoadedSideBySideOnlyWhereThatIsAllowedAndFair(t *testing.T) {
	for name, c := range map[string]struct {
		flags  []string
		kernel string
		want   int64
	}{
		"not allowed":   {want: 1},
		"allowed":       {flags: []string{"allow=disruptive"}, want: 4},
		"on one kernel": {flags: []string{"allow=disruptive"}, kernel: "shared", want: 1},
	} {
		t.Run(name, func(t *testing.T) {
			f := touring(t, 8, append(c.flags, "path=pod")...).slowAs(vocab.Client, "node2")
			var loads, most atomic.Int64
			f.Kernel = c.kernel
			f.Before = func(_ context.Context, e runtest.Event) error {
				if e.Step == runtest.Trial {
					most.Store(max(most.Load(), loads.Add(1)))
				}
				return nil
			}
			f.After = func(runtest.Event, *workload.Outcome) { loads.Add(-1) }
			f.measure().ends(vocab.StopEveryNode, "").everyNodeHasTurns(8, 4).names("node2/client")
			if most.Load() != c.want {
				t.Errorf("%d loads ran at once, want %d", most.Load(), c.want)
			}
			for i, r := range f.Rechecks[1:] {
				if r.Start < f.Rechecks[i].Start+f.Rechecks[i].Elapsed-1e-6 {
					t.Errorf("a recheck was not alone: %+v", r)
				}
			}
		})
	}
}

func TestSubjectsOnOtherNodesGetThreePairsAndTheirHostPath(t *testing.T) {
	for name, c := range map[string]struct {
		b            string
		nodes, pairs int
	}{
		"another cluster":     {"cluster=two", 3, 3},
		"the user's own word": {"cluster=two,pairs=1", 1, 1},
		"the same nodes":      {"speed=900", 1, 0},
	} {
		t.Run(name, func(t *testing.T) {
			f := planned(t, "subject=a=remote,nodes=9", "subject=b=remote,nodes=9,"+c.b,
				"path=pod", "rounds=6").measure()
			s := f.summary()
			change := s.Results[slices.IndexFunc(s.Results, func(r summary.Result) bool {
				return r.Change != nil
			})].Change
			if got := len(f.turns("b/pod", vocab.Client)); got != c.nodes || change.Pairs != c.pairs {
				t.Errorf("got %d clients and the change %+v", got, change)
			}
			if isApart := c.pairs > 0; (len(f.of("b/host")) > 0) != isApart || (len(s.Shares) > 0) != isApart {
				t.Errorf("got %d trials on the host path, and the shares %+v", len(f.of("b/host")), s.Shares)
			}
			if warned := slices.ContainsFunc(s.Warnings, func(w summary.Warning) bool {
				return w.Code == "one-pair"
			}); warned != (c.pairs == 1) {
				t.Errorf("got the warnings %+v", s.Warnings)
			}
		})
	}
}

func TestTwoSubjectsOfOneClusterTourTogether(t *testing.T) {
	f := touring(t, 6, "subject=a=remote,pairs=all,nodes=6,speed=2000", "path=pod").measure()
	if change := f.summary().Results[1].Change; change.Pairs != 0 || change.Verdict != summary.Worse {
		t.Errorf("got %+v", change)
	}
}

func TestWhatHappensToPodsIsSavedAndReported(t *testing.T) {
	f := planned(t, "rounds=4", "subject=a=fake", "subject=b=fake")
	f.After = func(e runtest.Event, _ *workload.Outcome) {
		if e.Subject == "b" && e.Count == 2 {
			f.Happen("b", record.Event{Kind: record.NodeChanged, Role: vocab.Server, Node: "node2", To: "node9"})
		}
	}
	warnings := f.measure().summary().Warnings
	if len(f.Events) != 1 || f.Events[0].Subject != "b" || f.Events[0].Noted.Duration() < 100*time.Millisecond ||
		!slices.ContainsFunc(warnings, func(w summary.Warning) bool {
			return w.Code == "node-changed" && strings.Contains(w.Message, "server moved from node2 to node9")
		}) {
		t.Errorf("got the events %+v and the warnings %+v", f.Events, warnings)
	}
}
