package schedule

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"tare/internal/vocab"
)

// A rig runs jobs of three cells whose trials take a second on a made-up clock.
type rig struct {
	clock   time.Time
	order   []int
	rounds  []int
	looks   [][]int
	inBatch map[[2]int]map[int]bool // job and batch to its rounds
	fail    error
}

// run gives job i the width widths[i]/rounds.
func (g *rig) run(ctx context.Context, config Config, widths ...float64) (vocab.Stop, error) {
	g.rounds, g.looks, g.inBatch = make([]int, len(widths)), make([][]int, len(widths)), map[[2]int]map[int]bool{}
	config.Now, config.Progress = func() time.Time { return g.clock }, func(Progress) {}
	config.Renew = func(context.Context, int) error { return nil }
	var jobs []Job
	for i, width := range widths {
		jobs = append(jobs, Job{Cells: 3, Measure: func(_ context.Context, cell, round, batch int) error {
			g.clock, g.order, g.rounds[i] = g.clock.Add(time.Second), append(g.order, cell), round
			if g.inBatch[[2]int{i, batch}] == nil {
				g.inBatch[[2]int{i, batch}] = map[int]bool{}
			}
			g.inBatch[[2]int{i, batch}][round] = true
			return g.fail
		}, Width: func() float64 {
			g.looks[i] = append(g.looks[i], g.rounds[i])
			return width / float64(g.rounds[i])
		}})
	}
	return Run(ctx, config, jobs)
}

func TestStopsAtTheFirstLookThatIsPrecise(t *testing.T) {
	var g rig
	stop, _ := g.run(t.Context(), Config{Budget: time.Hour, Precision: 0.03}, 0.1, 1)
	if stop != vocab.StopPrecise || !slices.Equal(g.looks[0], []int{8}) ||
		!slices.Equal(g.looks[1], []int{8, 12, 18, 27, 40}) {
		t.Errorf("stopped for %s after looks %v", stop, g.looks)
	}
	for key, rounds := range g.inBatch {
		if len(rounds) > BatchRounds {
			t.Errorf("job and batch %v had %d rounds", key, len(rounds))
		}
	}
}

func TestBudgetGoesToTheWidestAndIsKept(t *testing.T) {
	var g rig
	stop, _ := g.run(t.Context(), Config{Budget: 200 * time.Second, Precision: 0.001}, 1, 4)
	if stop != vocab.StopBudget || len(g.order) != 198 || g.rounds[1] < 3*g.rounds[0] {
		t.Errorf("stopped for %s after %d trials, with rounds %v", stop, len(g.order), g.rounds)
	}
}

func TestTinyBudgetStillGivesARound(t *testing.T) {
	var g rig
	stop, _ := g.run(t.Context(), Config{Budget: time.Millisecond}, 1, 1)
	if stop != vocab.StopBudget || !slices.Equal(g.rounds, []int{1, 1}) {
		t.Errorf("stopped for %s with rounds %v", stop, g.rounds)
	}
}

func TestSeedFixesAShuffledOrder(t *testing.T) {
	order := func(seed uint64) []int {
		var g rig
		stop, _ := g.run(t.Context(), Config{Rounds: 10, Seed: seed}, 0)
		if stop != vocab.StopRounds || len(g.order) != 30 {
			t.Fatalf("stopped for %s after %d trials", stop, len(g.order))
		}
		return g.order
	}
	if !slices.Equal(order(1), order(1)) || slices.Equal(order(1), order(2)) {
		t.Error("the order must follow from the seed")
	}
	for round := range slices.Chunk(order(1), 3) {
		if !slices.Equal(slices.Sorted(slices.Values(round)), []int{0, 1, 2}) {
			t.Errorf("round %v does not hold each cell once", round)
		}
	}
}

func TestErrorAndInterruptEndTheRun(t *testing.T) {
	g := rig{fail: errors.New("disk full")}
	stop, err := g.run(t.Context(), Config{Rounds: 5}, 1)
	if stop != vocab.StopFailed || !errors.Is(err, g.fail) || len(g.order) != 1 {
		t.Errorf("stopped for %s with %v", stop, err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if stop, err := new(rig).run(ctx, Config{Rounds: 5}, 1); stop != vocab.StopInterrupted || err != nil {
		t.Errorf("stopped for %s with %v", stop, err)
	}
}
