package plan

import (
	"strings"
)

// A Flag is one flag as it was typed, without its dashes.
type Flag struct{ Name, Value string }

// listFlags maps the flags that repeat to the suite keys that they replace.
var listFlags = map[string]string{
	"subject": "subjects", "context": "subjects", "workload": "workloads", "path": "paths", "check": "checks",
	requireName: requireName,
}

// imageName is the one flag that stands for an option of subjects, and for no key of the suite.
const imageName = "image"

// imageFlag returns the last that was given, or nil.
func imageFlag(flags []Flag) *node {
	var image *node
	for _, flag := range flags {
		if flag.Name == imageName {
			image = &node{at: "--" + imageName, text: flag.Value}
		}
	}
	return image
}

// flagsNode returns the flags as the top of a suite. Any flag that does not
// repeat has the name of its key.
func flagsNode(flags []Flag) *node {
	root := &node{shape: object}
	for _, flag := range flags {
		if flag.Name == imageName {
			continue
		}
		from := source{name: "--" + flag.Name + " " + withoutSecrets(flag.Value), flag: true}
		key, repeats := listFlags[flag.Name]
		if !repeats {
			root.set(field{flag.Name, "--" + flag.Name, &node{at: "--" + flag.Name, text: flag.Value}})
			continue
		}
		if root.get(key) == nil {
			root.set(field{key, "--" + flag.Name, from.node("--"+flag.Name, list)})
		}
		root.get(key).items = append(root.get(key).items, flagItems(flag, from)...)
	}
	return root
}

func flagItems(flag Flag, from source) []*node {
	word := func(text string) *node { return &node{at: from.name, text: text} }
	switch flag.Name {
	case "context":
		entry := from.node(from.name, object)
		for _, pair := range [][2]string{{"name", flag.Value}, {"kind", "kubernetes"}, {"context", flag.Value}} {
			entry.set(field{pair[0], from.name, word(pair[1])})
		}
		return []*node{entry}
	case "path", "check":
		var words []*node
		for text := range strings.SplitSeq(flag.Value, ",") {
			words = append(words, word(text))
		}
		return words
	default:
		return []*node{word(flag.Value)}
	}
}

// asEntry returns a subject or workload as an object. It may be written as one,
// or as [NAME=]KIND[,key=value...], where a value in brackets is a YAML list.
func asEntry(n *node, m *mistakes) *node {
	if n.shape != scalar {
		return n
	}
	from := source{name: n.at, dir: n.dir, implied: n.implied, flag: true}
	entry := from.node(n.at, object)
	add := func(key, text string) {
		key, value := strings.ToLower(strings.TrimSpace(key)), from.node(n.at, scalar)
		value.text = strings.TrimSpace(text)
		if strings.HasPrefix(value.text, "[") {
			if value = from.parse(text, m); value == nil {
				if strings.Contains(text, "${") {
					m.addf(n.at, `in a list, write ${NAME} as $NAME, or put its item in quotes`)
				}
				return
			}
		}
		if entry.get(key) != nil {
			m.addf(n.at, "key %q is given twice; write a sweep as %s=[1,2]", key, key)
		}
		entry.set(field{key, n.at, value})
	}
	parts := splitOutsideBrackets(n.text)
	if name, kind, named := strings.Cut(parts[0], "="); named {
		add("name", name)
		parts[0] = kind
	}
	add("kind", parts[0])
	for _, part := range parts[1:] {
		if key, value, ok := strings.Cut(part, "="); ok {
			add(key, value)
		} else if withoutSecrets(n.text) != n.text {
			m.addf(n.at, "want key=value after each comma; write a comma in a URL as %%2C, and headers in brackets")
		} else {
			m.addf(n.at, "%q: want key=value", part)
		}
	}
	return entry
}

// splitOutsideBrackets splits at commas. Within brackets, quotes hide brackets too.
func splitOutsideBrackets(text string) []string {
	var parts []string
	var quote rune
	depth, start := 0, 0
	for i, r := range text {
		switch {
		case quote != 0:
			if r == quote {
				quote = 0
			}
		case depth > 0 && (r == '"' || r == '\''):
			quote = r
		case r == '[':
			depth++
		case r == ']' && depth > 0:
			depth--
		case r == ',' && depth == 0:
			parts, start = append(parts, text[start:i]), i+1
		}
	}
	return append(parts, text[start:])
}
