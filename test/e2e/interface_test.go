package e2e

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
)

// An oldInterface is all that a user could type to the last release of format 1.
type oldInterface struct {
	Commands []struct {
		Name    string              // empty for tare itself
		Flags   []string            // written as in the help, such as "-n, --namespace"
		Choices map[string][]string // by flag
	}
	SuiteKeys    []string `json:"suite-keys"`
	SubjectKeys  []string `json:"subject-keys"`  // beside the options of the kind
	WorkloadKeys []string `json:"workload-keys"` // beside the parameters of the kind
	// Catalogue is what `tare list --format json` printed, without the help texts.
	Catalogue tree
}

func readOldInterface(t *testing.T) oldInterface {
	t.Helper()
	return decodeJSON[oldInterface](t, readFile(t, format1(t, "interface.json")))
}

func TestOldCommandsAndFlagsRemain(t *testing.T) {
	t.Parallel()
	for _, old := range readOldInterface(t).Commands {
		command := strings.Fields(old.Name)
		help := tare(t, append(command, "--help")...).exits(0).prints("Usage:\n  tare " + old.Name).stdout.String()
		for _, flag := range old.Flags {
			if !regexp.MustCompile(`(?m)^ +(-\w, )?` + flag + ` `).MatchString(help) {
				t.Errorf("tare %s has lost the flag %s", old.Name, flag)
			}
		}
		for flag, choices := range old.Choices {
			offered := strings.Fields(tare(t, "__complete", old.Name, flag, "").exits(0).stdout.String())
			for _, choice := range choices {
				if !slices.Contains(offered, choice) {
					t.Errorf("tare %s has lost %s %s", old.Name, flag, choice)
				}
			}
		}
	}
}

func TestOldKindsKeepTheirKeysDefaultsAndMetrics(t *testing.T) {
	t.Parallel()
	old := readOldInterface(t).Catalogue
	listed := tare(t, "list", "--format", "json").exits(0).stdout.String()
	for _, part := range lost(decodeJSON[tree](t, listed), old, "", nil) {
		t.Error(part)
	}

	// A further default, or a key that has become required, would change or refuse an old command.
	type kind struct {
		Section, Name string
		Keys          []struct {
			Name     string
			Defaults []tree
			Required bool
		}
	}
	oldKinds := decodeJSON[struct{ Catalogue []kind }](t, readFile(t, format1(t, "interface.json"))).Catalogue
	oldDefaults, wasRequired := map[string]int{}, map[string]bool{}
	for _, k := range oldKinds {
		oldDefaults[k.Section+" "+k.Name] = 0
		for _, key := range k.Keys {
			name := k.Section + " " + k.Name + " " + key.Name
			oldDefaults[name], wasRequired[name] = len(key.Defaults), key.Required
		}
	}
	for _, k := range decodeJSON[[]kind](t, listed) {
		if _, existed := oldDefaults[k.Section+" "+k.Name]; !existed {
			continue
		}
		for _, key := range k.Keys {
			name := k.Section + " " + k.Name + " " + key.Name
			if count := oldDefaults[name]; count > 0 && len(key.Defaults) != count {
				t.Errorf("%s had %d defaults, and has %v", name, count, key.Defaults)
			}
			if key.Required && !wasRequired[name] {
				t.Errorf("%s has become required", name)
			}
		}
	}
}

func TestOldSuiteKeysRemain(t *testing.T) {
	t.Parallel()
	old := readOldInterface(t)
	schema := decodeJSON[jsonschema.Schema](t, tare(t, "schema").exits(0).stdout.String())
	hasKeys := func(what string, object *jsonschema.Schema, keys []string) {
		for _, key := range keys {
			if _, found := object.Properties[key]; !found {
				t.Fatalf("%s has lost the key %s", what, key)
			}
		}
	}
	hasKeys("a suite", &schema, old.SuiteKeys)
	for list, keys := range map[string][]string{"subjects": old.SubjectKeys, "workloads": old.WorkloadKeys} {
		kinds := schema.Properties[list].Items.AllOf
		if len(kinds) == 0 {
			t.Errorf("the schema has no kinds of %s", list)
		}
		for _, kind := range kinds {
			hasKeys("one of the "+list, kind.Then, keys)
		}
	}
}
