package analysis

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"tare/internal/record"
	"tare/internal/run/schedule"
	"tare/internal/summary"
)

// These tests run the real runner and analysis on made-up trials, with a made-up clock.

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

// simulate runs subjects whose true levels are given, under the default rules.
func simulate(t *testing.T, r *rand.Rand, next noise, levels []float64, workloads int) *summary.Summary {
	var places []string
	for i := range levels {
		places = append(places, fmt.Sprintf("s%d/pod", i))
	}
	f := newRun(places...)
	template := *f.workload()
	template.Metrics = append(template.Metrics, record.LatencyMean.Metric(), record.LatencyP99.Metric())
	f.Plan.Workloads = nil
	var clock time.Time
	bias := make([]float64, len(levels))
	var jobs []schedule.Job
	for i := range workloads {
		w := template
		w.ID, w.Kind = strconv.Itoa(i), strconv.Itoa(i)
		f.Plan.Workloads = append(f.Plan.Workloads, w)
		precision := NewPrecision(f.Plan, w)
		jobs = append(jobs, schedule.Job{
			Cells: len(levels), Width: precision.Width,
			Measure: func(_ context.Context, cell, round, batch int) error {
				clock = clock.Add(125 * time.Millisecond)
				v := levels[cell] * math.Exp(next()+bias[cell])
				trial := record.Trial{Cell: w.Cells[cell], Workload: w.ID, Round: round, Batch: batch}
				trial.Values = map[record.MetricName]float64{
					record.Throughput: v, record.LatencyMean: 1 / v,
					record.LatencyP99: math.Exp(0.3*r.ExpFloat64()) / v,
				}
				f.Trials = append(f.Trials, trial)
				precision.Add(trial)
				return nil
			},
		})
	}
	_, err := schedule.Run(t.Context(), schedule.Config{
		Budget: 45 * time.Second, Precision: 0.03, Seed: r.Uint64(),
		Now: func() time.Time { return clock }, Progress: func(schedule.Progress) {},
		Renew: func(context.Context, int) error {
			for i := range bias {
				bias[i] = worstBias * r.NormFloat64()
			}
			return nil
		},
	}, jobs)
	if err != nil {
		t.Fatal(err)
	}
	return f.summary(t)
}

func TestIntervalsCoverTheTruth(t *testing.T) {
	t.Parallel()
	const runs = 1000
	for name, start := range noises(t) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r, covered := rand.New(rand.NewPCG(1, 2)), 0
			for range runs {
				c := simulate(t, r, start(r), []float64{100, 80}, 1).Results[1].Change
				if *c.Low <= -0.2 && -0.2 <= *c.High {
					covered++
				}
			}
			t.Logf("covered %.1f%%", 100*float64(covered)/runs)
			if covered < runs*94/100 {
				t.Errorf("%d of %d intervals hold the truth, want 94%%", covered, runs)
			}
		})
	}
}

func TestIdenticalSubjectsRarelyDiffer(t *testing.T) {
	t.Parallel()
	const runs = 200
	for name, start := range noises(t) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r, alarms := rand.New(rand.NewPCG(3, 4)), 0
			for range runs {
				for _, result := range simulate(t, r, start(r), []float64{1, 1, 1, 1}, 2).Results {
					if c := result.Change; c != nil && (c.Verdict == summary.Better || c.Verdict == summary.Worse) {
						alarms++
						break
					}
				}
			}
			t.Logf("false alarms in %.1f%% of runs", 100*float64(alarms)/runs)
			if alarms > runs/20 {
				t.Errorf("%d of %d runs show a difference, want at most 1 in 20", alarms, runs)
			}
		})
	}
}

func TestTenPercentIsFound(t *testing.T) {
	t.Parallel()
	const runs = 200
	r, start, found := rand.New(rand.NewPCG(5, 6)), recorded(t, "quiet"), 0
	for range runs {
		if simulate(t, r, start(r), []float64{100, 90}, 1).Results[1].Change.Verdict == summary.Worse {
			found++
		}
	}
	if found < runs*95/100 {
		t.Errorf("found in %d of %d runs", found, runs)
	}
}
