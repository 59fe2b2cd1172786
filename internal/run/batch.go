package run

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"tare/internal/agent"
	"tare/internal/agent/rpc"
	"tare/internal/lists"
	"tare/internal/target"
)

// renewTimeout bounds a restart of the workers. Pods that have gone are replaced within it.
const renewTimeout = 3 * time.Minute

// restartDivisor keeps the restarts of a workload's real servers to one part in so many of its time.
const restartDivisor = 10

// startBatch restarts the workers of every agent in the current state and the real servers that are
// due, and now and then records what the nodes use with no load.
func (r *runner) startBatch(ctx context.Context, round, batch int) error {
	ctx, cancel := context.WithTimeout(ctx, renewTimeout)
	defer cancel()
	if batch != r.batch {
		r.batch, r.due = batch, lists.Filter(r.jobs, (*job).serversAreDue)
	}
	st := r.current
	inUse := make([][]*target.Endpoint, len(st.subjects))
	err := inParallel(st.subjects, func(i int, s *subject) (err error) {
		s.batches++
		turns := s.turnsIn(round, batch)
		if inUse[i], err = r.renewSubject(ctx, s, turns); err != nil {
			return s.wrap(err)
		}
		for _, c := range s.cells {
			if c.goesOn() && c.hasServer() && s.tour == nil && slices.Contains(r.due, c.job) {
				r.restartServers(ctx, c, turns[0].at)
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	if length := st.idleLength(round, inUse); length > 0 {
		r.measureIdle(ctx, batch, length, inUse)
		st.idleRound, st.idleEnd = round, time.Now()
	}
	return r.saveErr
}

// serversAreDue decides for all the job's cells at once, so that
// no subject meets a cold server more often than another.
func (j *job) serversAreDue() bool {
	var loaded, cost time.Duration
	for _, c := range j.cells {
		if c.goesOn() && c.hasServer() {
			loaded, cost = loaded+c.loaded, cost+c.startCost
		}
	}
	return !j.Description.KeepsServer && loaded > restartDivisor*cost
}

// restartServers leaves any failure to the cell's next trial, which tries again and saves it.
func (r *runner) restartServers(ctx context.Context, c *cell, at target.Placement) {
	// The servers of the other node pairs start when their turn comes.
	began, servers := time.Now(), max(len(c.instances), 1)
	for _, old := range slices.Clone(c.instances) {
		c.discard(ctx, old)
	}
	if site, err := r.site(ctx, c.subject, c.siteRequest(), at); err == nil {
		_, _ = c.instanceAt(ctx, site)
	}
	c.startCost, c.loaded = time.Since(began)*time.Duration(servers), 0
}

// renewSubject returns the endpoints that the subject uses in a batch. Only an
// abort is an error: each trial tries again for what it needs, and saves the failure.
func (r *runner) renewSubject(ctx context.Context, s *subject, turns []turn) ([]*target.Endpoint, error) {
	var inUse []*target.Endpoint
	var requested []siteRequest
	for _, c := range s.cells {
		if !c.goesOn() || slices.Contains(requested, c.siteRequest()) {
			continue
		}
		requested = append(requested, c.siteRequest())
		for _, t := range turns {
			switch site, err := r.site(ctx, s, c.siteRequest(), t.at); {
			case errors.Is(err, target.ErrAbort):
				return nil, err
			case err == nil:
				inUse = onePerAgent(append(inUse, endpoints(site)...))
			}
		}
	}
	s.renewed = nil
	if err := s.renew(ctx, inUse); err != nil && ctx.Err() == nil {
		r.Log(s.wrap(err).Error())
	}
	return inUse, nil
}

// renew restarts the workers of those agents that have not had it done in this
// batch. Batches count as independent only because no worker serves two.
func (s *subject) renew(ctx context.Context, all []*target.Endpoint) error {
	ctx, cancel := context.WithTimeout(ctx, renewTimeout)
	defer cancel()
	renewed := make([]*rpc.Conn, len(all))
	err := inParallel(all, func(i int, e *target.Endpoint) error {
		if slices.Contains(s.renewed, e.Conn) {
			return nil
		}
		if _, err := agent.Renew.Call(ctx, e.Conn, rpc.None{}); err != nil {
			return fmt.Errorf("restart the probes on %s: %w", e.Node, err)
		}
		renewed[i] = e.Conn
		return nil
	})
	s.renewed = append(s.renewed, slices.DeleteFunc(renewed, func(c *rpc.Conn) bool { return c == nil })...)
	return err
}
