package analysis

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"tare/internal/lists"
	"tare/internal/record"
	"tare/internal/run/schedule"
	"tare/internal/summary"
)

// This file runs the real schedule, stopping rule and analysis on made-up trials, with a made-up clock.

// A noise returns the logarithm of a disturbance for each trial in turn.
type noise func() float64

// recorded replays real timings of a ping-pong, in 50 ms slices, from a random
// point: on an idle machine, or beside builds.
func recorded(t *testing.T, name string) func(*rand.Rand) noise {
	text, err := os.ReadFile("testdata/" + name + ".txt")
	if err != nil {
		t.Fatal(err)
	}
	var series []float64
	for word := range strings.FieldsSeq(string(text)) {
		v, err := strconv.ParseFloat(word, 64)
		if err != nil {
			t.Fatal(err)
		}
		series = append(series, math.Log(v))
	}
	return func(r *rand.Rand) noise {
		at := r.IntN(len(series))
		return func() float64 { at++; return series[at%len(series)] }
	}
}

func noises(t *testing.T) map[string]func(*rand.Rand) noise {
	return map[string]func(*rand.Rand) noise{
		"normal": func(r *rand.Rand) noise { return func() float64 { return 0.06 * r.NormFloat64() } },
		"slight": func(r *rand.Rand) noise { return func() float64 { return 0.015 * r.NormFloat64() } },
		"heavy-tailed": func(r *rand.Rand) noise {
			return func() float64 { // Student's t with three degrees of freedom
				return 0.04 * r.NormFloat64() / math.Sqrt((math.Pow(r.NormFloat64(), 2)+2*r.ExpFloat64())/3)
			}
		},
		"stalling": func(r *rand.Rand) noise {
			return func() float64 { return 0.03*r.NormFloat64() - either(r.Float64() < 0.05, 0.7*r.Float64(), 0) }
		},
		"drifting": func(r *rand.Rand) noise {
			level := 0.0
			return func() float64 { level += 0.03 * r.NormFloat64(); return level + 0.03*r.NormFloat64() }
		},
		"two-humped": func(r *rand.Rand) noise {
			return func() float64 { return 0.02*r.NormFloat64() + either(r.Float64() < 0.4, 0.2, 0) }
		},
		"quiet": recorded(t, "quiet"),
		"busy":  recorded(t, "busy"),
	}
}

// worstBias is the spread of what a process keeps until it is restarted: the
// most that was seen in real runs.
const worstBias = 0.013

// A world is the truth behind a simulated run.
type world struct {
	noise func(*rand.Rand) noise
	// levels has each subject's true rate, the baseline's first.
	levels []float64
	// workloads is 1 if left out. With informing, each has a mean and a tail latency too.
	workloads int
	informing bool
	// disturb, if set, gives a further factor for each trial of the last subject.
	disturb func(*rand.Rand) float64
	// serverLife is how many rounds a real server lasts, if there is one.
	serverLife int
	// rounds is exact, if it is set. format1 gives it batches of four.
	rounds  int
	format1 bool
	// require is a rule for the run.
	require string
}

