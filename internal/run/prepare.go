package run

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"tare/internal/record"
	"tare/internal/target"
	"tare/internal/vocab"
)

// prepareCells readies every cell of a state. It first finds all that is
// missing, which is quick, and only then starts servers and lays out files.
func (r *runner) prepareCells(ctx context.Context, st *state) error {
	steps := []func(context.Context, *cell) error{r.inspectCell, r.measureRoundTrip, r.tryUDP, r.startCell}
	for _, step := range steps {
		if err := tryCells(ctx, st, step); err != nil {
			return err
		}
		if err := r.skipUnsupported(); err != nil {
			return err
		}
	}
	if len(r.jobs) == 0 && len(r.plan.Checks) == 0 {
		return fmt.Errorf("nothing can be measured here: %s", r.skips[len(r.skips)-1].Reason)
	}
	return nil
}

// checkRules refuses a rule of which the skips have left nothing.
func (r *runner) checkRules() error {
	for _, rule := range r.plan.Record.Require {
		if !slices.ContainsFunc(r.jobs, func(j *job) bool {
			_, limits := rule.MetricOf(j.Workload.Workload)
			return limits
		}) {
			return fmt.Errorf("rule %q matches no result, as all that it limits is skipped: %s",
				rule, r.skips[len(r.skips)-1].Reason)
		}
	}
	return nil
}

// A pathError is an error that concerns a path and not a workload.
type pathError struct{ error }

func (p pathError) Unwrap() error { return p.error }

func (r *runner) inspectCell(ctx context.Context, c *cell) error {
	site, err := r.site(ctx, c.subject, c.siteRequest(), target.Placement{})
	if err != nil && c.Path != vocab.NoPath && site.Group == nil {
		return pathError{err}
	}
	if err != nil {
		return err
	}
	return findPrograms(ctx, site, c.job.Description.Needs.Programs)
}

// tryUDP finds out once for each path what would otherwise make every trial wait and fail.
func (r *runner) tryUDP(ctx context.Context, c *cell) error {
	s := c.subject
	if !c.job.Description.SendsUDP || !s.Description.Remote {
		return nil
	}
	if outcome, tried := s.udp[c.Path]; tried {
		return outcome
	}
	site, err := r.site(ctx, s, siteRequest{path: c.Path}, target.Placement{})
	if err == nil {
		err = site.Group.ReachByUDP(ctx)
	}
	if errors.Is(err, target.ErrNoUDP) && !c.wasNamed(err) {
		r.Log(fmt.Sprintf("%s/%s: its UDP workloads are skipped: %v", s.Name, c.Path, err))
	}
	s.udp[c.Path] = err
	return err
}

func (r *runner) startCell(ctx context.Context, c *cell) error {
	site, err := r.site(ctx, c.subject, c.siteRequest(), target.Placement{})
	if err == nil {
		_, err = c.instanceAt(ctx, site)
	}
	return err
}

// tryCells applies a step to every cell, subjects side by side. It marks a cell
// that is unsupported, unless the user named what it lacks, which is an error.
func tryCells(ctx context.Context, st *state, step func(context.Context, *cell) error) error {
	return inParallel(st.subjects, func(_ int, s *subject) error {
		for _, c := range s.cells {
			if c.unsupported != nil {
				continue
			}
			switch err := step(ctx, c); {
			case errors.Is(err, errors.ErrUnsupported) && !c.wasNamed(err):
				c.markUnsupported(err)
			case err != nil:
				return c.wrap(err)
			}
		}
		return nil
	})
}

// wasNamed reports whether the user named what this error says is unsupported.
func (c *cell) wasNamed(unsupported error) bool {
	namedPath := slices.Contains(c.subject.NamedPaths, c.Path)
	if _, ofPath := errors.AsType[pathError](unsupported); ofPath {
		return namedPath
	}
	if errors.Is(unsupported, target.ErrNoUDP) && c.Path == vocab.Host && !c.subject.Bare && !namedPath {
		return false // It is only the baseline, and a firewall between nodes often spares the pods' tunnel.
	}
	return c.job.Named && c.subject.Named
}

// markUnsupported marks the cell's other variants too, which are there to be compared with it.
func (c *cell) markUnsupported(reason error) {
	for _, other := range c.subject.cells {
		if other.job == c.job && other.Path == c.Path {
			other.unsupported = reason
		}
	}
}

// skipUnsupported takes the marked cells out of the run. It fails if that
// leaves nothing of a workload that the user named.
func (r *runner) skipUnsupported() error {
	for _, j := range r.jobs {
		var reason error
		for _, c := range j.cells {
			if c.unsupported != nil {
				r.skip(c.skip())
				reason = c.unsupported
			}
		}
		j.cells = slices.DeleteFunc(j.cells, func(c *cell) bool { return c.unsupported != nil })
		if len(j.cells) == 0 && j.Named && reason != nil {
			return fmt.Errorf("%s: %w", j.ID, reason)
		}
	}
	r.jobs = slices.DeleteFunc(r.jobs, func(j *job) bool { return len(j.cells) == 0 })
	return nil
}

func (c *cell) skip() record.Skip {
	skip := record.Skip{Subject: c.Subject, Path: c.Path, Reason: c.unsupported.Error()}
	if _, ofPath := errors.AsType[pathError](c.unsupported); !ofPath {
		skip.Workload, skip.Kind = c.job.ID, c.job.Kind
	}
	return skip
}
