package plan

import (
	"maps"
	"regexp"
	"slices"

	"tare/internal/lists"
	"tare/internal/param"
	"tare/internal/workload"
)

// This file plans load on the user's own servers, of which each subject may name its own.

func (s Subject) url() (workload.URL, bool) { return workload.SubjectURLKey.Lookup(s.Options) }

func (b *builder) subjectsHaveURLs() bool {
	return slices.ContainsFunc(b.plan.Subjects, func(s Subject) bool {
		_, has := s.url()
		return has
	})
}

// isSubjectsURL reports whether a parameter only says that each subject has its URL, which no label needs to.
func isSubjectsURL(name string, params param.Values) bool {
	url, has := workload.URLKey.Lookup(params)
	return has && name == workload.URLKey.Name() && url == workload.URL{}
}

// shareURL points a workload at the subjects' URLs, where any has one. A whole URL of the
// workload's goes to the subjects that have none, so that no label names a server that was not loaded.
func (b *builder) shareURL(entry *node, decls []param.Decl, axes []axis) []axis {
	name := workload.URLKey.Name()
	if _, takes := param.Find(decls, name); !takes || !b.subjectsHaveURLs() {
		return axes
	}
	ofSubject := param.Values{}
	workload.URLKey.Set(ofSubject, workload.URL{})
	i := slices.IndexFunc(axes, func(a axis) bool { return a.name == name })
	if i < 0 {
		return append(axes, axis{name, []param.Value{ofSubject[name]}})
	}
	for j, value := range axes[i].values {
		if !workload.URLKey.Of(param.Values{name: value}).IsWhole() {
			continue
		}
		if b.sharedURL != (param.Value{}) && b.sharedURL != value {
			b.addf(entry.at, "the subjects' own url= would replace several URLs; "+
				"give each subject its url=, and the workloads only their paths, as in url=[/,/cart]")
			return axes
		}
		b.sharedURL, axes[i].values[j] = value, ofSubject[name]
	}
	return axes
}

// checkURLs gives the shared URL to the subjects that have none, and refuses a subject's URL that nothing would load.
func (b *builder) checkURLs() {
	isLoaded := slices.ContainsFunc(b.plan.Workloads, func(w Workload) bool {
		_, has := workload.URLKey.Lookup(w.Params)
		return has
	})
	for i := range b.plan.Subjects {
		s, name := &b.plan.Subjects[i], workload.SubjectURLKey.Name()
		switch _, has := s.url(); {
		case has && !isLoaded && len(b.mistakes) == 0:
			b.addf(b.subjects[i].at, "no workload uses its url=; add --workload http")
		case !has && b.sharedURL != (param.Value{}):
			s.Options[name] = b.sharedURL
			maps.Copy(s.Meanings, param.MeaningsOf(param.List(workload.SubjectURLKey), s.Options))
		}
	}
}

// aim gives a workload its whole URL on a subject, if it has a URL. It returns the
// workload as it would run there, or why it cannot.
func (b *builder) aim(w *Workload, from origin, s Subject) (there Workload, obstacle string) {
	given, has := workload.URLKey.Lookup(w.Params)
	own, hasOwn := s.url()
	switch {
	case !has:
		return *w, ""
	case !s.Description.Remote:
		return *w, "the lab's namespaces have no route out, so no URL can be reached from them; " +
			"send from a cluster with --context, or from a host with --subject ssh,client=HOST"
	case !given.IsWhole() && !hasOwn:
		b.addf(from.at, "%s has no url= for %s to load; give each subject one, or the workload a whole URL",
			s.Name, w.ID)
		return *w, ""
	case from.paths != nil && !from.entry.implied:
		b.addf(from.at, "paths= lead to tare's own servers; with url= the URL decides the way")
	}
	there = *w
	if there.Params = maps.Clone(w.Params); hasOwn {
		workload.URLKey.Set(there.Params, given.On(own))
	}
	description, err := w.Provider.Describe(there.Params)
	if err != nil {
		b.addf(from.at, "on %s: %v", s.Name, err)
		return *w, ""
	}
	there.Description = description
	w.Aims = append(w.Aims, Aim{s.Name, workload.URLKey.Of(there.Params), description.Sends})
	return there, ""
}

// An Aim is where a workload's load goes from one subject, if that is to the user's own server.
type Aim struct {
	Subject string
	URL     workload.URL
	// Sends is as in workload.Description.
	Sends string
}

// AimOf returns where the load goes from a subject, if that is to the user's own server.
func (w Workload) AimOf(subject string) (Aim, bool) {
	return lists.Find(w.Aims, func(a Aim) bool { return a.Subject == subject })
}

var mayHoldSecret = regexp.MustCompile(`(?is)(\b(?:url|headers?|body)\s*=|https?://).*`)

// withoutSecrets cuts an entry off where a secret could follow, for the messages that repeat it.
func withoutSecrets(entry string) string { return mayHoldSecret.ReplaceAllString(entry, "$1...") }
