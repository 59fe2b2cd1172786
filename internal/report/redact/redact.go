// Package redact takes the names and addresses of a user's infrastructure out
// of a summary, so that its reports can be published. Each gets one alias, so
// what was the same or different before still is.
package redact

import (
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"tare/internal/param"
	"tare/internal/summary"
	"tare/internal/vocab"
)

// Summary replaces what s declares private, and whatever has the form of an
// address or a home folder, wherever it stands in s.
func Summary(s *summary.Summary) {
	r := &redactor{aliases: map[string]string{}, counts: map[param.Identity]int{}, taken: map[string]bool{}}
	for _, subject := range s.Subjects {
		r.taken[subject.Name] = true
	}
	r.collect(s)
	out := s.Rewritten(r.rewrite)
	for i, subject := range s.Subjects {
		for key, value := range subject.Options {
			if subject.Meanings[key].Private != "" {
				out.Subjects[i].Options[key] = param.Text(r.replace(value.String(), true))
			}
		}
	}
	for i, fact := range s.Environment {
		for j, value := range fact.Values {
			out.Environment[i].Values[j] = r.replace(value, fact.Private)
		}
	}
	*s = *out
}

// An alias is an identity and a number. These identify parts of other values.
const (
	user      param.Identity = "user"
	registry  param.Identity = "registry"
	queryText param.Identity = "query"
)

type redactor struct {
	aliases map[string]string
	names   []string // the keys of aliases, longest first
	counts  map[param.Identity]int
	taken   map[string]bool // names that no alias may collide with
}

// alias returns what stands for name, and from then on replaces it everywhere.
func (r *redactor) alias(identity param.Identity, name string) string {
	if alias, ok := r.aliases[name]; ok {
		return alias
	}
	if _, err := netip.ParseAddr(name); err == nil {
		identity = param.Address
	}
	alias := r.next(identity)
	r.replaceWith(name, alias)
	return alias
}

// next returns an alias that is not yet in use.
func (r *redactor) next(identity param.Identity) string {
	alias := ""
	for alias == "" || r.taken[alias] {
		r.counts[identity]++
		alias = fmt.Sprintf("%s-%d", identity, r.counts[identity])
	}
	return alias
}

func (r *redactor) replaceWith(name, alias string) {
	r.aliases[name] = alias
	r.names = append(r.names, name)
	slices.SortStableFunc(r.names, func(a, b string) int { return len(b) - len(a) })
}

// commandWords are more likely tare's own than names that are spelt the same, such as a context called "run".
var commandWords = []string{"tare", "run", string(vocab.Host), string(vocab.Pod), string(vocab.Service)}

func (r *redactor) rewrite(kind summary.TextKind, text string) string {
	if kind == summary.Term {
		return text
	}
	isName := kind == summary.Name || kind == summary.NameOrTerm && !slices.Contains(commandWords, text)
	if alias, ok := r.aliases[text]; ok && isName {
		return alias
	}
	return r.replace(text, false)
}

// privateForms matches what is private by its form alone: the host of a URL or of a
// failed look-up, an IPv4 or IPv6 address, a hardware address, a home folder.
var privateForms = regexp.MustCompile(
	`(?:\b(?:https?|wss?|ssh|s?ftp|tcp|udp|nfs|redis)://(?:[^\s/@]+@)?|\blookup )([\w.-]*\w)` +
		`|\b(\d{1,3}(?:\.\d{1,3}){3})\b` +
		`|\b((?:[[:xdigit:]]{2}:){5}[[:xdigit:]]{2})(?:$|[^:[:xdigit:]]|:\s)` +
		`|((?:[[:xdigit:]]{0,4}:){2,7}[[:xdigit:]]{1,4}|(?:[[:xdigit:]]{1,4}:){1,7}:)` +
		`|/(?:home|Users)/([^\s/"']+)`)

// discover learns the private things that text shows by their form.
func (r *redactor) discover(text string) {
	for _, m := range privateForms.FindAllStringSubmatch(text, -1) {
		if strings.Contains(m[1], ".") {
			r.alias(param.HostName, m[1])
		}
		if m[3] != "" {
			r.alias(param.Address, m[3])
		}
		for _, candidate := range []string{m[2], m[4]} {
			if _, err := netip.ParseAddr(candidate); err == nil {
				r.alias(param.Address, candidate)
			}
		}
		if m[5] != "" {
			r.alias(user, m[5])
		}
	}
}

// replace goes through text once, so an alias is never itself replaced.
// onlyNames says that the text is no prose.
func (r *redactor) replace(text string, onlyNames bool) string {
	var out strings.Builder
	for at := 0; at < len(text); {
		i := slices.IndexFunc(r.names, func(name string) bool { return standsAt(text, at, name, onlyNames) })
		if i < 0 {
			out.WriteByte(text[at])
			at++
			continue
		}
		out.WriteString(r.aliases[r.names[i]])
		at += len(r.names[i])
	}
	return out.String()
}

// ordinary lists names that tell an outsider nothing and that tare's messages
// use as words.
var ordinary = strings.Fields(`a lab machine host pod service proxy node nodes cluster client server default
	kubernetes plain encrypted test tare run root before after local baseline`)

// standsAt reports whether name is at that position as a whole word. A name
// that is also an ordinary word counts only where punctuation marks it as a name.
func standsAt(text string, at int, name string, onlyNames bool) bool {
	if !strings.HasPrefix(text[at:], name) {
		return false
	}
	before, after := byte(' '), byte(' ')
	if at > 0 {
		before = text[at-1]
	}
	if end := at + len(name); end < len(text) {
		after = text[end]
	}
	if alphanumeric(before) && alphanumeric(name[0]) || alphanumeric(after) && alphanumeric(name[len(name)-1]) {
		return false
	}
	if !onlyNames && slices.Contains(ordinary, name) {
		return strings.IndexByte(`"'=`, before) >= 0 || strings.IndexByte(`/@=`, after) >= 0
	}
	return true
}

func alphanumeric(c byte) bool {
	return c >= '0' && c <= '9' || c >= 'a' && c <= 'z' || c >= 'A' && c <= 'Z'
}
