package run

import (
	"context"
	"slices"
	"time"

	"tare/internal/agent/machine"
	"tare/internal/record"
	"tare/internal/target"
)

const (
	// idleRounds is the fewest rounds that share an idle slice.
	idleRounds = 4
	// An idle slice takes one part in idleDivisor of their time, within these bounds.
	idleDivisor  = 30
	shortestIdle = 80 * time.Millisecond
	longestIdle  = 500 * time.Millisecond
	// firstIdle is the slice of real nodes when they are first seen. It is long enough to be reported.
	firstIdle = 1100 * time.Millisecond
)

// IdleTime is about how long the idle slices of a tour take in a group of so many nodes.
func IdleTime(nodes int, sideBySide bool) time.Duration {
	if sideBySide {
		return 2 * firstIdle
	}
	return time.Duration(nodes) * firstIdle * 2 / 3
}

// idleLength is 0 for a batch that takes no idle slice.
func (st *state) idleLength(round int, inUse [][]*target.Endpoint) time.Duration {
	hasNewNodes := false
	for i, s := range st.subjects {
		for _, e := range inUse[i] {
			hasNewNodes = hasNewNodes || s.Description.Remote && !s.seenIdle[e.Node]
			s.seenIdle[e.Node] = true
		}
	}
	switch {
	case hasNewNodes:
		return firstIdle
	case st.idleEnd.IsZero():
		return shortestIdle
	case round < st.idleRound+idleRounds:
		return 0
	}
	return min(max(time.Since(st.idleEnd)/idleDivisor, shortestIdle), longestIdle)
}

// measureIdle saves what each subject's nodes use with no load. It reads each
// kernel through one agent only: the work of asking all the agents on it would
// pass for its idle use, and be taken off every trial.
func (r *runner) measureIdle(ctx context.Context, batch int, length time.Duration, inUse [][]*target.Endpoint) {
	seen := make([][]machine.Sample, len(r.current.subjects))
	_ = inParallel(r.current.subjects, func(i int, s *subject) error {
		if seen[i] = sample(ctx, inUse[i], false); seen[i] != nil {
			s.learnKernels(inUse[i], seen[i])
		}
		return nil
	})
	var boots []string
	var readers []*target.Endpoint
	for i, samples := range seen {
		for j, s := range samples {
			if !slices.Contains(boots, s.Boot) {
				boots, readers = append(boots, s.Boot), append(readers, inUse[i][j])
			}
		}
	}
	if len(readers) == 0 {
		return
	}
	before := sample(ctx, readers, false)
	sleep(ctx, length)
	after := sample(ctx, readers, false)
	if before == nil || after == nil {
		return
	}
	for i, s := range r.current.subjects {
		var from, to []machine.Sample
		for _, own := range seen[i] {
			kernel := slices.Index(boots, own.Boot)
			from, to = append(from, before[kernel]), append(to, after[kernel])
		}
		if len(to) > 0 {
			r.save(record.Line{Idle: &record.Idle{Subject: s.Name, Batch: batch, Nodes: s.usage(from, to).Nodes}})
		}
	}
}
