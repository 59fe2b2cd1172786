package summary

import (
	"cmp"
	"strings"

	"tare/internal/lists"
)

// String gives "side: subject/path", without the parts that are empty or that
// repeat their neighbour.
func (p Place) String() string {
	name := p.Subject
	if p.Path != "" && string(p.Path) != p.Subject {
		name = strings.TrimPrefix(name+"/"+string(p.Path), "/")
	}
	switch {
	case p.Side == "" || p.Side == p.Subject:
		return name
	case name == "":
		return p.Side
	}
	return p.Side + ": " + name
}

// String names what the scope covers. It is empty for one that covers all.
func (s Scope) String() string {
	place := s.Place().String()
	if s.Subject == "" && s.Path != "" {
		place = words(s.Side, "path", string(s.Path))
	}
	return words(place, cmp.Or(s.Label, s.Workload), s.Metric)
}

// Scope returns the scope that covers this result alone.
func (r Result) Scope() Scope {
	return Scope{Side: r.Side, Subject: r.Subject, Path: r.Path, Workload: r.Workload, Label: r.Label, Metric: r.Metric}
}

// Place returns the side, subject and path of the scope.
func (s Scope) Place() Place { return Place{Side: s.Side, Subject: s.Subject, Path: s.Path} }

// Place returns the subject that was checked.
func (c Check) Place() Place { return Place{Side: c.Side, Subject: c.Subject} }

// Place returns the subject with its side.
func (s Subject) Place() Place { return Place{Side: s.Side, Subject: s.Name} }

// What names the thing that has no result.
func (s Skip) What() string {
	what := words(s.File, s.Scope.String())
	if s.Check != "" {
		what = words(what, "check", s.Check)
	}
	if s.Profile {
		what = words(what, "profile")
	}
	if s.Nodes != "" {
		what = words(what, "on", s.Nodes)
	}
	return cmp.Or(what, "everything")
}

// words joins the parts that are not empty with spaces.
func words(parts ...string) string {
	return strings.Join(lists.Filter(parts, func(part string) bool { return part != "" }), " ")
}
