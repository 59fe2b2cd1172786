package analysis

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"tare/internal/agent/probe"
	"tare/internal/histogram"
	"tare/internal/record"
	"tare/internal/run/schedule"
	"tare/internal/summary"
	"tare/internal/unit"
)

// These tests hold the method to its promises. With -v they print the figures of docs/figures.md.

const (
	promisedCoverage = 0.94
	promisedAlarms   = 0.05
)

func onEachNoise(t *testing.T, test func(*testing.T, func(*rand.Rand) noise)) {
	t.Parallel()
	for name, start := range noises(t) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, start)
		})
	}
}

func TestPromiseOfCoverage(t *testing.T) {
	onEachNoise(t, func(t *testing.T, start func(*rand.Rand) noise) {
		for _, truth := range []float64{-0.2, -0.06, -0.05, -0.04} {
			all := world{noise: start, levels: []float64{1, 1 + truth}}.simulate(t, 1000)
			shareOf(t, all, fmt.Sprint(truth, " covered"), promisedCoverage, 1, covers(truth))
			shareOf(t, all, fmt.Sprint(truth, " called better"), 0, 0.002, says(summary.Better))
			if truth <= -DefaultMargin {
				shareOf(t, all, fmt.Sprint(truth, " ruled out"), 0, promisedAlarms,
					func(s *summary.Summary) bool { return last(s).LossRuledOut })
			} else {
				// It is a true loss, and the estimate can lie beyond the margin.
				shareOf(t, all, fmt.Sprint(truth, " called worse"), 0, 0.5, says(summary.Worse))
			}
		}
	})
}

func TestPromiseOfFewFalseAlarms(t *testing.T) {
	onEachNoise(t, func(t *testing.T, start func(*rand.Rand) noise) {
		all := world{noise: start, levels: []float64{1, 1, 1, 1}, workloads: 2, informing: true}.simulate(t, 200)
		shareOf(t, all, "false alarms", 0, promisedAlarms, anyDiffers)
	})
}

func TestPromisesWithOneNoisySubject(t *testing.T) {
	t.Parallel()
	const spread = 0.2
	noisy := world{noise: noises(t)["slight"], disturb: func(r *rand.Rand) float64 {
		return math.Exp(spread*r.NormFloat64() - spread*spread/2)
	}}
	for _, truth := range []float64{0, -0.05, -0.2} {
		noisy.levels = []float64{1, 1, 1, 1 + truth}
		all := noisy.simulate(t, 1000)
		shareOf(t, all, fmt.Sprint(truth, " covered"), promisedCoverage, 1, covers(truth))
		if truth == 0 {
			shareOf(t, all, "false alarms", 0, promisedAlarms, anyDiffers)
		}
	}
}

func TestPromisesWithStalls(t *testing.T) {
	t.Parallel()
	// A run that sees no stall cannot warn of one, so stalls in fewer than one trial in ten can pass unseen.
	for chance, least := range map[float64]float64{0.03: 0.6, 0.1: promisedCoverage, 0.3: promisedCoverage} {
		all := world{noise: noises(t)["normal"], levels: []float64{1, 1}, disturb: func(r *rand.Rand) float64 {
			return either(r.Float64() < chance, 0.0, 1)
		}}.simulate(t, 1000)
		shareOf(t, all, fmt.Sprint(chance, " covered"), 0.6, 1, covers(-chance))
		shareOf(t, all, fmt.Sprint(chance, " covered or warned of"), least, 1,
			func(s *summary.Summary) bool { return covers(-chance)(s) || warns(s, "stalls") })
		if chance > DefaultMargin {
			shareOf(t, all, fmt.Sprint(chance, " called the same"), 0, 1-promisedCoverage, says(summary.Same))
		}
	}
}

