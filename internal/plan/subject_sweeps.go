package plan

import (
	"slices"
	"strings"

	"tare/internal/lists"
	"tare/internal/param"
	"tare/internal/record"
	"tare/internal/spell"
	"tare/internal/target"
)

// This file makes several subjects of one entry.

const (
	// maxSubjectSweep bounds the combinations of one entry. All are set up at once, each with its own pods.
	maxSubjectSweep = 32
	// everySubjectName is the key of the options that a suite gives to whichever subjects it runs on.
	everySubjectName = "every-subject"
)

// A combination is an entry in which each swept option has one of its values.
type combination struct {
	name  string
	entry *node
	sweep record.Sweep
}

func (b *builder) kindOf(entry *node) (kind target.Kind, known bool) {
	return lists.Find(b.Subjects, func(k target.Kind) bool {
		return strings.EqualFold(k.Name, strings.TrimSpace(entry.get("kind").text))
	})
}

// optionsOf returns nil for an entry whose kind is unknown.
func (b *builder) optionsOf(entry *node) []param.Decl {
	kind, known := b.kindOf(entry)
	if !known {
		return nil
	}
	return slices.Concat(kind.Options, CommonOptions())
}

// applyEverySubject gives each option to the subjects whose kind has it, and that do not set it themselves.
func (b *builder) applyEverySubject(entries []*node, names []string) {
	for _, f := range b.everySubject(b.root) {
		for i, entry := range entries {
			if _, takes := param.Find(b.optionsOf(entry), f.key); !takes || entry.get(f.key) != nil {
				continue
			}
			if value, lacking := b.lacksPermission(*entry, f); lacking != "" && f.value.implied {
				b.plan.Skips = append(b.plan.Skips, record.Skip{
					Subject: names[i] + "," + f.key + "=" + value, Reason: sharedReason +
						", so it needs --allow " + string(lacking),
				})
				continue
			}
			entry.set(f)
		}
	}
}

// lacksPermission returns the first of an option's values with which the entry needs what was not allowed.
func (b *builder) lacksPermission(entry node, option field) (value string, lacking target.Permission) {
	kind, _ := b.kindOf(&entry)
	for _, item := range option.value.each() {
		entry.set(field{option.key, option.at, item})
		options, _ := readSingle(&entry, b.optionsOf(&entry), nil, new(mistakes)) // Mistakes are reported later.
		if d, err := kind.Describe(options); err == nil && d.Remote && d.Allow != "" &&
			!slices.Contains(b.plan.allowed, d.Allow) {
			return item.text, d.Allow
		}
	}
	return "", ""
}

// everySubject returns a layer's options for every subject, and refuses those that no kind has.
func (b *builder) everySubject(layer *node) []field {
	decls := CommonOptions()
	for _, kind := range b.Subjects {
		decls = append(decls, kind.Options...)
	}
	names := lists.Distinct(lists.Map(decls, func(d param.Decl) string { return d.Name }))
	fields := b.fieldsOf(layer.get(everySubjectName))
	for _, f := range fields {
		if !slices.Contains(names, f.key) {
			b.add(f.at, spell.Unknown("option", f.key, names))
		}
	}
	return fields
}

// combinations returns an entry for each combination of the swept options, the last changing fastest.
func (b *builder) combinations(entry *node, name string) []combination {
	all := []combination{{name: name, entry: entry}}
	for _, f := range entry.fields {
		decl, known := param.Find(b.optionsOf(entry), f.key)
		if !known || decl.IsProgram || decl.Structure != nil || len(f.value.items) < 2 {
			continue
		}
		values := readValues(decl, f.value, true, &b.mistakes)
		if values == nil {
			return nil
		}
		if len(all)*len(values) > maxSubjectSweep {
			b.addf(f.at, "the sweep makes more than %d subjects; split it over several runs", maxSubjectSweep)
			return nil
		}
		var grown []combination
		for _, c := range all {
			for i, item := range f.value.items {
				one := *c.entry
				one.set(field{f.key, f.at, item})
				grown = append(grown, combination{
					name: c.name + "," + f.key + "=" + values[i].String(), entry: &one,
					sweep: record.Sweep{Of: name, Over: append(slices.Clone(c.sweep.Over), f.key)},
				})
			}
		}
		all = grown
	}
	return all
}
