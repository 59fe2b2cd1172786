package analysis

import (
	"math"
	"slices"
	"strings"
	"testing"

	"tare/internal/lists"
	"tare/internal/record"
	"tare/internal/run/schedule"
	"tare/internal/summary"
	"tare/internal/vocab"
)

// onPairs puts each round on the next of so many pairs. Each subject is a cluster of its own unless one is named.
func (f fixture) onPairs(pairs int, cluster string) fixture {
	for i := range f.Plan.Subjects {
		s := &f.Plan.Subjects[i]
		s.Cluster = either(cluster == "", s.Name, cluster)
	}
	names := nodeNames(2 * pairs)
	return f.change(func(t *record.Trial) {
		pair := (t.Round - 1) % pairs
		t.Batch, t.Nodes = t.Round, between(names[2*pair], names[2*pair+1], 0)
	})
}

// toured returns a tour of six nodes, in which node4 sends at that part of the others' rate.
func toured(part float64) fixture {
	tour := schedule.Tour(nodeNames(6), 4, 1)
	f := newRun("prod/pod").fill(len(tour), 3e9).change(func(t *record.Trial) {
		pair := tour[t.Round-1]
		t.Batch, t.Nodes = t.Round, between(pair.Client, pair.Server, 1)
		t.Values[record.Throughput] *= either(pair.Client == "node4", part, 1)
	})
	f.End.Stop = vocab.StopEveryNode
	return f
}

// rechecked measures node4 again beside node1, and finds it at that part of node1's rate.
func (f fixture) rechecked(part float64) fixture {
	for round := 1; round <= 8; round++ {
		for node, level := range map[string]float64{"node4": part + 0.01*math.Sin(float64(round)), "node1": 1} {
			t := f.Trials[0]
			t.Round, t.Batch, t.Nodes = round, round, between(node, "node2", 0)
			t.Values = map[record.MetricName]float64{record.Throughput: 3e9 * level}
			f.Rechecks = append(f.Rechecks, record.Recheck{Trial: t, Suspect: "node4", Role: vocab.Client})
		}
	}
	return f
}

func codesOf(s *summary.Summary) []string {
	return lists.Map(s.Warnings, func(w summary.Warning) string { return w.Code })
}

func TestANodeIsNamedOnlyOnItsRechecks(t *testing.T) {
	for name, c := range map[string]struct {
		run         fixture
		slow, codes []string
	}{
		"all alike":                 {run: toured(1)},
		"not measured again":        {run: toured(0.7), codes: []string{"unequal-nodes"}},
		"slow again":                {toured(0.7).rechecked(0.7), []string{"node4"}, []string{"slow-node"}},
		"dead":                      {toured(0.3).rechecked(0.02), []string{"node4"}, []string{"slow-node"}},
		"typical when alone":        {run: toured(0.7).rechecked(1)},
		"slower, within the margin": {run: toured(0.7).rechecked(0.96)},
	} {
		s := c.run.summary(t)
		slow := lists.Filter(s.Nodes, func(n summary.Node) bool { return n.Slow })
		if names := lists.Map(slow, func(n summary.Node) string { return n.Node }); !slices.Equal(names, c.slow) {
			t.Errorf("%s: named %v", name, names)
		}
		if !slices.Equal(codesOf(s), c.codes) {
			t.Errorf("%s: warned %+v", name, s.Warnings)
		}
		if len(s.Nodes) != 12 {
			t.Errorf("%s: six nodes in two roles have %d rows", name, len(s.Nodes))
		}
	}
}

func TestASlowClientDoesNotMakeItsServersLookSlow(t *testing.T) {
	for _, n := range toured(0.5).rechecked(0.5).summary(t).Nodes {
		want := either(n.Node == "node4" && n.Role == vocab.Client, -0.5, 0)
		if !near(n.Change.Value, want, 0.03) {
			t.Errorf("%s as a %s: got %+.2f, want %+.2f", n.Node, n.Role, n.Change.Value, want)
		}
	}
}

func TestNodesThatNeverPartedAreJudgedAsAPair(t *testing.T) {
	for _, n := range newRun("prod/pod").fill(24, 3e9).onPairs(3, "").summary(t).Nodes {
		if want, known := map[string]string{"node1": "node2", "node4": "node3"}[n.Node]; known && n.Partner != want {
			t.Errorf("%s has the partner %q, want %s", n.Node, n.Partner, want)
		}
	}
	if n := toured(1).summary(t).Nodes[0]; n.Partner != "" {
		t.Errorf("%s met four nodes, and has the partner %s", n.Node, n.Partner)
	}
}

func TestRechecksStayOutOfTheSubjectsResult(t *testing.T) {
	before, after := toured(0.7).summary(t).Results[0], toured(0.7).rechecked(0.7).summary(t).Results[0]
	if before.Value != after.Value {
		t.Errorf("%v became %v", before.Value, after.Value)
	}
}

func TestASlowNodeIsToldApartByWhatTheClusterSaysOfIt(t *testing.T) {
	f := toured(0.7).rechecked(0.7)
	f.Fleets = []record.Fleet{{Subject: "prod", Nodes: lists.Map(nodeNames(6), func(name string) record.FleetNode {
		return record.FleetNode{Name: name, InstanceType: "m7i.large", Kernel: either(name == "node4", "5.10", "6.12")}
	})}}
	if w := f.summary(t).Warnings[0]; !strings.Contains(w.Message, "its kernel is 5.10, and most have 6.12") {
		t.Error(w.Message)
	}
}

func TestOnlySubjectsOnDifferentNodesPayForTheSpreadOfPairs(t *testing.T) {
	width := func(cluster string) float64 {
		f := newRun("a/pod", "b/pod").fill(24, 1e9, 0.8e9).onPairs(3, cluster).change(func(t *record.Trial) {
			t.Values[record.Throughput] *= []float64{1, 0.85, 1.2}[t.Round%3]
		})
		change := f.summary(t).Results[1].Change
		if want := either(cluster == "", 3, 0); change.Pairs != want {
			t.Errorf("cluster %q: got %d pairs, want %d", cluster, change.Pairs, want)
		}
		low, high, _ := change.Bounds()
		return high - low
	}
	if same, apart := width("prod"), width(""); same > 0.05 || apart < 0.4 {
		t.Errorf("the interval is %.2f wide on the same nodes, and %.2f on others", same, apart)
	}
}

func TestOnePairASideMakesNoPickOnASmallChange(t *testing.T) {
	for _, c := range []struct {
		cluster string
		level   float64
		want    string
	}{{"prod", 0.85, "a"}, {"", 0.85, ""}, {"", 0.5, "a"}} {
		s := newRun("a/pod", "b/pod").fill(24, 1, c.level).onPairs(1, c.cluster).summary(t)
		s.Subjects[1].Network = "another"
		if Advise(s); s.Picks[0].Subject != c.want {
			t.Errorf("%+v: picked %+v", c, s.Picks[0])
		}
	}
}
