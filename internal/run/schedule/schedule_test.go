package schedule

import (
	"context"
	"errors"
	"slices"
	"strings"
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
	renewed []int // the rounds
	fail    error
}

// run rests the cell c of job i at the first look after (c+1) × needs[i] rounds.
func (g *rig) run(ctx context.Context, config Config, needs ...int) (vocab.Stop, error) {
	g.rounds, g.looks = make([]int, len(needs)), make([][]int, len(needs))
	config.Now, config.Progress = func() time.Time { return g.clock }, func(Progress) {}
	config.Renew = func(_ context.Context, round, _ int) error {
		g.renewed = append(g.renewed, round)
		return nil
	}
	var jobs []Job
	for i, need := range needs {
		jobs = append(jobs, Job{Cells: 3, Measure: func(_ context.Context, cell, round, batch int) error {
			g.clock, g.order, g.rounds[i] = g.clock.Add(time.Second), append(g.order, cell), round
			if batch != len(g.renewed) {
				return errors.New("a batch began without its restart")
			}
			return g.fail
		}, Needed: func() []int {
			g.looks[i] = append(g.looks[i], g.rounds[i])
			return slices.DeleteFunc([]int{0, 1, 2}, func(cell int) bool { return g.rounds[i] >= (cell+1)*need })
		}})
	}
	return Run(ctx, config, jobs)
}

func TestCellsRestAndBatchesGrow(t *testing.T) {
	var g rig
	stop, err := g.run(t.Context(), Config{Budget: budgetOf(time.Hour)}, 1, 10)
	if stop != vocab.StopPrecise || !slices.Equal(g.looks[0], []int{8}) ||
		!slices.Equal(g.looks[1], []int{8, 10, 12, 15, 18, 22, 27, 33}) || len(g.order) != 3*8+10+22+33 {
		t.Errorf("stopped for %s (%v) after %d trials and the looks %v", stop, err, len(g.order), g.looks)
	}
	if !slices.Equal(g.renewed, []int{1, 2, 3, 4, 5, 6, 7, 8, 9, 11, 13, 15, 17, 21, 25, 29, 33}) {
		t.Errorf("restarted before the rounds %v", g.renewed)
	}
}

func TestNoLookBeforeTheLeastBatches(t *testing.T) {
	var g rig
	if _, err := g.run(t.Context(), Config{Budget: budgetOf(time.Hour), LeastBatches: 11}, 1); err != nil ||
		!slices.Equal(g.looks[0], []int{15}) {
		t.Errorf("looks %v, %v", g.looks, err)
	}
}

func TestBudgetIsSharedAndKept(t *testing.T) {
	var g rig
	stop, _ := g.run(t.Context(), Config{Budget: budgetOf(200 * time.Second)}, 1000, 4000)
	if stop != vocab.StopBudget || len(g.order) != 198 || g.rounds[0] != g.rounds[1] {
		t.Errorf("stopped for %s after %d trials, with rounds %v", stop, len(g.order), g.rounds)
	}
}

func TestTinyBudgetStillGivesARound(t *testing.T) {
	var g rig
	stop, _ := g.run(t.Context(), Config{Budget: budgetOf(time.Millisecond)}, 1, 1)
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

func budgetOf(d time.Duration) func() time.Duration { return func() time.Duration { return d } }

func TestAJobIsShuffledWithTheOneThatItIsBeside(t *testing.T) {
	var order string
	job := func(name, beside string) Job {
		return Job{Name: name, Beside: beside, Cells: 1, Measure: func(context.Context, int, int, int) error {
			order += name
			return nil
		}}
	}
	config := Config{
		Rounds: 20, Now: time.Now, Progress: func(Progress) {},
		Renew: func(context.Context, int, int) error { return nil },
	}
	if _, err := Run(t.Context(), config, []Job{job("a", ""), job("x", ""), job("b", "a")}); err != nil {
		t.Fatal(err)
	}
	if ab, ba := strings.Count(order, "abx"), strings.Count(order, "bax"); ab == 0 || ba == 0 || ab+ba != 20 {
		t.Errorf("the order was %s", order)
	}
}
