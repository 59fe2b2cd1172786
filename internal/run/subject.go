package run

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"tare/internal/agent/rpc"
	"tare/internal/plan"
	"tare/internal/record"
	"tare/internal/target"
	"tare/internal/vocab"
)

// A subject is a planned subject that is set up.
type subject struct {
	plan.Subject
	live  target.Subject
	cells []*cell
	// network is that of its environment.
	network *record.Network
	// proven has the answers of its checks that prove a feature.
	proven map[vocab.Feature]vocab.Status
	// fleet is nil where the subject has only one pair to offer, and tour unless every node has its turn.
	fleet target.Fleet
	tour  *tour
	nodes []record.FleetNode
	// batches counts those that have been started.
	batches int
	// seenIdle holds the nodes that have had an idle slice.
	seenIdle map[string]bool
	// kernels holds, by boot id, each kernel that its endpoints have been seen on.
	kernels map[string]*kernel
	// roundTrips has 0 for a path that did not answer.
	roundTrips map[vocab.Path]time.Duration
	// udp holds, for each path that was tried, why it carries no datagrams, or nil.
	udp map[vocab.Path]error
	// isProfiled is set once its kernels have let themselves be sampled.
	isProfiled bool
	// renewed lists the agents whose workers were started for the current batch.
	renewed []*rpc.Conn
}

// wrap puts the subject's name before an error, if there is one.
func (s *subject) wrap(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", s.Name, err)
}

// subject returns the open subject of that name, or nil.
func (r *runner) subject(name string) *subject {
	if i := slices.IndexFunc(r.subjects, func(s *subject) bool { return s.Name == name }); i >= 0 {
		return r.subjects[i]
	}
	return nil
}

// openSubjects sets all subjects up side by side. The first that fails for
// good stops the others.
func (r *runner) openSubjects(ctx context.Context) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	opened, unsupported := make([]target.Subject, len(r.plan.Subjects)), make([]error, len(r.plan.Subjects))
	_ = inParallel(r.plan.Subjects, func(i int, s plan.Subject) error {
		if len(s.Needs.Capabilities) == 0 {
			return nil // All that was planned for it is skipped.
		}
		live, err := s.Provider.Open(ctx, r.Request(r.plan, i))
		switch {
		case err == nil:
			opened[i] = live
		case errors.Is(err, errors.ErrUnsupported) && !s.Named && s.Name != r.plan.Baseline():
			unsupported[i] = err
		default:
			fail(fmt.Errorf("set up %s: %w", s.Name, err))
		}
		return nil
	})
	for i, s := range r.plan.Subjects {
		if opened[i] != nil {
			fleet, _ := opened[i].(target.Fleet)
			r.subjects = append(r.subjects, &subject{
				Subject: s, live: opened[i], fleet: fleet, seenIdle: map[string]bool{},
				kernels: map[string]*kernel{}, roundTrips: map[vocab.Path]time.Duration{},
				udp: map[vocab.Path]error{},
			})
		}
		if unsupported[i] != nil {
			r.skip(record.Skip{Subject: s.Name, Reason: unsupported[i].Error()})
			r.Log(fmt.Sprintf("%s: skipped: %v", s.Name, unsupported[i]))
		}
	}
	if ctx.Err() == nil && len(r.subjects) == 1 && errors.Join(unsupported...) != nil {
		r.Log(fmt.Sprintf("nothing to compare: only %s could be set up, so it is measured alone", r.subjects[0].Name))
	}
	return context.Cause(ctx)
}

func (r *runner) saveEnvironments(ctx context.Context) error {
	environments := make([]record.Environment, len(r.subjects))
	err := inParallel(r.subjects, func(i int, s *subject) (err error) {
		if environments[i], err = s.live.Environment(ctx); err != nil {
			return fmt.Errorf("read the environment of %s: %w", s.Name, err)
		}
		environments[i].Subject, s.network = s.Name, environments[i].Network
		return nil
	})
	if err != nil {
		return err
	}
	for _, environment := range environments {
		r.save(record.Line{Environment: &environment})
	}
	return nil
}
