package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"tare/internal/agent"
	"tare/internal/agent/probe"
	"tare/internal/agent/profile"
	"tare/internal/agent/rpc"
	"tare/internal/lists"
	"tare/internal/record"
	"tare/internal/run/schedule"
	"tare/internal/target"
	"tare/internal/unit"
	"tare/internal/workload"
)

// This file samples the kernels' stacks. It does so after the plain rounds, which it thus leaves undisturbed.

// tryProfiles finds out before any load whose kernels let themselves be sampled. The run goes on without the others.
func (r *runner) tryProfiles(ctx context.Context, st *state) error {
	refusals := make([]error, len(st.subjects))
	_ = inParallel(st.subjects, func(i int, s *subject) error {
		if s.Needs.Profile {
			refusals[i] = r.tryProfile(ctx, s)
			s.isProfiled = refusals[i] == nil
		}
		return nil
	})
	for i, s := range st.subjects {
		if errors.Is(refusals[i], target.ErrAbort) || ctx.Err() != nil {
			return s.wrap(errors.Join(refusals[i], ctx.Err()))
		}
		if refusals[i] != nil {
			r.skip(record.Skip{Subject: s.Name, Profile: true, Reason: refusals[i].Error()})
			r.Log(fmt.Sprintf("%s: no profile, so only counters can explain it: %v", s.Name, refusals[i]))
		}
	}
	return nil
}

func (r *runner) tryProfile(ctx context.Context, s *subject) error {
	var tried []*target.Endpoint
	for _, c := range lists.Filter(s.cells, (*cell).canBeProfiled) {
		site, err := r.site(ctx, s, c.siteRequest(), target.Placement{})
		if err != nil {
			return err
		}
		profilers, err := s.profilers(ctx, site)
		if err != nil {
			return err
		}
		for _, e := range profilers {
			if slices.Contains(tried, e) {
				continue
			}
			if err := e.TryProfile(ctx); err != nil {
				return err
			}
			tried = append(tried, e)
		}
	}
	return nil
}

func (c *cell) canBeProfiled() bool {
	return c.unsupported == nil && !c.givenUp && c.job.CanBeProfiled()
}

// profilers returns an agent for each kernel of a site's nodes.
func (s *subject) profilers(ctx context.Context, site workload.Site) ([]*target.Endpoint, error) {
	var all []*target.Endpoint
	for _, e := range endpoints(site) {
		profiler, err := use(s, func(p target.Profiler) (*target.Endpoint, error) { return p.Profiler(ctx, e.Node) })
		if err != nil {
			return nil, err
		}
		all = append(all, profiler)
	}
	all = onePerAgent(all)
	samples := sample(ctx, all, false)
	if samples == nil {
		return nil, errors.New("it cannot be told which nodes share a kernel, as /proc/stat gives no CPU times")
	}
	var kept []*target.Endpoint
	var boots []string
	for i, e := range all {
		if !slices.Contains(boots, samples[i].Boot) {
			kept, boots = append(kept, e), append(boots, samples[i].Boot)
		}
	}
	return kept, nil
}

// profiled returns the load with the sampling around it.
func (c *cell) profiled(
	ctx context.Context, site workload.Site, load workload.Instance, into *record.Profile,
) (workload.Instance, error) {
	profilers, err := c.subject.profilers(ctx, site)
	request := profile.Request{Idle: c.job.IdleBeforeProfile(), OwnOnly: c.subject.Lab}
	return workload.TrialFunc(func(ctx context.Context, slice probe.Slice) (outcome workload.Outcome, err error) {
		sampling := make([]*rpc.Running[record.KernelProfile], len(profilers))
		err = inParallel(profilers, func(i int, e *target.Endpoint) (err error) {
			_, sampling[i], err = agent.Profile.Start(ctx, e.Conn, request)
			return err
		})
		began := time.Now()
		if err == nil {
			outcome, err = load.Trial(ctx, slice)
		}
		into.Work, into.Loaded = outcome.Work, unit.SecondsOf(time.Since(began))
		if c.job.Description.Untimed == 0 { // The time of tare's own calls is no part of the load's.
			into.Loaded = unit.SecondsOf(slice.Warmup) + outcome.PutOff +
				max(outcome.Window, unit.SecondsOf(slice.Duration))
		}
		into.Kernels = make([]record.KernelProfile, len(profilers))
		return outcome, errors.Join(err, inParallel(profilers, func(i int, e *target.Endpoint) (err error) {
			if sampling[i] != nil {
				into.Kernels[i], err = sampling[i].Stop(ctx)
				into.Kernels[i].Node = e.Node
			}
			return err
		}))
	}), err
}

