package run

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"tare/internal/agent"
	"tare/internal/agent/rpc"
	"tare/internal/target"
)

// renewTimeout bounds a restart of the workers. Pods that have gone are replaced within it.
const renewTimeout = 3 * time.Minute

// startBatch restarts the workers of every agent, and then records what the
// nodes use with no load.
func (r *runner) startBatch(ctx context.Context, batch int) error {
	ctx, cancel := context.WithTimeout(ctx, renewTimeout)
	defer cancel()
	inUse := make([][]*target.Endpoint, len(r.subjects))
	err := inParallel(r.subjects, func(i int, s *subject) (err error) {
		inUse[i], err = r.renewSubject(ctx, s, batch)
		return s.wrap(err)
	})
	if err != nil {
		return err
	}
	r.measureIdle(ctx, batch, inUse)
	r.batchStart = time.Now()
	return r.saveErr
}

// renewSubject returns the endpoints that the subject uses in a batch. Only an
// abort is an error: each trial tries again for what it needs, and saves the failure.
func (r *runner) renewSubject(ctx context.Context, s *subject, batch int) ([]*target.Endpoint, error) {
	var inUse []*target.Endpoint
	var requested []siteRequest
	for _, c := range s.cells {
		if c.unsupported != nil || c.givenUp || slices.Contains(requested, c.siteRequest()) {
			continue
		}
		requested = append(requested, c.siteRequest())
		switch site, err := r.site(ctx, s, c.siteRequest(), batch); {
		case errors.Is(err, target.ErrAbort):
			return nil, err
		case err == nil:
			inUse = onePerAgent(append(inUse, endpoints(site)...))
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