// One request in so many loses its SYN and takes a second longer. A trial that meets one lasts ten times its slice.
func TestPromiseWhereStallsOutlastTheirSlice(t *testing.T) {
	t.Parallel()
	const latency, stall = 2 * time.Millisecond, time.Second
	slice := probe.Slice{Warmup: 20 * time.Millisecond, Duration: 100 * time.Millisecond}
	for _, every := range []int{100, 300} {
		r, all := rand.New(rand.NewPCG(1, uint64(every))), make([]*summary.Summary, 500)
		for i := range all {
			f, mean := newRun("a/pod", "b/pod"), record.LatencyMean.Metric()
			mean.PerRequest, f.workload().Duration = true, unit.SecondsOf(slice.Duration)
			f.workload().Metrics = []record.Metric{record.Rate.Metric().AsPrimary(), mean}
			all[i] = f.each(40, func(int, int) float64 { return 0 }).change(func(t *record.Trial) {
				var ledger probe.Ledger
				var lane probe.Lane
				for now, last := time.Duration(0), false; !last; {
					took := latency + either(t.Subject == "b" && r.IntN(every) == 0, stall, 0)
					turn := probe.Turn{Free: now, Began: now, Ended: now + took, Answered: true}
					_, last = lane.Add(slice, turn, &ledger)
					now += took
				}
				t.Batch, t.Window = schedule.BatchOf(t.Round), unit.SecondsOf(ledger.Window(1))
				t.Values[record.Rate] = ledger.Rate(1)
				t.Values[record.LatencyMean] = ledger.WithMean(probe.Latency{}).Mean.Seconds()
			}).summary(t)
		}
		slower := float64(latency+stall/time.Duration(every)) / float64(latency)
		shareOf(t, all, fmt.Sprint("1 in ", every, ": rate covered"), promisedCoverage, 1, covers(1/slower-1))
		shareOf(t, all, fmt.Sprint("1 in ", every, ": mean latency covered"), promisedCoverage, 1,
			func(s *summary.Summary) bool {
				low, high, _ := s.Results[3].Change.Bounds()
				return low <= slower-1 && slower-1 <= high
			})
		shareOf(t, all, fmt.Sprint("1 in ", every, ": warned of"), 0.99, 1,
			func(s *summary.Summary) bool { return warns(s, "stalls") })
	}
}

func TestPromiseOfCoverageWithLastingProcesses(t *testing.T) {
	t.Parallel()
	for name, w := range map[string]world{
		"a server that is never restarted": {serverLife: math.MaxInt},
		"a server of ten rounds":           {serverLife: 10},
		"8 rounds of format 1":             {format1: true, rounds: 8},
		"12 rounds of format 1":            {format1: true, rounds: 12},
		"40 rounds of format 1":            {format1: true, rounds: 40},
	} {
		w.noise, w.levels = noises(t)["slight"], []float64{1, 0.97}
		shareOf(t, w.simulate(t, 1000), name, promisedCoverage, 1, covers(-0.03))
	}
}

func TestPromiseToFindLosses(t *testing.T) {
	t.Parallel()
	quiet := recorded(t, "quiet")
	shareOf(t, world{noise: quiet, levels: []float64{1, 0.9}}.simulate(t, 200), "-10% found",
		0.95, 1, says(summary.Worse))
	shareOf(t, world{noise: quiet, levels: []float64{1, 0.74}, rounds: 8}.simulate(t, 200), "-26% found in 8 rounds",
		0.9, 1, says(summary.Worse))
}