// profileRounds measures each cell that can be profiled, on its subject's first pair of nodes.
func (r *runner) profileRounds(ctx context.Context) error {
	var jobs []schedule.Job
	round := r.switchTime()
	for _, j := range r.jobs {
		cells := lists.Filter(j.cells, func(c *cell) bool { return c.subject.isProfiled && c.canBeProfiled() })
		if len(cells) == 0 {
			continue
		}
		expected := j.ProfileRoundTime() / time.Duration(len(j.Cells)) * time.Duration(len(cells))
		round += expected
		jobs = append(jobs, schedule.Job{
			Name: cmp.Or(j.Name(), j.ID) + ", profiled", Cells: len(cells), States: r.statesOf(cells),
			Expected: expected,
			Measure: func(ctx context.Context, cell, round, batch int) error {
				return r.profileTrial(ctx, cells[cell], round, batch)
			},
		})
	}
	if len(jobs) == 0 {
		return nil
	}
	for _, s := range r.subjects {
		if s.tour != nil && s.isProfiled {
			s.closeServers(ctx)
			if err := r.occupy(ctx, s, s.tour.groups[0][:2]); err != nil {
				return s.wrap(err)
			}
		}
		for _, c := range s.cells {
			c.failures = 0
		}
	}
	before := time.Since(r.roundsStart)
	_, err := schedule.Run(ctx, schedule.Config{
		Rounds: r.plan.ProfileRounds(round), Seed: r.plan.Seed + 1, Now: time.Now,
		Switch: r.switchForRound, Renew: r.renewForProfiles,
		Progress: func(p schedule.Progress) {
			p.Elapsed += before
			r.Progress(p)
		},
	}, jobs)
	return err
}

// renewForProfiles restarts the workers of all subjects at once, so that no trial's idle slice sees that.
func (r *runner) renewForProfiles(ctx context.Context, _, _ int) error {
	return inParallel(r.current.subjects, func(_ int, s *subject) error {
		if !s.isProfiled {
			return nil
		}
		for _, c := range s.cells {
			c.rests = false
		}
		_, err := r.renewSubject(ctx, s, []turn{s.firstPair()})
		return s.wrap(err)
	})
}

func (s *subject) firstPair() turn {
	if s.tour == nil {
		return turn{}
	}
	return turn{at: target.Placement{Client: s.tour.groups[0][0], Server: s.tour.groups[0][1]}}
}

func (r *runner) profileTrial(ctx context.Context, c *cell, round, batch int) error {
	if c.failures >= maxFailures {
		return nil
	}
	var p record.Profile
	now := c.subject.firstPair()
	now.round, now.batch, now.profile = round, batch, &p
	t, err := r.measureUnfrozen(ctx, c, now)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	t.Outcome, t.Usage, t.Proofs = record.Outcome{Values: t.Values}, nil, nil
	if c.failures++; err == nil {
		c.failures = 0
	} else {
		markFailed(&t, err)
		p = record.Profile{}
		r.Log(fmt.Sprintf("%s on %s failed under the profile: %v", c.job.ID, c.Cell, err))
	}
	p.Trial = t
	r.save(record.Line{Profile: &p})
	if r.saveEvents(c.subject); errors.Is(err, target.ErrAbort) {
		return c.wrap(err)
	}
	return r.saveErr
}
