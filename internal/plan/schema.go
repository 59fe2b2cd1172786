package plan

import (
	"encoding/json"
	"slices"

	"github.com/google/jsonschema-go/jsonschema"

	"tare/internal/param"
	"tare/internal/vocab"
)

type schema = jsonschema.Schema

// Schema describes suite files for editors. It follows from the same
// declarations as Load, which also checks units and combinations.
func Schema(catalogue Catalogue) *jsonschema.Schema {
	var subjects, workloads []*schema
	var subjectNames, workloadNames, checks []string
	for _, kind := range catalogue.Subjects {
		entry := objectOf(slices.Concat(kind.Options, CommonOptions()), true)
		entry.Properties["name"] = &schema{Types: scalars, Description: "the name in reports; the kind if left out"}
		subjects, subjectNames = append(subjects, whenKind(kind.Name, entry)), append(subjectNames, kind.Name)
	}
	for _, kind := range catalogue.Workloads {
		entry := objectOf(slices.Concat(kind.Params, CommonParams()), true)
		entry.Properties["primary"] = &schema{
			Types: []string{"string", "array"}, Items: &schema{Type: "string"},
			Description: "the metrics that drive stopping and the gate, in place of the kind's own",
		}
		workloads, workloadNames = append(workloads, whenKind(kind.Name, entry)), append(workloadNames, kind.Name)
	}
	for _, check := range catalogue.Checks {
		checks = append(checks, check.Name)
	}
	var paths []string
	for _, path := range vocab.Paths() {
		paths = append(paths, string(path))
	}
	top := objectOf(Settings(), false)
	top.Schema, top.Title = "https://json-schema.org/draft/2020-12/schema", "A suite for tare"
	top.Defs = map[string]*schema{
		"paths": {Type: "array", Items: enum(paths), Description: "how clients reach servers"},
	}
	top.Properties["subjects"] = entriesOf(subjectNames, subjects,
		"the set-ups to compare; the first is the baseline, and a list as a value is a sweep")
	top.Properties[everySubjectName] = &schema{
		Type: "object", Description: "options for each subject whose kind has them, and that does not set them itself",
	}
	top.Properties["workloads"] = entriesOf(workloadNames, workloads, "the loads; a list as a value is a sweep")
	top.Properties["paths"] = &schema{Ref: "#/$defs/paths"}
	top.Properties["checks"] = &schema{Type: "array", Items: enum(checks), Description: "live tests of each subject"}
	top.Properties["expect"] = &schema{
		Type: "object", Description: "answers that the gate demands: CHECK: yes, or SUBJECT: {CHECK: yes}",
	}
	top.Properties[requireName] = &schema{
		Types: []string{"array", "string"}, Items: &schema{Types: []string{"string", "object"}},
		Description: "absolute limits, such as latency-p99<10ms or WORKLOAD:errors=0",
	}
	top.Properties["on-clusters"] = &schema{
		Ref: "#", Description: "keys that replace these when a subject is a cluster",
	}
	top.Properties["profiles"] = &schema{
		Type: "object", AdditionalProperties: &schema{Ref: "#"},
		Description: "keys that replace these under --profile NAME",
	}
	return top
}

var scalars = []string{"string", "number", "boolean"}

func enum(words []string) *schema {
	s := &schema{}
	for _, word := range words {
		s.Enum = append(s.Enum, word)
	}
	return s
}

// entriesOf takes each entry as an object, or as text in the form of a flag.
func entriesOf(kinds []string, rules []*schema, description string) *schema {
	return &schema{Type: "array", Description: description, Items: &schema{
		Types: []string{"object", "string"}, Required: []string{"kind"},
		Properties: map[string]*schema{"kind": enum(kinds)}, AllOf: rules,
	}}
}

func whenKind(kind string, entry *schema) *schema {
	entry.Properties["kind"], entry.Properties["paths"] = &schema{}, &schema{Ref: "#/$defs/paths"}
	ofKind := &schema{Type: "object", Properties: map[string]*schema{"kind": enum([]string{kind})}}
	return &schema{If: ofKind, Then: entry}
}

func objectOf(decls []param.Decl, sweeps bool) *schema {
	s := &schema{Type: "object", Properties: map[string]*schema{}, AdditionalProperties: &schema{Not: &schema{}}}
	for _, decl := range decls {
		value := valueOf(decl)
		if sweeps && decl.Structure == nil {
			value = &schema{AnyOf: []*schema{value, {Type: "array", Items: valueOf(decl)}}}
		}
		value.Description = decl.Help
		if len(decl.Defaults) == 1 {
			value.Default, _ = json.Marshal(decl.Defaults[0]) // A value always encodes.
		}
		s.Properties[decl.Name] = value
		if decl.Required {
			s.Required = append(s.Required, decl.Name)
		}
	}
	return s
}

func valueOf(decl param.Decl) *schema {
	switch {
	case decl.IsProgram:
		return &schema{Types: []string{"array", "string"}, Items: &schema{Types: scalars}}
	case decl.Structure != nil:
		return &schema{Types: []string{"array", "object"}}
	case decl.Choices != nil:
		return enum(decl.Choices)
	case decl.Type == "integer" && decl.Words == nil:
		return &schema{Type: "integer"}
	}
	return &schema{Types: scalars}
}
