package plan

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"tare/internal/param"
	"tare/internal/spell"
)

// maxSweep bounds the combinations of one workload entry.
const maxSweep = 1000

// An axis is the values that one key takes: one, or the several of a sweep.
type axis struct {
	name   string
	values []param.Value
}

// readAxes checks an object's fields against decls. reserved are the keys that
// the caller reads itself. It reports whether all were good.
func readAxes(entry *node, decls []param.Decl, reserved []string, sweeps bool, m *mistakes) (axes []axis, ok bool) {
	ok = true
	for _, f := range entry.fields {
		decl, known := param.Find(decls, f.key)
		switch {
		case known:
			values := readValues(decl, f.value, sweeps, m)
			axes, ok = append(axes, axis{f.key, values}), ok && values != nil
		case !slices.Contains(reserved, f.key):
			names := slices.Clone(reserved)
			for _, d := range decls {
				names = append(names, d.Name)
			}
			m.add(f.at, spell.Unknown("key", f.key, names))
			ok = false
		}
	}
	return axes, ok
}

// notePrivate keeps an entry's private values as the user wrote them, which the command and messages repeat.
func (b *builder) notePrivate(entry *node, decls []param.Decl) {
	if b.plan.Private == nil {
		b.plan.Private = map[string]param.Identity{}
	}
	for _, decl := range decls {
		for _, item := range entry.get(decl.Name).each() {
			if decl.Private != "" && item.text != "" {
				b.plan.Private[item.text] = decl.Private
			}
			for _, f := range item.fields {
				if decl.Private == param.Headers {
					b.plan.Private[f.key+": "+f.value.text] = decl.Private
				}
			}
		}
	}
}

// readValues returns nil after a mistake.
func readValues(decl param.Decl, n *node, sweeps bool, m *mistakes) []param.Value {
	items := n.each()
	switch {
	case decl.IsProgram:
		program, err := locateProgram(n)
		if err != nil {
			m.addf(n.at, "%s: %v", decl.Name, err)
			return nil
		}
		items = []*node{{at: n.at, text: program.asJSON(decl.Structure)}}
	case decl.Structure != nil:
		items = []*node{{at: n.at, text: n.asJSON(decl.Structure)}}
	case len(items) == 0, len(items) > 1 && !sweeps:
		m.addf(n.at, "%s: want one value", decl.Name)
		return nil
	}
	var values []param.Value
	good := true
	for _, item := range items {
		value, err := readValue(decl, item)
		if err == nil && slices.Contains(values, value) {
			err = fmt.Errorf("%s %q is in the list twice", decl.Name, item.text)
		}
		if err != nil {
			m.add(item.at, err)
			good = false
		}
		values = append(values, value)
	}
	if !good {
		return nil
	}
	return values
}

func readValue(decl param.Decl, n *node) (param.Value, error) {
	if n.shape != scalar {
		return param.Value{}, fmt.Errorf("%s: want a plain value (%s)", decl.Name, decl.Type)
	}
	text := n.text
	if decl.IsFile && text != "" {
		text = n.path()
		if _, err := os.Stat(text); err != nil && (!n.isSaved || decl.Save == nil) {
			return param.Value{}, fmt.Errorf("%s: %w", decl.Name, err)
		}
	}
	return decl.Parse(text)
}

// locateProgram returns the words as a list, whose first names the program from the working folder.
func locateProgram(n *node) (*node, error) {
	words := slices.Clone(n.each())
	if len(words) == 0 || slices.ContainsFunc(words, func(word *node) bool { return word.shape != scalar }) {
		return nil, errors.New("want a program and its arguments as a list of plain words, such as [./set.sh, on]")
	}
	path := words[0].text
	if dir := filepath.Clean(words[0].dir); dir != "." && strings.Contains(path, "/") && !filepath.IsAbs(path) {
		path = dir + "/" + filepath.Clean(path)
	}
	if _, err := exec.LookPath(path); err != nil {
		if strings.Contains(words[0].text, " ") {
			return nil, fmt.Errorf("%w; no shell splits it, so write its words as a list: [./set.sh, on]", err)
		}
		return nil, err
	}
	words[0] = &node{text: path}
	return &node{shape: list, items: words}, nil
}

// readSingle is readAxes where no sweep is allowed. It fills in the defaults.
func readSingle(entry *node, decls []param.Decl, reserved []string, m *mistakes) (param.Values, bool) {
	axes, ok := readAxes(entry, decls, reserved, false, m)
	values := param.Values{}
	for _, a := range axes {
		if a.values != nil {
			values[a.name] = a.values[0]
		}
	}
	values = combine(values, defaults(decls, values))[0]
	if ok {
		ok = hasRequired(entry.at, decls, values, m)
	}
	return values, ok
}

// defaults returns the axes of the keys that were left out.
func defaults(decls []param.Decl, given param.Values) []axis {
	var axes []axis
	for _, decl := range decls {
		values := decl.DefaultsAmong(given)
		if _, set := given[decl.Name]; !set && len(values) > 0 {
			axes = append(axes, axis{decl.Name, values})
		}
	}
	return axes
}

func hasRequired(at string, decls []param.Decl, values param.Values, m *mistakes) bool {
	ok := true
	for _, decl := range decls {
		if _, set := values[decl.Name]; decl.Required && !set {
			m.addf(at, "%s is missing: %s", decl.Name, decl.Help)
			ok = false
		}
	}
	return ok
}

// combine returns base with every combination of the axes, the last changing
// fastest. It stops growing just past maxSweep.
func combine(base param.Values, axes []axis) []param.Values {
	all := []param.Values{base}
	for _, a := range axes {
		var grown []param.Values
		for _, values := range all {
			for _, v := range a.values {
				if len(grown) <= maxSweep {
					next := param.Values{a.name: v}
					maps.Copy(next, values)
					grown = append(grown, next)
				}
			}
		}
		all = grown
	}
	return all
}

// notable returns the values that are not simply their key's default.
func notable(decls []param.Decl, values param.Values, swept []string) param.Values {
	kept := maps.Clone(values)
	maps.DeleteFunc(kept, func(name string, v param.Value) bool {
		decl, _ := param.Find(decls, name)
		defaults := decl.DefaultsAmong(values)
		return len(defaults) == 1 && defaults[0] == v && !slices.Contains(swept, name)
	})
	return kept
}
