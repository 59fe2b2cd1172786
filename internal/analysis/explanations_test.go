package analysis

import (
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"

	"tare/internal/lists"
	"tare/internal/record"
	"tare/internal/run/schedule"
	"tare/internal/summary"
	"tare/internal/unit"
)

// costs are the microseconds for each operation, by a stack of each mechanism.
type costs map[record.Stack]float64

var (
	plainCosts  = costs{record.UserSpace: 2, "tcp_sendmsg": 10, "ip_rcv": 6, "schedule": 2, "fib_lookup": 0.05}
	tunnelCosts = costs{record.UserSpace: 2, "tcp_sendmsg": 10, "ip_rcv": 9, "schedule": 2, "vxlan_xmit": 5}
)

// A sampledMachine says how the trials of a simulated profile come about.
type sampledMachine struct {
	random *rand.Rand
	noise  noise
	cores  int
	// others is how many cores other tenants would keep busy, and waiting the microseconds that
	// the last cell adds to each operation.
	others, waiting float64
}

// profiled adds twelve rounds in which each cell has its costs.
func (f fixture) profiled(m sampledMachine, each ...costs) fixture {
	const period, span = 751e-6, 0.12
	samples := func(seconds map[record.Stack]float64, span unit.Seconds) record.Samples {
		s, counts := record.Samples{Span: span}, map[record.Stack]int{}
		for _, stack := range slices.Sorted(maps.Keys(seconds)) {
			if seconds[stack] > 0 {
				counts[stack] = int(distuv.Poisson{Lambda: seconds[stack] / period, Src: m.random}.Rand())
				s.Busy += counts[stack]
			}
		}
		s.Stacks = record.Fold(counts)
		return s
	}
	for round := 1; round <= 12; round++ {
		for i, c := range f.workload().Cells {
			slowness, whole := math.Exp(m.noise()), either(i == len(each)-1, m.waiting, 0)
			for _, micros := range each[i] {
				whole += micros
			}
			seconds := map[record.Stack]float64{}
			for stack, micros := range each[i] {
				seconds[stack] = span * micros / whole
			}
			seconds[record.UserSpace] += span * min(m.others, float64(m.cores-1))
			f.Profiles = append(f.Profiles, record.Profile{
				Trial: record.Trial{Cell: c, Workload: f.workload().ID, Round: round, Batch: schedule.BatchOf(round)},
				Work:  span / (whole * 1e-6 * slowness), Loaded: span,
				Kernels: []record.KernelProfile{{
					Cores: m.cores, Period: period, Load: samples(seconds, span),
					Idle: samples(map[record.Stack]float64{record.UserSpace: m.others * span / 4}, span/4),
				}},
			})
		}
	}
	return f
}

func quietMachine() sampledMachine {
	r := rand.New(rand.NewPCG(1, 1))
	return sampledMachine{random: r, noise: func() float64 { return 0.02 * r.NormFloat64() }, cores: 8}
}

func partOf(e summary.Explanation, mechanism string) summary.Part {
	part, _ := lists.Find(e.Parts, func(p summary.Part) bool { return p.Mechanism == mechanism })
	return part
}

func holds(a summary.Amount, micros float64) bool {
	low, high, _ := a.Bounds()
	return low <= micros/1e6 && micros/1e6 <= high
}

func TestPromisesOfExplanations(t *testing.T) {
	for _, name := range []string{"slight", "heavy-tailed", "busy"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r, start := rand.New(rand.NewPCG(5, 6)), noises(t)[name]
			twins, tunnels := make([]*summary.Summary, 100), make([]*summary.Summary, 100)
			// An amount is of the machine as fast as it was during that run.
			slowness := map[*summary.Summary]float64{}
			for i := range twins {
				m := sampledMachine{random: r, noise: start(r), cores: 8, others: 0.3}
				twins[i] = ordinary().profiled(m, plainCosts, plainCosts).summary(t)
				next, sum := m.noise, 0.0
				m.noise = func() float64 { n := next(); sum += math.Exp(n); return n }
				tunnels[i] = ordinary().profiled(m, plainCosts, tunnelCosts).summary(t)
				slowness[tunnels[i]] = sum / 24
			}
			shareOf(t, twins, "any part established", 0, promisedAlarms, func(s *summary.Summary) bool {
				e := s.Explanations[0]
				return e.Total.Established ||
					slices.ContainsFunc(e.Parts, func(p summary.Part) bool { return p.Established })
			})
			shareOf(t, tunnels, "the tunnel established", 0.95, 1,
				func(s *summary.Summary) bool { return partOf(s.Explanations[0], "tunnel").Established })
			shareOf(t, tunnels, "a part covered", promisedCoverage, 1,
				func(s *summary.Summary) bool { return holds(partOf(s.Explanations[0], "ip").Amount, 3*slowness[s]) })
		})
	}
}

func TestOtherTenantsAreTakenOffAndThePartsAddUp(t *testing.T) {
	m := quietMachine()
	m.others = 1
	e := ordinary().profiled(m, plainCosts, tunnelCosts).summary(t).Explanations[0]
	var sum float64
	for _, p := range e.Parts {
		sum += p.Value
	}
	if !near(e.Base, 20e-6, 2e-6) || !holds(e.Total, 8) || !near(sum, e.Total.Value, 1e-12) || e.Waiting != nil ||
		!holds(partOf(e, "tunnel").Amount, 5) || partOf(e, "user").Established {
		t.Errorf("got %+v", e)
	}
}

func TestWhatTheCPUDoesNotAccountForIsWaiting(t *testing.T) {
	m := quietMachine()
	m.waiting = 100
	e := ordinary().profiled(m, plainCosts, tunnelCosts).summary(t).Explanations[0]
	if e.Waiting == nil || !holds(*e.Waiting, 100) || !holds(e.Total, 8) {
		t.Errorf("got %+v", e)
	}
}

func TestAProfileThatWouldMisleadIsSkippedWithItsReason(t *testing.T) {
	full, failed := quietMachine(), ordinary().profiled(quietMachine(), plainCosts, tunnelCosts)
	full.cores, full.others = 2, 1.9
	for i := range failed.Profiles {
		failed.Profiles[i].Error = "samples were lost"
	}
	for want, f := range map[string]fixture{
		"a node was full": ordinary().profiled(full, plainCosts, tunnelCosts), "samples were lost": failed,
	} {
		if s := f.summary(t); len(s.Explanations) > 0 || len(s.Skipped) != 2 ||
			!strings.Contains(s.Skipped[0].Reason, want) {
			t.Errorf("%s: got %+v and %+v", want, s.Explanations, s.Skipped)
		}
	}
}

func TestTwoRunsAreExplainedWithTheAllowanceForDrift(t *testing.T) {
	run := func(c costs) fixture { return newRun("a/pod").fill(12, 1).profiled(quietMachine(), c) }
	e := summarise(t, run(plainCosts).side("before"), run(tunnelCosts).side("after")).Explanations[0]
	tcp := partOf(e, "tcp")
	if e.Against.Side != "before" || !partOf(e, "tunnel").Established ||
		!holds(tcp.Amount, 1) || !holds(tcp.Amount, -1) {
		t.Errorf("got %+v", e)
	}
}
