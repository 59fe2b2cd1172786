package redact

import (
	"net"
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
	case "node", "nodes", "name":
		return node, true
	case "client", "server", "host", "hosts", "jump", "registry":
		return host, true
	case "address", "addresses":
		return address, true
	case "user":
		return user, true
	case "kubeconfig", "identity", "config", "dir":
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
		k, _ := kindOf(fact.Name)
		for _, value := range fact.Values {
			if fact.Private {
				r.learn(k, value)
			}
		}
	}
	for _, resource := range s.Resources {
		r.learn(node, resource.Node)
	}
	for _, run := range s.Method.Runs {
		r.learnCommand(run.Command)
	}
	s.Rewritten(func(field, text string) string {
		if field != "Version" {
			r.discover(text)
		}
		return text
	})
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
	// A registry's host names its owner; the rest says what was run.
	if registry, _, ok := strings.Cut(value, "/"); ok && strings.HasSuffix(key, "image") && strings.Contains(registry, ".") {
		r.learn(host, registry)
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
