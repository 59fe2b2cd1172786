package analysis

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"tare/internal/summary"
)

// optionAspects says which decision a subject's option belongs to. Any other
// option of a lab subject is part of its network.
var optionAspects = map[string]aspect{
	"mtu": aspectMTU, "pod-mtu": aspectMTU, "congestion": aspectCongestion, "cpu": aspectPlacement,
	"ssbd": aspectKernel, "dir": aspectStorage, "disk": aspectStorage, "link": aspectLink, "offload": aspectLink,
}

// warnEnvironment takes one differing aspect to be the thing under test, and
// warns where there are more.
func warnEnvironment(d *data) []summary.Warning {
	var found []summary.Warning
	facts := d.allFacts()
	for _, s := range d.subjects {
		for _, variant := range s.variants {
			if variant.Kind != s.Kind || !maps.Equal(variant.Options, s.Options) {
				found = append(found, warning("environment-differs", s.scope(),
					"runs of differing set-ups are pooled under the name %s; rename one, or set them side by side with `tare compare`", s.Name))
				break
			}
		}
		other := d.peer(s)
		if other == nil {
			continue
		}
		var differences []string
		for _, ignored := range d.irrelevant(s) {
			if some := differingAspects(facts, s, other, ignored); len(some) > len(differences) {
				differences = some
			}
		}
		if len(differences) > 1 {
			found = append(found, warning("environment-differs", s.scope(),
				"%s differs from %s in more than one thing, so the change cannot be put down to any one of them: %s; make all but one the same",
				s.Name, d.Baseline, strings.Join(differences, ", ")))
		}
	}
	return found
}

// irrelevant returns, for each sort of workload that ran on the subject, the
// aspects that cannot touch it: the disk for a network, and the reverse.
func (d *data) irrelevant(s *subject) [][]aspect {
	network := []aspect{aspectNetwork, aspectMTU, aspectCongestion, aspectLink}
	var sets [][]aspect
	if slices.ContainsFunc(d.cells, func(c *cell) bool { return c.subject == s && c.workload.Kind == "disk" }) {
		sets = append(sets, network)
	}
	if slices.ContainsFunc(d.cells, func(c *cell) bool { return c.subject == s && c.workload.Kind != "disk" }) {
		sets = append(sets, []aspect{aspectStorage})
	}
	return sets
}

// differingAspects describes each aspect by the first thing in it that differs.
func differingAspects(facts []fact, s, other *subject, ignored []aspect) []string {
	seen := slices.Clone(ignored)
	var differences []string
	note := func(a aspect, name, own, theirs string) {
		if a != "" && own != theirs && !slices.Contains(seen, a) {
			seen = append(seen, a)
			differences = append(differences, fmt.Sprintf("%s (%s: %s against %s)", a, name, own, theirs))
		}
	}
	for _, f := range facts {
		own, theirs := f.of(s), f.of(other)
		if own != "" && theirs != "" && !strings.Contains(own+theirs, unknown) {
			note(f.aspect, f.name, own, theirs)
		}
	}
	if !s.Lab || !other.Lab {
		return differences
	}
	note(aspectNetwork, "kind", s.Kind, other.Kind)
	for _, name := range slices.Concat(s.Options.Names(), other.Options.Names()) {
		a, known := optionAspects[name]
		if !known && !strings.HasPrefix(name, "rated-") {
			a = aspectNetwork
		}
		note(a, name, optionText(s, name), optionText(other, name))
	}
	return differences
}

func optionText(s *subject, name string) string {
	if v, ok := s.Options[name]; ok {
		return v.String()
	}
	return "unset"
}
