package analysis

import (
	"slices"

	"tare/internal/lists"
	"tare/internal/param"
	"tare/internal/record"
	"tare/internal/summary"
)

// This file says what a subject's switch was seen to change.

// sysctlFacts gives a row to each sysctl that differs between states, unless another row says the same.
func (d *data) sysctlFacts(known []fact) []fact {
	var placed []record.PlacedSysctl
	for _, s := range d.subjects {
		for _, e := range s.environments {
			for _, x := range e.Sysctls {
				x.Value = ""
				placed = append(placed, x)
			}
		}
	}
	var facts []fact
	for _, x := range lists.Distinct(placed) {
		f := about(param.Kernel, x.Name, func(e record.Environment) string {
			found, _ := lists.Find(e.Sysctls, func(y record.PlacedSysctl) bool {
				return y.Name == x.Name && y.InPods == x.InPods
			})
			return found.Value
		})
		switch other, isTaken := lists.Find(slices.Concat(known, facts),
			func(g fact) bool { return g.name == x.Name }); {
		case !isTaken:
		case slices.Equal(lists.Map(d.subjects, other.of), lists.Map(d.subjects, f.of)):
			continue
		case x.InPods:
			f.name += " in the pods"
		default:
			f.name += " on the nodes"
		}
		facts = append(facts, f)
	}
	return facts
}

// switchedAgainst returns the subject that has the state from which s is switched, or nil.
func (d *data) switchedAgainst(s *subject) *subject {
	other := d.referenceSubject(s)
	if d.comparing() || other == nil || s.SwitchedBy == "" || other.SwitchedBy == "" {
		return nil
	}
	if s.SwitchedBy == other.SwitchedBy {
		return nil
	}
	return other
}

// switchedFacts names the facts that differ between the two states.
func (d *data) switchedFacts(s *subject) []string {
	other := d.switchedAgainst(s)
	if other == nil {
		return nil
	}
	var names []string
	for _, f := range d.allFacts() {
		own, theirs := f.of(s), f.of(other)
		if f.identifies == "" && !f.isIncidental && own != theirs && own != unknown && theirs != unknown {
			names = append(names, f.name)
		}
	}
	return names
}

func warnSwitchUnseen(d *data) []summary.Warning {
	var found []summary.Warning
	for _, s := range d.subjects {
		if other := d.switchedAgainst(s); other != nil && d.switchedFacts(s) == nil && !d.checksDiffer(s, other) {
			found = append(found, warning("switch-unseen", s.scope(),
				"nothing that tare reads of the machines differs between %s and %s, "+
					"so the switch may have had no effect; "+
					"check the program, and give settle= or restart=on if the setting needs time or new pods",
				s.Name, other.Name))
		}
	}
	return found
}

func (d *data) checksDiffer(s, other *subject) bool {
	checks := d.checks()
	return slices.ContainsFunc(checks, func(own summary.Check) bool {
		return own.Subject == s.Name && slices.ContainsFunc(checks, func(theirs summary.Check) bool {
			return theirs.Subject == other.Name && theirs.Check == own.Check && theirs.Status != own.Status
		})
	})
}
