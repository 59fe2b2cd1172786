package analysis

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"tare/internal/lists"
	"tare/internal/record"
	"tare/internal/run/schedule"
	"tare/internal/summary"
	"tare/internal/vocab"
)

// These tests hold the promises where nodes differ. With -v they print the figures of docs/figures.md.

func nodeNames(count int) []string {
	var names []string
	for i := range count {
		names = append(names, fmt.Sprint("node", i+1))
	}
	return names
}

func between(client, server string, group int) *record.TrialNodes {
	return &record.TrialNodes{Clients: []string{client}, Servers: []string{server}, Group: group}
}

// machines draws what each node of each cluster adds in each role, such that pairs differ by the spread.
type machines struct {
	random *rand.Rand
	spread float64
	drawn  map[string]float64
}

func (m *machines) factor(cluster string, nodes *record.TrialNodes) float64 {
	var sum float64
	for _, role := range []vocab.Role{vocab.Client, vocab.Server} {
		key := cluster + nodes.In(role) + string(role)
		if _, known := m.drawn[key]; !known {
			m.drawn[key] = m.spread / math.Sqrt2 * m.random.NormFloat64()
		}
		sum += m.drawn[key]
	}
	return math.Exp(sum)
}

// twoClusters measures the host and pod paths of two clusters under the default rules, each on so many pairs.
// With no pairs given, each tours six nodes. The second cluster's pod path has the true change.
func twoClusters(t *testing.T, r *rand.Rand, next noise, pairs int, spread, truth float64) *summary.Summary {
	f := newRun("a/host", "a/pod", "b/host", "b/pod")
	f.Plan.Precision, f.Plan.Subjects[0].Cluster, f.Plan.Subjects[1].Cluster = 0.03, "a", "b"
	planned, stopping := *f.workload(), NewStopping(f.Plan)
	m, names := &machines{r, spread, map[string]float64{}}, nodeNames(max(2*pairs, 6))
	tour := schedule.Tour(names, schedule.Passes(len(names)), r.Uint64())
	var clock time.Time
	config := schedule.Config{
		Budget: func() time.Duration { return 3 * time.Minute }, Seed: r.Uint64(), LeastBatches: pairs,
		Now: func() time.Time { return clock }, Progress: func(schedule.Progress) {},
		Renew: func(context.Context, int, int) error { return nil },
	}
	if pairs == 0 {
		config.Rounds = len(tour)
	}
	_, err := schedule.Run(t.Context(), config, []schedule.Job{{
		Cells: len(planned.Cells),
		Needed: func() []int {
			return lists.Map(stopping.Needed(planned.ID), func(c record.Cell) int {
				return slices.Index(planned.Cells, c)
			})
		},
		Measure: func(_ context.Context, cell, round, batch int) error {
			clock = clock.Add(600 * time.Millisecond)
			trial := record.Trial{Cell: planned.Cells[cell], Workload: planned.ID, Round: round, Batch: batch}
			if pairs == 0 {
				trial.Batch, trial.Nodes = round, between(tour[round-1].Client, tour[round-1].Server, 1)
			} else {
				pair := (batch - 1) % pairs
				trial.Nodes = between(names[2*pair], names[2*pair+1], 0)
			}
			level := []float64{1, 0.8, 1, 0.8 * (1 + truth)}[cell]
			trial.Values = map[record.MetricName]float64{
				record.Throughput: level * m.factor(trial.Subject, trial.Nodes) * math.Exp(next()),
			}
			f.Trials = append(f.Trials, trial)
			return stopping.Add(&trial)
		},
	}})
	if err != nil {
		t.Fatal(err)
	}
	return f.summary(t)
}

func TestPromisesBetweenTwoClusters(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"slight", "busy"} {
		start := noises(t)[name]
		for _, pairs := range []int{2, 3, 6, 0} {
			for _, spread := range []float64{0, 0.02, 0.07, 0.25} {
				t.Run(fmt.Sprint(name, "/pairs=", pairs, "/differ=", spread), func(t *testing.T) {
					t.Parallel()
					r, all := rand.New(rand.NewPCG(uint64(pairs), uint64(100*spread))), make([]*summary.Summary, 300)
					for i := range all {
						all[i] = twoClusters(t, r, start(r), pairs, spread, 0)
					}
					holdsZero := func(c summary.Change) bool {
						low, high, _ := c.Bounds()
						return low <= 0 && 0 <= high
					}
					shareOf(t, all, "covered", promisedCoverage, 1,
						func(s *summary.Summary) bool { return holdsZero(*s.Results[3].Change) })
					shareOf(t, all, "the layer's own share covered", promisedCoverage, 1,
						func(s *summary.Summary) bool { return holdsZero(s.Shares[0].Change) })
					shareOf(t, all, "false alarms", 0, promisedAlarms, anyDiffers)
				})
			}
		}
	}
}

