package analysis

import (
	"math"
	"strings"
	"testing"

	"tare/internal/histogram"
	"tare/internal/param"
	"tare/internal/record"
	"tare/internal/run/schedule"
	"tare/internal/summary"
	"tare/internal/vocab"
)

// A fixture builds a run with one workload, whose primary metric is throughput.
type fixture struct{ *record.Run }

// newRun takes places written "subject/path". A subject named host is bare.
func newRun(places ...string) fixture {
	f := fixture{&record.Run{End: &record.End{Stop: vocab.StopRounds}}}
	w := record.Workload{
		ID: "tcp-stream", Kind: "tcp-stream", Params: param.Values{}, Loads: vocab.Network,
		Metrics: []record.Metric{record.Throughput.Metric().AsPrimary()},
	}
	for _, place := range places {
		c := cellAt(place)
		w.Cells = append(w.Cells, c)
		if n := len(f.Plan.Subjects); n == 0 || f.Plan.Subjects[n-1].Name != c.Subject {
			f.Plan.Subjects = append(f.Plan.Subjects, record.Subject{Name: c.Subject, Bare: c.Subject == "host"})
		}
	}
	f.Plan.Workloads = []record.Workload{w}
	return f
}

func cellAt(place string) record.Cell {
	subject, path, _ := strings.Cut(place, "/")
	return record.Cell{Subject: subject, Path: vocab.Path(path)}
}

func (f fixture) workload() *record.Workload { return &f.Plan.Workloads[0] }

// fill gives each cell so many rounds at its level, with a fixed ripple of 2%.
func (f fixture) fill(rounds int, levels ...float64) fixture {
	return f.each(rounds, func(cell, round int) float64 {
		return levels[cell] * (1 + 0.02*math.Sin(float64(round*(2+cell))))
	})
}

func (f fixture) each(rounds int, value func(cell, round int) float64) fixture {
	for round := 1; round <= rounds; round++ {
		for i, c := range f.workload().Cells {
			t := record.Trial{Cell: c, Workload: f.workload().ID, Round: round, Batch: (round + 3) / 4, Elapsed: 0.12}
			t.Values = map[record.MetricName]float64{f.workload().Metrics[0].Name: value(i, round)}
			f.Trials = append(f.Trials, t)
		}
	}
	return f
}

// withRequests gives each cell so many rounds, whose requests are recorded by each.
func (f fixture) withRequests(rounds int, each func(cell, round int, sum *histogram.Sum)) fixture {
	f.Latencies = record.Latencies{}
	for round := 1; round <= rounds; round++ {
		for i, c := range f.workload().Cells {
			var sum histogram.Sum
			each(i, round, &sum)
			t := record.Trial{Cell: c, Workload: f.workload().ID, Round: round, Batch: schedule.BatchOf(round)}
			t.Values = map[record.MetricName]float64{}
			f.Latencies.AddHistogram(&t, "", sum.Histogram(), f.workload().Metrics)
			f.Trials = append(f.Trials, t)
		}
	}
	return f
}

func (f fixture) change(fn func(*record.Trial)) fixture {
	for i := range f.Trials {
		fn(&f.Trials[i])
	}
	return f
}

func (f fixture) side(name string) Side { return Side{name, []*record.Run{f.Run}} }

func summarise(t testing.TB, sides ...Side) *summary.Summary {
	t.Helper()
	s, err := Summarise(sides, Options{})
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func (f fixture) summary(t testing.TB) *summary.Summary { return summarise(t, f.side("")) }

func near(got, want, tolerance float64) bool { return math.Abs(got-want) <= tolerance }
