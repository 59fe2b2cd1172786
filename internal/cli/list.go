package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"tare/internal/param"
	"tare/internal/plan"
	"tare/internal/record"
	"tare/internal/spell"
)

// A listing is one thing that a suite or flag can name.
type listing struct {
	Section string          `json:"section"`
	Name    string          `json:"name"`
	Summary string          `json:"summary"`
	Keys    []listedKey     `json:"keys,omitempty"`
	Metrics []record.Metric `json:"metrics,omitempty"`
}

type listedKey struct {
	Name     string        `json:"name"`
	Type     string        `json:"type"`
	Help     string        `json:"help"`
	Choices  []string      `json:"choices,omitempty"`
	Words    []string      `json:"words,omitempty"`
	Defaults []param.Value `json:"defaults,omitempty"`
	Required bool          `json:"required,omitempty"`
}

var sections = []string{"subjects", "workloads", "checks", "suites"}

func listedKeys(decls ...[]param.Decl) []listedKey {
	var keys []listedKey
	for _, d := range slices.Concat(decls...) {
		for _, v := range d.DefaultsBeside {
			d.Help += "; with " + d.Beside + ", by default " + v.String()
		}
		keys = append(keys, listedKey{d.Name, d.Type, d.Help, d.Choices, d.Words, d.Defaults, d.Required})
	}
	return keys
}

func listings(c plan.Catalogue) []listing {
	var all []listing
	for _, kind := range c.Subjects {
		keys := listedKeys(kind.Options, plan.CommonOptions())
		all = append(all, listing{"subjects", kind.Name, kind.Summary, keys, nil})
	}
	for _, kind := range c.Workloads {
		l := listing{"workloads", kind.Name, kind.Summary, listedKeys(kind.Params, plan.CommonParams()), nil}
		for _, description := range plan.Descriptions(kind) {
			for _, m := range description.Metrics {
				if !slices.ContainsFunc(l.Metrics, func(old record.Metric) bool { return old.Name == m.Name }) {
					l.Metrics = append(l.Metrics, m)
				}
			}
		}
		all = append(all, l)
	}
	for _, check := range c.Checks {
		all = append(all, listing{Section: "checks", Name: check.Name, Summary: check.Summary})
	}
	for _, name := range plan.Builtins() {
		all = append(all, listing{Section: "suites", Name: name, Summary: plan.BuiltinTitle(name)})
	}
	return all
}

func (a *app) listCommand() *cobra.Command {
	var format string
	cmd := &cobra.Command{
		Use:   "list [SECTION] [NAME]",
		Short: "List subjects, workloads with their parameters and metrics, checks and built-in suites",
		Long: "With a section (" + strings.Join(sections, ", ") + ") or a name, show each key in full.\n" +
			"With the name of a suite, print it, to save and edit.",
		Example:   "  tare list\n  tare list tcp-stream\n  tare list suites cni > my-suite.yaml",
		Args:      cobra.MaximumNArgs(2),
		ValidArgs: sections,
		RunE: func(_ *cobra.Command, args []string) error {
			chosen, err := choose(listings(a.catalogue), args)
			if err := errors.Join(usage(err), checkPlainFormat(format)); err != nil {
				return err
			}
			if format == "json" {
				return writeJSON(a.Out, chosen)
			}
			if len(chosen) == 1 && chosen[0].Section == "suites" && slices.Contains(args, chosen[0].Name) {
				text, _ := plan.Builtin(chosen[0].Name)
				_, err := fmt.Fprint(a.Out, text)
				return err
			}
			_, err = fmt.Fprint(a.Out, describe(chosen, len(args) > 0))
			return err
		},
	}
	cmd.Flags().StringVar(&format, "format", "text", "the `FORMAT`: text or json")
	return cmd
}

// choose keeps the listings whose section or name matches each word.
func choose(all []listing, words []string) ([]listing, error) {
	for _, word := range words {
		names := slices.Clone(sections)
		for _, l := range all {
			names = append(names, l.Name)
		}
		all = slices.DeleteFunc(all, func(l listing) bool {
			return l.Name != word && l.Section != word && l.Section != word+"s"
		})
		if len(all) == 0 {
			return nil, spell.Unknown("name", word, names)
		}
	}
	return all, nil
}

func describe(all []listing, full bool) string {
	var b strings.Builder
	var previous string // the keys of the last listing
	for i, l := range all {
		if i == 0 || l.Section != all[i-1].Section {
			fmt.Fprintf(&b, "%s%s\n", strings.ToUpper(l.Section[:1]), l.Section[1:])
		}
		b.WriteString(wrap(fmt.Sprintf("  %-15s", l.Name), l.Summary))
		var names, metrics []string
		for _, key := range l.Keys {
			names = append(names, key.Name)
			if full {
				b.WriteString(wrap(fmt.Sprintf("      %-18s", key.Name), key.describe()))
			}
		}
		for _, m := range l.Metrics {
			metrics = append(metrics, string(m.Name))
			if full {
				metrics[len(metrics)-1] += " (" + string(m.Unit) + map[bool]string{true: ", primary"}[m.Primary] + ")"
			}
		}
		if keys := strings.Join(names, ", "); !full && keys != "" {
			if l.Section == "subjects" && keys == previous {
				keys = "as above"
			}
			b.WriteString(wrap(fmt.Sprintf("%26s", "keys:"), keys))
		}
		previous = strings.Join(names, ", ")
		if len(metrics) > 0 {
			b.WriteString(wrap(fmt.Sprintf("%26s", "metrics:"), strings.Join(metrics, ", ")))
		}
	}
	if !full {
		b.WriteString("\n`tare list NAME` explains each key of a kind, and `tare list suites NAME` prints a suite.\n")
	}
	return b.String()
}

func (k listedKey) describe() string {
	takes := strings.Join(append([]string{k.Type}, k.Words...), " | ")
	if len(k.Choices) > 0 {
		takes = strings.Join(k.Choices, " | ")
	}
	for i, v := range k.Defaults {
		takes += map[bool]string{true: "; default ", false: ", "}[i == 0] + v.String()
	}
	if k.Required {
		takes += "; required"
	}
	return k.Help + " (" + takes + ")"
}

// wrap sets text after a lead, in lines of 100 columns that hang under its start.
func wrap(lead, text string) string {
	var b strings.Builder
	line := lead
	for word := range strings.FieldsSeq(text) {
		if len(line) > len(lead) && len(line)+1+len(word) > 100 {
			b.WriteString(line + "\n")
			line = strings.Repeat(" ", len(lead))
		}
		line += " " + word
	}
	return b.String() + line + "\n"
}
