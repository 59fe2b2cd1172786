package run

import (
	"context"
	"fmt"
	"slices"
	"time"

	"tare/internal/run/schedule"
	"tare/internal/target"
	"tare/internal/vocab"
)

// A tour takes a subject through all its nodes, one group at a time.
type tour struct {
	groups [][]string
	passes int
	// entered counts the groups that have been begun. It goes on past the last while another subject still tours.
	entered int
	// left are the pairs of the present group that have not had their turn.
	left  []schedule.Pair
	turns []turn
	// occupied are the nodes that have agents, and absent those that could not be had.
	occupied, absent []string
}

func (t *tour) isOver() bool {
	return t.entered > len(t.groups) || t.entered == len(t.groups) && len(t.left) == 0
}

// planTours makes the schedule follow the subjects' tours, if any has one.
func (r *runner) planTours(config *schedule.Config) {
	rounds := 0
	for _, s := range r.subjects {
		if s.Tours() {
			groups := s.fleet.Roster().Groups
			s.tour = &tour{groups: groups, passes: r.plan.Passes(s.Subject, groups)}
			rounds = max(rounds, r.plan.TourRounds(s.Subject, groups))
		}
	}
	if rounds > 0 {
		config.Rounds, config.Next = rounds, r.nextTurns
	}
}

// nextTurns readies the next round of the tours, or says why there is none.
func (r *runner) nextTurns(ctx context.Context) (vocab.Stop, error) {
	touring := slices.DeleteFunc(slices.Clone(r.subjects), func(s *subject) bool { return s.tour == nil })
	if !slices.ContainsFunc(touring, func(s *subject) bool { return !s.tour.isOver() }) {
		return vocab.StopEveryNode, nil
	}
	if deadline := r.plan.Deadline(); deadline > 0 && r.lastRound > 0 && time.Since(r.began)+r.CleanUp > deadline {
		for _, s := range touring {
			if unseen := slices.Concat(s.tour.groups[min(s.tour.entered, len(s.tour.groups)):]...); unseen != nil {
				r.leaveOut(s, target.Absence{Nodes: unseen, Reason: "the budget ran out first"})
			}
		}
		return vocab.StopBudget, nil
	}
	r.round = r.lastRound + 1
	for _, s := range touring {
		if err := r.advance(ctx, s); err != nil {
			return vocab.StopFailed, s.wrap(err)
		}
		r.lastRound = max(r.lastRound, r.round+len(s.tour.turns)-1)
	}
	return "", r.startBatch(ctx, r.round, r.round)
}

// advance gives a subject its next turns, in its next group if need be.
func (r *runner) advance(ctx context.Context, s *subject) error {
	t := s.tour
	for tried := 0; len(t.left) == 0; tried++ {
		if tried == len(t.groups) {
			return fmt.Errorf("no two nodes of a group could be had; the first that failed is %s", t.absent[0])
		}
		group := t.groups[t.entered%len(t.groups)]
		if t.entered++; len(t.groups) > 1 && t.entered <= len(t.groups) {
			r.Log(fmt.Sprintf("%s: group %d of %d, with %d nodes", s.Name, t.entered, len(t.groups), len(group)))
		}
		if err := r.occupy(ctx, s, group); err != nil {
			return err
		}
		// Subjects with the same nodes get the same tour, and so stay paired.
		if t.left = schedule.Tour(t.occupied, t.passes, r.plan.Seed+uint64(t.entered)); len(t.occupied) == 1 {
			t.absent = append(t.absent, t.occupied...)
			r.leaveOut(s, target.Absence{Nodes: t.occupied, Reason: "no other node of its group could be had"})
		}
	}
	taken, rest := t.left[:1], t.left[1:]
	if r.plan.SideBySide(s.Subject) && s.hasOwnKernels() {
		taken, rest = schedule.SideBySide(t.left)
	}
	t.left, t.turns = rest, nil
	for i, pair := range taken {
		t.turns = append(t.turns, turn{
			round: r.round + i, batch: r.round + i, at: target.Placement(pair), group: 1 + (t.entered-1)%len(t.groups),
		})
	}
	s.closeServers(ctx)
	return nil
}

// occupy gives agents to those of the nodes that can be had, and saves why the others cannot.
func (r *runner) occupy(ctx context.Context, s *subject, nodes []string) error {
	t := s.tour
	isAbsent := func(node string) bool { return slices.Contains(t.absent, node) }
	absences, err := s.fleet.Occupy(ctx, slices.DeleteFunc(slices.Clone(nodes), isAbsent))
	if err != nil {
		return err
	}
	for _, a := range absences {
		t.absent = append(t.absent, a.Nodes...)
		r.Log(fmt.Sprintf("%s: leaving out %s: %s", s.Name, a.Nodes[0], a.Reason))
	}
	r.leaveOut(s, absences...)
	t.occupied = slices.DeleteFunc(slices.Clone(nodes), isAbsent)
	return nil
}

// hasOwnKernels reports whether the nodes are known to be machines of their own.
// Those that share a kernel, as kind's do, would take the CPU from each other.
func (s *subject) hasOwnKernels() bool {
	for _, k := range s.kernels {
		if k.shared {
			return false
		}
	}
	return len(s.kernels) > 0
}

// closeServers frees the ports of the instances that serve one pair of nodes, as each node has many partners.
func (s *subject) closeServers(ctx context.Context) {
	for _, c := range s.cells {
		for _, old := range slices.Clone(c.instances) {
			if old.site.Group != nil {
				c.discard(ctx, old)
			}
		}
	}
}
