package output

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"tare/internal/unit"
)

// Options are those of a pasted command line, by their names without dashes. One with no value is "on".
type Options map[string]string

// ParseOptions reads arguments as getopt does, up to "--", and returns those after it. It passes
// over what it does not know. valued has the letters that take a value, and long gives a long name's letter.
func ParseOptions(args []string, valued string, long map[string]string) (options Options, rest []string) {
	options = Options{}
	for i := 0; i < len(args); i++ {
		next := ""
		if i+1 < len(args) && !strings.HasPrefix(args[i+1], "-") {
			next = args[i+1]
		}
		switch arg := args[i]; {
		case arg == "--":
			return options, args[i+1:]
		case strings.HasPrefix(arg, "--"):
			name, value, _ := strings.Cut(arg[2:], "=")
			options[cmp.Or(long[name], name)] = cmp.Or(value, next, "on")
		case strings.HasPrefix(arg, "-"):
			for j := 1; j < len(arg); j++ {
				letter := arg[j : j+1]
				if strings.Contains(valued, letter) {
					options[letter] = cmp.Or(arg[j+1:], next, "on")
					break
				}
				options[letter] = "on"
			}
		}
	}
	return options, nil
}

// Has reports whether an option was given.
func (o Options) Has(name string) bool { return o[name] != "" }

// A Setting is an option that sets runs apart.
type Setting struct {
	Option, Trait string
	// Default is the value without the option. Where it is empty, the trait is then unknown.
	Default string
}

// Traits gives the settings' values by the names of their traits.
func (o Options) Traits(settings ...Setting) map[string]string {
	traits := map[string]string{}
	for _, s := range settings {
		value := cmp.Or(o[s.Option], s.Default)
		if s.Trait != Target {
			value = strings.ToLower(value)
		}
		if slices.Contains([]string{"size", "reply", "block", "window"}, s.Trait) {
			value = spellSize(value)
		}
		if value != "" {
			traits[s.Trait] = value
		}
	}
	return traits
}

var sizeArgument = regexp.MustCompile(`^(\d{1,9})([kmg]?)b?$`)

// spellSize gives 4k and 4096 one spelling.
func spellSize(text string) string {
	if m := sizeArgument.FindStringSubmatch(text); m != nil {
		return unit.Size(Number(m[1]) * Scale(m[2], Kibi)).String()
	}
	return text
}
