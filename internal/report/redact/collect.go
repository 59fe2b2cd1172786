package redact

import (
	"net"
	"regexp"
	"slices"
	"strings"

	"tare/internal/summary"
)

// kindOf says what an option, flag or fact of that name holds, if it is private.
func kindOf(key string) (kind, bool) {
	key = strings.ReplaceAll(strings.TrimLeft(key, "-"), " ", "-")
	switch last := key[strings.LastIndex(key, "-")+1:]; last {
	case "context":
		return cluster, true
	case "namespace", "n":
		return namespace, true
	case "node", "nodes":
		return node, true
	case "client", "server", "host":
		return host, true
	case "address", "addresses":
		return address, true
	case "user":
		return user, true
	case "kubeconfig", "config", "dir", "template":
		return file, true
	}
	return other, false
}

// collect learns every name that s holds in a place meant for one.
func (r *redactor) collect(s *summary.Summary) {
	for _, subject := range s.Subjects {
		for _, key := range subject.Options.Names() {
			r.learnSetting(key, subject.Options[key].String())
		}
	}
	for _, fact := range s.Environment {
		for _, values := range fact.Values {
			for value := range strings.SplitSeq(values, " | ") {
				r.learnFact(fact, value)
			}
		}
	}
	for _, resource := range s.Resources {
		r.learn(node, resource.Node)
	}
	for _, run := range s.Method.Runs {
		r.learnCommand(run.Command)
	}
	// A kernel's version can have the form of an address.
	rest := *s
	rest.Environment = slices.DeleteFunc(slices.Clone(s.Environment), func(f summary.Fact) bool { return f.Name == "kernel" })
	rest.Rewritten(func(field, text string) string {
		if field != "Version" {
			r.discover(text)
		}
		return text
	})
}

func (r *redactor) learnFact(fact summary.Fact, value string) {
	switch k, _ := kindOf(fact.Name); {
	case fact.Private:
		r.learn(k, value)
	case fact.Name == "image":
		r.learnSetting(fact.Name, value)
	case fact.Name == "device":
		if server, _, remote := strings.Cut(value, ":/"); remote {
			r.learn(host, server)
		}
	case fact.Name == "storage parameters" || fact.Name == "kernel command line":
		r.learnPairs(value, func(key, value string) bool { return namingKey.MatchString(key) || namingValue.MatchString(value) })
	}
}

// In settings that others define, these tell a name from a tuning.
var (
	namingKey   = regexp.MustCompile(`(?i)(secret|key|account|project|group|user|server|host|name|namespace|pool|id|ip)$`)
	namingValue = regexp.MustCompile(`[/:=@]|\.[a-zA-Z]|[\w-]{24}`)
)

// learnPairs hides the values of some key=value pairs, and only after their keys.
func (r *redactor) learnPairs(text string, private func(key, value string) bool) {
	for pair := range strings.FieldsSeq(text) {
		pair = strings.TrimSuffix(pair, ";")
		if key, value, ok := strings.Cut(pair, "="); ok && r.aliases[pair] == "" && private(key, value) {
			r.replaceWith(pair, key+"="+r.next(other))
		}
	}
}

// learnCommand finds "--flag value", "--flag=value" and "key=value,key=value".
func (r *redactor) learnCommand(args []string) {
	for i, arg := range args {
		if strings.HasPrefix(arg, "-") && !strings.Contains(arg, "=") && i+1 < len(args) {
			r.learnSetting(arg, args[i+1])
		}
		for n, part := range strings.Split(arg, ",") {
			// The first part of a subject is NAME=KIND, and no setting.
			if key, value, ok := strings.Cut(part, "="); ok && (n > 0 || strings.HasPrefix(key, "-")) {
				r.learnSetting(key, value)
			}
		}
	}
}

func (r *redactor) learnSetting(key, value string) {
	if k, private := kindOf(key); private {
		r.learn(k, value)
	}
	if strings.HasSuffix(key, "selector") {
		r.learnPairs(value, func(_, _ string) bool { return true })
	}
	// An image's repository names its owner; the last part says what was run.
	if end := strings.LastIndex(value, "/"); end > 0 && strings.HasSuffix(key, "image") {
		r.alias(registry, value[:end])
	}
}

// learn takes in a name, or a list of them.
func (r *redactor) learn(k kind, value string) {
	names := []string{value}
	if _, known := r.aliases[value]; !known && k != cluster && k != file {
		names = strings.FieldsFunc(value, func(c rune) bool { return strings.ContainsRune(`,; "()`, c) })
	}
	for _, name := range names {
		if k == host {
			name = strings.TrimPrefix(name, "ssh://")
			if login, rest, ok := strings.Cut(name, "@"); ok {
				r.learn(user, login)
				name = rest
			}
			if bare, _, err := net.SplitHostPort(name); err == nil {
				name = bare
			}
		}
		if k != file {
			name = strings.Trim(name, "[]")
		}
		if strings.Trim(name, "./") != "" && name != "unknown" && name != "none" {
			r.alias(k, name)
		}
	}
}
