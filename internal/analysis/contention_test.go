package analysis

import (
	"math"
	"slices"
	"testing"

	"tare/internal/lists"
	"tare/internal/param"
	"tare/internal/record"
	"tare/internal/run/schedule"
	"tare/internal/summary"
	"tare/internal/vocab"
)

// idleAndLoaded has one subject on a link of 100 Mbit/s. latency gives a round's, with and without a background.
func idleAndLoaded(rounds int, carried float64, latency func(round int, loaded bool) float64) fixture {
	f := newRun("host/host")
	f.Plan.Subjects[0].Rated.Link, f.Plan.Precision = 100e6, 0.02
	idle := *f.workload()
	idle.ID, idle.Kind, idle.Concurrency = "rr", "rr", 1
	idle.Metrics = []record.Metric{
		record.Rate.Metric().AsPrimary(), record.LatencyMean.Metric(), record.LatencyP50.Metric(),
	}
	loaded := idle
	loaded.ID, loaded.Idle, loaded.Params = "rr,beside=stream", "rr", param.Values{"beside": param.Text("stream")}
	loaded.Metrics = append(slices.Clone(idle.Metrics), record.BackgroundThroughput.Metric())
	f.Plan.Workloads = []record.Workload{idle, loaded}
	for round := 1; round <= rounds; round++ {
		for _, w := range f.Plan.Workloads {
			t := record.Trial{Cell: w.Cells[0], Workload: w.ID, Round: round, Batch: schedule.BatchOf(round)}
			took := latency(round, w.Idle != "")
			t.Values = map[record.MetricName]float64{
				record.Rate: 1 / took, record.LatencyMean: took, record.LatencyP50: took,
			}
			if w.Idle != "" {
				t.Values[record.BackgroundThroughput] = carried
			}
			f.Trials = append(f.Trials, t)
		}
	}
	return f
}

// fiftyfold drifts, which only pairing takes out.
func fiftyfold(round int, loaded bool) float64 {
	latency := 1e-4 * (1 + 0.2*math.Sin(float64(round)))
	if loaded {
		latency *= 50
	}
	return latency
}

func hasWarning(s *summary.Summary, code string) bool {
	return slices.ContainsFunc(s.Warnings, func(w summary.Warning) bool { return w.Code == code })
}

func TestALoadIsPairedWithItsIdleSelf(t *testing.T) {
	s := idleAndLoaded(8, 95e6, fiftyfold).summary(t)
	r, found := lists.Find(s.Overheads, func(r summary.Result) bool { return r.Metric == "latency-p50" })
	if !found || !r.Change.Paired || r.Change.AgainstLabel != "rr" || !near(*r.Change.Low, 49, 1) {
		t.Fatalf("got %+v in %+v", r.Change, s.Overheads)
	}
	if b := s.Backgrounds[0]; !near(b.Loaded/b.Idle, 50, 0.01) || b.Throughput != 95e6 {
		t.Errorf("got %+v", b)
	}
	if hasWarning(s, "latency-rate-mismatch") || hasWarning(s, "at-ceiling") || hasWarning(s, "weak-background") {
		t.Errorf("got %+v", s.Warnings)
	}
}

func TestABackgroundIsHeldAgainstTheLink(t *testing.T) {
	for carried, want := range map[float64]bool{40e6: true, 80e6: false, 300e6: true} {
		if s := idleAndLoaded(8, carried, fiftyfold).summary(t); hasWarning(s, "weak-background") != want {
			t.Errorf("at %v: %+v", carried, s.Warnings)
		}
	}
}

func TestALabWithNoLinkHasNothingToFill(t *testing.T) {
	for _, isLab := range []bool{true, false} {
		f := idleAndLoaded(8, 9e9, fiftyfold)
		f.Plan.Subjects[0].Lab, f.Plan.Subjects[0].Rated.Link = isLab, 0
		if s := f.summary(t); hasWarning(s, "weak-background") != isLab {
			t.Errorf("in the lab (%v): %+v", isLab, s.Warnings)
		}
	}
}

func TestTheIdleBaselineGoesOnForAsLongAsItsLoadNeedsIt(t *testing.T) {
	unsettled := func(round int, loaded bool) float64 {
		if loaded {
			return 1e-4 * (1 + 0.5*math.Sin(float64(round)))
		}
		return 1e-4
	}
	for want, latency := range []func(int, bool) float64{fiftyfold, unsettled} {
		f := idleAndLoaded(30, 95e6, latency)
		stopping := NewStopping(f.Plan)
		for i := range f.Trials {
			if err := stopping.Add(&f.Trials[i]); err != nil {
				t.Fatal(err)
			}
		}
		for _, w := range f.Plan.Workloads {
			if needed := stopping.Needed(w.ID); len(needed) != want {
				t.Errorf("%s needs %v, want %d cells", w.ID, needed, want)
			}
		}
	}
}

// fourClients has a trial's slowest client get that part of what the others do.
func fourClients(rounds int, part float64, slowest func(round int) int) fixture {
	f := newRun("k/pod").fill(rounds, 1e9)
	w := f.workload()
	w.Clients, w.Metrics = 4, append(w.Metrics,
		record.Metric{Name: "least", Better: vocab.Higher, Role: record.SlowestClient},
		record.Metric{Name: "fair", Better: vocab.Higher, Role: record.Fairness})
	return f.change(func(t *record.Trial) {
		t.Nodes = &record.TrialNodes{Clients: []string{"a", "b", "c", "d"}, Servers: []string{"s"}}
		t.Clients = []float64{1, 1, 1, 1}
		t.Clients[slowest(t.Round)], t.Values["least"], t.Values["fair"] = part, part, 0.9
	})
}

func TestALaggardIsNamedOnlyBeyondChance(t *testing.T) {
	third, inTurn := func(int) int { return 2 }, func(round int) int { return round % 4 }
	for name, c := range map[string]struct {
		fixture
		named bool
	}{
		"always far behind": {fourClients(8, 0.5, third), true},
		"starved":           {fourClients(8, 0, third), true},
		"hardly behind":     {fourClients(8, 0.98, third), false},
		"in too few trials": {fourClients(3, 0.5, third), false},
		"each in turn":      {fourClients(8, 0.5, inTurn), false},
	} {
		got := c.summary(t).FanIns[0].Laggard
		if (got != nil) != c.named || c.named && *got != (summary.Laggard{Client: 3, Node: "c", Times: 8, Trials: 8}) {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestNoNodeIsBlamedForSeveralClients(t *testing.T) {
	f := fourClients(16, 0.5, func(int) int { return 2 }).change(func(t *record.Trial) {
		if t.Round%2 == 0 {
			t.Nodes.Clients[0], t.Values[record.Throughput] = "e", 5e8
		}
	})
	if nodes := f.summary(t).Nodes; len(nodes) > 0 {
		t.Errorf("got %+v", nodes)
	}
}
