package importer

import (
	"cmp"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"tare/internal/lists"
	"tare/internal/param"
	"tare/internal/tool/output"
)

// This file keeps apart the runs of one input that differ in a trait of their set-up, such as their target.

// splitSetups makes subjects or parameters of one trait, where it differs among the repeats of an input.
func splitSetups(samples []*sample, name string, asSubjects bool) {
	engines := map[param.Value]bool{} // whose runs differ
	for _, group := range repeats(samples) {
		differs := false
		for _, own := range byInput(group) {
			if values := valuesOf(own, setupOf, name); len(values) > 1 && !poolRenewed(own, name, values) {
				differs = true
			}
		}
		if differs && !asSubjects {
			setupsAsParams(group, name)
		}
		if differs && asSubjects {
			engines[group[0].params["engine"]] = true
		}
	}
	for _, s := range samples {
		if value := setupOf(s)[name]; value != "" && engines[s.params["engine"]] {
			s.keepPrivate(name, value)
			if name != output.Target {
				value = name + "=" + value
			}
			s.Subject, s.moved = strings.TrimSpace(s.Subject+" "+value), true
		}
	}
}

func isPlace(name string) bool { return name == output.Target || name == output.Client }

// keepPrivate tells --redact of an address or a file that will be shown.
func (s *sample) keepPrivate(name, value string) {
	if !isPlace(name) {
		return
	}
	if s.run.Private == nil {
		s.run.Private = map[string]param.Identity{}
	}
	for part := range strings.SplitSeq(value, "+") { // Processes that ran at once may have had several.
		s.run.Private[part] = param.HostName
		if s.kind == output.Disk {
			s.run.Private[part] = param.FilePath
		}
	}
}

var digits = regexp.MustCompile(`\d+`)

// poolRenewed leaves pooled, with a warning, the runs of a script that made new pods for each. Their
// addresses are of one network. Where it is the targets that differ, the files show a series too.
func poolRenewed(samples []*sample, name string, values []string) bool {
	networks := distinct(samples, func(s *sample) string { return networkOf(setupOf(s)[name]) })
	if !isPlace(name) || len(networks) > 1 || name == output.Target && !isSeries(samples, len(values)) {
		return false
	}
	doubt(samples, "addresses-pooled", "runs with different %ss (%s) were taken as repeats, as of a pod that is "+
		"made anew for each; if they are different things, give each as an argument of its own",
		name, lists.FirstFew(values))
	for _, s := range samples {
		if value := setupOf(s)[name]; value != "" {
			s.keepPrivate(name, value)
			delete(s.Tool.Setup, name)
		}
	}
	return true
}

// isSeries reports whether each file has one target, and most a new one. Two files must also be numbered.
func isSeries(samples []*sample, targets int) bool {
	files := len(distinct(samples, func(s *sample) string { return s.run.File }))
	stems := len(distinct(samples, func(s *sample) string { return digits.ReplaceAllString(s.run.File, "0") }))
	uses := len(distinct(samples, func(s *sample) string { return s.run.File + " " + setupOf(s)[output.Target] }))
	return uses == files && 2*targets > files && (stems == 1 || targets > 2)
}

// networkOf gives the range that a cluster's pods usually share. For a name, it is the name without its numbers.
func networkOf(place string) string {
	address, err := netip.ParseAddr(place)
	if err != nil {
		return digits.ReplaceAllString(place, "0")
	}
	bits := 48
	if address = address.Unmap(); address.Is4() {
		bits = 16
	}
	return netip.PrefixFrom(address, bits).Masked().String()
}

// setupsAsParams gives each input's values the names of the first input's. Places that
// only one input has are matched in order, since addresses seldom outlive a change to a cluster.
func setupsAsParams(group []*sample, name string) {
	inputs := byInput(group)
	first := valuesOf(inputs[0], setupOf, name)
	for _, own := range inputs {
		values, renamed := valuesOf(own, setupOf, name), map[string]string{}
		if ours, theirs := without(values, first), without(first, values); isPlace(name) && len(ours) == len(theirs) {
			for i, value := range ours {
				renamed[value] = theirs[i]
			}
		}
		for _, s := range own {
			value := setupOf(s)[name]
			if value == "" {
				continue
			}
			s.keepPrivate(name, value)
			s.setParam(name, cmp.Or(renamed[value], value))
			if renamed[value] != "" {
				doubt([]*sample{s}, "matched-by-order", "the %s %s is set beside %s, because they come in the same "+
					"order; if they are different things, give each a file of its own", name, value, renamed[value])
			}
		}
	}
}

func without(values, others []string) []string {
	unwanted := map[string]bool{}
	for _, other := range others {
		unwanted[other] = true
	}
	return slices.DeleteFunc(slices.Clone(values), func(value string) bool { return unwanted[value] })
}
