package analysis

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"tare/internal/param"
	"tare/internal/record"
	"tare/internal/summary"
	"tare/internal/vocab"
)

// aspectWords name the aspects in a sentence, where their own names will not do.
var aspectWords = map[param.Aspect]string{
	param.Network: "the network", param.Link: "the link", param.MTU: "the MTU", param.Congestion: "congestion control",
	param.Kernel: "the kernel", param.Hardware: "the hardware", param.Runtime: "the runtime",
}

// irrelevantTo lists the aspects that cannot touch a workload that loads a resource.
var irrelevantTo = map[vocab.Resource][]param.Aspect{
	vocab.Network:      {param.Storage},
	vocab.ControlPlane: {param.Storage},
	vocab.Storage:      {param.Network, param.MTU, param.Congestion, param.Link},
	vocab.Compute:      {param.Network, param.MTU, param.Congestion, param.Link, param.Storage},
}

// warnEnvironment takes one differing aspect to be the thing under test, and
// warns where there are more.
func warnEnvironment(d *data) []summary.Warning {
	var found []summary.Warning
	facts := d.allFacts()
	for _, s := range d.subjects {
		if slices.ContainsFunc(s.descriptions, s.differsFrom) {
			found = append(found, warning("environment-differs", s.scope(),
				"runs of differing set-ups are pooled under the name %s; "+
					"rename one, or set them side by side with `tare compare`", s.Name))
		}
		other := d.referenceSubject(s)
		if other == nil {
			continue
		}
		var differences []string
		for _, loaded := range d.loadedBy(s) {
			if some := differingAspects(facts, s, other, irrelevantTo[loaded]); len(some) > len(differences) {
				differences = some
			}
		}
		if len(differences) > 1 {
			found = append(found, warning("environment-differs", s.scope(),
				"%s differs from %s in more than one thing, so the change cannot be put down to any one of them: %s; "+
					"make all but one the same", s.Name, d.Baseline, strings.Join(differences, ", ")))
		}
	}
	return found
}

// differsFrom reports whether another run means a different set-up by the subject's name.
func (s *subject) differsFrom(other record.Subject) bool {
	return other.Kind != s.Kind || len(optionsOf(s.Subject).differing(optionsOf(other))) > 0
}

// loadedBy lists the resources that the subject's workloads load.
func (d *data) loadedBy(s *subject) []vocab.Resource {
	var resources []vocab.Resource
	for _, c := range d.cells {
		if c.subject == s && !slices.Contains(resources, c.workload.Loads) {
			resources = append(resources, c.workload.Loads)
		}
	}
	return resources
}

// differingAspects describes each aspect by the first thing in it that differs.
func differingAspects(facts []fact, s, other *subject, ignored []param.Aspect) []string {
	seen := slices.Clone(ignored)
	var differences []string
	note := func(aspect param.Aspect, name, own, theirs string) {
		if aspect != "" && own != theirs && !slices.Contains(seen, aspect) {
			seen = append(seen, aspect)
			words := cmp.Or(aspectWords[aspect], string(aspect))
			differences = append(differences, fmt.Sprintf("%s (%s: %s against %s)", words, name, own, theirs))
		}
	}
	for _, f := range facts {
		own, theirs := f.of(s), f.of(other)
		if own != "" && theirs != "" && !strings.Contains(own+theirs, summary.UnknownFact) {
			note(f.aspect, f.name, own, theirs)
		}
	}
	// Real machines are judged by what was found on them. In the lab the options are what was built.
	if !s.Lab || !other.Lab {
		return differences
	}
	note(param.Network, "kind", s.Kind, other.Kind)
	own, theirs := optionsOf(s.Subject), optionsOf(other.Subject)
	for _, name := range own.differing(theirs) {
		note(own.about(theirs, name), name,
			cmp.Or(s.Options[name].String(), "unset"), cmp.Or(other.Options[name].String(), "unset"))
	}
	return differences
}
