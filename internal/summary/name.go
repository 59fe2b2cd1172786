package summary

import (
	"cmp"
	"strings"
)

// String gives "side: subject/path", without the parts that are empty or that
// repeat their neighbour.
func (p Place) String() string {
	name := p.Subject
	if p.Path != "" && p.Path != p.Subject {
		name = strings.TrimPrefix(name+"/"+p.Path, "/")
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
	place := Place{Side: s.Side, Subject: s.Subject, Path: s.Path}.String()
	if s.Subject == "" && s.Path != "" {
		place = words(s.Side, "path", s.Path)
	}
	return words(place, cmp.Or(s.Label, s.Workload), s.Metric)
}

// Scope returns the scope that covers this result alone.
func (r Result) Scope() Scope {
	return Scope{Side: r.Side, Subject: r.Subject, Path: r.Path, Workload: r.Workload, Label: r.Label, Metric: r.Metric}
}

// What names the thing that has no result.
func (s Skip) What() string {
	what := words(s.File, s.Scope.String())
	if s.Check != "" {
		what = words(what, "check", s.Check)
	}
	return cmp.Or(what, "everything")
}

// words joins the parts that are not empty with spaces.
func words(parts ...string) string {
	var kept []string
	for _, part := range parts {
		if part != "" {
			kept = append(kept, part)
		}
	}
	return strings.Join(kept, " ")
}
