package redact

import (
	"cmp"
	"encoding/json"
	"maps"
	"net"
	"regexp"
	"slices"
	"strings"

	"tare/internal/lists"
	"tare/internal/param"
	"tare/internal/summary"
)

// collect learns every value that s declares private, and then those that are private by their form.
func (r *redactor) collect(s *summary.Summary) {
	for _, subject := range s.Subjects {
		for _, key := range subject.Options.Names() {
			r.learn(subject.Meanings[key].Private, subject.Options[key].String())
		}
	}
	for _, fact := range s.Environment {
		for _, values := range fact.Values {
			for value := range strings.SplitSeq(values, ", ") {
				r.learnFact(fact, value)
			}
		}
	}
	for _, resource := range s.Resources {
		r.learn(param.NodeName, resource.Node)
	}
	for _, run := range s.Method.Runs {
		for _, value := range slices.Sorted(maps.Keys(run.Private)) {
			r.learn(run.Private[value], value)
		}
	}
	rest := *s
	rest.Environment = lists.Filter(s.Environment, func(f summary.Fact) bool { return f.Form != summary.VersionNumber })
	rest.Rewritten(func(kind summary.TextKind, text string) string {
		if kind != summary.Term {
			r.discover(text)
		}
		return text
	})
}

// In settings that others define, these tell a name from a tuning.
var (
	namingKey   = regexp.MustCompile(`(?i)(secret|key|account|project|group|user|server|host|name(space)?|pool|id|ip)$`)
	namingValue = regexp.MustCompile(`[/:=@]|\.[a-zA-Z]|[\w-]{24}`)
)

func (r *redactor) learnFact(fact summary.Fact, value string) {
	r.learn(fact.Identifies, value)
	if server, _, remote := strings.Cut(value, ":/"); remote && fact.Form == summary.MountSource {
		r.learn(param.HostName, server)
	}
	if fact.Form == summary.KeyValues {
		r.learnKeyValues(value, func(key, value string) bool {
			return namingKey.MatchString(key) || namingValue.MatchString(value)
		})
	}
}

// learnKeyValues hides the values of some key=value settings, and only after their keys.
func (r *redactor) learnKeyValues(text string, private func(key, value string) bool) {
	for setting := range strings.FieldsSeq(text) {
		setting = strings.TrimSuffix(setting, ";")
		if key, value, ok := strings.Cut(setting, "="); ok && r.aliases[setting] == "" && private(key, value) {
			r.replaceWith(setting, key+"="+r.next(param.OtherName))
		}
	}
}

// learn takes in the private part of a value. A value with no identity is public.
func (r *redactor) learn(identity param.Identity, value string) {
	var list []string
	switch {
	case identity == "":
	case (identity == param.HostName || identity == param.Address) && json.Unmarshal([]byte(value), &list) == nil:
		for _, item := range list {
			r.learn(identity, item)
		}
	case identity == param.Labels && strings.Contains(value, "="):
		r.learnKeyValues(value, func(_, _ string) bool { return true })
	case identity == param.ImageName:
		// An image's repository names its owner; the last part says what was run.
		r.learnName(registry, value[:max(strings.LastIndex(value, "/"), 0)])
	case identity == param.HostName:
		r.learnHost(value)
	case identity == param.URL:
		r.learnURL(value)
	case identity == param.Headers:
		r.learnHeader(value)
	default:
		r.learnName(identity, value)
	}
}

// learnHost takes in a destination as ssh takes it.
func (r *redactor) learnHost(destination string) {
	name := strings.TrimPrefix(destination, "ssh://")
	if login, rest, ok := strings.Cut(name, "@"); ok {
		r.learnName(user, login)
		name = rest
	}
	bare, _, _ := net.SplitHostPort(name) // It is empty where there is no port.
	r.learnName(param.HostName, strings.Trim(cmp.Or(bare, name), "[]"))
}

var urlParts = regexp.MustCompile(`^(?:\w+://(?:([^:/?#]*)(?::[^/?#]*)?@)?([^/?#]+))?[^?#]*([?#].*)?`)

// learnURL leaves the path, which says what was measured. A query goes whole, as its values may be ordinary words.
func (r *redactor) learnURL(url string) {
	parts := urlParts.FindStringSubmatch(url)
	r.learnName(user, parts[1])
	r.learnHost(parts[2])
	r.learnHost(strings.ToLower(parts[2]))
	if query := parts[3]; len(query) > 1 && r.aliases[query] == "" {
		alias := "?" + r.next(queryText)
		r.replaceWith(query, alias)
		if saved, _, hasFragment := strings.Cut(query, "#"); hasFragment && len(saved) > 1 {
			r.replaceWith(saved, alias)
		}
	}
}

// learnHeader leaves the values that only say what form a message has, and those too short to name anything.
func (r *redactor) learnHeader(line string) {
	const shortest = 3
	name, value, _ := strings.Cut(line, ":")
	name, value = strings.ToLower(name), strings.TrimSpace(value)
	switch {
	case name == "host":
		r.learnHost(value)
	case len(value) >= shortest && !strings.HasPrefix(name, "accept") && !strings.HasPrefix(name, "content-"):
		quoted, _ := json.Marshal(value) // The parameter holds it so. A string always encodes.
		alias := r.alias(param.Headers, value)
		r.replaceWith(string(quoted[1:len(quoted)-1]), alias)
	}
}

func (r *redactor) learnName(identity param.Identity, name string) {
	if strings.Trim(name, "./") != "" && name != summary.UnknownFact && name != "none" {
		r.alias(identity, name)
	}
}
