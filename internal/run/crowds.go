package run

import (
	"context"
	"fmt"
	"time"

	"tare/internal/lists"
	"tare/internal/record"
	"tare/internal/target"
	"tare/internal/unit"
)

// This file gives each cluster the crowd of idle objects that a state asks for.

// setCrowds does so for the state's clusters side by side, and returns what has changed.
func (r *runner) setCrowds(ctx context.Context, st *state) ([]record.CrowdChange, error) {
	crowded := lists.Filter(st.subjects, func(s *subject) bool { return s.Needs.Crowds })
	clusters := lists.GroupBy(crowded, func(s *subject) string { return s.Cluster })
	changes := make([]record.CrowdChange, len(clusters))
	err := inParallel(clusters, func(i int, entering []*subject) (err error) {
		changes[i], err = r.setCrowd(ctx, entering)
		return err
	})
	return lists.Filter(changes, func(c record.CrowdChange) bool { return c.From != c.To }), err
}

// setCrowd keeps as much as it can of what any subject holds on the cluster, so a step costs only the difference.
// The entering subjects all want the same crowd. It removes before it adds, and so never exceeds the largest.
func (r *runner) setCrowd(ctx context.Context, entering []*subject) (record.CrowdChange, error) {
	first, began := entering[0], time.Now()
	want := first.Description.Crowd
	change := record.CrowdChange{Subject: first.Name, Noun: want.Noun, To: want.Count}
	lacking := want.Count
	for _, s := range r.subjects {
		if s.held == 0 || !s.SharesMachines(first.Subject) {
			continue
		}
		change.From, change.Noun = change.From+s.held, s.Description.Crowd.Noun
		kept := 0
		if s.Description.Crowd.Form == want.Form {
			kept = min(s.held, lacking)
		}
		if err := s.hold(ctx, kept); err != nil {
			return change, err
		}
		lacking -= kept
	}
	if err := first.hold(ctx, first.held+lacking); err != nil {
		return change, err
	}
	change.Written = unit.SecondsOf(time.Since(began))
	err := settle(ctx, entering)
	change.InEffect = unit.SecondsOf(time.Since(began))
	return change, err
}

// redrawCrowds is for a round that needs no switch. Where the nodes put a crowd in a random order,
// rounds that shared one order would agree with each other, and not with the truth.
func redrawCrowds(ctx context.Context, st *state) error {
	return settle(ctx, lists.Filter(st.subjects, func(s *subject) bool { return s.Description.Crowd.Count > 0 }))
}

func settle(ctx context.Context, subjects []*subject) error {
	return inParallel(subjects, func(_ int, s *subject) error {
		return s.asCrowder(func(c target.Crowder) error { return c.Settle(ctx) })
	})
}

func (s *subject) hold(ctx context.Context, count int) error {
	if count == s.held {
		return nil
	}
	s.held = count
	return s.asCrowder(func(c target.Crowder) error { return c.Hold(ctx, count) })
}

func (s *subject) asCrowder(call func(target.Crowder) error) error {
	crowder, ok := s.live.(target.Crowder)
	if !ok {
		return fmt.Errorf("kind %s does not implement Crowder, which it offers", s.Kind)
	}
	return s.wrap(call(crowder))
}