func TestALossBetweenTwoClustersIsFound(t *testing.T) {
	t.Parallel()
	r, all := rand.New(rand.NewPCG(1, 2)), make([]*summary.Summary, 200)
	for i := range all {
		all[i] = twoClusters(t, r, noises(t)["normal"](r), 3, 0.07, -0.4)
	}
	shareOf(t, all, "-40% called worse", 0.85, 1,
		func(s *summary.Summary) bool { return s.Results[3].Change.Verdict == summary.Worse })
	shareOf(t, all, "its share called worse", 0.95, 1,
		func(s *summary.Summary) bool { return s.Shares[0].Change.Verdict == summary.Worse })
}

// tourOf measures every node and then the suspects, as the runner does. node1 is slower as a client by the loss.
func tourOf(t *testing.T, m *machines, next noise, nodes int, loss float64) *summary.Summary {
	f, r := newRun("prod/pod"), m.random
	planned, stopping := *f.workload(), NewStopping(f.Plan)
	m.drawn["prodnode1client"] = math.Log1p(-loss)
	measure := func(round int, on *record.TrialNodes) record.Trial {
		v := m.factor("prod", on) * math.Exp(next()+worstBias*r.NormFloat64())
		return record.Trial{
			Cell: planned.Cells[0], Workload: planned.ID, Round: round, Batch: round, Nodes: on,
			Outcome: record.Outcome{Values: map[record.MetricName]float64{record.Throughput: v}},
		}
	}
	for i, pair := range schedule.Tour(nodeNames(nodes), schedule.Passes(nodes), r.Uint64()) {
		f.Trials = append(f.Trials, measure(i+1, between(pair.Client, pair.Server, 1)))
		if err := stopping.Add(&f.Trials[i]); err != nil {
			t.Fatal(err)
		}
	}
	for _, suspect := range stopping.Suspects() {
		var done []record.Recheck
		for round, look := 1, schedule.FirstLook; round <= schedule.MostRechecks; round++ {
			typical := suspect.Typical[round%min(3, len(suspect.Typical))]
			partners := lists.Filter(suspect.Partners, func(p string) bool { return p != typical })
			for _, i := range r.Perm(2) {
				node, partner := []string{suspect.Node, typical}[i], partners[round%min(3, len(partners))]
				if suspect.Role == vocab.Server {
					node, partner = partner, node
				}
				trial := measure(round, between(node, partner, 0))
				done = append(done, record.Recheck{Trial: trial, Suspect: suspect.Node, Role: suspect.Role})
			}
			if round == look {
				if look = schedule.NextLook(look); suspect.IsSettledBy(done) {
					break
				}
			}
		}
		f.Rechecks = append(f.Rechecks, done...)
	}
	return f.summary(t)
}

func TestPromiseOfTheSlowNode(t *testing.T) {
	names := func(isPlanted bool) func(*summary.Summary) bool {
		return func(s *summary.Summary) bool {
			return slices.ContainsFunc(s.Nodes, func(n summary.Node) bool {
				return n.Slow && (n.Node == "node1") == isPlanted
			})
		}
	}
	onEachNoise(t, func(t *testing.T, start func(*rand.Rand) noise) {
		for _, spread := range []float64{0, 0.04, 0.07} {
			r, all := rand.New(rand.NewPCG(3, uint64(100*spread))), make([]*summary.Summary, 200)
			truths := map[*summary.Summary]*machines{}
			for i := range all {
				m := &machines{r, spread, map[string]float64{}}
				all[i] = tourOf(t, m, start(r), 16, 0.2)
				truths[all[i]] = m
			}
			shareOf(t, all, fmt.Sprint("pairs differ by ", spread, ": one within the margin named"), 0, promisedAlarms,
				func(s *summary.Summary) bool {
					return slices.ContainsFunc(s.Nodes, func(n summary.Node) bool {
						return n.Slow && truths[s].drawn["prod"+n.Node+string(n.Role)] > math.Log(0.95)
					})
				})
			// Where pairs differ by 7%, about one cluster in 20 has a second node that is truly 15% slow.
			found, wrong := either(spread < 0.07, 0.95, 0.85), either(spread < 0.07, promisedAlarms, 0.1)
			if strings.HasSuffix(t.Name(), "busy") { // Its trials vary by 25%, and docs/method.md says what that costs.
				found, wrong = 0.5, either(spread < 0.07, wrong, 0.2)
			}
			shareOf(t, all, fmt.Sprint("pairs differ by ", spread, ": the slow node named"), found, 1, names(true))
			shareOf(t, all, fmt.Sprint("pairs differ by ", spread, ": a healthy one named"), 0, wrong, names(false))
			if spread == 0 {
				shareOf(t, all, "an equal one called better or worse", 0,
					promisedAlarms, func(s *summary.Summary) bool {
						return slices.ContainsFunc(s.Nodes, func(n summary.Node) bool {
							return n.Node != "node1" &&
								(n.Change.Verdict == summary.Better || n.Change.Verdict == summary.Worse)
						})
					})
			}
		}
	})
}
