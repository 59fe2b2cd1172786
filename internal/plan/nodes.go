package plan

import (
	"slices"
	"time"

	"tare/internal/run/schedule"
	"tare/internal/target"
)

// This file plans on how many nodes each subject is measured.

// spreadOverNodes lets subjects on different nodes have several pairs, where the user has left that open.
// With one pair each, the difference between four machines would pass for that between the subjects.
func (b *builder) spreadOverNodes() {
	if !b.plan.spansNodes() {
		return
	}
	for i, s := range b.plan.Subjects {
		if b.subjects[i].entry.get(target.Pairs.Name()) == nil {
			delete(s.Options, target.Pairs.Name())
			delete(s.Meanings, target.Pairs.Name())
		}
	}
}

// spansNodes reports whether some remote subjects are on different nodes.
func (p *Plan) spansNodes() bool {
	return slices.ContainsFunc(p.Subjects, p.isApart)
}

// isApart reports whether a remote subject has other nodes than another.
func (p *Plan) isApart(s Subject) bool {
	return s.Description.Remote && slices.ContainsFunc(p.Subjects, func(other Subject) bool {
		return other.Description.Remote &&
			(other.Cluster != s.Cluster || other.Description.NodeChoice != s.Description.NodeChoice)
	})
}

// Tours reports whether every node of the subject has its turn.
func (s Subject) Tours() bool { return target.Pairs.Of(s.Options) == target.AllPairs }

// Tours reports whether any subject does.
func (p *Plan) Tours() bool { return slices.ContainsFunc(p.Subjects, Subject.Tours) }

// SideBySide reports whether several of a touring subject's pairs may be loaded at once.
func (p *Plan) SideBySide(s Subject) bool {
	return s.MaxLoad == 0 && slices.Contains(p.allowed, target.Disruptive)
}

// Passes returns how often each node of these groups sends, and receives.
func (p *Plan) Passes(s Subject, groups [][]string) int {
	if p.Record.Rounds > 0 {
		return p.Record.Rounds
	}
	const fewest = 2
	passes := schedule.Passes(len(slices.Concat(groups...)))
	for p.budgetGiven && passes > fewest &&
		time.Duration(schedule.TourRounds(groups, passes, p.SideBySide(s)))*p.RoundTime() > p.Record.Budget.Duration() {
		passes--
	}
	return passes
}

// TourRounds returns the number of rounds in which every node of these groups has its turns.
func (p *Plan) TourRounds(s Subject, groups [][]string) int {
	return schedule.TourRounds(groups, p.Passes(s, groups), p.SideBySide(s))
}

// Deadline returns the budget if the user gave it, and else 0. It bounds even what a default budget does not.
func (p *Plan) Deadline() time.Duration {
	if !p.budgetGiven || p.Record.Rounds > 0 {
		return 0
	}
	return p.Record.Budget.Duration()
}
