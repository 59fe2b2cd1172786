package run

import (
	"context"
	"errors"
	"slices"
	"time"

	"tare/internal/agent"
	"tare/internal/agent/machine"
	"tare/internal/agent/rpc"
	"tare/internal/record"
	"tare/internal/target"
)

const (
	// An idle slice takes a small share of a batch's time, within these bounds.
	idleShare    = 30
	shortestIdle = 80 * time.Millisecond
	longestIdle  = 500 * time.Millisecond
	// firstIdle is that of real nodes when they are first seen, and long enough to be reported.
	firstIdle = 1100 * time.Millisecond
	// renewTime bounds a restart of the probes. Pods that have gone are replaced within it.
	renewTime = 3 * time.Minute
)

// renew starts a batch: it restarts the probes of every agent, and then
// records what the nodes use with no load. What fails here fails again in a
// trial, which records it.
func (e *experiment) renew(ctx context.Context, batch int) error {
	bounded, cancel := context.WithTimeout(ctx, renewTime)
	defer cancel()
	ends := make([][]*target.Endpoint, len(e.subjects))
	err := each(e.subjects, func(i int, s *subject) (err error) {
		ends[i], err = e.renewSubject(bounded, s, batch)
		return s.named(err)
	})
	if err != nil {
		return err
	}
	e.measureIdle(bounded, batch, ends)
	e.batchStart = time.Now()
	return e.saveErr
}

// renewSubject returns the endpoints that it renewed.
func (e *experiment) renewSubject(ctx context.Context, s *subject, batch int) ([]*target.Endpoint, error) {
	var ends []*target.Endpoint
	for _, c := range s.cells {
		if c.lack != nil || c.givenUp() {
			continue
		}
		site, err := e.site(ctx, s, c.Path, c.needs(), batch)
		if errors.Is(err, target.ErrAbort) {
			return nil, err
		}
		if err != nil {
			break
		}
		ends = append(ends, endpoints(site)...)
	}
	ends = distinct(ends)
	_ = each(ends, func(_ int, at *target.Endpoint) error {
		_, err := agent.Renew.Call(ctx, at.Conn, rpc.None{})
		return err
	})
	return ends, nil //nolint:nilerr // The next trial records a site that cannot be had.
}

func (e *experiment) idleLength(batch int) time.Duration {
	switch {
	case slices.ContainsFunc(e.subjects, func(s *subject) bool { return s.Profile.Remote && batch <= max(s.Profile.Pairs, 1) }):
		return firstIdle
	case batch == 1:
		return shortestIdle
	}
	return min(max(time.Since(e.batchStart)/idleShare, shortestIdle), longestIdle)
}

// measureIdle reads each kernel through one agent only. The work of asking all
// the agents on it would pass for its idle use, and be taken off every trial.
func (e *experiment) measureIdle(ctx context.Context, batch int, ends [][]*target.Endpoint) {
	seen := make([][]machine.Sample, len(e.subjects))
	_ = each(e.subjects, func(i int, s *subject) error {
		if seen[i] = sample(ctx, ends[i]); seen[i] != nil {
			s.learnKernels(ends[i], seen[i])
		}
		return nil
	})
	var boots []string
	var readers []*target.Endpoint
	for i, samples := range seen {
		for j, s := range samples {
			if !slices.Contains(boots, s.Boot) {
				boots, readers = append(boots, s.Boot), append(readers, ends[i][j])
			}
		}
	}
	if len(readers) == 0 {
		return
	}
	before := sample(ctx, readers)
	pause(ctx, e.idleLength(batch))
	after := sample(ctx, readers)
	if before == nil || after == nil {
		return
	}
	for i, s := range e.subjects {
		var from, to []machine.Sample
		for _, own := range seen[i] {
			kernel := slices.Index(boots, own.Boot)
			from, to = append(from, before[kernel]), append(to, after[kernel])
		}
		for _, name := range e.names(s) {
			if len(to) > 0 {
				e.save(record.Line{Idle: &record.Idle{Subject: name, Batch: batch, Nodes: s.usage(from, to).Nodes}})
			}
		}
	}
}
