package plan

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"tare/internal/lists"
	"tare/internal/param"
	"tare/internal/target"
	"tare/internal/vocab"
)

// This file plans subjects that need the machines, which they share, in different states.

const (
	defaultSwitchTimeout = 2 * time.Minute
	// sharedReason says why a subject's Description asks for a permission.
	sharedReason = "its options change what all tenants share"
)

var (
	switchKey = param.Program("switch", "a program that puts shared machines into this subject's state",
		"[./set.sh, on]")
	settleKey        = param.Duration("settle", "the wait after the switch", 0, time.Hour)
	restartKey       = param.Switch("restart", "make new pods after each switch")
	switchTimeoutKey = param.Duration("switch-timeout", "when a switch counts as hung (2m if left out)",
		time.Millisecond, 24*time.Hour)
)

// A Switch is the user's way to put the machines into a subject's state.
type Switch struct {
	// Program is nil for a subject that has none.
	Program         []string
	Settle, Timeout time.Duration
	// Restart closes the subject before the machines leave its state, and opens it anew when they are back.
	Restart bool
}

func (b *builder) readSwitch(entry *node, options param.Values) Switch {
	program, given := switchKey.Lookup(options)
	for _, key := range param.List(settleKey, restartKey, switchTimeoutKey) {
		if n := entry.get(key.Name); n != nil && !given {
			b.addf(n.at, "%s is about a switch, and the subject has none; add switch=[PROGRAM, ARGUMENT...]", key.Name)
		}
	}
	return Switch{
		Program: program, Settle: settleKey.Of(options), Restart: restartKey.Of(options),
		Timeout: cmp.Or(switchTimeoutKey.Of(options), defaultSwitchTimeout),
	}
}

// SharesMachines reports whether what is switched for one subject bears on the other.
func (s Subject) SharesMachines(other Subject) bool {
	return s.Lab == other.Lab && s.Cluster == other.Cluster &&
		(s.Cluster != "" || s.Description.NodeChoice == other.Description.NodeChoice)
}

// A state is the same for subjects that can be measured with no switch between them.
type state struct {
	program string
	crowd   target.Crowd
}

func (s Subject) state() state {
	return state{strings.Join(s.Switch.Program, "\x00"), s.Description.Crowd}
}

// States gathers the subjects that can be measured with no switch between them. The baseline's are first.
func (p *Plan) States() [][]Subject {
	states := lists.GroupBy(p.Subjects, Subject.state)
	isBaseline := func(s Subject) bool { return s.Name == p.Baseline() }
	if i := slices.IndexFunc(states, func(all []Subject) bool { return slices.ContainsFunc(all, isBaseline) }); i > 0 {
		states[0], states[i] = states[i], states[0]
	}
	return states
}

// Alternates reports whether the subject's machines are in another state for some of the run.
func (p *Plan) Alternates(s Subject) bool {
	return slices.ContainsFunc(p.Subjects, func(other Subject) bool {
		return other.SharesMachines(s) && other.state() != s.state()
	})
}

// FinalSwitches lists the subjects whose programs run at the end: the first on each set of
// machines, or the baseline, which comes last.
func (p *Plan) FinalSwitches() []Subject {
	var final []Subject
	for _, s := range slices.Concat(lists.Filter(p.Subjects, func(s Subject) bool { return s.Name == p.Baseline() }),
		p.Subjects) {
		if s.Switch.Program != nil && !slices.ContainsFunc(final, s.SharesMachines) {
			final = append(final, s)
		}
	}
	slices.Reverse(final)
	return final
}

// SwitchTime is how long the switches of a round are expected to take, but for the user's programs.
func (p *Plan) SwitchTime() (total time.Duration) {
	for _, subjects := range p.States() {
		var longest time.Duration
		for _, s := range lists.Filter(subjects, p.Alternates) {
			longest = max(longest, s.Switch.Settle+s.Description.Crowd.Time)
		}
		total += longest
	}
	return total
}

// checkStates refuses a plan that would measure a subject in a state that is not known.
func (b *builder) checkStates() {
	for i, s := range b.plan.Subjects {
		at := b.subjects[i].at
		switched, sharesSwitched := lists.Find(b.plan.Subjects, func(other Subject) bool {
			return other.Switch.Program != nil && other.SharesMachines(s)
		})
		if s.Switch.Program == nil && sharesSwitched {
			b.addf(at, "%s shares its machines with %s, and would be measured in whichever state came last; "+
				"give it a switch= too", s.Name, switched.Name)
		}
		crowded, sharesCrowd := b.plan.crowdedBeside(s)
		if sharesCrowd && !slices.Contains(s.Description.Paths, vocab.Service) {
			b.addf(at, "%s has no service path, by which tare sees when its nodes have gained or lost the %s of %s",
				s.Name, crowded.Description.Crowd.Noun, crowded.Name)
		}
		if s.Tours() && s.Description.Crowd.Count > 0 {
			b.addf(at, "pairs=all cannot go with idle %s; give a number of pairs", s.Description.Crowd.Noun)
		} else if s.Tours() && len(b.plan.States()) > 1 {
			b.addf(at, "pairs=all cannot be in a run that switches between states; give a number of pairs")
		}
		b.demand(s, at, s.Description.Allow, sharedReason)
		if s.Switch.Program != nil {
			b.demand(s, at, target.Disruptive, "a switch changes machines that others use")
		}
	}
}

// crowdedBeside returns a subject that has a crowd on the machines of s, which may be s itself.
func (p *Plan) crowdedBeside(s Subject) (Subject, bool) {
	return lists.Find(p.Subjects, func(other Subject) bool {
		return other.Description.Crowd.Count > 0 && other.SharesMachines(s)
	})
}

func (b *builder) demand(s Subject, at string, permission target.Permission, reason string) {
	if permission != "" && s.Description.Remote && !slices.Contains(b.plan.allowed, permission) {
		b.addf(at, "%s, so it needs --allow %s", reason, permission)
	}
}

// watchNodes gives a switched subject agents in its nodes' own network, where the pods' cannot see what has changed.
// Beside a crowd, a subject must see it come and go.
func (b *builder) watchNodes() {
	for i := range b.plan.Subjects {
		s := &b.plan.Subjects[i]
		_, s.Needs.Crowds = b.plan.crowdedBeside(*s)
		if s.Switch.Program != nil && s.Description.Remote && s.Needs.Has(target.HasNetwork) {
			s.Needs = s.Needs.Plus(target.Needs{Paths: []vocab.Path{vocab.Host}})
		}
	}
}
