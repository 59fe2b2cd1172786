package run

import (
	"context"
	"slices"
	"time"

	"tare/internal/agent"
	"tare/internal/agent/machine"
	"tare/internal/agent/rpc"
	"tare/internal/target"
)

const (
	// A freeze spoils a trial if it lasts shortestFreeze, and one part in freezeDivisor of the trial.
	shortestFreeze = 100 * time.Millisecond
	freezeDivisor  = 50
	// maxTries is how often a trial is measured while its probes are frozen.
	maxTries = 3
	// watchTimeout bounds the start and the end of an agent's watch.
	watchTimeout = 10 * time.Second
)

// watchFreezes runs a load, and returns for how long its probes were frozen, or 0 if that
// does not matter. A load with no endpoints is made by this process.
func watchFreezes(ctx context.Context, at []*target.Endpoint, load func()) time.Duration {
	stops := make([]func() time.Duration, len(at))
	_ = inParallel(at, func(i int, e *target.Endpoint) error {
		stops[i] = watchAgent(ctx, e)
		return nil
	})
	if len(at) == 0 {
		stops = append(stops, watchSelf(ctx))
	}
	began := time.Now()
	load()
	least := max(shortestFreeze, time.Since(began)/freezeDivisor)
	frozen := make([]time.Duration, len(stops))
	_ = inParallel(stops, func(i int, stop func() time.Duration) error {
		frozen[i] = stop()
		return nil
	})
	if longest := slices.Max(frozen); longest >= least {
		return longest
	}
	return 0
}

// watchAgent reports no freeze of an agent that does not answer. That fails the trial in its own way.
func watchAgent(ctx context.Context, e *target.Endpoint) (stop func() time.Duration) {
	starting, cancel := context.WithTimeout(ctx, watchTimeout)
	defer cancel()
	_, watch, err := agent.WatchFreezes.Start(starting, e.Conn, rpc.None{})
	return func() time.Duration {
		if err != nil {
			return 0
		}
		stopping, cancel := context.WithTimeout(ctx, watchTimeout)
		defer cancel()
		frozen, _ := watch.Stop(stopping)
		return frozen
	}
}

func watchSelf(ctx context.Context) (stop func() time.Duration) {
	ctx, cancel := context.WithCancel(ctx)
	frozen := make(chan time.Duration, 1)
	go func() { frozen <- machine.WatchFreezes(ctx, func() {}) }()
	return func() time.Duration {
		cancel()
		return <-frozen
	}
}