// Each request takes an exponential time, so every percentile of b is 1.25 times that of a.
func TestPromiseOfCoverageForPercentiles(t *testing.T) {
	t.Parallel()
	for _, size := range []struct{ rounds, requests int }{{8, 70}, {8, 700}, {40, 150}} {
		r, all := rand.New(rand.NewPCG(7, 8)), make([]*summary.Summary, 400)
		for i := range all {
			f := newRun("a/pod", "b/pod")
			f.workload().Metrics = []record.Metric{record.LatencyP50.Metric(), record.LatencyP99.Metric()}
			all[i] = f.withRequests(size.rounds, func(cell, _ int, sum *histogram.Sum) {
				mean := []float64{1000, 1250}[cell] * math.Exp(0.06*r.NormFloat64())
				for range size.requests {
					sum.Record(time.Duration(mean*r.ExpFloat64()), 1)
				}
			}).summary(t)
		}
		for i, name := range []string{"p50", "p99"} {
			shareOf(t, all, fmt.Sprintf("%s of %+v covered", name, size), promisedCoverage, 1,
				func(s *summary.Summary) bool {
					low, high, _ := s.Results[2*i+1].Change.Bounds()
					return low <= 0.25 && 0.25 <= high
				})
		}
	}
}

// The machine's level wanders by 2% from each run to the next.
func TestPromisesOfCompare(t *testing.T) {
	t.Parallel()
	slight := noises(t)["slight"]
	for _, c := range []struct {
		order        string
		truth, found float64
	}{{"ababababab", 0, 0}, {"aaaaabbbbb", 0, 0}, {"ab", 0, 0}, {"ababababab", -0.15, 0.9}} {
		r, all := rand.New(rand.NewPCG(9, 10)), make([]*summary.Summary, 400)
		for i := range all {
			sides, machine := []Side{{Name: "a"}, {Name: "b"}}, 1.0
			for turn, name := range c.order {
				machine *= math.Exp(0.02 * r.NormFloat64())
				w := world{levels: []float64{machine * either(name == 'b', 1+c.truth, 1)}, rounds: 8}
				run := w.measure(t, r, slight(r)).Run
				run.Started = time.Unix(int64(1e9+60*turn), 0)
				sides[name-'a'].Runs = append(sides[name-'a'].Runs, run)
			}
			all[i] = summarise(t, sides...)
		}
		shareOf(t, all, fmt.Sprint(c.order, " ", c.truth, " covered"), promisedCoverage, 1, covers(c.truth))
		shareOf(t, all, fmt.Sprint(c.order, " ", c.truth, " differs"), c.found, either(c.truth == 0, promisedAlarms, 1),
			anyDiffers)
	}
}

func TestPromisesOfPooling(t *testing.T) {
	t.Parallel()
	width := func(s *summary.Summary) float64 {
		low, high, _ := last(s).Bounds()
		return (high - low) / (1 + last(s).Value)
	}
	for name, runs := range map[string][]world{
		"two alike":          {{rounds: 8}, {rounds: 8}},
		"five alike":         {{rounds: 8}, {rounds: 8}, {rounds: 8}, {rounds: 8}, {rounds: 8}},
		"a long and a short": {{rounds: 60}, {rounds: 3}},
		"a quiet and a noisy": {{rounds: 27}, {rounds: 27, disturb: func(r *rand.Rand) float64 {
			return 1 + 0.25*r.NormFloat64()
		}}},
	} {
		r, all, normal := rand.New(rand.NewPCG(11, 12)), make([]*summary.Summary, 500), noises(t)["normal"]
		for i := range all {
			var side Side
			narrowest := math.Inf(1)
			for _, w := range runs {
				w.levels = []float64{1, 0.8}
				f := w.measure(t, r, normal(r))
				side.Runs, narrowest = append(side.Runs, f.Run), min(narrowest, width(f.summary(t)))
			}
			all[i] = summarise(t, side)
			if !warns(all[i], "runs-disagree") && width(all[i]) > 1.001*narrowest {
				t.Errorf("%s: pooling widened %v to %v", name, narrowest, width(all[i]))
			}
		}
		shareOf(t, all, name+" covered", promisedCoverage, 1, covers(-0.2))
		// Runs that are not equally steady do disagree.
		shareOf(t, all, name+" said to disagree", 0, either(runs[1].disturb == nil, promisedAlarms, 1),
			func(s *summary.Summary) bool { return warns(s, "runs-disagree") })
	}
}