// measure runs under the default rules.
func (w world) measure(t *testing.T, r *rand.Rand, next noise) fixture {
	var places []string
	for i := range w.levels {
		places = append(places, fmt.Sprintf("s%d/pod", i))
	}
	f := newRun(places...)
	template := *f.workload()
	if w.informing {
		template.Metrics = append(template.Metrics, record.LatencyMean.Metric(), record.LatencyP99.Metric())
	}
	f.Plan.Workloads, f.Plan.Precision = nil, 0.03
	if w.require != "" {
		f.requiring(t, w.require)
	}
	for i := range max(w.workloads, 1) {
		template.ID, template.Kind = strconv.Itoa(i), strconv.Itoa(i)
		f.Plan.Workloads = append(f.Plan.Workloads, template)
	}
	var clock time.Time
	biases := map[[3]int]float64{}
	bias := func(process [3]int) float64 {
		biases[process] = cmp.Or(biases[process], worstBias*r.NormFloat64())
		return biases[process]
	}
	stopping := NewStopping(f.Plan)
	jobs := lists.Map(f.Plan.Workloads, func(planned record.Workload) schedule.Job {
		return schedule.Job{
			Cells: len(w.levels),
			Needed: func() []int {
				needed := lists.Map(stopping.Needed(planned.ID), func(c record.Cell) int {
					return slices.Index(planned.Cells, c)
				})
				return slices.Sorted(slices.Values(needed))
			},
			Measure: func(_ context.Context, cell, round, batch int) error {
				clock = clock.Add(140 * time.Millisecond)
				trial := record.Trial{Cell: planned.Cells[cell], Workload: planned.ID, Round: round, Batch: batch}
				if w.format1 {
					trial.Batch = (round + 3) / 4
				}
				v := w.levels[cell] * math.Exp(next()+bias([3]int{cell, trial.Batch}))
				if w.serverLife > 0 {
					trial.Server = 1 + (round-1)/w.serverLife
					v *= math.Exp(bias([3]int{cell, 0, trial.Server}))
				}
				if w.disturb != nil && cell == len(w.levels)-1 {
					v *= w.disturb(r)
				}
				trial.Values = map[record.MetricName]float64{record.Throughput: v}
				if w.informing {
					trial.Values[record.LatencyMean] = 1 / v
					trial.Values[record.LatencyP99] = math.Exp(0.3*r.ExpFloat64()) / v
				}
				f.Trials = append(f.Trials, trial)
				return stopping.Add(&trial)
			},
		}
	})
	_, err := schedule.Run(t.Context(), schedule.Config{
		Rounds: w.rounds, Budget: func() time.Duration { return 45 * time.Second }, Seed: r.Uint64(),
		Now: func() time.Time { return clock }, Progress: func(schedule.Progress) {},
		Renew: func(context.Context, int, int) error { return nil },
	}, jobs)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

// simulate summarises so many runs.
func (w world) simulate(t *testing.T, runs int) []*summary.Summary {
	r, all := rand.New(rand.NewPCG(1, uint64(1000*w.levels[len(w.levels)-1]))), make([]*summary.Summary, runs)
	for i := range all {
		all[i] = w.measure(t, r, w.noise(r)).summary(t)
	}
	return all
}

// shareOf logs the fraction of the summaries of which something holds, and demands that it lies within the bounds.
func shareOf(t *testing.T, all []*summary.Summary, what string, least, most float64,
	holds func(*summary.Summary) bool) {
	t.Helper()
	fraction := float64(len(lists.Filter(all, holds))) / float64(len(all))
	t.Logf("%s: %.1f%%", what, 100*fraction)
	if fraction < least || fraction > most {
		t.Errorf("%s in %.1f%% of %d runs, want %v to %v%%", what, 100*fraction, len(all), 100*least, 100*most)
	}
}

// last returns the first metric's change in the last subject.
func last(s *summary.Summary) *summary.Change { return s.Results[len(s.Subjects)-1].Change }

func covers(truth float64) func(*summary.Summary) bool {
	return func(s *summary.Summary) bool {
		low, high, _ := last(s).Bounds()
		return low <= truth && truth <= high
	}
}

func says(verdict summary.Verdict) func(*summary.Summary) bool {
	return func(s *summary.Summary) bool { return last(s).Verdict == verdict }
}

func anyDiffers(s *summary.Summary) bool {
	return slices.ContainsFunc(s.Results, func(r summary.Result) bool {
		return r.Change != nil && (r.Change.Verdict == summary.Better || r.Change.Verdict == summary.Worse)
	})
}

func warns(s *summary.Summary, code string) bool {
	return slices.ContainsFunc(s.Warnings, func(w summary.Warning) bool { return w.Code == code })
}
