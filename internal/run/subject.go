package run

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"tare/internal/plan"
	"tare/internal/record"
	"tare/internal/target"
	"tare/internal/vocab"
	"tare/internal/workload"
)

// A subject is a planned subject that is set up.
type subject struct {
	plan.Subject
	live  target.Subject
	cells []*cell
	// kernels names each kernel after the first node that was seen on it.
	kernels map[string]*kernel
}

func (s *subject) named(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", s.Name, err)
}

// names returns the names under which the run file shows a subject.
func (e *experiment) names(s *subject) []string {
	if len(e.plan.Engines) > 0 {
		return e.plan.Engines
	}
	return []string{s.Name}
}

func (e *experiment) subject(name string) *subject {
	if i := slices.IndexFunc(e.subjects, func(s *subject) bool { return slices.Contains(e.names(s), name) }); i >= 0 {
		return e.subjects[i]
	}
	return nil
}

// openSubjects sets all subjects up side by side. The first that fails for
// good stops the others.
func (e *experiment) openSubjects(ctx context.Context) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	opened, lacks := make([]target.Subject, len(e.plan.Subjects)), make([]error, len(e.plan.Subjects))
	_ = each(e.plan.Subjects, func(i int, s plan.Subject) error {
		if len(s.Needs.Capabilities) == 0 {
			return nil // All that was planned for it is skipped.
		}
		live, err := s.Provider.Open(ctx, e.Request(e.plan, i))
		switch {
		case err == nil:
			opened[i] = live
		case errors.Is(err, errors.ErrUnsupported) && !s.Named && s.Name != e.plan.Baseline():
			lacks[i] = err
		default:
			fail(fmt.Errorf("set up %s: %w", s.Name, err))
		}
		return nil
	})
	for i, s := range e.plan.Subjects {
		if opened[i] != nil {
			e.subjects = append(e.subjects, &subject{Subject: s, live: opened[i], kernels: map[string]*kernel{}})
		}
		if lacks[i] != nil {
			e.skip(record.Skip{Subject: s.Name, Reason: lacks[i].Error()})
			e.Log(fmt.Sprintf("%s: skipped: %v", s.Name, lacks[i]))
		}
	}
	if len(e.subjects) == 1 && errors.Join(lacks...) != nil {
		e.Log(fmt.Sprintf("nothing to compare: only %s could be set up, so it is measured alone", e.subjects[0].Name))
	}
	return context.Cause(ctx)
}

func (e *experiment) describeSubjects(ctx context.Context) error {
	found := make([]record.Environment, len(e.subjects))
	err := each(e.subjects, func(i int, s *subject) (err error) {
		if found[i], err = s.live.Environment(ctx); err != nil {
			return fmt.Errorf("read the environment of %s: %w", s.Name, err)
		}
		return nil
	})
	if err != nil {
		return err
	}
	for i, environment := range found {
		for _, environment.Subject = range e.names(e.subjects[i]) {
			e.save(record.Line{Environment: &environment})
		}
	}
	return nil
}

// site gathers what a workload or check needs of the subject.
func (e *experiment) site(ctx context.Context, s *subject, path vocab.Path, needs target.Needs, batch int) (workload.Site, error) {
	site := workload.Site{Subject: s.live, Path: path, MaxLoad: s.MaxLoad, Remote: s.Profile.Remote, Token: e.token}
	var err error
	if path != vocab.NoPath {
		site.Group, err = ask(s, func(n target.Network) (*target.Group, error) { return n.Group(ctx, plan.Carrier(path), batch) })
	}
	if err == nil && needs.Has(target.HasCompute) {
		site.Endpoint, err = ask(s, func(c target.Compute) (*target.Endpoint, error) { return c.Endpoint(ctx, batch) })
	}
	if err == nil && needs.Has(target.HasStorage) {
		site.Volume, err = ask(s, func(st target.Storage) (*target.Volume, error) { return st.Volume(ctx) })
	}
	return site, err
}

// ask calls fn with one of the subject's capabilities.
func ask[Capability, T any](s *subject, fn func(Capability) (*T, error)) (*T, error) {
	capability, ok := s.live.(Capability)
	if !ok {
		return nil, fmt.Errorf("kind %s does not implement %T, which it offers", s.Kind, new(Capability))
	}
	return fn(capability)
}

// endpoints lists a site's agents, each once.
func endpoints(site workload.Site) []*target.Endpoint {
	var all []*target.Endpoint
	if site.Group != nil {
		all = append(all, site.Group.Client(), site.Group.Server())
	}
	if site.Endpoint != nil {
		all = append(all, site.Endpoint)
	}
	if site.Volume != nil {
		all = append(all, site.Volume.Endpoint)
	}
	return distinct(all)
}

func distinct(all []*target.Endpoint) []*target.Endpoint {
	var kept []*target.Endpoint
	for _, at := range all {
		if !slices.ContainsFunc(kept, func(old *target.Endpoint) bool { return old.Conn == at.Conn }) {
			kept = append(kept, at)
		}
	}
	return kept
}
